//! The client of a replay. It makes one call at a time, and follows each to its end.

mod error;
mod inputs;
mod responder;
mod rpc;

use super::link::{Incoming, Link};
use super::plan::{Opening, Plan, Step};
use crate::analysis::diff::Carrier;
use crate::json::{Json, JsonBuf};
use crate::progress::Progress;
use crate::session::{Session, summary};
use anyhow::Result;
use error::CallError;
use inputs::RecordedInputs;
use responder::Responder;
use rpc::Rpc;
use std::fs::File;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::Receiver;
use std::time::Duration;

/// The most rounds of one call, and pages of one list.
const ROUND_LIMIT: usize = 100;
const DEFAULT_POLL_INTERVAL: Duration = Duration::from_millis(200);
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(10);
const MAX_POLL_INTERVAL: Duration = Duration::from_secs(5);

/// What the client did with a plan. The answers are in the replay's own capture.
#[derive(Default)]
pub struct RunLog<'p> {
    pub sent: Vec<SentStep<'p>>,
    /// Why calls got no answer.
    pub problems: Vec<String>,
    /// True if the opening request failed, or the user stopped the replay.
    pub was_aborted: bool,
    pub carrier: Carrier,
}

pub struct SentStep<'p> {
    pub step: &'p Step,
    /// The id of its first request.
    pub request_id: u64,
}

pub struct Client<'a> {
    recorded: &'a Session,
    rpc: Rpc<'a>,
    timeout: Duration,
}

impl<'a> Client<'a> {
    pub fn new(
        recorded: &'a Session,
        link: Box<dyn Link>,
        incoming: Receiver<Incoming>,
        timeout: Duration,
        cancelled: &'a AtomicBool,
    ) -> Result<Self> {
        let rpc = Rpc::new(link, incoming, Responder::new(recorded)?, cancelled);
        Ok(Self { recorded, rpc, timeout })
    }

    /// Ends the connection, and returns its capture.
    pub fn close(self) -> Option<File> {
        self.rpc.link.close()
    }

    pub fn run<'p>(&mut self, plan: &'p Plan, progress: &Progress) -> Result<RunLog<'p>> {
        let mut log = RunLog { carrier: Carrier::new(self.recorded)?, ..RunLog::default() };
        if let Err(error) = self.open(&plan.opening) {
            log.problems.push(error.describe("the opening request", self.timeout));
            log.was_aborted = true;
            return Ok(log);
        }
        for step in &plan.steps {
            log.sent.push(SentStep { step, request_id: self.rpc.next_id() });
            let inputs = match step.recorded {
                Some(call) => RecordedInputs::of_call(self.recorded, call)?,
                None => RecordedInputs::default(),
            };
            let params = step.params_to_send(self.recorded, &mut log.carrier)?;
            match self.call(&Step { params, ..step.clone() }, inputs) {
                Ok(results) => {
                    // The recorded call is the first page of a list.
                    if let Some(call) = step.recorded
                        && let Some(result) = results.first()
                    {
                        log.carrier.learn(self.recorded, call, result.json())?;
                    }
                }
                // The recorded client cancelled it at this point too.
                Err(CallError::TimedOut) if step.cancel_after.is_some() => {}
                Err(error) => {
                    log.problems.push(error.describe(&step.name(), self.timeout));
                    log.was_aborted = matches!(error, CallError::Interrupted);
                    if error.ends_replay() {
                        break;
                    }
                }
            }
            progress.advance(1);
        }
        Ok(log)
    }

    fn open(&mut self, opening: &Opening) -> Result<(), CallError> {
        self.rpc.set_deadline(self.timeout);
        match opening {
            Opening::Handshake(params) => self.handshake(params),
            Opening::Metadata(fields) => {
                self.rpc.set_metadata(fields.clone());
                // Any answer will do: it shows that the server has started.
                self.rpc.request("server/discover", Json::EMPTY_OBJECT.to_buf())?;
                Ok(())
            }
        }
    }

    fn handshake(&mut self, params: &JsonBuf) -> Result<(), CallError> {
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
        Ok(())
    }

    /// Follows a call through its rounds, its task or its pages. Returns its result, or each page of it.
    fn call(&mut self, step: &Step, mut inputs: RecordedInputs) -> Result<Vec<JsonBuf>, CallError> {
        let time_allowed = step.cancel_after.map_or(self.timeout, |after| after.min(self.timeout));
        self.rpc.set_deadline(time_allowed);

        let mut params = step.params.clone();
        let mut pages = Vec::new();
        for _ in 0..ROUND_LIMIT {
            let response = self.rpc.request(&step.method, params)?;
            let result = result_in(response.json());
            params = match Continuation::of(step, result) {
                Continuation::Done => {
                    pages.push(result.to_buf());
                    return Ok(pages);
                }
                Continuation::NextRound => next_round(step, result, &mut inputs)?,
                Continuation::NextPage { cursor } => {
                    pages.push(result.to_buf());
                    step.params.set(&["cursor"], cursor)
                }
                Continuation::PollTask { params } => return Ok(vec![self.poll_task(&params, &mut inputs)?]),
                Continuation::AwaitTask { params } => {
                    let response = self.rpc.request("tasks/result", params)?;
                    return Ok(vec![result_in(response.json()).to_buf()]);
                }
            };
        }
        Err(CallError::Failed(format!("it had not ended after {ROUND_LIMIT} rounds")))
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
    fn of(step: &Step, result: Json<'_>) -> Self {
        let result_type = result.str_at(&["resultType"]).unwrap_or_default();
        if result_type == "input_required" {
            return Self::NextRound;
        }
        if result_type == "task"
            && let Some(id) = result.get("taskId")
        {
            return Self::PollTask { params: JsonBuf::object([("taskId", id)]) };
        }
        if step.params.json().get("task").is_some()
            && let Some(id) = result.at(&["task", "taskId"])
        {
            return Self::AwaitTask { params: JsonBuf::object([("taskId", id)]) };
        }
        if step.method.ends_with("/list")
            && let Some(cursor) = result.str_at(&["nextCursor"])
        {
            return Self::NextPage { cursor: cursor.into_owned() };
        }
        Self::Done
    }
}

/// The params that answer an `input_required` result.
fn next_round(step: &Step, result: Json<'_>, inputs: &mut RecordedInputs) -> Result<JsonBuf, CallError> {
    let mut params = step.params.clone();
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
