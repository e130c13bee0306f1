//! Serves a capture as an MCP server.
//!
//! A transport (`stdio` or `http`) hands each message to the [`Mock`], which picks an `Action` for
//! it. Usually that is `playback` of what the recorded server sent for the same request. A request
//! that the capture lacks gets a `fallback` answer.

mod action;
mod fallback;
mod follow_ups;
pub mod http;
mod playback;
mod recorded;
mod server;
mod state;
mod stdio;
#[cfg(test)]
mod tests;

pub use server::Mock;
