//! One operation, however many messages it took: a request and its response, the rounds of a multi
//! round-trip call, or a task with its polls.

use super::frame::table_index;
use super::{ConversationId, FrameId, Kind, Message, Session, Side, Timing};
use std::time::Duration;

use crate::protocol::Symbol;

table_index! { CallId }

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Ok,
    Cancelled,
    Pending,
    Err,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Cancelled => "cancelled",
            Self::Pending => "pending",
            Self::Err => "err",
        }
    }

    pub fn is_answered(self) -> bool {
        matches!(self, Self::Ok | Self::Err)
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct CallFlags: u8 {
        /// Another call could equally own one of its messages.
        const UNCERTAIN = 1;
        /// The requester cancelled it for a timeout.
        const TIMED_OUT = 2;
        /// An answer came after it was cancelled.
        const LATE = 4;
        const TASK = 8;
        /// The server asked for another round, which the client has not sent.
        const AWAITING_INPUT = 16;
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    pub request: FrameId,
    /// The frame that decided its outcome.
    pub end: Option<FrameId>,
    pub method: Symbol,
    pub tool: Option<Symbol>,
    pub conversation: ConversationId,
    pub request_bytes: u32,
    pub result_bytes: u32,
    pub from: Side,
    pub outcome: Outcome,
    pub flags: CallFlags,
}

impl Call {
    /// A subscription stays open for good, so it is no call in counts or latencies.
    pub fn is_counted(&self) -> bool {
        self.method != Symbol::LISTEN
    }

    /// Whether silence is a fault, as it is not for a task, a subscription or an abandoned round.
    pub fn is_owed_an_answer(&self) -> bool {
        self.outcome == Outcome::Pending
            && !self.flags.intersects(CallFlags::TASK | CallFlags::AWAITING_INPUT)
            && !matches!(self.method, Symbol::LISTEN | Symbol::TASKS_RESULT)
    }
}

/// A request of a call and its response.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Round {
    pub request: FrameId,
    pub response: Option<FrameId>,
}

/// What only some calls have.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Details {
    /// Every round or poll, if it took more than one request.
    pub rounds: Vec<Round>,
    /// The frame with its result, where that is not the one that ended it.
    pub answer: Option<FrameId>,
    pub latest_progress: Option<FrameId>,
    pub task: Option<Symbol>,
}

impl Session {
    pub fn details(&self, call: CallId) -> Option<&Details> {
        self.details.get(&call)
    }

    /// The id of a call's first request, which may be a member of a batch.
    pub fn request_id(&self, call: CallId) -> crate::protocol::Id {
        self.messages(self[call].request)
            .find(|message| message.call == Some(call))
            .map(|request| request.id)
            .unwrap_or_default()
    }

    /// The frame that holds a call's result or error.
    pub fn answer(&self, call: CallId) -> Option<FrameId> {
        let ending =
            self[call].end.filter(|&end| self.messages(end).any(|message| message.kind == Kind::Response));
        self.details(call).and_then(|details| details.answer).or(ending)
    }

    pub fn rounds(&self, call: CallId) -> Vec<Round> {
        let rounds =
            self.details(call).map(|details| details.rounds.clone()).filter(|rounds| !rounds.is_empty());
        rounds.unwrap_or_else(|| {
            vec![Round { request: self[call].request, response: self.answer(call).or(self[call].end) }]
        })
    }

    /// How long it took, or has taken so far.
    #[inline]
    pub fn duration(&self, call: &Call, timing: Timing) -> Duration {
        call.end.map_or(timing.now, |end| self[end].time).since(self[call.request].time)
    }

    pub fn is_slow(&self, call: &Call, timing: Timing) -> bool {
        call.is_counted() && self.duration(call, timing) > timing.slow
    }

    pub fn is_hung(&self, call: &Call, timing: Timing) -> bool {
        call.flags.contains(CallFlags::TIMED_OUT) || call.is_owed_an_answer() && self.is_slow(call, timing)
    }

    /// The call whose method, tool, status and duration a message shares. A notification is linked
    /// to its call but does not stand for it.
    #[inline]
    pub fn call_of(&self, message: &Message) -> Option<&Call> {
        message.call.filter(|_| message.kind != Kind::Notification).map(|call| &self[call])
    }

    /// Whether a message is part of a call, or of what the other side did while it ran: its own
    /// requests, its log messages and its stderr.
    pub fn happened_for(&self, id: CallId, frame: FrameId, message: &Message) -> bool {
        let call = &self[id];
        let last = self.answer(id).max(call.end);
        let during = |frame: FrameId| frame > call.request && last.is_none_or(|last| frame < last);
        match message.call.map(|other| &self[other]) {
            _ if message.call == Some(id) => true,
            Some(other) => {
                other.from != call.from && other.conversation == call.conversation && during(other.request)
            }
            None if self.exchange_id(frame).is_some() => {
                self.exchange_id(frame) == self.exchange_id(call.request)
            }
            None => {
                during(frame)
                    && (matches!(message.kind, Kind::Stderr | Kind::Invalid)
                        || message.method == Some(Symbol::LOG_MESSAGE))
            }
        }
    }

    pub fn status(&self, message: &Message) -> Option<Outcome> {
        match self.call_of(message) {
            // A poll can fail while its task goes on.
            Some(call) if !(message.failed && call.flags.contains(CallFlags::TASK)) => Some(call.outcome),
            _ => message.failed.then_some(Outcome::Err),
        }
    }
}
