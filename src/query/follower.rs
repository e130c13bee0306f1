//! Picks the frames of a growing session as soon as they match, each once.

use super::Filter;
use crate::session::{FrameFlags, FrameId, Session, State, Status};
use anyhow::Result;
use std::mem;
use std::time::Duration;

/// How long to wait for the end of a frame before reporting it unfinished.
const STALL_TIMEOUT: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Follower {
    frames_seen: usize,
    /// Frames that may still come to match.
    undecided: Vec<Candidate>,
}

struct Candidate {
    frame: FrameId,
    reported_unfinished: bool,
}

impl Candidate {
    fn new(frame: FrameId) -> Self {
        Self { frame, reported_unfinished: false }
    }
}

impl Follower {
    /// The frames that have come to match since the last call. A frame that stalls before its end
    /// is reported then, and again if it is completed.
    pub fn advance(&mut self, filter: &Filter<'_>) -> Result<Vec<FrameId>> {
        let session = filter.session;
        let undecided = mem::take(&mut self.undecided);
        let new_frames = (self.frames_seen..session.frame_count()).map(FrameId::at);
        self.frames_seen = session.frame_count();

        let mut matcher = filter.matcher();
        let mut matching = Vec::new();
        for mut candidate in undecided.into_iter().chain(new_frames.map(Candidate::new)) {
            let frame = candidate.frame;
            if session[frame].flags.contains(FrameFlags::UNFINISHED) {
                if !candidate.reported_unfinished && has_stalled(filter, frame) && matcher.matches(frame)? {
                    matching.push(frame);
                    candidate.reported_unfinished = true;
                }
                self.undecided.push(candidate);
            } else if matcher.matches(frame)? {
                matching.push(frame);
            } else if filter.query.depends_on_outcomes() && has_pending_call(session, frame) {
                self.undecided.push(candidate);
            }
        }
        Ok(matching)
    }
}

fn has_stalled(filter: &Filter<'_>, frame: FrameId) -> bool {
    let waited = filter.timing.now.since(filter.session[frame].time);
    filter.session.state != State::Live || waited > STALL_TIMEOUT
}

fn has_pending_call(session: &Session, frame: FrameId) -> bool {
    session.messages(frame).any(|message| session.status(&message) == Some(Status::Pending))
}
