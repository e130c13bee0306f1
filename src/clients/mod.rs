//! MCP clients' config files: where they are, which servers they name, and how to put the shim in.
//!
//! Both syntaxes are read into one [`tree`] of spans. An edit replaces spans, so all else keeps its bytes.

mod config;
mod discover;
mod edit;
mod server;
mod table;
#[cfg(test)]
mod tests;
mod tree;

pub use config::{Config, Source};
pub use discover::sources;
pub use edit::Shim;
pub use server::{Launch, Server, Way};
pub use table::{CLIENTS, Client};
