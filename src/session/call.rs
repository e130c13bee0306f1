//! One operation, however many messages it took: a request and its response, the rounds of a multi
//! round-trip call, or a task with its polls.

use super::frame::table_index;
use super::{ConversationId, FrameId, Kind, Message, MessageRef, Outcome, Session, Side, Status, Timing};
use std::time::Duration;

use crate::protocol::{Id, Symbol};

table_index! { CallId }

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct CallFlags: u8 {
        /// Another call could equally own one of its messages.
        const UNCERTAIN = 1;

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
    // Apart from their frames, since a `MessageRef` has padding and there can be millions of calls.
    pub(super) request_member: u16,
    pub(super) end_member: u16,
    pub method: Symbol,
    pub tool: Option<Symbol>,
    pub conversation: ConversationId,
    pub request_bytes: u32,
    pub result_bytes: u32,
    pub from: Side,
    /// `None` while it is open.
    pub(super) ending: Option<Outcome>,
    pub flags: CallFlags,
}

impl Call {
    /// Its first request.
    pub fn request_ref(&self) -> MessageRef {
        MessageRef { frame: self.request, member: self.request_member }
    }

    /// The message that decided its outcome.
    pub fn end_ref(&self) -> Option<MessageRef> {
        Some(MessageRef { frame: self.end?, member: self.end_member })
    }

    /// A subscription stays open for good, so it is no call in counts or latencies.
    pub fn is_counted(&self) -> bool {
        self.method != Symbol::LISTEN
    }

    #[inline]
    pub fn outcome(&self) -> Outcome {
        if let Some(ending) = self.ending {
            return ending;
        }
        let may_stay_open = self.flags.intersects(CallFlags::TASK | CallFlags::AWAITING_INPUT)
            || matches!(self.method, Symbol::LISTEN | Symbol::TASKS_RESULT);
        if may_stay_open { Outcome::InProgress } else { Outcome::Pending }
    }

    #[inline]
    pub fn status(&self) -> Status {
        self.outcome().status()
    }
}

/// A request of a call and its response.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Round {
    pub request: MessageRef,
    pub response: Option<MessageRef>,
}

/// What only some calls have.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Details {
    /// Every round or poll, if it took more than one request.
    pub rounds: Vec<Round>,
    /// The message with its result, where that is not the one that ended it.
    pub(super) answer: Option<MessageRef>,
    pub latest_progress: Option<MessageRef>,
    pub task: Option<Symbol>,
}

impl Session {
    pub fn details(&self, call: CallId) -> Option<&Details> {
        self.details.get(&call)
    }

    /// A call's tool, or else its method.
    pub fn call_name(&self, call: &Call) -> &str {
        self.text(call.tool.unwrap_or(call.method))
    }

    /// The id of a call's first request.
    pub fn request_id(&self, call: &Call) -> Id {
        self.message(call.request_ref()).id
    }

    /// The message that holds a call's result or error.
    pub fn answer(&self, call: CallId) -> Option<MessageRef> {
        if let Some(answer) = self.details(call).and_then(|details| details.answer) {
            return Some(answer);
        }
        self[call].end_ref().filter(|&end| self.message(end).kind == Kind::Response)
    }

    pub fn answer_frame(&self, call: CallId) -> Option<FrameId> {
        self.answer(call).map(|answer| answer.frame)
    }

    /// Each request of a call, with what ended it.
    pub fn rounds(&self, call: CallId) -> Vec<Round> {
        if let Some(details) = self.details(call)
            && !details.rounds.is_empty()
        {
            return details.rounds.clone();
        }
        let response = self.answer(call).or(self[call].end_ref());
        vec![Round { request: self[call].request_ref(), response }]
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
        match call.outcome() {
            Outcome::TimedOut => true,
            Outcome::Pending => self.is_slow(call, timing),
            _ => false,
        }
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
        let last = self.answer_frame(id).max(call.end);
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

    pub fn status(&self, message: &Message) -> Option<Status> {
        match self.call_of(message) {
            // A poll can fail while its task goes on.
            Some(call) if !(message.failed && call.flags.contains(CallFlags::TASK)) => Some(call.status()),
            _ => message.failed.then_some(Status::Err),
        }
    }
}
