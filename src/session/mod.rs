//! A session's frames, calls, catalog and capabilities, built entry by entry, so that a live feed
//! and a file give the same. Only the few control messages are read; all else comes from columns.

mod build;
mod call;
mod catalog;
mod conversation;
pub mod ending;
mod frame;
mod http;
mod load;
mod outcome;
mod pairing;
mod payloads;
mod render;
mod reply;
mod rounds;
pub mod summary;
mod tasks;
#[cfg(test)]
mod tests;
mod time;
mod window;

pub use call::{Call, CallFlags, CallId, Details, Round};
pub use catalog::{Catalog, ItemKind};
pub use conversation::{Conversation, ConversationId, Era, Party};
pub use frame::{Frame, FrameFlags, FrameId, Kind, Message, MessageRef, Side};
pub use http::Exchange;
pub use load::Loader;
pub use outcome::{Outcome, Status};
pub use payloads::Payloads;
pub use reply::{Reply, texts_for_model};
pub use rounds::PER_ROUND;
pub use time::{Time, Timing};

use crate::protocol::{Symbol, Symbols};
use crate::source::{CaptureFile, Location, Reader};
use chrono::{DateTime, Utc};
use foldhash::HashMap;
use mcpcap::{Body, Damage, Exit, Start};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Index;
use std::sync::Mutex;
use std::time::Duration;

/// Where a session stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Loading,
    Live,
    /// Its recorder finished the capture.
    Closed,
    /// The capture stops without a footer, as when its recorder is killed.
    Unclosed,
}

pub struct Session {
    /// The words by which the user named this capture, quoted for a shell.
    pub given_name: Option<String>,
    pub start: Start,
    pub state: State,
    pub symbols: Symbols,
    pub catalog: Catalog,
    pub exit: Option<(FrameId, Exit)>,
    pub damage: Vec<Damage>,
    /// Frames that were longer than the capture could keep.
    pub cut_frames: Vec<FrameId>,
    file: CaptureFile,
    /// Kept between uses of [`Payloads`] for its cache.
    spare_reader: Mutex<Option<Reader>>,
    frames: Vec<Frame>,
    calls: Vec<Call>,
    details: HashMap<CallId, Details>,
    batches: HashMap<FrameId, Vec<Message>>,
    fragments: HashMap<FrameId, Vec<Location>>,
    huge_sizes: HashMap<FrameId, u64>,
    events: BTreeMap<FrameId, Body<'static>>,
    /// From this index on, frames count from this number.
    numbering: Vec<(usize, u64)>,
    clock: time::WallClock,
    last_time: Time,
    conversations: conversation::Conversations,
    http: http::Exchanges,
    tasks: tasks::Tasks,
    building: build::Building,
}

impl Index<FrameId> for Session {
    type Output = Frame;

    #[inline]
    fn index(&self, frame: FrameId) -> &Frame {
        &self.frames[frame.index()]
    }
}

impl Index<CallId> for Session {
    type Output = Call;

    #[inline]
    fn index(&self, call: CallId) -> &Call {
        &self.calls[call.index()]
    }
}

impl Session {
    pub fn new(file: CaptureFile) -> Self {
        Self {
            given_name: None,
            start: Start::default(),
            state: State::Loading,
            symbols: Symbols::default(),
            catalog: Catalog::default(),
            exit: None,
            damage: Vec::new(),
            cut_frames: Vec::new(),
            building: build::Building::default(),
            spare_reader: Mutex::new(None),
            file,
            frames: Vec::new(),
            calls: Vec::new(),
            details: HashMap::default(),
            batches: HashMap::default(),
            fragments: HashMap::default(),
            huge_sizes: HashMap::default(),
            events: BTreeMap::new(),
            numbering: vec![(0, 1)],
            clock: time::WallClock::default(),
            last_time: Time::START,
            conversations: conversation::Conversations::default(),
            http: http::Exchanges::default(),
            tasks: tasks::Tasks::default(),
        }
    }

    /// What stands for this capture in a command that we suggest, quoted for a shell.
    pub fn command_name(&self) -> String {
        match &self.given_name {
            Some(name) => name.clone(),
            None => shell_words::quote(&self.start.id).into_owned(),
        }
    }

    pub fn file(&self) -> &CaptureFile {
        &self.file
    }

    pub fn frame_count(&self) -> usize {
        self.frames.len()
    }

    pub fn frame_ids(&self) -> impl DoubleEndedIterator<Item = FrameId> + ExactSizeIterator + use<> {
        (0..self.frames.len()).map(FrameId::at)
    }

    pub fn calls(&self) -> impl DoubleEndedIterator<Item = (CallId, &Call)> + ExactSizeIterator {
        self.calls.iter().enumerate().map(|(index, call)| (CallId::at(index), call))
    }

    pub fn events(&self) -> impl DoubleEndedIterator<Item = (FrameId, &Body<'static>)> {
        self.events.iter().map(|(frame, body)| (*frame, body))
    }

    pub fn event(&self, frame: FrameId) -> Option<&Body<'static>> {
        self.events.get(&frame)
    }

    pub fn text(&self, symbol: Symbol) -> &str {
        self.symbols.text(symbol)
    }

    /// The number by which people and scripts know a frame.
    pub fn number(&self, frame: FrameId) -> u64 {
        let (index, number) =
            self.numbering[self.numbering.partition_point(|run| run.0 <= frame.index()) - 1];
        number + (frame.index() - index) as u64
    }

    pub fn frame_numbered(&self, number: u64) -> Option<FrameId> {
        let (index, first) = self.numbering.iter().rfind(|run| run.1 <= number)?;
        let index = index
            .checked_add(usize::try_from(number - first).ok()?)
            .filter(|&index| index < self.frames.len())?;
        Some(FrameId::at(index)).filter(|&frame| self.number(frame) == number)
    }

    /// A frame's bytes on the wire.
    #[inline]
    pub fn size(&self, frame: FrameId) -> u64 {
        match self[frame].size {
            u32::MAX => self.huge_sizes[&frame],
            size => size.into(),
        }
    }

    /// A frame's one message, or the members of its batch.
    #[inline]
    pub fn messages(&self, frame: FrameId) -> impl Iterator<Item = Message> {
        let is_batch = self[frame].flags.contains(FrameFlags::BATCH);
        let later = if is_batch { &self.batches[&frame][1..] } else { &[] };
        let first = if is_batch { self.batches[&frame][0] } else { self[frame].message(frame) };
        std::iter::once(first).chain(later.iter().copied())
    }

    #[inline]
    pub fn message(&self, message: MessageRef) -> Message {
        let frame = &self[message.frame];
        if frame.flags.contains(FrameFlags::BATCH) {
            return self.batches[&message.frame][usize::from(message.member)];
        }
        frame.message(message.frame)
    }

    /// A frame's message, unless the frame is a batch.
    #[inline]
    pub fn sole_message(&self, frame: FrameId) -> Option<Message> {
        let is_batch = self[frame].flags.contains(FrameFlags::BATCH);
        (!is_batch).then(|| self[frame].message(frame))
    }

    /// The message that stands for a frame in a table. Of a batch, that is the member that went
    /// worst, so that a failure cannot hide behind a success.
    #[inline]
    pub fn lead_message(&self, frame: FrameId) -> Message {
        if let Some(message) = self.sole_message(frame) {
            return message;
        }
        let members = self.messages(frame).filter(|member| member.kind.is_message());
        let worst = members.min_by_key(|member| Reverse(self.status(member).unwrap_or(Status::Ok)));
        worst.unwrap_or_else(|| self[frame].message(frame))
    }

    /// Where a frame's bytes lie. An event has none.
    #[inline]
    pub fn locations(&self, frame: FrameId) -> &[Location] {
        match &self[frame] {
            Frame { kind: Kind::Event, .. } => &[],
            Frame { flags, .. } if flags.contains(FrameFlags::FRAGMENTED) => &self.fragments[&frame],
            Frame { location, .. } => std::slice::from_ref(location),
        }
    }

    /// The time of the latest record.
    pub fn last_time(&self) -> Time {
        self.last_time
    }

    /// From the start to the latest record.
    pub fn length(&self) -> Duration {
        self.last_time.since(Time::START)
    }

    pub fn wall_time(&self, time: Time) -> DateTime<Utc> {
        self.clock.at(time)
    }

    /// In a finished capture, time stops at its end.
    pub fn timing(&self, slow: Duration) -> Timing {
        if self.state != State::Live {
            return Timing { now: self.last_time, slow };
        }
        let idle = Utc::now() - self.wall_time(self.last_time);
        Timing { now: self.last_time + idle.to_std().unwrap_or_default(), slow }
    }

    /// Frames that passed but are not here, as far as they can be counted.
    pub fn dropped(&self) -> u64 {
        let gaps = self.events.values().map(|body| if let Body::Gap(gap) = body { gap.frames } else { 0 });
        gaps.chain(self.damage.iter().filter_map(|damage| damage.frames)).fold(0, u64::saturating_add)
    }

    pub fn comments(&self) -> impl Iterator<Item = &str> {
        self.building.comments.iter().map(String::as_str)
    }

    /// Whether this is only the extra process with which a client asks for the server's revisions.
    pub fn is_probe(&self) -> bool {
        self.state != State::Live
            && !self.calls.is_empty()
            && self.calls.iter().all(|call| call.method == Symbol::DISCOVER)
    }
}
