//! Tries a server as clients would, with no client.
//!
//! It makes one `visit` in each era, and each is a recorded session. What they show is for `check` to judge.

mod headers;
mod sign_in;
mod trials;
mod visit;

use crate::caller::{Address, Caller, GRACE_PERIOD, LinkOptions, LocalServer, Responder, ServerSettings};
use crate::protocol::Revision;
use crate::record::{Destination, Recording};
use crate::session::Session;
use crate::source::CaptureFile;
use anyhow::{Context, Result, ensure};
use mcpcap::{Body, Exit, Traits};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use visit::{Plan, Visited};

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// How much longer than the first start the second may take, if the server answers all that it is asked.
const SECOND_START_MARGIN: Duration = Duration::from_secs(2);
/// The same for a server that is likely to ignore `server/discover`.
const SHORT_MARGIN: Duration = Duration::from_millis(250);

pub struct Options {
    pub address: Address,
    pub settings: ServerSettings,
    pub recording: Recording,
    /// For the server's start, and for each list or call.
    pub timeout: Duration,
    /// Call the tools that are marked read-only.
    pub calls_tools: bool,
}

/// Returns a session for each era that it tried. Setting `cancelled` ends it, and the server.
pub fn run(options: &Options, cancelled: &AtomicBool) -> Result<Vec<Session>> {
    let _server = LocalServer::start(&options.address, &options.settings, options.timeout, cancelled)?;
    let legacy = Plan {
        revision: Revision::Nov2025,
        start_timeout: options.timeout,
        timeout: options.timeout,
        calls_tools: options.calls_tools,
        has_trials: true,
    };
    let (first, visited) =
        record_visit(options, options.recording.clone(), &legacy, GRACE_PERIOD, cancelled)?;
    if visited.needs_sign_in || matches!(first.exit, Some((_, Exit::NotStarted { .. }))) {
        return Ok(vec![first]);
    }

    // What the first visit had to wait for in vain is not waited for again.
    let start_timeout = match visited.start {
        Some(start) if visited.was_left_waiting => start + SHORT_MARGIN,
        Some(start) => 2 * start + SECOND_START_MARGIN,
        None => SECOND_START_MARGIN,
    };
    let modern = Plan {
        revision: Revision::Jul2026,
        start_timeout: start_timeout.min(options.timeout),
        calls_tools: options.calls_tools && !visited.has_opened,
        has_trials: !visited.was_left_waiting,
        ..legacy
    };
    let had_to_be_killed = first.events().any(|(_, event)| matches!(event, Body::Signal(_)));
    let grace_period = if had_to_be_killed { Duration::ZERO } else { GRACE_PERIOD };
    let recording = second_recording(&options.recording, first.was_probed_in_other_era());
    let (second, _) = record_visit(options, recording, &modern, grace_period, cancelled)?;
    Ok(vec![first, second])
}

fn record_visit(
    options: &Options,
    recording: Recording,
    plan: &Plan,
    grace_period: Duration,
    cancelled: &AtomicBool,
) -> Result<(Session, Visited)> {
    let link = LinkOptions {
        address: &options.address,
        settings: &options.settings,
        recording,
        traits: Traits::PROBE,
        plain_headers: Default::default(),
    };
    let mut caller = Caller::connect(link, Responder::default(), cancelled)?;
    let visited = visit::make(&mut caller, plan);
    let file = caller.close(grace_period);
    ensure!(!cancelled.load(Ordering::Relaxed), "the probe was stopped");
    let file = file.context("the probe could not be recorded, so there is nothing to judge")?;
    Ok((Session::load(CaptureFile::finished(file))?, visited))
}

/// The second session goes beside the file that the user named, unless the first has nothing to show.
fn second_recording(first: &Recording, is_modern_only: bool) -> Recording {
    let mut recording = first.clone();
    if let Destination::File(path) = &first.destination {
        if !path.is_file() {
            recording.destination = Destination::Sessions;
        } else if !is_modern_only {
            let ending = format!("{}.mcpcap", Revision::Jul2026.name());
            recording.destination = Destination::File(path.with_extension(ending));
        }
    }
    recording
}
