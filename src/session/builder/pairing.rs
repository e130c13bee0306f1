//! Matches responses, cancellations and progress to requests, by scope, requester and typed id.

use super::requests::{Arrival, Key, OpenRequest, Scope};
use super::{Builder, refusals, tasks};
use crate::protocol::peek::{Hints, MessageKind};
use crate::protocol::{Envelope, Id, Symbol};
use crate::session::{
    Call, CallFlags, CallId, Exchange, Kind, Message, Outcome, Round, Session, Side, Status,
};

impl Builder {
    /// Links a message to its call, and updates that call.
    #[inline]
    pub(super) fn pair(&mut self, session: &mut Session, arrival: Arrival, envelope: &Envelope) -> Message {
        if envelope.hints.contains(Hints::RELATED_TASK) {
            tasks::note_related_task(session, arrival);
        }
        let of_kind =
            |kind| Message { id: envelope.id, method: envelope.method, ..Message::bare(arrival.at, kind) };
        match (envelope.kind, envelope.method) {
            (MessageKind::Request, Some(method)) => {
                let call = self.add_request(session, arrival, envelope, method);
                Message { call: Some(call), ..of_kind(Kind::Request) }
            }
            (MessageKind::Notification, Some(method)) => {
                let call = self.add_notification(session, arrival, envelope, method);
                Message { call, ..of_kind(Kind::Notification) }
            }
            (MessageKind::Result | MessageKind::Error, _) => {
                let answered = self.add_response(session, arrival, envelope);
                // SDK servers decline a GET or DELETE with a JSON-RPC error that answers nothing.
                let is_declined = match answered {
                    Some(open) => session[open.call].outcome() == Outcome::Declined,
                    None => session.exchange_of(arrival.at.frame).is_some_and(Exchange::is_declined),
                };
                Message {
                    failed: outcome_of(envelope) == Outcome::Err && !is_declined,
                    method: answered.map(|open| open.method),
                    call: answered.map(|open| open.call),
                    ..of_kind(Kind::Response)
                }
            }
            _ => Message::bare(arrival.at, Kind::Invalid),
        }
    }

    #[inline]
    fn key(&self, arrival: Arrival, requester: Side, id: Id) -> Key {
        let scope =
            if arrival.is_http() { self.http.scope_of(arrival.exchange, requester) } else { Scope::SHARED };
        Key { scope, requester, id }
    }

    #[inline]
    fn add_request(
        &mut self,
        session: &mut Session,
        arrival: Arrival,
        envelope: &Envelope,
        method: Symbol,
    ) -> CallId {
        let call = match self.continued_call(session, arrival, envelope, method) {
            Some(call) => {
                self.add_round(session, call, arrival);
                call
            }
            None => self.add_call(session, arrival, envelope, method),
        };
        let key = self.key(arrival, arrival.from, envelope.id);
        self.open.add(session, key, OpenRequest { call, request: arrival.at, method });
        if envelope.reference.is_usable() {
            self.add_progress_token(session, Key { id: envelope.reference, ..key }, call);
        }
        if arrival.is_http() {
            self.departures.note_call(arrival.exchange, call);
        }
        if arrival.is_http() && arrival.from == Side::Client {
            self.http.note_request(arrival.exchange, key, call);
        }
        call
    }

    /// The earlier call that a request goes on with: as a poll of its task, as its next round, or
    /// after a redirect.
    #[inline]
    fn continued_call(
        &mut self,
        session: &mut Session,
        arrival: Arrival,
        envelope: &Envelope,
        method: Symbol,
    ) -> Option<CallId> {
        let continued = match method {
            Symbol::TASKS_GET | Symbol::TASKS_RESULT | Symbol::TASKS_UPDATE | Symbol::TASKS_CANCEL => {
                self.polled_call(session, arrival)
            }
            _ if envelope.hints.contains(Hints::RETRY) => self.rounds.retried_call(session, arrival, method),
            _ => None,
        };
        continued.or_else(|| self.http.redirected_call(session, envelope))
    }

    #[inline]
    fn add_call(
        &mut self,
        session: &mut Session,
        arrival: Arrival,
        envelope: &Envelope,
        method: Symbol,
    ) -> CallId {
        let call = CallId::at(session.calls.len());
        let conversation = self.conversation_for(session, arrival, envelope, call);
        session.calls.push(Call {
            request: arrival.at.frame,
            request_member: arrival.at.member,
            end: None,
            end_member: 0,
            method,
            tool: envelope.tool,
            conversation,
            request_bytes: arrival.size,
            result_bytes: 0,
            from: arrival.from,
            ending: None,
            flags: CallFlags::empty(),
        });
        call
    }

    fn add_round(&mut self, session: &mut Session, id: CallId, arrival: Arrival) {
        if arrival.is_http() {
            self.rejoin_conversation(session, arrival, session[id].conversation);
        }
        let call = session.call_mut(id);
        call.request_bytes = call.request_bytes.saturating_add(arrival.size);
        session.details_mut(id).rounds.push(Round { request: arrival.at, response: None });
    }

    fn add_progress_token(&mut self, session: &mut Session, token: Key, call: CallId) {
        if let Some(earlier) = self.progress_tokens.insert(token, call)
            && earlier != call
            && session[earlier].outcome() == Outcome::Pending
        {
            session.shared_progress_tokens.push((earlier, call));
        }
    }

    /// Gives the request that the response answers.
    #[inline]
    fn add_response(
        &mut self,
        session: &mut Session,
        arrival: Arrival,
        envelope: &Envelope,
    ) -> Option<OpenRequest> {
        let key = self.key(arrival, arrival.from.other(), envelope.id);
        let is_server_error = envelope.kind == MessageKind::Error && arrival.from == Side::Server;
        let open = match self.open.close(&key) {
            Some(open) => open,
            None if is_server_error => self.refuse_exchange(session, arrival)?,
            None => return None,
        };
        let is_poll = open.method != session[open.call].method;
        if is_poll {
            session.close_round(open.call, open.request, arrival.at);
            tasks::add_poll_response(session, open, arrival, outcome_of(envelope));
        } else {
            self.answer_call(session, open, arrival, envelope);
        }
        Some(open)
    }

    #[inline]
    fn answer_call(
        &mut self,
        session: &mut Session,
        open: OpenRequest,
        arrival: Arrival,
        envelope: &Envelope,
    ) {
        let needs_input = envelope.hints.contains(Hints::INPUT_REQUIRED);
        let may_start_task = envelope.hints.contains(Hints::TASK_HANDLE);
        let call = session.call_mut(open.call);
        call.result_bytes = call.result_bytes.saturating_add(arrival.size);
        let earlier_ending = call.ending;
        let is_later_round = open.request != call.request_ref();
        if is_later_round || needs_input || may_start_task {
            session.close_round(open.call, open.request, arrival.at);
        }
        if envelope.kind == MessageKind::Result {
            self.learn_from_result(session, open, arrival, envelope);
        }

        if let Some(ending) = earlier_ending {
            session.call_mut(open.call).flags.set(CallFlags::LATE, ending.status() == Status::Cancelled);
            session.details_mut(open.call).answer = Some(arrival.at);
            return;
        }
        if needs_input {
            self.rounds.await_retry(session, open, arrival);
            return;
        }
        if outcome_of(envelope) == Outcome::Err {
            let outcome = refusals::outcome(session, open.call, arrival.at);
            session.settle(open.call, outcome, arrival.at);
            return;
        }
        let has_started_task = may_start_task && self.begin_task(session, open.call, arrival);
        if !has_started_task {
            session.settle(open.call, Outcome::Ok, arrival.at);
        }
    }

    /// Gives the call that the notification is about.
    fn add_notification(
        &mut self,
        session: &mut Session,
        arrival: Arrival,
        envelope: &Envelope,
        method: Symbol,
    ) -> Option<CallId> {
        session.catalog.note_notification(method, arrival.at.frame);
        let reference = self.key(arrival, arrival.from.other(), envelope.reference);
        match method {
            Symbol::CANCELLED => self.add_cancellation(session, arrival, envelope),
            Symbol::PROGRESS => {
                let call = *self.progress_tokens.get(&reference)?;
                session.details_mut(call).latest_progress = Some(arrival.at);
                Some(call)
            }
            Symbol::TASK_STATUS | Symbol::TASK_EVENT => self.add_task_status(session, arrival),
            _ => {
                let subscription = self.open_subscription(&reference)?;
                if method == Symbol::ACKNOWLEDGED {
                    session.settle(subscription, Outcome::Ok, arrival.at);
                }
                Some(subscription)
            }
        }
    }

    fn open_subscription(&self, key: &Key) -> Option<CallId> {
        let open = self.open.get(key)?;
        (open.method == Symbol::LISTEN).then_some(open.call)
    }

    /// The request stays open, since a late response is a legal race.
    fn add_cancellation(
        &mut self,
        session: &mut Session,
        arrival: Arrival,
        envelope: &Envelope,
    ) -> Option<CallId> {
        let id = envelope.reference;
        let own_request = self.open.get(&self.key(arrival, arrival.from, id));
        let Some(open) = own_request.or_else(|| self.sessionless_request(arrival, id)) else {
            // A server may end a subscription by cancelling the client's request.
            return self.open_subscription(&self.key(arrival, Side::Client, id));
        };
        // To cancel a poll does not cancel its task.
        if open.method != session[open.call].method {
            return Some(open.call);
        }
        session.settle(open.call, Outcome::Cancelled, arrival.at);
        let call = session.call_mut(open.call);
        let timed_out = envelope.hints.contains(Hints::TIMED_OUT) && call.is_counted();
        if timed_out && call.ending == Some(Outcome::Cancelled) {
            call.ending = Some(Outcome::TimedOut);
        }
        Some(open.call)
    }
}

/// What a response says, apart from any round or task that it starts.
#[inline]
fn outcome_of(response: &Envelope) -> Outcome {
    let has_failed = response.kind == MessageKind::Error || response.hints.contains(Hints::TOOL_ERROR);
    if has_failed { Outcome::Err } else { Outcome::Ok }
}
