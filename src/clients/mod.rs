//! MCP clients' config files: where they are, which servers they name, and how to put the shim in.
//!
//! [`sources`] finds the files of the known [`CLIENTS`]. Loading a [`ConfigFile`] gives a [`Config`] with its
//! [`Server`]s. JSON, TOML and YAML are all read into one `tree` of spans, and an edit replaces only spans,
//! so all else keeps its bytes.

mod config;
mod discover;
mod edit;
mod habits;
mod handling;
mod layout;
mod limits;
mod options;
mod parse;
mod server;
mod shim;
pub mod shim_line;
mod table;
#[cfg(test)]
mod tests;
mod tree;
pub mod variables;

pub use config::{Config, ConfigFile, secrets_in};
pub use discover::sources;
pub use habits::{Habits, Urls};
pub use handling::{Oddity, Reaction, ResultPart};
pub use limits::{CLAUDE_CODE, Limits, Timer};
pub use server::{Connection, Launch, Obstacle, Server, holds_arguments};
pub use shim::Shim;
pub use table::{CLIENTS, Client};
