//! JSON-RPC over a link: sends one request, and waits for its response until a deadline.

use super::error::CallError;
use super::link::{Incoming, Link, STRING_ID_PREFIX};
use super::responder::Responder;
use crate::json::{Json, JsonBuf};
use crate::protocol::message;
use foldhash::HashSet;
use serde_json::json;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

/// How often a wait checks whether the user has stopped us.
const CANCEL_POLL: Duration = Duration::from_millis(25);
/// A year. A much longer timeout could overflow an `Instant`.
const LONGEST_TIMEOUT: Duration = Duration::from_hours(365 * 24);

pub struct Request {
    pub id: u64,
    pub message: JsonBuf,
}

impl Request {
    pub fn with_string_id(self) -> Self {
        Self { message: self.message.set(&["id"], format!("{STRING_ID_PREFIX}{}", self.id)), ..self }
    }
}

pub struct Rpc<'a> {
    pub link: Box<dyn Link>,
    incoming: Receiver<Incoming>,
    responder: Responder<'a>,
    cancelled: &'a AtomicBool,
    next_id: u64,
    unanswered: HashSet<u64>,
    deadline: Instant,
    /// Fields that go into the `_meta` of every request.
    metadata: JsonBuf,
}

impl<'a> Rpc<'a> {
    pub fn new(
        link: Box<dyn Link>,
        incoming: Receiver<Incoming>,
        responder: Responder<'a>,
        cancelled: &'a AtomicBool,
    ) -> Self {
        let metadata = Json::EMPTY_OBJECT.to_buf();
        Self {
            link,
            incoming,
            responder,
            cancelled,
            next_id: 1,
            unanswered: HashSet::default(),
            deadline: Instant::now(),
            metadata,
        }
    }

    pub fn next_id(&self) -> u64 {
        self.next_id
    }

    pub fn set_metadata(&mut self, fields: JsonBuf) {
        self.metadata = fields;
    }

    /// The requests that follow must all be answered within this time from now.
    pub fn set_deadline(&mut self, time: Duration) {
        self.deadline = Instant::now() + time.min(LONGEST_TIMEOUT);
    }

    pub fn notify(&mut self, method: &str) {
        self.link.send(&message::notification(method, Json::EMPTY_OBJECT));
    }

    /// Returns the whole response, whether it holds a result or an error.
    pub fn request(&mut self, method: &str, params: JsonBuf) -> Result<JsonBuf, CallError> {
        let request = self.prepare(method, params);
        self.link.send(&request.message);

        let response = self.wait_for_response(request.id);
        match response {
            // The protocol forbids cancelling the handshake.
            Err(_) if method == "initialize" => {}
            Err(CallError::TimedOut) => self.cancel(request.id, "timed out"),
            Err(CallError::Interrupted) => self.cancel(request.id, "stopped"),
            _ => {}
        }
        response
    }

    /// Numbers a request and completes its `_meta`, for the link to send.
    pub fn prepare(&mut self, method: &str, mut params: JsonBuf) -> Request {
        let id = self.next_id;
        self.next_id += 1;
        if params.json().at(&["_meta", "progressToken"]).is_some() {
            params = params.set(&["_meta", "progressToken"], id);
        }
        for (key, value) in self.metadata.json().members() {
            params = params.set(&["_meta", &key], value);
        }
        self.unanswered.insert(id);
        Request { id, message: message::request(id, method, params) }
    }

    /// Waits until each request has its response, or has failed or been cancelled.
    pub fn wait_for_all(&mut self) -> Result<(), CallError> {
        while !self.unanswered.is_empty() {
            self.receive_until(self.deadline)?.ok_or(CallError::TimedOut)?;
        }
        Ok(())
    }

    /// Lets time pass, and answers the server meanwhile.
    pub fn pause(&mut self, time: Duration) -> Result<(), CallError> {
        let end = self.deadline.min(Instant::now() + time);
        while self.receive_until(end)?.is_some() {}
        if Instant::now() < self.deadline { Ok(()) } else { Err(CallError::TimedOut) }
    }

    /// For a request whose response will not come over the link.
    pub fn forget(&mut self, id: u64) {
        self.unanswered.remove(&id);
    }

    pub fn cancel(&mut self, id: u64, reason: &str) {
        self.forget(id);
        let params = json!({"requestId": id, "reason": reason});
        self.link.cancel(&message::notification("notifications/cancelled", params));
    }

    pub fn wait_for_response(&mut self, id: u64) -> Result<JsonBuf, CallError> {
        while let Some(incoming) = self.receive_until(self.deadline)? {
            if incoming.ended_request() != Some(id) {
                continue;
            }
            return match incoming {
                Incoming::Message(message) => Ok(message),
                Incoming::Failed { cause, .. } | Incoming::Closed { cause } => Err(CallError::Failed(cause)),
            };
        }
        Err(CallError::TimedOut)
    }

    /// The next thing that arrives, or `None` at `end`. A request from the server is also answered.
    fn receive_until(&mut self, end: Instant) -> Result<Option<Incoming>, CallError> {
        while !self.cancelled.load(Ordering::Relaxed) {
            let Some(remaining) = end.checked_duration_since(Instant::now()) else { return Ok(None) };
            match self.incoming.recv_timeout(remaining.min(CANCEL_POLL)) {
                Ok(Incoming::Closed { cause }) => return Err(CallError::Fatal(cause)),
                Ok(incoming) => {
                    if let Incoming::Message(message) = &incoming {
                        self.answer_if_request(message.json());
                    }
                    if let Some(id) = incoming.ended_request() {
                        self.unanswered.remove(&id);
                    }
                    return Ok(Some(incoming));
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(CallError::Fatal("the connection closed".to_owned()));
                }
            }
        }
        Err(CallError::Interrupted)
    }

    fn answer_if_request(&mut self, message: Json<'_>) {
        if let Some(method) = message.str_at(&["method"])
            && let Some(id) = message.get("id")
        {
            let response = self.responder.respond(id, &method, message);
            self.link.send(&response);
        }
    }
}
