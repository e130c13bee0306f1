//! Answers a request from a call that took another course: in the other era, or as a task.
//!
//! The client gets the call's final result. Before that it is asked for the input that the recorded server
//! wanted, in the way of its own era: by requests up to 2025-11-25, and by further rounds after that.

use super::eras;
use super::recorded::RecordedServer;
use super::state::{SharedState, Sink, State};
use crate::json::{Json, JsonBuf};
use crate::protocol::{code, message, meta};
use crate::session::{CallFlags, CallId, Kind};
use serde_json::json;

const STATE_PREFIX: &str = "mcpsnoop-mock:";

/// How far a call has got.
#[derive(Clone, Copy)]
pub struct Progress {
    pub call: CallId,
    /// How many requests for input have been answered.
    pub answered: usize,
}

impl Progress {
    /// From the `requestState` that the mock gave out in an earlier round.
    pub fn of_retry(live: Json<'_>, recorded: &RecordedServer) -> Option<Self> {
        let state = live.str_at(&["params", "requestState"])?;
        let (call, answered) = state.strip_prefix(STATE_PREFIX)?.split_once(':')?;
        let (call, _) = recorded.session.calls().nth(call.parse().ok()?)?;
        Some(Self { call, answered: answered.parse().ok()? })
    }

    fn next_state(self) -> String {
        format!("{STATE_PREFIX}{}:{}", self.call.index(), self.answered + 1)
    }
}

/// The response to `live`, once the client has given any input on `sink`.
pub fn respond(
    recorded: &RecordedServer,
    state: &SharedState,
    progress: Progress,
    live: Json<'_>,
    sink: &Sink,
) -> JsonBuf {
    let id = live.get("id").unwrap_or(Json::NULL);
    let capabilities = capabilities_of(live, &state.lock());
    let mut wanted = wanted_input(recorded, progress.call);
    wanted.retain(|request| {
        capabilities.as_ref().is_some_and(|declared| can_give(declared.json(), request.json()))
    });

    if !message::is_modern(live) {
        for request in wanted {
            let (request_id, responses) = state.lock().register_request();
            sink.send(&request.set(&["jsonrpc"], "2.0").set(&["id"], request_id));
            let _ = responses.recv();
        }
    } else if let Some(request) = wanted.get(progress.answered) {
        let result =
            JsonBuf::of(json!({"resultType": "input_required", "requestState": progress.next_state()}));
        return message::result(id, result.set(&["inputRequests", "input"], request));
    }
    eras::adapt(final_response(recorded, progress.call, id), live, recorded)
}

/// Whether the live client cannot give input that the recorded one could.
pub fn lacks_input(recorded: &RecordedServer, call: CallId, live: Json<'_>, state: &State) -> bool {
    let session = &recorded.session;
    let Some(then) = &session[session[call].conversation].client.capabilities else { return false };
    let Some(now) = capabilities_of(live, state).filter(|now| now != then) else { return false };
    let is_lost =
        |request: &JsonBuf| can_give(then.json(), request.json()) && !can_give(now.json(), request.json());
    wanted_input(recorded, call).iter().any(is_lost)
}

fn capabilities_of(live: Json<'_>, state: &State) -> Option<JsonBuf> {
    let in_request = live.at(&["params", "_meta", meta::CLIENT_CAPABILITIES]).map(Json::to_buf);
    in_request.or_else(|| state.client_capabilities.clone())
}

fn can_give(capabilities: Json<'_>, request: Json<'_>) -> bool {
    let method = request.str_at(&["method"]).unwrap_or_default();
    let (feature, _) = method.split_once('/').unwrap_or_default();
    matches!(feature, "elicitation" | "sampling" | "roots") && capabilities.get(feature).is_some()
}

/// What the recorded server asked for during a call, each with its method and params.
fn wanted_input(recorded: &RecordedServer, call: CallId) -> Vec<JsonBuf> {
    let session = &recorded.session;
    let mut wanted = Vec::new();
    for &round in session.rounds(call).iter() {
        for &at in recorded.follow_ups.after(round.request) {
            if session.message(at).kind == Kind::Request
                && round.response.is_none_or(|end| at < end)
                && let Some(request) = recorded.read(at)
            {
                wanted.push(request.json().without(&["jsonrpc", "id"]));
            }
        }
        if let Some(response) = round.response.and_then(|at| recorded.read(at))
            && let Some(requests) = response.json().at(&["result", "inputRequests"])
        {
            wanted.extend(requests.members().map(|(_, request)| request.to_buf()));
        }
    }
    // Each poll of a task repeats what is still wanted.
    if session[call].flags.contains(CallFlags::TASK) {
        wanted.dedup();
    }
    wanted
}

fn final_response(recorded: &RecordedServer, call: CallId, id: Json<'_>) -> JsonBuf {
    let session = &recorded.session;
    let response = session.payloads().with_reply(call, |reply| {
        let (key, value) = reply.member();
        Json::EMPTY_OBJECT.set(&["jsonrpc"], "2.0").set(&["id"], id).set(&[key], value)
    });
    response.ok().flatten().unwrap_or_else(|| {
        let cause = format!("the capture has no answer to frame {}", session.number(session[call].request));
        message::error(id, code::INTERNAL_ERROR, &cause)
    })
}
