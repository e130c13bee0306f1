//! Multi round-trip calls. No field names the earlier round, so a retry is known by what it repeats.

use super::pairing::{Arrival, Open};
use super::{CallFlags, CallId, Session};
use crate::json::Json;
use crate::protocol::Symbol;
use foldhash::HashMap;
use std::collections::VecDeque;

/// The members of `params` that may differ between the rounds of one call.
pub const PER_ROUND: [&str; 3] = ["_meta", "inputResponses", "requestState"];

#[derive(PartialEq, Eq, Hash)]
struct Signature {
    method: Symbol,
    params: String,
    state: Option<String>,
}

impl Signature {
    fn new(method: Symbol, request: Json<'_>, state: Option<Json<'_>>) -> Self {
        let params = request.get("params").unwrap_or(Json::EMPTY_OBJECT).canonical_without(&PER_ROUND);
        Self { method, params, state: state.and_then(Json::present).map(Json::canonical) }
    }
}

struct Waiting {
    call: CallId,
    asked: Vec<String>,
}

#[derive(Default)]
pub struct Rounds {
    /// Oldest first.
    waiting: HashMap<Signature, VecDeque<Waiting>>,
}

fn keys(object: Option<Json<'_>>) -> Vec<String> {
    object.into_iter().flat_map(Json::members).map(|(key, _)| key.into_owned()).collect()
}

impl Session {
    pub(super) fn await_retry(&mut self, open: Open, response: Arrival) {
        self.calls[open.call.index()].flags |= CallFlags::AWAITING_INPUT;
        let request = self.read_json(open.request);
        let Some((request, response)) = request.zip(self.read_json(response.at)) else {
            return;
        };
        let signature =
            Signature::new(open.method, request.json(), response.json().at(&["result", "requestState"]));
        let waiting =
            Waiting { call: open.call, asked: keys(response.json().at(&["result", "inputRequests"])) };
        self.building.rounds.waiting.entry(signature).or_default().push_back(waiting);
    }

    pub(super) fn retried_call(&mut self, arrival: Arrival, method: Symbol) -> Option<CallId> {
        let request = self.read_json(arrival.at)?;
        let signature =
            Signature::new(method, request.json(), request.json().at(&["params", "requestState"]));
        let answered = keys(request.json().at(&["params", "inputResponses"]));
        let candidates = self.building.rounds.waiting.get_mut(&signature)?;
        // Answers may be partial, and may carry on those of an earlier round.
        let fits = |waiting: &Waiting| {
            answered.is_empty()
                || waiting.asked.is_empty()
                || answered.iter().any(|key| waiting.asked.contains(key))
        };
        let call = candidates.remove(candidates.iter().position(fits)?)?.call;
        let is_tied = candidates.iter().any(fits);
        if candidates.is_empty() {
            self.building.rounds.waiting.remove(&signature);
        }
        let flags = &mut self.calls[call.index()].flags;
        flags.remove(CallFlags::AWAITING_INPUT);
        flags.set(CallFlags::UNCERTAIN, is_tied || flags.contains(CallFlags::UNCERTAIN));
        Some(call)
    }
}
