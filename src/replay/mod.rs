//! Sends recorded calls to a server again, and compares the answers with the recorded ones.
//!
//! A [`Plan`] says what to send, and a [`Server`] where. The `client` works through the plan over a
//! `link`, which records the new session. [`Replayed`] is the comparison of the two sessions.

mod client;
mod client_config;
mod headers;
mod link;
mod plan;
mod report;
mod server;

pub use plan::{Argument, Plan, Selection};
pub use report::{Failing, Replayed, readable_reply};
pub use server::{Server, ServerOptions, ServerSettings};

use crate::analysis::diff;
use crate::progress::Progress;
use crate::record::Recording;
use crate::session::Session;
use crate::source::CaptureFile;
use anyhow::{Context, Result};
use client::Client;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
pub const SIDE_EFFECTS: &str = "Calls are really made, so their side effects happen again.";

pub struct Options {
    /// How long one call may take.
    pub timeout: Duration,
    pub recording: Recording,
    pub compare: diff::Options,
    pub failing: Failing,
}

/// Stops early, and ends the server, once `cancelled` is set.
pub fn run(
    recorded: &Session,
    plan: &Plan,
    server: &Server,
    options: &Options,
    cancelled: &AtomicBool,
    progress: &Progress,
) -> Result<Replayed> {
    let (link, incoming) = link::open(server, recorded, &options.recording)?;
    let mut client = Client::new(recorded, link, incoming, options.timeout, cancelled)?;
    // The client is closed even after an error, so that no server is left running.
    let log = client.run(plan, progress);
    let file = client.close().context("the replay could not be recorded, so there is nothing to compare")?;
    let log = log?;

    let session = Session::load(CaptureFile::finished(file))?;
    Replayed::new(recorded, session, plan, log, &options.compare, options.failing.clone())
}
