//! Matches each message from the client with a recorded one.

use super::action::{Action, Job};
use super::fallback;
use super::follow_ups::FollowUps;
use super::playback::Playback;
use super::recorded::RecordedServer;
use super::state::{OpenRequest, SharedState, Sink};
use crate::analysis::answers::{Answers, RecordedRequest, sole_conversation};
use crate::json::{Json, JsonBuf};
use crate::protocol::Symbol;
use crate::session::{CallId, ItemKind, Session, Side};
use anyhow::{Result, ensure};
use std::sync::Arc;

pub struct Mock {
    pub(super) recorded: RecordedServer,
    pub(super) state: SharedState,
}

impl Mock {
    /// A mock that answers the client's requests among `calls`.
    pub fn new(session: Arc<Session>, mut calls: Vec<CallId>, keeps_timing: bool) -> Result<Self> {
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
        Ok(Self {
            recorded: RecordedServer { session, conversation, follow_ups, keeps_timing },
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
        if message.json().get("id").is_some() {
            self.receive_request(method, message)
        } else {
            self.receive_notification(method, message)
        }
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
        let answers = &mut self.state.lock().answers;
        if let Some(method) = method
            && let Some(recorded) = self.find_recorded(answers, method, live.json())
        {
            return Action::Run(Job::PlayRequest { recorded, live });
        }
        fallback::answer(&self.recorded, answers, method, live.json())
    }

    /// An opening request matches whatever its params, and starts the recording over.
    fn find_recorded(
        &self,
        answers: &mut Answers,
        method: Symbol,
        live: Json<'_>,
    ) -> Option<RecordedRequest> {
        match method {
            Symbol::INITIALIZE if !self.recorded.is_modern() => {
                answers.rewind();
                let handshakes = answers.all_with_method(method);
                let opening = self.recorded.conversation.opening;
                let own = handshakes.iter().find(|handshake| Some(handshake.call) == opening);
                own.or(handshakes.first()).copied()
            }
            Symbol::DISCOVER if self.recorded.is_modern() => {
                answers.rewind();
                answers.next_with_method(method)
            }
            // The opening request of the other era.
            Symbol::INITIALIZE | Symbol::DISCOVER => None,
            _ => answers.next_matching(method, live),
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
            Job::PlayNotification { recorded, live } => {
                let playback = Playback::start(&self.recorded, &self.state, recorded, live.json());
                playback.follow_notification();
            }
            Job::Respond(response) => sink(&response),
            Job::Subscribe { id, acknowledgement } => {
                sink(&acknowledgement);
                self.state.lock().open_requests.push(OpenRequest { id, sink, subscription: None });
            }
        }
    }
}
