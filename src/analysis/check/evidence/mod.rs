//! What rules look at. [`Evidence`] is the whole session, and each other file prepares the pieces for one
//! kind of check.

pub mod capabilities;
mod exchange;
mod invalid;
mod message;
mod presence;
mod screening;
mod setback;
mod tools;
mod unmet;

pub use exchange::{HttpExchange, for_each_exchange};
pub use invalid::{InvalidBytes, Wrapping, for_each_invalid};
pub use message::ParsedMessage;
pub use screening::for_each_suspect;
pub use setback::Setback;
pub use tools::{ListedTool, ToolListings};
pub use unmet::{Unmet, UnmetRequests, was_declined};

use crate::analysis::toolset::{Baseline, ToolChange, Toolset};
use crate::json::{Json, JsonBuf};
use crate::protocol::{Id, Symbol, Trial, code};
use crate::session::{
    Call, CallId, Conversation, Era, FrameFlags, FrameId, Kind, MessageRef, Outcome, Session, Side, Timing,
    summary,
};
use crate::text::{self, units};
use anyhow::Result;
use foldhash::HashMap;
use mcpcap::{Body, PayloadFlags, Traits};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

/// What the user asks of a session, beyond the protocol.
#[derive(Default)]
pub struct Expectations {
    pub baseline: Comparison,
    /// Every tool must state its hints.
    pub needs_hints: bool,
    pub needs_descriptions: bool,
    /// A repeated call that may have run twice is a finding.
    pub forbids_duplicates: bool,
    pub max_duration: Option<Duration>,
    pub max_server_duration: Option<Duration>,
    pub max_round_trips: Option<usize>,
    pub called: Vec<String>,
    pub not_called: Vec<String>,
}

/// What a session's tools are compared with.
#[derive(Default)]
pub enum Comparison {
    #[default]
    None,
    With(Arc<Baseline>),
    /// The user asked for a baseline, and there was none. It has been made from this session, if possible.
    Missing {
        fails: bool,
    },
}

impl Comparison {
    pub fn as_ref(&self) -> Option<&Baseline> {
        if let Self::With(baseline) = self { Some(baseline) } else { None }
    }
}

/// A session, with what several rules need to know about it.
pub struct Evidence<'a> {
    pub session: &'a Session,
    pub timing: Timing,
    pub expectations: &'a Expectations,
    /// Nothing was lost, so what is not in the capture did not happen.
    pub is_complete: bool,
    /// The request of the last call that succeeded.
    pub last_success: Option<FrameId>,
    pub tools: ToolListings,
    pub baseline_changes: Vec<ToolChange>,
    /// The frames of each HTTP exchange, in the order of the exchanges.
    frames_by_exchange: Vec<FrameId>,
    /// The frames that hold more than the requests and responses of calls. They are few in most sessions.
    other_frames: Vec<FrameId>,
    /// The server has served a request of 2026-07-28.
    is_server_modern: bool,
    /// For each method and tool, the request of the last call that succeeded. Most checks never need it.
    last_successes: OnceLock<HashMap<(Symbol, Option<Symbol>), FrameId>>,
    /// For each client's name, the request with which it last opened a session.
    last_openings: OnceLock<HashMap<String, FrameId>>,
    /// How each failed response failed, once the messages have been read. That saves decompressing the
    /// whole capture a second time.
    failures: OnceLock<HashMap<MessageRef, Failure>>,
    /// The frame number at which frames were last lost, to a gap or to damage.
    last_loss: Option<u64>,
}

/// What the index knows of a message, which costs no reading of payloads.
#[derive(Clone, Copy)]
pub struct IndexedMessage {
    pub frame: FrameId,
    pub at: MessageRef,
    pub from: Side,
    pub kind: Kind,
    pub id: Id,
    /// A response has the method of its request.
    pub method: Option<Symbol>,
    pub call: Option<CallId>,
}

/// What an answer has in its `error` member.
#[derive(Clone, Copy, Default)]
struct Failure {
    has_error: bool,
    code: Option<i64>,
}

impl Failure {
    fn of(error: Option<Json<'_>>) -> Self {
        Self { has_error: error.is_some(), code: error.and_then(code::of) }
    }
}

/// The message that answered a call.
pub struct Answer {
    pub at: MessageRef,
    pub json: JsonBuf,
}

impl<'a> Evidence<'a> {
    pub fn new(session: &'a Session, timing: Timing, expectations: &'a Expectations) -> Result<Self> {
        let has_gap = session.events().any(|(_, event)| matches!(event, Body::Gap(_)));
        let has_lost_frames = session.losses.iter().any(|loss| loss.leaves_hole());
        let last_success =
            session.calls().rfind(|(_, call)| matches!(call.outcome(), Outcome::Ok | Outcome::Unrecorded));
        let baseline_changes =
            expectations.baseline.as_ref().map(|baseline| baseline.changes_in(&Toolset::of(session)));
        Ok(Self {
            session,
            timing,
            expectations,
            is_complete: !has_gap
                && !has_lost_frames
                && !session.lacks_answers()
                && session.cut_frames.is_empty(),
            last_success: last_success.map(|(_, call)| call.request),
            tools: ToolListings::of(session)?,
            baseline_changes: baseline_changes.unwrap_or_default(),
            frames_by_exchange: session.frames_by_exchange(),
            other_frames: session.frame_ids().filter(|&frame| !is_only_calls(session, frame)).collect(),
            is_server_modern: session
                .conversations()
                .iter()
                .any(|conversation| conversation.era == Era::Modern && conversation.agreed.is_some()),
            last_successes: OnceLock::new(),
            failures: OnceLock::new(),
            last_openings: OnceLock::new(),
            last_loss: last_loss(session),
        })
    }

    /// Unlike [`Self::is_complete`], this is also false for a filtered copy, and for a file that is cut off.
    pub fn has_all_calls(&self) -> bool {
        self.last_loss.is_none() && !self.session.start.traits.contains(Traits::FILTERED)
    }

    pub fn may_have_lost_answer(&self, call: &Call) -> bool {
        self.last_loss.is_some_and(|loss| loss >= self.session.number(call.request))
    }

    /// Whether a later call of the same method and tool succeeded.
    pub fn was_retried(&self, call: &Call) -> bool {
        let last_successes = self.last_successes.get_or_init(|| {
            let successes = self.session.calls().filter(|(_, call)| call.outcome() == Outcome::Ok);
            successes.map(|(_, call)| ((call.method, call.tool), call.request)).collect()
        });
        last_successes.get(&(call.method, call.tool)).is_some_and(|&success| success > call.request)
    }

    /// Whether a call that failed was only finding out what the server speaks, and the client then went on.
    /// Any request of 2026-07-28 may serve for that.
    pub fn was_negotiation(&self, call: &Call) -> bool {
        let tried_modern = self.session[call.conversation].era == Era::Modern && !self.is_server_modern;
        self.has_gone_on(call.request) && (call.method == Symbol::INITIALIZE || tried_modern)
    }

    /// Whether the client that sent a frame had a success later. That of another client does not count.
    pub fn has_gone_on(&self, frame: FrameId) -> bool {
        let Some(success) = self.last_success.filter(|&success| success > frame) else { return false };
        let Some(client) = &self.conversation(frame).client.name else { return true };
        if self.conversation(success).client.name.as_ref().is_none_or(|name| name == client) {
            return true;
        }
        let last_openings = self.last_openings.get_or_init(|| last_openings(self.session));
        last_openings.get(client).is_some_and(|&opening| opening > frame)
    }

    /// Whether the server is known not to have declared a capability.
    pub fn server_lacks(&self, conversation: &Conversation, capability: &str) -> bool {
        let declared = &self.session.offer(conversation).party.capabilities;
        declared.as_ref().is_some_and(|declared| !capabilities::is_declared(declared.json(), capability))
    }

    pub fn calls_to(&self, tool_name: &str) -> impl Iterator<Item = &'a Call> + use<'a> {
        let tool = self.session.symbols.find(tool_name);
        self.session.calls().map(|(_, call)| call).filter(move |call| tool.is_some() && call.tool == tool)
    }

    /// False if a request without an `Authorization` header may have had one.
    pub fn shows_credentials(&self) -> bool {
        !self.session.start.traits.contains(Traits::SANITIZED)
    }

    /// False for a copy that keeps the structure of messages and none of their values.
    pub fn has_values(&self) -> bool {
        !self.session.start.traits.contains(Traits::STRUCTURE_ONLY)
    }

    /// Everything that either side sent, with each member of a batch on its own. That includes what is no
    /// JSON-RPC message, such as stderr, but not an event that a resumed stream delivered again.
    pub fn messages(&self) -> impl Iterator<Item = IndexedMessage> + use<'a> {
        messages_in(self.session, self.session.frame_ids())
    }

    /// The same for some of the frames. That is much quicker than a filter on the messages.
    pub fn messages_of_frames(
        &self,
        is_wanted: impl Fn(FrameId) -> bool,
    ) -> impl Iterator<Item = IndexedMessage> {
        messages_in(self.session, self.session.frame_ids().filter(move |&frame| is_wanted(frame)))
    }

    pub fn requests(&self) -> impl Iterator<Item = IndexedMessage> {
        let may_hold_request = |frame: FrameId| {
            let frame = &self.session[frame];
            frame.kind == Kind::Request || frame.flags.contains(FrameFlags::BATCH)
        };
        self.messages_of_frames(may_hold_request).filter(|message| message.kind == Kind::Request)
    }

    /// `method` is that of a notification, though the messages may be of any kind.
    pub fn messages_with(&self, method: Symbol) -> impl Iterator<Item = IndexedMessage> {
        self.other_messages().filter(move |message| message.method == Some(method))
    }

    fn other_messages(&self) -> impl Iterator<Item = IndexedMessage> {
        messages_in(self.session, self.other_frames.iter().copied())
    }

    /// Responses that belong to no call, except the bodies with which a server refused an HTTP request.
    pub fn unpaired_responses(&self) -> impl Iterator<Item = IndexedMessage> {
        let session = self.session;
        let is_refusal = move |message: &IndexedMessage| {
            let status = session.exchange_of(message.frame).and_then(|exchange| exchange.status);
            message.from == Side::Server && status.is_some_and(|status| status >= 300)
        };
        self.other_messages().filter(move |message| {
            message.kind == Kind::Response && message.call.is_none() && !is_refusal(message)
        })
    }

    /// Whether a frame is a message of this kind, or a batch that holds one.
    pub fn holds(&self, frame: FrameId, kind: Kind) -> bool {
        self.session.messages(frame).any(|message| message.kind == kind)
    }

    pub fn conversation(&self, frame: FrameId) -> &'a Conversation {
        &self.session[self.session.conversation_of(frame)]
    }

    /// Whether a frame's HTTP exchange began after the client had ended its session.
    pub fn follows_deletion(&self, frame: FrameId) -> bool {
        let deletion = self.conversation(frame).deletion;
        deletion.is_some() && deletion < self.session.exchange_id(frame)
    }

    /// Whether the capture has the start of a frame's conversation. An HTTP proxy may have been started
    /// later.
    pub fn has_start_of_conversation(&self, frame: FrameId) -> bool {
        self.session.exchange_id(frame).is_none() || self.conversation(frame).opening.is_some()
    }

    pub fn bytes(&self, frame: FrameId) -> Result<Vec<u8>> {
        Ok(self.session.payloads().bytes(frame)?.into_owned())
    }

    /// The whole server-sent event, with its field names, if the frame is one.
    pub fn event_block(&self, frame: FrameId) -> Option<Vec<u8>> {
        let mut payloads = self.session.payloads();
        let payload = payloads.payload(frame).ok()?;
        payload.flags.contains(PayloadFlags::SSE).then(|| payload.bytes.into_owned())
    }

    /// `None` if it is no JSON-RPC message, or the capture has only its start.
    pub fn json(&self, message: MessageRef) -> Result<Option<JsonBuf>> {
        self.session.payloads().json(message)
    }

    pub fn answer(&self, call: CallId) -> Result<Option<Answer>> {
        let Some(at) = self.session.answer(call) else { return Ok(None) };
        Ok(self.json(at)?.map(|json| Answer { at, json }))
    }

    /// The frame of the last answer that either side gave.
    pub fn last_answer(&self) -> Option<FrameId> {
        self.session.calls().filter_map(|(id, _)| self.session.answer_frame(id)).max()
    }

    /// The frame of a call's answer, unless that reports a failure. A call that was cancelled can have one
    /// too.
    pub fn successful_answer(&self, call: CallId) -> Option<FrameId> {
        let answer = self.session.answer(call)?;
        if self.session.message(answer).failed { None } else { Some(answer.frame) }
    }

    /// The code of the JSON-RPC error that answered a call.
    pub fn error_code(&self, call: CallId) -> Result<Option<i64>> {
        Ok(self.failure(call)?.code)
    }

    /// False for a call that failed with a result, as a tool does.
    pub fn has_error(&self, call: CallId) -> Result<bool> {
        Ok(self.failure(call)?.has_error)
    }

    fn failure(&self, call: CallId) -> Result<Failure> {
        if let Some(failures) = self.failures.get()
            && let Some(answer) = self.session.answer(call)
            && let Some(&failure) = failures.get(&answer)
        {
            return Ok(failure);
        }
        let Some(answer) = self.answer(call)? else { return Ok(Failure::default()) };
        Ok(Failure::of(answer.json.json().get("error")))
    }

    /// The canonical text of the id that a `notifications/cancelled` names.
    pub fn cancelled_id(&self, cancellation: MessageRef) -> Result<Option<String>> {
        let Some(json) = self.json(cancellation)? else { return Ok(None) };
        Ok(json.json().at(&["params", "requestId"]).map(|id| id.canonical()))
    }

    /// A frame in a few words.
    pub fn frame_summary(&self, frame: FrameId) -> String {
        summary::of_frame(&mut self.session.payloads(), frame).unwrap_or_default()
    }

    /// A message in a few words.
    pub fn summary(&self, message: MessageRef) -> String {
        if self.session.sole_message(message.frame).is_some() {
            return self.frame_summary(message.frame);
        }
        summary::of_member(&mut self.session.payloads(), message).unwrap_or_default()
    }

    /// `get_tide (id 2)`.
    pub fn describe_call(&self, call: &Call) -> String {
        let name = text::excerpt(self.session.call_name(call), 100);
        let id = self.session.request_id(call).json(&self.session.symbols).unwrap_or_default();
        let id = text::excerpt(&id, 60);
        match self.session.trial(call) {
            Some(trial) if trial != Trial::Ping => format!("{name} (id {id}, to try {})", trial.describe()),
            _ => format!("{name} (id {id})"),
        }
    }

    /// `2`, `"a"` or `(none)`.
    pub fn describe_id(&self, id: Id) -> String {
        match id.json(&self.session.symbols) {
            Some(json) => text::excerpt(&json, 60).into_owned(),
            None => "(none)".to_owned(),
        }
    }

    /// `301ms`.
    pub fn time_between(&self, earlier: FrameId, later: FrameId) -> String {
        units::duration(self.session[later].time.since(self.session[earlier].time))
    }
}

fn last_openings(session: &Session) -> HashMap<String, FrameId> {
    let mut openings = HashMap::default();
    for conversation in session.conversations() {
        if let Some(opening) = conversation.opening
            && let Some(client) = &conversation.client.name
            && conversation.agreed.is_some()
        {
            openings.insert(client.clone(), session[opening].request);
        }
    }
    openings
}

fn last_loss(session: &Session) -> Option<u64> {
    let gaps = session.events().filter(|(_, event)| matches!(event, Body::Gap(_)));
    let last_gap = gaps.map(|(frame, _)| session.number(frame)).next_back();
    let losses = session.losses.iter().filter(|loss| !loss.is_harmless());
    let last_damage = losses.map(|loss| loss.damage.first_frame).max();
    last_gap.max(last_damage)
}

fn is_only_calls(session: &Session, frame: FrameId) -> bool {
    let Some(message) = session.sole_message(frame) else { return false };
    let is_notification =
        message.method.is_none_or(|method| session.text(method).starts_with("notifications/"));
    message.call.is_some() && !is_notification
}

fn messages_in(
    session: &Session,
    frames: impl Iterator<Item = FrameId>,
) -> impl Iterator<Item = IndexedMessage> {
    frames
        .filter(|&frame| !session[frame].flags.contains(FrameFlags::REPEATED))
        .flat_map(|frame| indexed_messages(session, frame))
}

/// Gives nothing for an event of the recorder, which neither side sent.
#[inline]
fn indexed_messages(session: &Session, frame: FrameId) -> impl Iterator<Item = IndexedMessage> {
    session.messages(frame).filter_map(move |message| {
        Some(IndexedMessage {
            frame,
            at: message.at,
            from: session[frame].from?,
            kind: message.kind,
            id: message.id,
            method: message.method,
            call: message.call,
        })
    })
}
