//! The recorded request that is most like one which the capture does not hold.

use super::recorded::RecordedServer;
use crate::analysis::answers::{Answers, RecordedRequest};
use crate::json::{Json, JsonBuf};
use crate::protocol::{Symbol, message};
use crate::session::Outcome;
use crate::text::{self, align};
use std::cmp::Reverse;

/// How many recorded requests are compared.
const CANDIDATE_LIMIT: usize = 500;
/// How much of their params is compared.
const COMPARED_LENGTH: usize = 300;

pub struct Candidate {
    pub request: RecordedRequest,
    pub json: JsonBuf,
}

/// For an error to name. It is for the same tool, if there is any such request.
pub fn of_method(
    recorded: &RecordedServer,
    answers: &Answers,
    method: Symbol,
    live: Json<'_>,
) -> Option<Candidate> {
    let mut candidates = of_same_name(recorded, answers, method, live);
    if candidates.is_empty() {
        candidates = read(recorded, answers.all_with_method(method).iter());
    }
    most_similar(candidates, live)
}

/// To stand in for a call of a tool or a prompt. One that succeeded is taken before one that failed.
pub fn stand_in(
    recorded: &RecordedServer,
    answers: &Answers,
    method: Symbol,
    live: Json<'_>,
) -> Option<RecordedRequest> {
    let mut candidates = of_same_name(recorded, answers, method, live);
    candidates.retain(|candidate| round_of(candidate.json.json()) == round_of(live));

    let has_succeeded =
        |candidate: &Candidate| recorded.session[candidate.request.call].outcome() == Outcome::Ok;
    if candidates.iter().any(has_succeeded) {
        candidates.retain(has_succeeded);
    }
    Some(most_similar(candidates, live)?.request)
}

/// What tells the rounds of one call apart.
fn round_of(request: Json<'_>) -> (Option<String>, bool) {
    let params = message::params(request);
    (params.get("requestState").map(Json::canonical), params.get("inputResponses").is_some())
}

fn of_same_name(
    recorded: &RecordedServer,
    answers: &Answers,
    method: Symbol,
    live: Json<'_>,
) -> Vec<Candidate> {
    let session = &recorded.session;
    let Some(name) = live.str_at(&["params", "name"]) else { return Vec::new() };
    // The index knows a tool's name, and not a prompt's.
    let may_fit =
        |request: &&RecordedRequest| session[request.call].tool.is_none_or(|tool| session.text(tool) == name);
    let mut candidates = read(recorded, answers.all_with_method(method).iter().filter(may_fit));
    candidates.retain(|candidate| candidate.json.json().str_at(&["params", "name"]).as_ref() == Some(&name));
    candidates
}

fn read<'a>(
    recorded: &RecordedServer,
    requests: impl Iterator<Item = &'a RecordedRequest>,
) -> Vec<Candidate> {
    let read_one =
        |&request: &RecordedRequest| Some(Candidate { request, json: recorded.read(request.round.request)? });
    requests.take(CANDIDATE_LIMIT).filter_map(read_one).collect()
}

fn most_similar(candidates: Vec<Candidate>, live: Json<'_>) -> Option<Candidate> {
    let wanted = comparable_params(live);
    // Unlike `max_by_key`, this gives the first of equals.
    candidates
        .into_iter()
        .min_by_key(|it| Reverse(align::similarity(&comparable_params(it.json.json()), &wanted)))
}

fn comparable_params(request: Json<'_>) -> String {
    let params = message::params(request).canonical_without(&["_meta"]);
    text::excerpt(&params, COMPARED_LENGTH).into_owned()
}
