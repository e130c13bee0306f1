//! Tests of the real binary. Those that need a Unix shell or signals are left out on Windows.

mod baseline;
mod check;
mod doctor;
#[cfg(unix)]
mod doctor_configs;
mod export;
mod faults;
mod from_go;
mod golden;
mod har;
mod logs;
#[cfg(unix)]
mod manual;
mod mcp_server;
mod names;
mod next_hop;
mod probe;
mod proxy;
mod reading;
mod replay;
mod replay_http;
mod resource;
mod run;
mod script;
mod sdk;
mod share;
mod shim;
mod state;
mod support;
#[cfg_attr(unix, path = "system/unix.rs")]
#[cfg_attr(windows, path = "system/windows.rs")]
mod system;
mod terminal;
mod together;
mod unknown_fields;
mod viewer;
mod web;
#[cfg(windows)]
mod windows;
mod wrap;
