//! One operation, however many messages it took: a request and its response, the rounds of a multi
//! round-trip call, or a task with its polls.

use super::{
    CallId, ConversationId, FrameId, Kind, Message, MessageRef, Outcome, Session, Side, Status, Time, Timing,
};
use crate::protocol::{Id, Symbol, Trial};
use std::borrow::Cow;
use std::ops::Index;
use std::time::Duration;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct CallFlags: u8 {
        /// Another call could equally own one of its messages.
        const UNCERTAIN = 1;
        /// An answer came after it was cancelled.
        const LATE = 2;
        /// The server answered with a task, whose outcome is the call's.
        const TASK = 4;
        /// The server asked for another round, which the client has not sent.
        const AWAITING_INPUT = 8;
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

    /// A subscription stays open for good, so counts and latencies leave it out.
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
    /// When the client dropped its stream, or ended its session, with the call open.
    pub(super) client_left: Option<Time>,
}

impl Index<CallId> for Session {
    type Output = Call;

    #[inline]
    fn index(&self, call: CallId) -> &Call {
        &self.calls[call.index()]
    }
}

impl Session {
    pub fn calls(&self) -> impl DoubleEndedIterator<Item = (CallId, &Call)> + ExactSizeIterator {
        self.calls.iter().enumerate().map(|(index, call)| (CallId::at(index), call))
    }

    pub fn details(&self, call: CallId) -> Option<&Details> {
        self.details.get(&call)
    }

    /// A call's tool, or else its method.
    pub fn call_name(&self, call: &Call) -> &str {
        self.text(call.tool.unwrap_or(call.method))
    }

    /// What `probe` was trying with a call.
    pub fn trial(&self, call: &Call) -> Option<Trial> {
        if !self.is_from_probe() {
            return None;
        }
        self.payloads().with_any_json(call.request_ref(), Trial::of).ok().flatten()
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
    pub fn rounds(&self, call: CallId) -> Cow<'_, [Round]> {
        if let Some(details) = self.details(call)
            && !details.rounds.is_empty()
        {
            return Cow::Borrowed(&details.rounds);
        }
        let response = self.answer(call).or(self[call].end_ref());
        Cow::Owned(vec![Round { request: self[call].request_ref(), response }])
    }

    /// The round of a call whose request or response is this message.
    pub fn round_with(&self, call: CallId, message: MessageRef) -> Option<Round> {
        let rounds = self.rounds(call);
        if let [only] = *rounds {
            return (only.request == message || only.response == Some(message)).then_some(only);
        }
        let request = self.round_requests.get(&message).copied().unwrap_or(message);
        let index = rounds.binary_search_by_key(&request, |round| round.request).ok()?;
        Some(rounds[index])
    }

    /// How long it took, or has taken so far.
    #[inline]
    pub fn duration(&self, call: &Call, timing: Timing) -> Duration {
        let end = match call.end {
            Some(end) => self[end].time,
            None => self.client_left(call).unwrap_or(timing.now),
        };
        end.since(self[call.request].time)
    }

    /// When the client left an open call behind. From then on, nobody is waiting for its answer.
    pub fn client_left(&self, call: &Call) -> Option<Time> {
        if call.from == Side::Server && self.stdin_closed.is_some() {
            return self.stdin_closed;
        }
        self.details_of(call)?.client_left
    }

    fn details_of(&self, call: &Call) -> Option<&Details> {
        self.details(self.message(call.request_ref()).call?)
    }

    /// Whether the client ended a call by closing its stream. On 2026-07-28 it cancels and times out alike
    /// in that way, and gives no reason.
    pub fn was_disconnected(&self, call: &Call) -> bool {
        call.outcome() == Outcome::Cancelled && call.end.is_some_and(|end| self[end].kind == Kind::Event)
    }

    /// How long a call that has ended had gone without a sign of life from its responder.
    fn final_silence(&self, call: &Call) -> Duration {
        let Some(end) = call.end else { return Duration::ZERO };
        let mut last_sign = call.request;
        if let Some(details) = self.details_of(call) {
            let progress = details.latest_progress.map(|progress| progress.frame);
            let round = details.rounds.last().map(|round| round.request.frame);
            last_sign = progress.max(round).unwrap_or(last_sign);
        }
        self[end].time.since(self[last_sign].time)
    }

    pub fn is_slow(&self, call: &Call, timing: Timing) -> bool {
        call.is_counted() && self.duration(call, timing) > timing.slow
    }

    /// Whether its requester gave up waiting, or it is slow and still owed an answer.
    pub fn is_hung(&self, call: &Call, timing: Timing) -> bool {
        // An older server may ignore it, and the client then falls back.
        if call.method == Symbol::DISCOVER && !self.is_last_over_http(call) {
            return false;
        }
        match call.outcome() {
            Outcome::TimedOut => true,
            Outcome::Cancelled if call.is_counted() && self.was_disconnected(call) => {
                self.final_silence(call) > timing.slow
            }
            Outcome::Pending => self.is_slow(call, timing),
            _ => false,
        }
    }

    /// On stdio, a client may fall back in a new process, and so in another session.
    fn is_last_over_http(&self, call: &Call) -> bool {
        self.exchange_id(call.request).is_some() && self.calls.last() == Some(call)
    }

    /// The call whose method, tool, status and duration a message shares. A notification is linked
    /// to its call but does not stand for it.
    #[inline]
    pub fn call_of(&self, message: &Message) -> Option<&Call> {
        if message.kind == Kind::Notification {
            return None;
        }
        Some(&self[message.call?])
    }

    /// Whether a message is part of a call, or of what the other side did while it ran: its own
    /// requests, its log messages and its stderr.
    pub fn happened_for(&self, id: CallId, frame: FrameId, message: &Message) -> bool {
        if message.call == Some(id) {
            return true;
        }
        let call = &self[id];
        let last = self.answer_frame(id).max(call.end);
        let is_during = |frame: FrameId| frame > call.request && last.is_none_or(|last| frame < last);
        if let Some(other) = message.call {
            let other = &self[other];
            return other.from != call.from
                && other.conversation == call.conversation
                && is_during(other.request);
        }
        if let Some(exchange) = self.exchange_id(frame) {
            return self.exchange_id(call.request) == Some(exchange);
        }
        let is_log = matches!(message.kind, Kind::Stderr | Kind::Invalid)
            || message.method == Some(Symbol::LOG_MESSAGE);
        is_log && is_during(frame)
    }

    /// The status of a message's call. A message without a call has one only if it reports a failure.
    pub fn status(&self, message: &Message) -> Option<Status> {
        let Some(call) = self.call_of(message) else {
            return message.failed.then_some(Status::Err);
        };
        // A poll can fail while its task goes on.
        let is_failed_poll = message.failed && call.flags.contains(CallFlags::TASK);
        Some(if is_failed_poll { Status::Err } else { call.status() })
    }

    /// The task that a message names, or that its call runs or names.
    pub fn task_of(&self, message: &Message) -> Option<Symbol> {
        if let Some(&task) = self.task_mentions.get(&message.at) {
            return Some(task);
        }
        let call = message.call?;
        let own_task = self.details(call).and_then(|details| details.task);
        own_task.or_else(|| self.task_mentions.get(&self[call].request_ref()).copied())
    }

    /// Pairs of calls that were open at once with the same progress token, the earlier one first.
    pub fn shared_progress_tokens(&self) -> &[(CallId, CallId)] {
        &self.shared_progress_tokens
    }
}
