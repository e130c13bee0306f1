//! The `mcpsnoop` program. This library is not an API: to read captures, use the `mcpcap` crate.
//! `docs/architecture.md` says how the modules relate.

mod analysis;
mod app;
mod caller;
mod cli;
mod clients;
mod demo;
mod export;
mod files;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod go_log;
mod har;
mod index;
mod json;
mod launch;
mod mcp_server;
mod mock;
mod probe;
mod progress;
mod protocol;
mod query;
mod record;
mod redact;
mod replay;
mod session;
mod share;
mod source;
mod store;
#[cfg(test)]
mod testing;
mod text;
mod traffic;
mod transport;
mod tui;
mod view;

#[doc(hidden)]
pub use cli::main;
