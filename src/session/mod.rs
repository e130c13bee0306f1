//! The model of one session.
//!
//! - A [`Session`] is the read-only model: tables of frames, calls, conversations and HTTP exchanges,
//!   and the server's catalog. Each table has a file here, with the methods that read it.
//! - A [`Builder`] fills a session entry by entry, so that a live feed and a file give the same. It
//!   holds what only pairing needs. It works from the capture's index, and reads only the few
//!   control messages.
//! - [`Payloads`] reads the bytes of frames from the capture, on demand.
//!
//! A [`Frame`] is what passed as one piece. It holds one [`Message`], or several if it is a batch.
//! A [`Call`] is a request with all the messages that belong to it.

mod batches;
mod builder;
mod call;
mod catalog;
mod conversation;
pub mod ending;
mod exchange;
mod frame;
mod ids;
mod load;
mod loss;
mod outcome;
mod parallel;
mod payloads;
mod reply;
pub mod summary;
#[cfg(test)]
mod tests;
mod time;
mod window;

pub use builder::{Builder, PER_ROUND};
pub use call::{Call, CallFlags, Details, Round};
pub use catalog::{Catalog, ItemKind};
pub use conversation::{Conversation, Era, Party};
pub use exchange::{Exchange, ExchangeEnd};
pub use frame::{Frame, FrameFlags, Kind, Message, Side};
pub use ids::{CallId, ConversationId, ExchangeId, FrameId, MessageRef};
pub use load::Loader;
pub use loss::Loss;
pub use outcome::{Outcome, Status};
pub use payloads::Payloads;
pub use reply::{Reply, text_repeats_structure, texts_for_model};
pub use time::{Time, Timing};

use crate::protocol::{Symbol, Symbols};
use crate::source::{CaptureFile, Location};
use chrono::{DateTime, Utc};
use conversation::Conversations;
use foldhash::HashMap;
use frame::NumberRun;
use mcpcap::{Body, Exit, Start, Traits};
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;
use time::WallClock;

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
    /// One for each place where the file is damaged.
    pub losses: Vec<Loss>,
    /// Frames that were longer than the capture could keep.
    pub cut_frames: Vec<FrameId>,

    file: CaptureFile,
    /// Kept between uses of [`Payloads`], which is often made for one read.
    spare_caches: Mutex<Vec<payloads::Caches>>,

    frames: Vec<Frame>,
    numbering: Vec<NumberRun>,
    // What only some frames have is kept apart, so that a `Frame` stays small.
    batches: HashMap<FrameId, Vec<Message>>,
    fragments: HashMap<FrameId, Vec<Location>>,
    huge_sizes: HashMap<FrameId, u64>,
    events: BTreeMap<FrameId, Body<'static>>,

    calls: Vec<Call>,
    details: HashMap<CallId, Details>,
    /// In calls of several rounds, the request that each response answers.
    round_requests: HashMap<MessageRef, MessageRef>,
    /// Messages that name a task, whether or not they are part of its call.
    task_mentions: HashMap<MessageRef, Symbol>,
    shared_progress_tokens: Vec<(CallId, CallId)>,

    conversations: Conversations,
    exchanges: Vec<Exchange>,
    /// Parallel to `frames`, and empty on stdio.
    exchange_of_frame: Vec<Option<ExchangeId>>,

    comments: Vec<String>,
    clock: WallClock,
    last_time: Time,
    stdin_closed: Option<Time>,
}

impl Session {
    /// An empty session, for a [`Builder`] to fill.
    pub fn new(file: CaptureFile) -> Self {
        Self {
            given_name: None,
            start: Start::default(),
            state: State::Loading,
            symbols: Symbols::default(),
            catalog: Catalog::default(),
            exit: None,
            losses: Vec::new(),
            cut_frames: Vec::new(),
            file,
            spare_caches: Mutex::default(),
            frames: Vec::new(),
            numbering: vec![NumberRun { index: 0, number: 1 }],
            batches: HashMap::default(),
            fragments: HashMap::default(),
            huge_sizes: HashMap::default(),
            events: BTreeMap::new(),
            calls: Vec::new(),
            details: HashMap::default(),
            round_requests: HashMap::default(),
            task_mentions: HashMap::default(),
            shared_progress_tokens: Vec::new(),
            conversations: Conversations::default(),
            exchanges: Vec::new(),
            exchange_of_frame: Vec::new(),
            comments: Vec::new(),
            clock: WallClock::default(),
            last_time: Time::START,
            stdin_closed: None,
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

    pub fn text(&self, symbol: Symbol) -> &str {
        self.symbols.text(symbol)
    }

    /// The frames that are no traffic: signals, exits, gaps, and the ends of streams.
    pub fn events(&self) -> impl DoubleEndedIterator<Item = (FrameId, &Body<'static>)> {
        self.events.iter().map(|(frame, body)| (*frame, body))
    }

    pub fn event(&self, frame: FrameId) -> Option<&Body<'static>> {
        self.events.get(&frame)
    }

    pub fn comments(&self) -> impl Iterator<Item = &str> {
        self.comments.iter().map(String::as_str)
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

    /// How many frames passed but are not here, as far as they can be counted.
    pub fn dropped(&self) -> u64 {
        let mut dropped: u64 = 0;
        for event in self.events.values() {
            if let Body::Gap(gap) = event {
                dropped = dropped.saturating_add(gap.frames);
            }
        }
        for loss in &self.losses {
            dropped = dropped.saturating_add(loss.damage.frames.unwrap_or(0));
        }
        dropped
    }

    pub fn is_from_har(&self) -> bool {
        self.start.traits.contains(Traits::HAR)
    }

    pub fn is_from_probe(&self) -> bool {
        self.start.traits.contains(Traits::PROBE)
    }

    /// Whether a probe only learned that the server does not speak this era.
    pub fn was_probed_in_other_era(&self) -> bool {
        let is_declined = |call: &Call| call.method.is_opening() && call.outcome() == Outcome::Declined;
        self.is_from_probe() && !self.calls.is_empty() && self.calls.iter().all(is_declined)
    }

    /// Whether the outcome of a call is unknown. Only a HAR gives such calls, so others are not searched.
    pub fn lacks_answers(&self) -> bool {
        self.is_from_har() && self.calls.iter().any(|call| call.outcome() == Outcome::Unrecorded)
    }

    /// Whether this is only the extra process with which a client asks for the server's revisions.
    pub fn is_only_discovery(&self) -> bool {
        self.state != State::Live
            && !self.calls.is_empty()
            && self.calls.iter().all(|call| call.method == Symbol::DISCOVER)
    }
}
