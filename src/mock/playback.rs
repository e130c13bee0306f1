//! Sends what the recorded server sent for one message, with the live client's ids and tokens.

use super::bridge::{self, Progress};
use super::eras;
use super::recorded::RecordedServer;
use super::state::{OpenRequest, SharedState, Sink};
use crate::analysis::answers::RecordedRequest;
use crate::json::{Json, JsonBuf};
use crate::protocol::{Symbol, code, message, meta};
use crate::session::{Call, CallId, Kind, Message, MessageRef, Outcome, Round};
use std::thread;
use std::time::{Duration, Instant};

/// The pause between a call's notifications and its response. The SDKs handle notifications on a
/// later turn than responses, and drop those of a call that has finished.
const PAUSE_BEFORE_RESPONSE: Duration = Duration::from_millis(10);
/// How often a recorded delay checks whether the client has left.
const CLOSE_POLL: Duration = Duration::from_millis(100);
/// Where a response names the task that its request started.
const TASK_ID_PATH: [&str; 3] = ["result", "task", "taskId"];

pub struct Playback<'a> {
    recorded: &'a RecordedServer,
    state: &'a SharedState,
    /// The recorded client's message.
    trigger: MessageRef,
    /// The live client's message that matches it.
    live: Json<'a>,
    started: Instant,
}

impl<'a> Playback<'a> {
    pub fn start(
        recorded: &'a RecordedServer,
        state: &'a SharedState,
        trigger: MessageRef,
        live: Json<'a>,
    ) -> Self {
        Self { recorded, state, trigger, live, started: Instant::now() }
    }

    pub fn follow_notification(&self) {
        self.send_follow_ups(self.recorded.follow_ups.after(self.trigger), None);
    }

    pub fn answer_request(&self, request: RecordedRequest, sink: Sink) {
        let call = &self.recorded.session[request.call];
        let follow_ups = self.recorded.follow_ups.after(self.trigger);
        if call.method == Symbol::LISTEN && call.outcome() != Outcome::Err {
            self.keep_open(sink.clone(), Some(request.call));
            self.send_follow_ups(follow_ups, Some(&sink));
            return;
        }

        let end = request.round.response;
        let count_before = follow_ups.partition_point(|&at| end.is_none_or(|end| at < end));
        let (before, after) = follow_ups.split_at(count_before);
        self.send_follow_ups(before, Some(&sink));

        let response = match self.read_response(request.round) {
            Some(response) => self.for_live_client(response),
            None if self.stays_unanswered(call) => return self.keep_open(sink, None),
            None => self.missing_response_error(call),
        };
        if let Some(end) = end {
            self.wait_until_due(end);
        }
        if !before.is_empty() {
            thread::sleep(PAUSE_BEFORE_RESPONSE);
        }
        sink.send(&response);
        // Over HTTP, this ends the request's stream.
        drop(sink);
        self.send_follow_ups(after, None);
    }

    /// Of the call's notifications, only its progress means the same in any era.
    pub fn bridge(&self, progress: Progress, sink: Sink) {
        let session = &self.recorded.session;
        let call = &session[progress.call];
        if session.answer(progress.call).is_none() && self.stays_unanswered(call) {
            return self.keep_open(sink, None);
        }
        let mut reports = self.recorded.follow_ups.after(self.trigger).to_vec();
        reports.retain(|&at| session.message(at).method == Some(Symbol::PROGRESS) && progress.answered == 0);
        reports.retain(|at| call.end.is_none_or(|end| at.frame < end));
        self.send_follow_ups(&reports, Some(&sink));

        let response = bridge::respond(self.recorded, self.state, progress, self.live, &sink);
        if let Some(end) = call.end_ref().filter(|_| progress.answered == 0) {
            self.wait_until_due(end);
        }
        if !reports.is_empty() {
            thread::sleep(PAUSE_BEFORE_RESPONSE);
        }
        sink.send(&response);
    }

    fn for_live_client(&self, response: JsonBuf) -> JsonBuf {
        let response = response.set(&["id"], self.live_id());
        let path = ["result", "protocolVersion"];
        match response.json().str_at(&path) {
            Some(agreed)
                if self.recorded.session.message(self.trigger).method == Some(Symbol::INITIALIZE) =>
            {
                response.set(&path, eras::agree(self.live, Some(&agreed)))
            }
            _ => response,
        }
    }

    fn live_id(&self) -> Json<'a> {
        self.live.get("id").unwrap_or(Json::NULL)
    }

    /// `None` if the round did not end with a response, but with a cancellation or an HTTP error.
    fn read_response(&self, round: Round) -> Option<JsonBuf> {
        let message = self.recorded.read(round.response?)?;
        let is_response = message.json().get("method").is_none();
        if is_response { Some(message) } else { None }
    }

    /// For a call without a recorded response: whether the mock stays silent, or sends an error.
    fn stays_unanswered(&self, call: &Call) -> bool {
        match call.outcome() {
            Outcome::Cancelled => true,
            Outcome::Declined | Outcome::Err | Outcome::Unrecorded => false,
            Outcome::Ok | Outcome::TimedOut | Outcome::Pending | Outcome::InProgress => {
                self.recorded.keeps_timing
            }
        }
    }

    fn keep_open(&self, sink: Sink, subscription: Option<CallId>) {
        let request = OpenRequest { id: self.live_id().to_buf(), sink, subscription };
        self.state.lock().open_requests.push(request);
    }

    fn missing_response_error(&self, call: &Call) -> JsonBuf {
        let session = &self.recorded.session;
        let frame = session.number(self.trigger.frame);
        let exchange = call.end.and_then(|end| session.exchange_of(end));
        let cause = match exchange.and_then(|exchange| exchange.status) {
            Some(status @ 300..) => format!("the recorded server answered frame {frame} with HTTP {status}"),
            _ if call.outcome() == Outcome::Unrecorded => {
                format!("the HAR lacks the answer to frame {frame}")
            }
            _ => format!(
                "the capture has no answer to frame {frame}; \
                 with --timing the mock hangs here as well"
            ),
        };
        message::error(self.live_id(), code::INTERNAL_ERROR, &cause)
    }

    /// With `--timing`, waits until as much time has passed as between the trigger and `message`.
    fn wait_until_due(&self, message: MessageRef) {
        if !self.recorded.keeps_timing {
            return;
        }
        let session = &self.recorded.session;
        let delay = session[message.frame].time.since(session[self.trigger.frame].time);
        while self.started.elapsed() < delay && !self.state.lock().is_closed() {
            let remaining = delay.saturating_sub(self.started.elapsed());
            thread::sleep(remaining.min(CLOSE_POLL));
        }
    }

    /// `sink` is the stream of the live request, as long as that has not been answered.
    fn send_follow_ups(&self, follow_ups: &[MessageRef], sink: Option<&Sink>) {
        for &at in follow_ups {
            let Some(json) = self.recorded.read(at) else { continue };
            self.wait_until_due(at);
            self.send_follow_up(self.recorded.session.message(at), json, sink);
        }
    }

    fn send_follow_up(&self, message: Message, json: JsonBuf, sink: Option<&Sink>) {
        if let Some(call) = message.call
            && self.recorded.session[call].method == Symbol::LISTEN
        {
            self.send_to_subscribers(call, &json);
        } else if message.kind == Kind::Request {
            self.send_request(message, json, sink);
        } else if message.method == Some(Symbol::PROGRESS) {
            // A client that gave no token wants no progress.
            if let Some(token) = self.live.at(&["params", "_meta", "progressToken"]) {
                self.send(json.set(&["params", "progressToken"], token), sink);
            }
        } else if message.method != Some(Symbol::CANCELLED) {
            // A recorded cancellation is left out, since its id means nothing to the live client.
            self.send(json, sink);
        }
    }

    fn send(&self, message: JsonBuf, sink: Option<&Sink>) {
        match sink {
            Some(sink) => sink.send(&message),
            None => self.state.lock().send_unsolicited(message),
        }
    }

    fn send_to_subscribers(&self, subscription: CallId, event: &JsonBuf) {
        for request in &self.state.lock().open_requests {
            if request.subscription == Some(subscription) {
                request.sink.send(&event.set(&["params", "_meta", meta::SUBSCRIPTION_ID], &request.id));
            }
        }
    }

    /// Sends a request of the server, and waits for the response if the recorded client gave one.
    fn send_request(&self, message: Message, request: JsonBuf, sink: Option<&Sink>) {
        let (id, responses) = self.state.lock().register_request();
        self.send(self.with_live_task_id(request).set(&["id"], id), sink);

        let Some(recorded_response) = self.recorded_client_response(message) else { return };
        let Ok(live_response) = responses.recv() else { return };
        if let Some(recorded_id) = recorded_response.json().str_at(&TASK_ID_PATH)
            && let Some(live_id) = live_response.json().at(&TASK_ID_PATH)
        {
            self.state.lock().live_task_ids.insert(recorded_id.into_owned(), live_id.to_buf());
        }
    }

    fn with_live_task_id(&self, request: JsonBuf) -> JsonBuf {
        let path = ["params", "taskId"];
        if let Some(recorded_id) = request.json().str_at(&path)
            && let Some(live_id) = self.state.lock().live_task_ids.get(&*recorded_id)
        {
            return request.set(&path, live_id);
        }
        request
    }

    fn recorded_client_response(&self, request: Message) -> Option<JsonBuf> {
        let round = self.recorded.session.round_with(request.call?, request.at)?;
        self.read_response(round)
    }
}
