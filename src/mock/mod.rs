//! Serves a capture as an MCP server.
//!
//! A transport (`stdio` or `http`) hands each message to the [`Mock`], which picks an `Action` for
//! it. Usually that is `playback` of what the recorded server sent for the same request. A request
//! that the capture lacks gets a `fallback` answer, and one from a client of the other era goes over the
//! `bridge`.

mod action;
mod bridge;
mod eras;
mod fallback;
mod fault;
mod follow_ups;
pub mod http;
mod nearest;
mod playback;
mod recorded;
mod server;
mod state;
mod stdio;
#[cfg(test)]
mod tests;

pub use fault::Fault;
pub use server::{Matching, Mock, Options};
