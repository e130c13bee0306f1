//! Matches responses, cancellations and progress to requests, by scope, requester and typed id.

use super::Exchange;
use super::http::Scope;
use super::{
    Call, CallFlags, CallId, Details, Kind, Message, MessageRef, Outcome, Round, Session, Side, Status,
};
use crate::protocol::peek::{Hints, MessageKind};
use crate::protocol::{Envelope, Id, Symbol};
use foldhash::HashMap;
use std::collections::VecDeque;
use std::collections::hash_map::Entry;

/// A message as it reaches pairing.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub at: MessageRef,
    pub size: u32,
    pub from: Side,
    pub exchange: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    pub scope: Scope,
    pub requester: Side,
    pub id: Id,
}

impl std::hash::Hash for Key {
    #[inline]
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        (self.id, u64::from(self.scope.0) << 1 | self.requester as u64).hash(hasher);
    }
}

/// A request that has had no response.
#[derive(Clone, Copy)]
pub struct Open {
    pub call: CallId,
    pub request: MessageRef,
    pub method: Symbol,
}

#[derive(Default)]
pub struct Pairing {
    open: HashMap<Key, Open>,
    /// Requests that reused an id while it was open, oldest first.
    queued: HashMap<Key, VecDeque<Open>>,
    progress_tokens: HashMap<Key, CallId>,
    shared_tokens: Vec<(CallId, CallId)>,
}

impl Pairing {
    pub fn get(&self, key: &Key) -> Option<Open> {
        self.open.get(key).copied()
    }

    #[inline]
    pub fn close(&mut self, key: &Key) -> Option<Open> {
        let closed = self.open.remove(key)?;
        if !self.queued.is_empty()
            && let Entry::Occupied(mut queue) = self.queued.entry(*key)
        {
            self.open.extend(queue.get_mut().pop_front().map(|next| (*key, next)));
            if queue.get().is_empty() {
                queue.remove();
            }
        }
        Some(closed)
    }
}

impl Session {
    #[inline]
    pub(super) fn pair(&mut self, arrival: Arrival, envelope: &Envelope) -> Message {
        let bare =
            |kind| Message { id: envelope.id, method: envelope.method, ..Message::bare(arrival.at, kind) };
        if envelope.hints.contains(Hints::RELATED_TASK) {
            self.relate_to_task(arrival);
        }
        match (envelope.kind, envelope.method) {
            (MessageKind::Request, Some(method)) => {
                Message { call: Some(self.add_request(arrival, envelope, method)), ..bare(Kind::Request) }
            }
            (MessageKind::Notification, Some(method)) => {
                Message { call: self.add_notification(arrival, envelope, method), ..bare(Kind::Notification) }
            }
            (MessageKind::Result | MessageKind::Error, _) => {
                let failed =
                    envelope.kind == MessageKind::Error || envelope.hints.contains(Hints::TOOL_ERROR);
                let open = self.add_response(arrival, envelope, failed);
                // SDK servers decline a GET or DELETE with a JSON-RPC error that answers nothing.
                let is_declined = || {
                    open.is_none() && self.exchange_of(arrival.at.frame).is_some_and(Exchange::is_declined)
                };
                Message {
                    failed: failed && !is_declined(),
                    method: open.map(|open| open.method),
                    call: open.map(|open| open.call),
                    ..bare(Kind::Response)
                }
            }
            _ => Message::bare(arrival.at, Kind::Invalid),
        }
    }

    #[inline]
    fn key(&self, arrival: Arrival, requester: Side, id: Id) -> Key {
        let scope = if arrival.exchange == 0 {
            Scope::SHARED
        } else {
            self.http.scope_of(arrival.exchange, requester)
        };
        Key { scope, requester, id }
    }

    #[inline]
    fn add_request(&mut self, arrival: Arrival, envelope: &Envelope, method: Symbol) -> CallId {
        let continued = match method {
            Symbol::TASKS_GET | Symbol::TASKS_RESULT | Symbol::TASKS_UPDATE | Symbol::TASKS_CANCEL => {
                self.polled_call(arrival)
            }
            _ if envelope.hints.contains(Hints::RETRY) => self.retried_call(arrival, method),
            _ => None,
        };
        let call = match continued.or_else(|| self.redirected_call(envelope)) {
            Some(call) => self.add_round(call, arrival),
            None => self.add_call(arrival, envelope, method),
        };
        let key = self.key(arrival, arrival.from, envelope.id);
        self.open_request(key, Open { call, request: arrival.at, method });
        if envelope.reference.is_usable() {
            let earlier =
                self.building.pairing.progress_tokens.insert(Key { id: envelope.reference, ..key }, call);
            let is_open = |&earlier: &CallId| earlier != call && self[earlier].outcome() == Outcome::Pending;
            let shared = earlier.filter(is_open).map(|earlier| (earlier, call));
            self.building.pairing.shared_tokens.extend(shared);
        }
        if arrival.exchange != 0 && arrival.from == Side::Client {
            self.http.note_request(arrival.exchange, key, call);
        }
        call
    }

    #[inline]
    fn add_call(&mut self, arrival: Arrival, envelope: &Envelope, method: Symbol) -> CallId {
        let call = CallId::at(self.calls.len());
        let conversation = self.conversation_for(arrival, envelope, call);
        self.calls.push(Call {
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

    fn add_round(&mut self, call: CallId, arrival: Arrival) -> CallId {
        if arrival.exchange != 0 {
            self.rejoin_conversation(arrival, self[call].conversation);
        }
        let bytes = &mut self.calls[call.index()].request_bytes;
        *bytes = bytes.saturating_add(arrival.size);
        self.details_mut(call).rounds.push(Round { request: arrival.at, response: None });
        call
    }

    /// Each call that took the progress token of an open one, after that one.
    pub fn shared_progress_tokens(&self) -> &[(CallId, CallId)] {
        &self.building.pairing.shared_tokens
    }

    pub(super) fn details_mut(&mut self, call: CallId) -> &mut Details {
        self.details.entry(call).or_default()
    }

    /// Notes the response to one of a call's several requests.
    pub(super) fn close_round(&mut self, open: Open, response: MessageRef) {
        let rounds = &mut self.details_mut(open.call).rounds;
        match rounds.iter_mut().rfind(|round| round.request == open.request) {
            Some(round) => round.response = Some(response),
            None => rounds.push(Round { request: open.request, response: Some(response) }),
        }
    }

    #[inline]
    fn open_request(&mut self, key: Key, open: Open) {
        match self.building.pairing.open.entry(key) {
            Entry::Vacant(slot) => _ = slot.insert(open),
            // That one is over, and was only kept in case an answer came late.
            Entry::Occupied(mut slot) if self.calls[slot.get().call.index()].ending.is_some() => {
                slot.insert(open);
            }
            Entry::Occupied(slot) => {
                self.calls[slot.get().call.index()].flags |= CallFlags::UNCERTAIN;
                self.calls[open.call.index()].flags |= CallFlags::UNCERTAIN;
                self.building.pairing.queued.entry(key).or_default().push_back(open);
            }
        }
    }

    #[inline]
    fn add_response(&mut self, arrival: Arrival, envelope: &Envelope, failed: bool) -> Option<Open> {
        let key = self.key(arrival, arrival.from.other(), envelope.id);
        let open = match self.building.pairing.close(&key) {
            Some(open) => open,
            None if envelope.kind == MessageKind::Error && arrival.from == Side::Server => {
                self.refuse_exchange(arrival)?
            }
            None => return None,
        };
        let call = &mut self.calls[open.call.index()];
        let (is_poll, is_later_round) = (open.method != call.method, open.request != call.request_ref());
        if is_poll {
            self.close_round(open, arrival.at);
            self.add_poll_response(open, arrival, failed);
            return Some(open);
        }
        call.result_bytes = call.result_bytes.saturating_add(arrival.size);
        let (was, goes_on) =
            (call.ending, envelope.hints.intersects(Hints::INPUT_REQUIRED | Hints::TASK_HANDLE));
        if is_later_round || goes_on {
            self.close_round(open, arrival.at);
        }
        if envelope.kind == MessageKind::Result {
            self.learn_from_result(open, arrival, envelope);
        }
        match was {
            None if envelope.hints.contains(Hints::INPUT_REQUIRED) => self.await_retry(open, arrival),
            None if goes_on && self.begin_task(open.call, arrival) => {}
            None => self.settle(open.call, if failed { Outcome::Err } else { Outcome::Ok }, arrival.at),
            Some(ending) => {
                self.calls[open.call.index()]
                    .flags
                    .set(CallFlags::LATE, ending.status() == Status::Cancelled);
                self.details_mut(open.call).answer = Some(arrival.at);
            }
        }
        Some(open)
    }

    /// Decides the outcome of a call that has none yet.
    #[inline]
    pub(super) fn settle(&mut self, call: CallId, outcome: Outcome, end: MessageRef) {
        let call = &mut self.calls[call.index()];
        if call.ending.is_none() {
            call.ending = Some(outcome);
            call.end = Some(end.frame);
            call.end_member = end.member;
        }
    }

    fn add_notification(&mut self, arrival: Arrival, envelope: &Envelope, method: Symbol) -> Option<CallId> {
        let theirs = self.key(arrival, arrival.from.other(), envelope.reference);
        self.catalog.note_change(method, arrival.at.frame);
        match method {
            Symbol::CANCELLED => self.add_cancellation(arrival, envelope),
            Symbol::PROGRESS => {
                let call = *self.building.pairing.progress_tokens.get(&theirs)?;
                self.details_mut(call).latest_progress = Some(arrival.at);
                Some(call)
            }
            Symbol::TASK_STATUS | Symbol::TASK_EVENT => self.add_task_status(arrival),
            _ => {
                let listen = self.open_listen(&theirs)?;
                if method == Symbol::ACKNOWLEDGED {
                    self.settle(listen, Outcome::Ok, arrival.at);
                }
                Some(listen)
            }
        }
    }

    fn open_listen(&self, key: &Key) -> Option<CallId> {
        self.building.pairing.get(key).filter(|open| open.method == Symbol::LISTEN).map(|open| open.call)
    }

    /// The request stays open, since a late response is a legal race.
    fn add_cancellation(&mut self, arrival: Arrival, envelope: &Envelope) -> Option<CallId> {
        let own = self.key(arrival, arrival.from, envelope.reference);
        let open =
            self.building.pairing.get(&own).or_else(|| self.sessionless_request(arrival, envelope.reference));
        // A server may end a subscription by cancelling the client's request.
        let Some(open) = open else {
            return self.open_listen(&self.key(arrival, Side::Client, envelope.reference));
        };
        if open.method == self[open.call].method {
            self.settle(open.call, Outcome::Cancelled, arrival.at);
            let call = &mut self.calls[open.call.index()];
            let timed_out = envelope.hints.contains(Hints::TIMED_OUT) && call.is_counted();
            if timed_out && call.ending == Some(Outcome::Cancelled) {
                call.ending = Some(Outcome::TimedOut);
            }
        }
        Some(open.call)
    }
}
