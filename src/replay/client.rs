//! The client of a replay. It makes one call at a time, and answers the server from the recording.

use super::link::{Incoming, Link};
use super::plan::{Opening, Plan, Step};
use crate::analysis::answers::Answers;
use crate::json::{Json, JsonBuf};
use crate::progress::Progress;
use crate::protocol::message;
use crate::session::Payloads;
use crate::session::{CallId, Session, Side, summary};
use crate::text::units;
use anyhow::Result;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

/// The most rounds of one call, and pages of one list.
const ROUND_LIMIT: usize = 100;
const GLANCE: Duration = Duration::from_millis(25);

/// Why a request has no response.
enum Silence {
    TimedOut,
    Failed(String),
    /// Nothing more can be sent.
    Over(String),
    Interrupted,
}

type Response = Result<JsonBuf, Silence>;

#[derive(Default)]
pub struct Report<'p> {
    /// Each step with the id of its first request.
    pub sent: Vec<(&'p Step, u64)>,
    pub unsent: usize,
    pub problems: Vec<String>,
    /// It never got to the calls, or the user stopped it.
    pub was_cut_short: bool,
}

/// What the recorded client said to one of the server's requests for input.
struct Input {
    key: String,
    method: Option<String>,
    response: JsonBuf,
}

pub struct Client<'a> {
    recorded: &'a Session,
    payloads: Payloads<'a>,
    answers: Answers,
    link: Box<dyn Link>,
    incoming: Receiver<Incoming>,
    timeout: Duration,
    cancelled: &'a AtomicBool,
    last_id: u64,
    deadline: Instant,
    /// What each request carries in `_meta`, in the modern era.
    metadata: Option<JsonBuf>,
}

impl<'a> Client<'a> {
    pub fn new(
        recorded: &'a Session,
        link: Box<dyn Link>,
        incoming: Receiver<Incoming>,
        timeout: Duration,
        cancelled: &'a AtomicBool,
    ) -> Result<Self> {
        let answers = Answers::of(
            recorded,
            recorded.calls().filter(|(_, call)| call.from == Side::Server).map(|call| call.0),
        )?;
        Ok(Self {
            recorded,
            payloads: recorded.payloads(),
            answers,
            link,
            incoming,
            timeout,
            cancelled,
            last_id: 0,
            deadline: Instant::now(),
            metadata: None,
        })
    }

    pub fn close(self) -> Option<std::fs::File> {
        self.link.close()
    }

    pub fn work_through<'p>(&mut self, plan: &'p Plan, progress: &Progress) -> Result<Report<'p>> {
        let mut report = Report { unsent: plan.steps.len(), ..Report::default() };
        if let Err(silence) = self.open(&plan.opening) {
            report.problems.push(self.explain("the opening request", &silence));
            return Ok(Report { was_cut_short: true, ..report });
        }
        for step in &plan.steps {
            report.sent.push((step, self.last_id + 1));
            report.unsent -= 1;
            let inputs =
                step.recorded.map(|call| self.recorded_inputs(call)).transpose()?.unwrap_or_default();
            match self.call(step, inputs) {
                Ok(_) => {}
                Err(Silence::TimedOut) if step.cancel_after.is_some() => {}
                Err(silence) => {
                    report.problems.push(self.explain(&step.name(), &silence));
                    report.was_cut_short = matches!(silence, Silence::Interrupted);
                    if matches!(silence, Silence::Over(_) | Silence::Interrupted) {
                        break;
                    }
                }
            }
            progress.advance(1);
        }
        Ok(report)
    }

    fn explain(&self, what: &str, silence: &Silence) -> String {
        match silence {
            Silence::TimedOut => {
                format!("{what} got no answer within {} (--timeout)", units::duration(self.timeout))
            }
            Silence::Failed(cause) | Silence::Over(cause) => format!("{what} failed: {cause}"),
            Silence::Interrupted => format!("the replay was stopped during {what}"),
        }
    }

    fn allow(&mut self, time: Duration) {
        self.deadline = Instant::now() + time.min(Duration::from_secs(365 * 86_400));
    }

    fn open(&mut self, opening: &Opening) -> Result<(), Silence> {
        self.allow(self.timeout);
        let params = match opening {
            Opening::Handshake(params) => params,
            // Whatever the answer is, it shows that the server has started.
            Opening::Metadata(fields) => {
                self.metadata = Some(fields.clone());
                return self.request("server/discover", Json::EMPTY_OBJECT.to_buf()).map(drop);
            }
        };
        let response = match self.request("initialize", params.clone()) {
            Err(Silence::Failed(_)) if self.link.fall_back() => self.request("initialize", params.clone()),
            response => response,
        }?;
        let version = response.json().str_at(&["result", "protocolVersion"]);
        self.link
            .agree_on(&version.ok_or_else(|| Silence::Over(summary::of_message(response.json(), None)))?);
        self.link.send(&message::notification("notifications/initialized", Json::EMPTY_OBJECT));
        self.link.listen();
        Ok(())
    }

    /// Follows the call through its rounds, its task or its pages.
    fn call(&mut self, step: &Step, mut inputs: Vec<Input>) -> Response {
        self.allow(step.cancel_after.unwrap_or(self.timeout).min(self.timeout));
        let mut params = step.params.clone();
        for _ in 0..ROUND_LIMIT {
            let response = self.request(&step.method, params)?;
            let result = response.json().get("result").unwrap_or(Json::NULL);
            let kind = result.str_at(&["resultType"]).unwrap_or_default();
            params = step.params.clone();
            if kind == "input_required" {
                if let Some(requests) = result.get("inputRequests") {
                    params = params.set(&["inputResponses"], answer_inputs(requests, &mut inputs)?);
                }
                if let Some(state) = result.get("requestState") {
                    params = params.set(&["requestState"], state);
                }
            } else if let Some(task) = result.get("taskId").filter(|_| kind == "task") {
                return self.poll(Json::NULL.set(&["taskId"], task), &mut inputs);
            } else if let Some(task) =
                result.at(&["task", "taskId"]).filter(|_| params.json().get("task").is_some())
            {
                return self.request("tasks/result", Json::NULL.set(&["taskId"], task));
            } else if let Some(cursor) =
                result.str_at(&["nextCursor"]).filter(|_| step.method.ends_with("/list"))
            {
                params = params.set(&["cursor"], cursor);
            } else {
                return Ok(response);
            }
        }
        Err(Silence::Failed(format!("it had not ended after {ROUND_LIMIT} rounds")))
    }

    fn poll(&mut self, task: JsonBuf, inputs: &mut Vec<Input>) -> Response {
        let mut answered = Vec::new();
        loop {
            let response = self.request("tasks/get", task.clone())?;
            let state = response.json().get("result").unwrap_or(Json::NULL);
            if !matches!(state.str_at(&["status"]).as_deref(), Some("working" | "input_required")) {
                return Ok(response);
            }
            let asked = state.get("inputRequests").into_iter().flat_map(Json::members);
            let new: Vec<_> = asked.filter(|(key, _)| !answered.contains(&key.to_string())).collect();
            if !new.is_empty() {
                answered.extend(new.iter().map(|(key, _)| key.to_string()));
                self.request(
                    "tasks/update",
                    task.set(&["inputResponses"], answer_inputs(JsonBuf::object(new).json(), inputs)?),
                )?;
            }
            let interval =
                state.get("pollIntervalMs").and_then(Json::as_f64).unwrap_or(200.0).clamp(10.0, 5000.0);
            match self
                .wait_for(None, self.deadline.min(Instant::now() + Duration::from_millis(interval as u64)))
            {
                Err(Silence::TimedOut) if Instant::now() < self.deadline => {}
                other => return other,
            }
        }
    }

    fn request(&mut self, method: &str, mut params: JsonBuf) -> Response {
        self.last_id += 1;
        if params.json().at(&["_meta", "progressToken"]).is_some() {
            params = params.set(&["_meta", "progressToken"], self.last_id);
        }
        for (key, value) in self.metadata.iter().flat_map(|fields| fields.json().members()) {
            params = params.set(&["_meta", &key], value);
        }
        self.link.send(&message::request(self.last_id, method, params));
        let response = self.wait_for(Some(self.last_id), self.deadline);
        if matches!(response, Err(Silence::TimedOut | Silence::Interrupted)) && method != "initialize" {
            let is_timeout = matches!(response, Err(Silence::TimedOut));
            let params = Json::NULL
                .set(&["requestId"], self.last_id)
                .set(&["reason"], if is_timeout { "timed out" } else { "stopped" });
            self.link.cancel(&message::notification("notifications/cancelled", params));
        }
        response
    }

    fn wait_for(&mut self, id: Option<u64>, deadline: Instant) -> Response {
        while !self.cancelled.load(Ordering::Relaxed) {
            let left = deadline.checked_duration_since(Instant::now()).ok_or(Silence::TimedOut)?;
            match self.incoming.recv_timeout(left.min(GLANCE)) {
                Ok(Incoming::Message(message)) => {
                    match (message.json().get("id"), message.json().str_at(&["method"])) {
                        (Some(theirs), Some(method)) => self.answer(theirs, &method, message.json()),
                        (Some(ours), None) if id.is_some() && ours.text().parse().ok() == id => {
                            return Ok(message);
                        }
                        _ => {}
                    }
                }
                Ok(Incoming::Failed(failed, cause)) if Some(failed) == id => {
                    return Err(Silence::Failed(cause));
                }
                Ok(Incoming::Closed(cause)) => return Err(Silence::Over(cause)),
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Silence::Over("the connection closed".to_owned()));
                }
                Ok(Incoming::Failed(..)) | Err(RecvTimeoutError::Timeout) => {}
            }
        }
        Err(Silence::Interrupted)
    }

    fn answer(&mut self, id: Json<'_>, method: &str, request: Json<'_>) {
        let known = self.recorded.symbols.find(method);
        let asked = known.and_then(|method| {
            self.answers.next_matching(method, request).or_else(|| self.answers.next_with_method(method))
        });
        let recorded = asked.and_then(|asked| self.payloads.json(asked.round.response?).ok()?);
        let response = match (
            recorded.filter(|response| response.json().get("id").is_some()),
            unrecorded_answer(method),
        ) {
            (Some(recorded), _) => recorded.set(&["id"], id),
            (None, Some(result)) => message::result(id, result),
            (None, None) => {
                message::error(id, message::METHOD_NOT_FOUND, "the capture has no answer to this request")
            }
        };
        self.link.send(&response);
    }

    fn recorded_inputs(&mut self, call: CallId) -> Result<Vec<Input>> {
        let (mut inputs, mut asked) = (Vec::new(), None::<JsonBuf>);
        for round in self.recorded.rounds(call) {
            let request = self.payloads.json(round.request)?;
            for (key, response) in request
                .iter()
                .filter_map(|request| request.json().at(&["params", "inputResponses"]))
                .flat_map(Json::members)
            {
                let method = asked
                    .as_ref()
                    .and_then(|asked| Some(asked.json().str_at(&[&key, "method"])?.into_owned()));
                inputs.push(Input { key: key.into_owned(), method, response: response.to_buf() });
            }
            if let Some(at) = round.response.filter(|&at| Some(at) != self.recorded.answer(call)) {
                let requests = |response: Json<'_>| Some(response.at(&["result", "inputRequests"])?.to_buf());
                asked = self.payloads.with_json(at, requests)?.or(asked);
            }
        }
        Ok(inputs)
    }
}

/// What can be said without putting words into the user's mouth.
fn unrecorded_answer(method: &str) -> Option<JsonBuf> {
    match method {
        "ping" => Some(Json::EMPTY_OBJECT.to_buf()),
        "roots/list" => Some(Json::NULL.set(&["roots"], [(); 0])),
        "elicitation/create" => Some(Json::NULL.set(&["action"], "cancel")),
        _ => None,
    }
}

fn answer_inputs(requests: Json<'_>, inputs: &mut Vec<Input>) -> Response {
    requests.members().try_fold(Json::EMPTY_OBJECT.to_buf(), |answers, (key, request)| {
        let method = request.str_at(&["method"]).unwrap_or_default();
        let fitting = inputs
            .iter()
            .position(|input| input.key == key)
            .or_else(|| inputs.iter().position(|input| input.method.as_deref() == Some(&method)));
        let answer =
            fitting.map(|index| inputs.remove(index).response).or_else(|| unrecorded_answer(&method));
        Ok(answers.set(
            &[&key],
            answer.ok_or_else(|| Silence::Failed(format!("the capture has no answer to its {method}")))?,
        ))
    })
}
