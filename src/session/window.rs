//! Loads one frame of a large capture from the few chunks around it.

use super::{Builder, Call, CallFlags, FrameFlags, FrameId, Kind, Session, State};
use crate::json::Json;
use crate::protocol::{message, meta};
use crate::source::{CaptureFile, Source, Update, tail};
use anyhow::Result;
use mcpcap::Transport;

/// A capture with fewer frames is quick to load whole.
const LARGE_FROM: u64 = 100_000;
/// How many chunks before the frame's own are loaded, to find the request that it answers.
const CHUNKS_BEFORE: usize = 1;
/// The members of `params` by which a message refers to one that may lie far from it.
const LINKS: [&str; 5] = ["inputResponses", "requestState", "taskId", "progressToken", "requestId"];

impl Session {
    /// Enough of a capture to say all that is known about the frame with this number.
    pub fn load_around(file: CaptureFile, number: u64) -> Result<Self> {
        match load_window(&file, number) {
            Ok(Some(session)) => Ok(session),
            // Loading it all gives the answer, or says what is wrong with the file.
            Ok(None) | Err(_) => Self::load(file),
        }
    }
}

/// `None` if the whole capture is needed, or is small.
fn load_window(file: &CaptureFile, number: u64) -> Result<Option<Session>> {
    if file.is_spooled() {
        return Ok(None);
    }
    let locators = tail::locators(file)?;
    if locators.last().is_none_or(|last| last.next_frame() < LARGE_FROM) {
        return Ok(None);
    }
    let own_chunk = locators.partition_point(|locator| locator.next_frame() <= number);
    let until = locators.get(own_chunk + 1).map_or(u64::MAX, |next| next.next_frame());

    let mut session = Session::new(file.clone());
    let mut builder = Builder::default();
    // The first entries hold the start record.
    builder.apply(&mut session, Source::new(file.clone()).next_update()?)?;
    let mut source = Source::after(file.clone(), &locators[own_chunk.saturating_sub(CHUNKS_BEFORE + 1)]);
    while session.state == State::Loading && session.number(FrameId::at(session.frame_count())) < until {
        match source.next_update()? {
            Update::Damage(_) => return Ok(None),
            update => builder.apply(&mut session, update)?,
        }
    }
    let Some(frame) = session.frame_numbered(number) else { return Ok(None) };
    Ok(is_self_contained(&session, frame)?.then_some(session))
}

/// True if the frame can be shown without loading the rest of the capture.
fn is_self_contained(session: &Session, frame: FrameId) -> Result<bool> {
    // An HTTP exchange can last for any time.
    if session.start.transport != Transport::Stdio || session[frame].flags.contains(FrameFlags::UNFINISHED) {
        return Ok(false);
    }
    let Some(message) = session.sole_message(frame) else { return Ok(false) };
    if !message.kind.is_message() {
        return Ok(true);
    }
    let first = match message.call {
        Some(call) if is_simple(&session[call]) => session[call].request_ref(),
        None if message.kind == Kind::Notification => message.at,
        _ => return Ok(false),
    };
    let has_links = session.payloads().with_json(first, |json| Some(has_links(message::params(json))))?;
    Ok(has_links != Some(true))
}

/// One request and its answer: no task, round or subscription.
fn is_simple(call: &Call) -> bool {
    call.outcome().is_answered() && call.is_counted() && call.flags == CallFlags::empty()
}

fn has_links(params: Json<'_>) -> bool {
    LINKS.iter().any(|key| params.get(key).is_some())
        || params.at(&["_meta", meta::SUBSCRIPTION_ID]).is_some()
}
