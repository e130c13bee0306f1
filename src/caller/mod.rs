//! mcpsnoop as the client of a server, for `replay` and `probe`.
//!
//! A `link` reaches the server and records the session. `rpc` sends requests over it, and the [`Caller`]
//! opens the session and follows each call to its end.

mod address;
mod error;
mod inputs;
mod link;
mod local;
mod opening;
mod process;
mod responder;
mod rpc;
pub mod sketch;

pub use address::{Address, ServerCommand, ServerSettings};
pub use error::CallError;
pub use inputs::RecordedInputs;
pub use link::{HttpLink, LinkOptions};
pub use local::LocalServer;
pub use opening::Opening;
pub use process::GRACE_PERIOD;
pub use responder::Responder;
pub use rpc::Request;

use crate::json::{Json, JsonBuf};
use crate::session::summary;
use anyhow::Result;
use foldhash::HashSet;
use rpc::Rpc;
use std::fs::File;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

/// The most rounds of one call.
const ROUND_LIMIT: usize = 100;
/// Enough for `check` to see that a list never ends: the first page, and over 1,000 with a cursor.
const PAGE_LIMIT: usize = 1002;
const DEFAULT_POLL_INTERVAL: Duration = Duration::from_millis(200);
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(10);
const MAX_POLL_INTERVAL: Duration = Duration::from_secs(5);

pub struct Caller<'a> {
    pub rpc: Rpc<'a>,
}

impl<'a> Caller<'a> {
    /// Starts the server, if it is a command. Every wait ends once `cancelled` is set.
    pub fn connect(
        options: LinkOptions<'_>,
        responder: Responder<'a>,
        cancelled: &'a AtomicBool,
    ) -> Result<Self> {
        let (link, incoming) = link::open(options)?;
        Ok(Self { rpc: Rpc::new(link, incoming, responder, cancelled) })
    }

    /// Ends the connection, and returns its capture. A process has `grace_period` to end by itself.
    pub fn close(self, grace_period: Duration) -> Option<File> {
        self.rpc.link.close(grace_period)
    }

    /// Returns the result of the opening request, which is null if `server/discover` was refused.
    pub fn open(&mut self, opening: &Opening, timeout: Duration) -> Result<JsonBuf, CallError> {
        self.rpc.set_deadline(timeout);
        match opening {
            Opening::Handshake(params) => self.handshake(params),
            Opening::Metadata(fields) => {
                self.rpc.set_metadata(fields.clone());
                // Any answer will do: it shows that the server has started.
                let response = self.rpc.request("server/discover", Json::EMPTY_OBJECT.to_buf())?;
                Ok(result_in(response.json()).to_buf())
            }
        }
    }

    fn handshake(&mut self, params: &JsonBuf) -> Result<JsonBuf, CallError> {
        let mut response = self.rpc.request("initialize", params.clone());
        if matches!(response, Err(CallError::Failed(_))) && self.rpc.link.fall_back() {
            response = self.rpc.request("initialize", params.clone());
        }
        let response = response?;
        let Some(revision) = response.json().str_at(&["result", "protocolVersion"]) else {
            return Err(CallError::Fatal(summary::of_message(response.json(), None)));
        };
        self.rpc.link.set_revision(&revision);
        self.rpc.notify("notifications/initialized");
        self.rpc.link.listen();
        Ok(result_in(response.json()).to_buf())
    }

    /// Follows a call through its rounds, its task or its pages. Returns its result, or each page of it.
    pub fn call(
        &mut self,
        method: &str,
        first_params: &JsonBuf,
        mut inputs: RecordedInputs,
        timeout: Duration,
    ) -> Result<Vec<JsonBuf>, CallError> {
        self.rpc.set_deadline(timeout);

        let mut params = first_params.clone();
        let mut pages = Vec::new();
        let mut cursors = HashSet::default();
        let mut rounds = 0;
        while rounds < ROUND_LIMIT && pages.len() < PAGE_LIMIT {
            let response = self.rpc.request(method, params)?;
            let result = result_in(response.json());
            params = match Continuation::of(method, first_params, result) {
                Continuation::Done => {
                    pages.push(result.to_buf());
                    return Ok(pages);
                }
                Continuation::NextRound => {
                    rounds += 1;
                    next_round(first_params, result, &mut inputs)?
                }
                Continuation::NextPage { cursor } => {
                    pages.push(result.to_buf());
                    if !cursors.insert(cursor.clone()) {
                        return Err(CallError::Failed("it gave the same cursor twice".to_owned()));
                    }
                    first_params.set(&["cursor"], cursor)
                }
                Continuation::PollTask { params } => return Ok(vec![self.poll_task(&params, &mut inputs)?]),
                Continuation::AwaitTask { params } => {
                    let response = self.rpc.request("tasks/result", params)?;
                    return Ok(vec![result_in(response.json()).to_buf()]);
                }
            };
        }
        Err(CallError::Failed(format!("it had not ended after {} requests", rounds + pages.len())))
    }

    /// `params` name the task.
    fn poll_task(&mut self, params: &JsonBuf, inputs: &mut RecordedInputs) -> Result<JsonBuf, CallError> {
        // Each poll repeats the requests for input that the server has not yet processed.
        let mut answered_keys = Vec::new();
        loop {
            let response = self.rpc.request("tasks/get", params.clone())?;
            let task = result_in(response.json());
            let is_running =
                matches!(task.str_at(&["status"]).as_deref(), Some("working" | "input_required"));
            if !is_running {
                return Ok(result_in(task).to_buf());
            }

            let requests = task.get("inputRequests").unwrap_or(Json::EMPTY_OBJECT);
            let new: Vec<_> =
                requests.members().filter(|(key, _)| !answered_keys.contains(&key.to_string())).collect();
            if !new.is_empty() {
                answered_keys.extend(new.iter().map(|(key, _)| key.to_string()));
                let responses = inputs.answer(JsonBuf::object(new).json())?;
                self.rpc.request("tasks/update", params.set(&["inputResponses"], responses))?;
            }
            self.rpc.pause(poll_interval(task))?;
        }
    }
}

/// Null if the response or the task has none.
fn result_in(holder: Json<'_>) -> Json<'_> {
    holder.get("result").unwrap_or(Json::NULL)
}

/// What a result asks the client to do next.
enum Continuation {
    Done,
    /// Send the request again, with the input that the server needs.
    NextRound,
    NextPage {
        cursor: String,
    },
    /// The server made the call a task. `tasks/get` will hold its result.
    PollTask {
        params: JsonBuf,
    },
    /// The client asked for a task. `tasks/result` waits for its result.
    AwaitTask {
        params: JsonBuf,
    },
}

impl Continuation {
    fn of(method: &str, first_params: &JsonBuf, result: Json<'_>) -> Self {
        let result_type = result.str_at(&["resultType"]).unwrap_or_default();
        if result_type == "input_required" {
            return Self::NextRound;
        }
        if result_type == "task"
            && let Some(id) = result.get("taskId")
        {
            return Self::PollTask { params: JsonBuf::object([("taskId", id)]) };
        }
        if first_params.json().get("task").is_some()
            && let Some(id) = result.at(&["task", "taskId"])
        {
            return Self::AwaitTask { params: JsonBuf::object([("taskId", id)]) };
        }
        if method.ends_with("/list")
            && let Some(cursor) = result.str_at(&["nextCursor"])
        {
            return Self::NextPage { cursor: cursor.into_owned() };
        }
        Self::Done
    }
}

/// The params that answer an `input_required` result.
fn next_round(
    first_params: &JsonBuf,
    result: Json<'_>,
    inputs: &mut RecordedInputs,
) -> Result<JsonBuf, CallError> {
    let mut params = first_params.clone();
    if let Some(requests) = result.get("inputRequests") {
        params = params.set(&["inputResponses"], inputs.answer(requests)?);
    }
    if let Some(state) = result.get("requestState") {
        params = params.set(&["requestState"], state);
    }
    Ok(params)
}

fn poll_interval(task: Json<'_>) -> Duration {
    match task.get("pollIntervalMs").and_then(Json::as_f64) {
        Some(millis) => Duration::from_millis(millis as u64).clamp(MIN_POLL_INTERVAL, MAX_POLL_INTERVAL),
        None => DEFAULT_POLL_INTERVAL,
    }
}
