//! Multi round-trip calls. The server asks for input, and the client sends its request again with
//! the answers. No field names the earlier round, so a retry is known by what it repeats.

use super::requests::{Arrival, OpenRequest};
use crate::json::Json;
use crate::protocol::Symbol;
use crate::session::{CallFlags, CallId, Session};
use foldhash::HashMap;
use std::collections::VecDeque;

/// The members of `params` that may differ between the rounds of one call.
pub const PER_ROUND: [&str; 3] = ["_meta", "inputResponses", "requestState"];

/// What a retry has in common with the round before it.
#[derive(PartialEq, Eq, Hash)]
struct Signature {
    method: Symbol,
    params: String,
    request_state: Option<String>,
}

impl Signature {
    fn new(method: Symbol, request: Json<'_>, request_state: Option<Json<'_>>) -> Self {
        let params = request.get("params").unwrap_or(Json::EMPTY_OBJECT);
        Self {
            method,
            params: params.canonical_without(&PER_ROUND),
            request_state: request_state.and_then(Json::present).map(Json::canonical),
        }
    }
}

struct Waiting {
    call: CallId,
    /// The keys of the server's `inputRequests`.
    asked: Vec<String>,
}

impl Waiting {
    /// Answers may be partial, and may repeat those of an earlier round.
    fn is_answered_by(&self, answered: &[String]) -> bool {
        answered.is_empty() || self.asked.is_empty() || answered.iter().any(|key| self.asked.contains(key))
    }
}

/// The calls that wait for their next round, oldest first.
#[derive(Default)]
pub struct WaitingRounds(HashMap<Signature, VecDeque<Waiting>>);

impl WaitingRounds {
    pub fn await_retry(&mut self, session: &mut Session, open: OpenRequest, response: Arrival) {
        session.call_mut(open.call).flags |= CallFlags::AWAITING_INPUT;
        let Some(request) = session.read_json(open.request) else { return };
        let Some(response) = session.read_json(response.at) else { return };
        let signature =
            Signature::new(open.method, request.json(), response.json().at(&["result", "requestState"]));
        let asked = keys(response.json().at(&["result", "inputRequests"]));
        self.0.entry(signature).or_default().push_back(Waiting { call: open.call, asked });
    }

    /// The oldest waiting call that this request can be the next round of.
    pub fn retried_call(
        &mut self,
        session: &mut Session,
        arrival: Arrival,
        method: Symbol,
    ) -> Option<CallId> {
        let request = session.read_json(arrival.at)?;
        let signature =
            Signature::new(method, request.json(), request.json().at(&["params", "requestState"]));
        let answered = keys(request.json().at(&["params", "inputResponses"]));
        let candidates = self.0.get_mut(&signature)?;
        let position = candidates.iter().position(|waiting| waiting.is_answered_by(&answered))?;
        let call = candidates.remove(position)?.call;

        let flags = &mut session.call_mut(call).flags;
        flags.remove(CallFlags::AWAITING_INPUT);
        if candidates.iter().any(|other| other.is_answered_by(&answered)) {
            flags.insert(CallFlags::UNCERTAIN);
        }
        if candidates.is_empty() {
            self.0.remove(&signature);
        }
        Some(call)
    }
}

fn keys(object: Option<Json<'_>>) -> Vec<String> {
    object.unwrap_or(Json::NULL).members().map(|(key, _)| key.into_owned()).collect()
}
