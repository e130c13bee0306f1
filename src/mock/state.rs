//! What the mock knows of its live client. All of the mock's threads share it.

use crate::analysis::answers::Answers;
use crate::json::{Json, JsonBuf};
use crate::session::CallId;
use foldhash::HashMap;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// How many messages are kept for a client that has not opened its default stream yet.
const BACKLOG_LIMIT: usize = 100;

/// Sends messages to the client. Over HTTP, its stream ends when the last clone is dropped.
#[derive(Clone)]
pub struct Sink(Arc<dyn Fn(&str) + Send + Sync>);

impl Sink {
    /// `send_line` gets text without a line break.
    pub fn new(send_line: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self(Arc::new(send_line))
    }

    pub fn send(&self, message: &JsonBuf) {
        self.send_line(&message.json().compact());
    }

    pub fn send_line(&self, line: &str) {
        (self.0)(line);
    }
}

/// A live request that gets no response, and whose stream is kept open.
pub struct OpenRequest {
    pub id: JsonBuf,
    pub sink: Sink,
    /// The recorded subscription that it stands for.
    pub subscription: Option<CallId>,
}

pub struct SharedState(Mutex<State>);

impl SharedState {
    pub fn new(answers: Answers) -> Self {
        Self(Mutex::new(State { answers, ..State::default() }))
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Default)]
pub struct State {
    pub answers: Answers,
    pub open_requests: Vec<OpenRequest>,
    /// From the latest `initialize`.
    pub client_capabilities: Option<JsonBuf>,
    /// For each task that the recorded client ran for the server, the id that the live client gave it.
    pub live_task_ids: HashMap<String, JsonBuf>,
    /// For messages that belong to no request: stdout, or the stream of an HTTP GET.
    default_sink: Option<Sink>,
    backlog: Vec<JsonBuf>,
    last_request_id: u64,
    /// The mock's own requests that the client has not answered.
    awaited_responses: HashMap<u64, Sender<JsonBuf>>,
    is_closed: bool,
}

impl State {
    pub fn set_default_sink(&mut self, sink: Sink) {
        for message in self.backlog.drain(..) {
            sink.send(&message);
        }
        self.default_sink = Some(sink);
    }

    /// Sends a message that belongs to no request.
    pub fn send_unsolicited(&mut self, message: JsonBuf) {
        if let Some(sink) = &self.default_sink {
            sink.send(&message);
        } else if self.backlog.len() < BACKLOG_LIMIT {
            self.backlog.push(message);
        }
    }

    pub fn cancel_request(&mut self, id: Json<'_>) {
        self.open_requests.retain(|request| request.id.json() != id);
    }

    /// An id for a request to the client, and a channel for the response. The channel disconnects
    /// if the client leaves first.
    pub fn register_request(&mut self) -> (u64, Receiver<JsonBuf>) {
        self.last_request_id += 1;
        let (sender, receiver) = mpsc::channel();
        if !self.is_closed {
            self.awaited_responses.insert(self.last_request_id, sender);
        }
        (self.last_request_id, receiver)
    }

    /// Hands a response from the client to the thread that waits for it, if there is one.
    pub fn deliver_response(&mut self, response: JsonBuf) {
        let Some(id) = response.json().get("id") else { return };
        let Ok(id) = id.text().parse() else { return };
        if let Some(sender) = self.awaited_responses.remove(&id) {
            let _ = sender.send(response);
        }
    }

    /// The client has left, so no thread may wait any longer.
    pub fn close(&mut self) {
        self.is_closed = true;
        self.awaited_responses.clear();
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed
    }
}
