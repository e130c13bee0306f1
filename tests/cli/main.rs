//! Tests of the real binary. Their shell scripts and signals are those of Unix.
#![cfg(unix)]

mod baseline;
mod check;
mod doctor;
mod doctor_configs;
mod export;
mod faults;
mod golden;
mod har;
mod logs;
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
mod terminal;
mod together;
mod unknown_fields;
mod viewer;
mod web;
mod wrap;
