//! Sends recorded calls to a server again, and compares the answers with the recorded ones.
//!
//! A [`Plan`] says what to send, and a [`Server`] where. The `client` works through the plan with a
//! [`Caller`], which records the new session. [`Replayed`] is the comparison of the two sessions.

mod client;
mod client_config;
mod headers;
mod plan;
mod report;
mod server;

pub use client::Timeouts;
pub use plan::{Argument, Exclusions, Plan, Selection};
pub use report::{Failing, Replayed, readable_reply};
pub use server::{Server, ServerOptions};

use crate::analysis::diff;
use crate::caller::{Caller, GRACE_PERIOD, LinkOptions, LocalServer, Responder, sketch};
use crate::progress::Progress;
use crate::record::Recording;
use crate::session::{ItemKind, Session};
use crate::source::CaptureFile;
use anyhow::{Context, Result};
use mcpcap::Traits;
use std::sync::atomic::AtomicBool;

pub const SIDE_EFFECTS: &str = "Calls are really made, so their side effects happen again.";

pub struct Options {
    pub timeouts: Timeouts,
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
    let _server = LocalServer::start(&server.address, &server.settings, options.timeouts.call, cancelled)?;
    let mut recording = options.recording.clone();
    recording.label.get_or_insert_with(|| recorded.start.label.clone());
    let link = LinkOptions {
        address: &server.address,
        settings: &server.settings,
        recording,
        traits: Traits::REPLAY,
        plain_headers: headers::plain(recorded),
    };
    let mut caller = Caller::connect(link, Responder::new(recorded)?, cancelled)?;
    for (tool, _) in recorded.catalog.items(ItemKind::Tool) {
        if let Some(schema) = sketch::input_schema(recorded, tool) {
            caller.rpc.link.set_input_schema(tool, schema);
        }
    }
    // The caller is closed even after an error, so that no server is left running.
    let log = client::run(&mut caller, recorded, plan, options.timeouts, progress);
    let file = caller
        .close(GRACE_PERIOD)
        .context("the replay could not be recorded, so there is nothing to compare")?;
    let log = log?;

    let session = Session::load(CaptureFile::finished(file))?;
    Replayed::new(recorded, session, plan, log, &options.compare, options.failing.clone())
}
