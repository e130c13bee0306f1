//! Picks the frames of a growing session as they come to match, each once.

use super::Filter;
use crate::session::{FrameFlags, FrameId, State, Status};
use anyhow::Result;
use std::time::Duration;

/// How long a frame may lack its end before it is given as it is.
const PATIENCE: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Follower {
    next: usize,
    /// Frames that may yet come to match, and whether each was given while it was unfinished.
    undecided: Vec<(FrameId, bool)>,
}

impl Follower {
    /// A frame that stalls before its end is given then, and again if it is completed.
    pub fn advance(&mut self, filter: &Filter<'_>) -> Result<Vec<FrameId>> {
        let Filter { query, session, timing, .. } = *filter;
        let (mut matcher, mut matching) = (filter.matcher(), Vec::new());
        let new = (std::mem::replace(&mut self.next, session.frame_count())..self.next)
            .map(|index| (FrameId::at(index), false));
        for (id, given) in std::mem::take(&mut self.undecided).into_iter().chain(new) {
            let frame = &session[id];
            if frame.flags.contains(FrameFlags::UNFINISHED) {
                let has_stalled = session.state != State::Live || timing.now.since(frame.time) > PATIENCE;
                let give = !given && has_stalled && matcher.matches(id)?;
                matching.extend(give.then_some(id));
                self.undecided.push((id, given || give));
            } else if matcher.matches(id)? {
                matching.push(id);
            } else if query.depends_on_outcomes()
                && session.messages(id).any(|message| session.status(&message) == Some(Status::Pending))
            {
                self.undecided.push((id, false));
            }
        }
        Ok(matching)
    }
}
