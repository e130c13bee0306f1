//! Reading frames: as they come, one in full, or as the exact bytes of a stream.

use super::pace::Pace;
use super::{Analysis, Capture, Workspace};
use crate::query::{Follower, Query};
use crate::session::{FrameId, Session, State};
use crate::source::POLL;
use crate::source::records::{self, Scanned};
use crate::text::units;
use anyhow::{Context, Result, bail};
use mcpcap::{Body, Channel, Payload, PayloadFlags, Stream};
use std::collections::{BTreeSet, HashSet};
use std::thread;
use std::time::Instant;

/// Gives `show` the frames that match, as they come, until the session ends.
pub fn follow(
    workspace: &Workspace,
    capture: &Capture,
    query: &Query,
    mut show: impl FnMut(&Analysis, &[FrameId]) -> Result<()>,
) -> Result<()> {
    let mut follower = Follower::default();
    let mut pace = Pace::default();
    let wait = || thread::sleep(POLL);
    capture.follow(workspace, wait, |analysis| {
        let session = &analysis.session;
        let began = Instant::now();
        if session.state == State::Live && !pace.is_due(session.last_time(), began) {
            return Ok(());
        }
        let frames = follower.advance(&analysis.filter(query)?)?;
        pace.note_look(session.last_time(), began, Instant::now());
        show(analysis, &frames)
    })
}

/// The frame with this number. The session may hold only the part of the capture around it.
pub fn one_frame(workspace: &Workspace, capture: &Capture, number: u64) -> Result<(Analysis, FrameId)> {
    let session = capture.load_around(number, workspace)?;
    let frame = frame_numbered(&session, number)?;
    Ok((workspace.analysis_of(session.into()), frame))
}

pub(super) fn frame_numbered(session: &Session, number: u64) -> Result<FrameId> {
    if let Some(frame) = session.frame_numbered(number) {
        return Ok(frame);
    }
    let last = session.frame_ids().next_back().map_or(0, |last| session.number(last));
    if (1..last).contains(&number) {
        bail!("frame {number} is not in the capture: it was lost or left out");
    }
    bail!("there is no frame {number}: the capture has {}", units::count(last, "frame"))
}

pub struct RawRequest {
    pub channel: Channel,
    /// Go on until a live session ends.
    pub follow: bool,
}

pub enum Raw<'a> {
    Bytes(&'a [u8]),
    /// Nothing more for now, so what has come should be shown.
    Pause,
}

/// Gives `take` the exact bytes of one stream, and warns if the capture lacks some.
pub fn raw(
    workspace: &Workspace,
    capture: &Capture,
    request: &RawRequest,
    mut take: impl FnMut(Raw<'_>) -> Result<()>,
) -> Result<()> {
    let mut losses = Losses::default();
    let wait_for_end = request.follow || capture.file.is_spooled();
    let scanned = records::scan(&capture.file, wait_for_end, |scanned| {
        losses.note(&scanned, request.channel);
        match &scanned {
            Scanned::Record(_, record) => match &record.body {
                Body::Payload(payload) if payload.stream.channel == request.channel => {
                    take(Raw::Bytes(&payload.bytes))
                }
                Body::Sse(block) if request.channel == Channel::ServerToClient => {
                    take(Raw::Bytes(&block.bytes))
                }
                _ => Ok(()),
            },
            Scanned::Damage(_) => Ok(()),
            Scanned::Pause => take(Raw::Pause),
        }
    });
    scanned.with_context(|| capture.name())?;
    take(Raw::Pause)?;
    for reason in losses.reasons {
        workspace.warn(format_args!("these are not all the bytes: {reason}"));
    }
    Ok(())
}

/// Why the bytes of a channel are not all there.
#[derive(Default)]
struct Losses {
    reasons: BTreeSet<&'static str>,
    /// The streams whose latest frame is unfinished.
    unfinished: HashSet<Stream>,
}

impl Losses {
    fn note(&mut self, scanned: &Scanned<'_>, channel: Channel) {
        match scanned {
            Scanned::Damage(damage) if damage.frames != Some(0) || !self.unfinished.is_empty() => {
                self.reasons.insert("the capture is damaged or cut off");
            }
            Scanned::Record(_, record) => match &record.body {
                Body::Payload(payload) if payload.stream.channel == channel => self.note_payload(payload),
                Body::Gap(_) => {
                    self.reasons.insert("the capture has a gap");
                }
                _ => {}
            },
            Scanned::Damage(_) | Scanned::Pause => {}
        }
    }

    fn note_payload(&mut self, payload: &Payload<'_>) {
        if payload.flags.contains(PayloadFlags::MORE) {
            self.unfinished.insert(payload.stream);
        } else {
            self.unfinished.remove(&payload.stream);
        }
        if payload.flags.contains(PayloadFlags::CUT) {
            self.reasons.insert("a message was cut short");
        }
        if payload.flags.contains(PayloadFlags::REDACTED) {
            self.reasons.insert("parts were redacted");
        }
    }
}
