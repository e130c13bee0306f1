//! Matches each message from the client with a recorded one.

use super::action::{Action, Job};
use super::bridge::{self, Progress};
use super::fallback::Fallback;
use super::fault::{self, Fault, FaultKind};
use super::follow_ups::FollowUps;
use super::nearest;
use super::playback::Playback;
use super::recorded::{self, RecordedServer};
use super::state::{OpenRequest, SharedState, Sink, State};
use crate::analysis::answers::{Answers, RecordedRequest, sole_conversation};
use crate::json::{Json, JsonBuf};
use crate::protocol::{Symbol, code, message};
use crate::session::{CallFlags, CallId, Era, ItemKind, Session, Side};
use crate::text;
use anyhow::{Result, ensure};
use std::sync::Arc;
use std::thread;

/// The most tools that an error names.
const TOOL_LIMIT: usize = 20;

// The doc comments are the help of `--match`.
#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Matching {
    /// Answer only a call whose arguments were recorded
    #[default]
    Exact,
    /// Answer any call of a tool, as the most similar recorded one was answered
    Tool,
}

#[derive(Default)]
pub struct Options {
    pub matching: Matching,
    /// Keep the recorded delays, and hang where the server hung.
    pub keeps_timing: bool,
    pub faults: Vec<Fault>,
}

pub struct Mock {
    recorded: RecordedServer,
    matching: Matching,
    faults: Vec<Fault>,
    pub(super) state: SharedState,
}

impl Mock {
    /// A mock that answers the client's requests among `calls`.
    pub fn new(session: Arc<Session>, mut calls: Vec<CallId>, options: Options) -> Result<Self> {
        let Options { matching, keeps_timing, faults } = options;
        ensure_targets_exist(&faults, &session)?;
        calls.retain(|&call| session[call].from == Side::Client);
        ensure!(!calls.is_empty(), "there is no recorded request to answer");
        let conversation = sole_conversation(&session, &calls)?.clone();

        // Whatever the filter keeps, a client needs the handshake and the lists.
        for (id, call) in session.calls() {
            let is_needed = call.method.is_opening() || ItemKind::listed_by(call.method).is_some();
            if is_needed && session[call.conversation].client == conversation.client {
                calls.push(id);
            }
        }
        calls.sort_unstable();
        calls.dedup();

        let answers = Answers::of(&session, calls.iter().copied())?;
        let follow_ups = FollowUps::of(&session, &calls);
        let capabilities = recorded::capabilities(&session, &conversation, &answers);
        Ok(Self {
            recorded: RecordedServer { session, conversation, follow_ups, capabilities, keeps_timing },
            matching,
            faults,
            state: SharedState::new(answers),
        })
    }

    /// Call this in the order in which messages arrive, since repeated requests are served in order.
    pub(super) fn receive(&self, message: JsonBuf) -> Action {
        let Some(name) = message.json().str_at(&["method"]) else {
            self.state.lock().deliver_response(message);
            return Action::Ignore;
        };
        // `None` for a method that neither the protocol nor the capture has.
        let method = self.recorded.session.symbols.find(&name);
        let Some(id) = message.json().get("id") else { return self.receive_notification(method, message) };

        let tool = message.json().str_at(&["params", "name"]).filter(|_| method == Some(Symbol::TOOLS_CALL));
        let job = match fault::find(&self.faults, &name, tool.as_deref()) {
            None => return self.receive_request(method, message),
            Some(FaultKind::Crash) => return Action::Crash,
            Some(FaultKind::Hang) => Job::Hang(id.to_buf()),
            Some(FaultKind::Garbage) => Job::Garbage,
            Some(FaultKind::Error) => Job::Respond(message::error(
                id,
                code::INTERNAL_ERROR,
                "the mock fails here on purpose (--fault)",
            )),
            Some(FaultKind::Delay(time)) => match self.receive_request(method, message) {
                Action::Run(job) => Job::Delay(time, Box::new(job)),
                Action::Reject { error, .. } => Job::Delay(time, Box::new(Job::Respond(error))),
                other => return other,
            },
        };
        Action::Run(job)
    }

    fn receive_notification(&self, method: Option<Symbol>, live: JsonBuf) -> Action {
        let Some(method) = method else { return Action::Ignore };
        if method == Symbol::CANCELLED
            && let Some(id) = live.json().at(&["params", "requestId"])
        {
            self.state.lock().cancel_request(id);
        }
        match self.recorded.follow_ups.notification(method) {
            Some(recorded) => Action::Run(Job::PlayNotification { recorded, live }),
            None => Action::Ignore,
        }
    }

    fn receive_request(&self, method: Option<Symbol>, live: JsonBuf) -> Action {
        if let Some(progress) = Progress::of_retry(live.json(), &self.recorded) {
            return Action::Run(Job::Bridge { progress, live });
        }
        let mut state = self.state.lock();
        if method == Some(Symbol::INITIALIZE) {
            state.client_capabilities = live.json().at(&["params", "capabilities"]).map(Json::to_buf);
        }
        if let Some(method) = method
            && let Some(recorded) = self.find_recorded(&mut state.answers, method, live.json())
        {
            return Action::Run(self.job_for(recorded, live, &state));
        }
        let fallback =
            Fallback { recorded: &self.recorded, answers: &state.answers, method, request: live.json() };
        if self.matching == Matching::Tool
            && let Some(action) = fallback.answer_uncalled_tool()
        {
            return action;
        }
        fallback.answer()
    }

    fn job_for(&self, recorded: RecordedRequest, live: JsonBuf, state: &State) -> Job {
        let session = &self.recorded.session;
        let call = &session[recorded.call];
        let was_modern = session[call.conversation].era == Era::Modern;
        let is_other_era = !call.method.is_opening() && was_modern != message::is_modern(live.json());
        let is_first_round = recorded.round.request == call.request_ref();
        // Up to 2025-11-25, only a client that asks for a task may get one.
        let is_unwanted_task = call.flags.contains(CallFlags::TASK)
            && !was_modern
            && is_first_round
            && live.json().at(&["params", "task"]).is_none();
        let lacks_input =
            is_first_round && bridge::lacks_input(&self.recorded, recorded.call, live.json(), state);
        if is_other_era || is_unwanted_task || lacks_input {
            return Job::Bridge { progress: Progress { call: recorded.call, answered: 0 }, live };
        }
        Job::PlayRequest { recorded, live }
    }

    /// An opening request matches whatever its params, and starts the recording over.
    fn find_recorded(
        &self,
        answers: &mut Answers,
        method: Symbol,
        live: Json<'_>,
    ) -> Option<RecordedRequest> {
        if method.is_opening() {
            answers.rewind();
        }
        match method {
            Symbol::INITIALIZE if !self.recorded.is_modern() => {
                let handshakes = answers.all_with_method(method);
                let opening = self.recorded.conversation.opening;
                let own = handshakes.iter().find(|handshake| Some(handshake.call) == opening);
                own.or(handshakes.first()).copied()
            }
            Symbol::DISCOVER if self.recorded.is_modern() => answers.next_with_method(method),
            // The opening request of the other era.
            Symbol::INITIALIZE | Symbol::DISCOVER => None,
            _ => answers.next_matching(method, live).or_else(|| self.find_stand_in(answers, method, live)),
        }
    }

    /// For a request that was not recorded just so.
    fn find_stand_in(
        &self,
        answers: &mut Answers,
        method: Symbol,
        live: Json<'_>,
    ) -> Option<RecordedRequest> {
        match method {
            Symbol::TOOLS_CALL | Symbol::PROMPTS_GET if self.matching == Matching::Tool => {
                nearest::stand_in(&self.recorded, answers, method, live)
            }
            Symbol::TOOLS_CALL => answers.next_but_for_task(method, live),
            // Clients spell the request for a first page in several ways.
            _ if ItemKind::listed_by(method).is_some() && live.str_at(&["params", "cursor"]).is_none() => {
                answers.all_with_method(method).first().copied()
            }
            _ => None,
        }
    }

    /// `sink` is the stream of the message that the job is for.
    pub(super) fn run(&self, job: Job, sink: Sink) {
        match job {
            Job::PlayRequest { recorded, live } => {
                let playback =
                    Playback::start(&self.recorded, &self.state, recorded.round.request, live.json());
                playback.answer_request(recorded, sink);
            }
            Job::Bridge { progress, live } => {
                let trigger = self.recorded.session[progress.call].request_ref();
                Playback::start(&self.recorded, &self.state, trigger, live.json()).bridge(progress, sink);
            }
            Job::PlayNotification { recorded, live } => {
                let playback = Playback::start(&self.recorded, &self.state, recorded, live.json());
                playback.follow_notification();
            }
            Job::Respond(response) => sink.send(&response),
            Job::Subscribe { id, acknowledgement } => {
                sink.send(&acknowledgement);
                self.state.lock().open_requests.push(OpenRequest { id, sink, subscription: None });
            }
            Job::Hang(id) => {
                self.state.lock().open_requests.push(OpenRequest { id, sink, subscription: None })
            }
            Job::Garbage => sink.send_line(fault::GARBAGE),
            Job::Delay(time, job) => {
                thread::sleep(time);
                self.run(*job, sink);
            }
        }
    }
}

/// A fault for a mistyped name would never happen, and the client would seem to cope.
fn ensure_targets_exist(faults: &[Fault], session: &Session) -> Result<()> {
    for Fault { target, .. } in faults {
        let is_known = target == fault::ANY_TOOL
            || Symbol::known(target).is_some()
            || session.catalog.get(ItemKind::Tool, target).is_some()
            || session.calls().any(|(_, call)| session.call_name(call) == target);
        let tools = session.catalog.items(ItemKind::Tool).map(|(name, _)| name);
        ensure!(
            is_known,
            "--fault names no tool or method of this capture: {target}; it has {}",
            text::some_of(tools, TOOL_LIMIT)
        );
    }
    Ok(())
}
