//! Builds a session from the entries of its capture.
//!
//! `frames` turns entries into frames, and hands each message to `pairing`, which matches responses
//! to requests. The other files each follow one thing that spans several messages.

mod conversations;
mod departures;
mod edit;
mod frames;
mod http;
mod pairing;
mod refusals;
mod requests;
mod rounds;
mod tasks;

pub use rounds::PER_ROUND;

use super::frame::NumberRun;
use super::{CallId, FrameFlags, FrameId, Loss, Session, State};
use crate::source::{Batch, Location, Update};
use anyhow::{Result, ensure};
use foldhash::HashMap;
use mcpcap::{Damage, Stream};
use requests::{Key, OpenRequests};

/// Frames are counted in 32 bits.
const FRAME_LIMIT: usize = 4_000_000_000;
/// A capture is refused once its tables take both this much memory and this many times its own size.
const MEMORY_LIMIT: usize = 900 << 20;
const EXPANSION_LIMIT: u64 = 100;

/// What is needed only while a session grows. One builder fills one session, from its start.
#[derive(Default)]
pub struct Builder {
    /// For each stream, the frame whose last fragment has not come.
    unfinished: HashMap<Stream, FrameId>,
    has_footer: bool,
    /// Roughly, the memory of the records that the session keeps whole.
    record_bytes: usize,
    open: OpenRequests,
    progress_tokens: HashMap<Key, CallId>,
    conversations: conversations::ConversationIndex,
    http: http::HttpState,
    departures: departures::Departures,
    rounds: rounds::WaitingRounds,
    tasks: tasks::TaskIndex,
}

impl Builder {
    pub fn apply(&mut self, session: &mut Session, update: Update) -> Result<()> {
        match update {
            Update::Entries(batch) => self.add_entries(session, batch)?,
            Update::Damage(damage) => self.add_damage(session, damage),
            Update::Footer => self.has_footer = true,
            Update::CaughtUp | Update::Ended if self.has_footer => session.state = State::Closed,
            Update::CaughtUp => session.state = State::Live,
            Update::Ended => session.state = State::Unclosed,
        }
        Ok(())
    }

    fn add_entries(&mut self, session: &mut Session, mut batch: Batch) -> Result<()> {
        self.check_limits(session, batch.chunk_offset)?;
        session.frames.reserve(batch.entries.len());
        let next_index = session.frames.len();
        let frames_are_missing = session.number(FrameId::at(next_index)) < batch.first_frame;
        if frames_are_missing {
            session.numbering.push(NumberRun { index: next_index, number: batch.first_frame });
        }
        let translation = session.symbols.absorb(&batch.symbols);
        for entry in &mut batch.entries {
            entry.translate(&translation);
            self.add_entry(session, entry, Location::new(batch.chunk_offset, entry.position));
        }
        Ok(())
    }

    fn add_damage(&mut self, session: &mut Session, damage: Damage) {
        session.losses.push(Loss { damage, has_cut_frame: !self.unfinished.is_empty() });
        // The damage may have held a part of these frames, which is no fault of their sender.
        for (_, frame) in self.unfinished.drain() {
            session.frame_mut(frame).flags |= FrameFlags::CUT;
        }
    }

    /// A small file from a stranger must not be able to take all memory.
    fn check_limits(&self, session: &Session, bytes_read: u64) -> Result<()> {
        ensure!(session.frames.len() < FRAME_LIMIT, "the capture has more than {FRAME_LIMIT} frames");
        let memory = size_of_val(&*session.frames)
            + size_of_val(&*session.exchanges)
            + session.symbols.memory_size()
            + self.http.memory()
            + self.record_bytes;
        let is_plausible =
            memory < MEMORY_LIMIT || (memory as u64) < bytes_read.saturating_mul(EXPANSION_LIMIT);
        ensure!(
            is_plausible,
            "the capture expands to over {} MiB and {EXPANSION_LIMIT} times its size",
            MEMORY_LIMIT >> 20
        );
        Ok(())
    }
}
