//! Answers to requests that the capture does not hold.

use super::action::{Action, Job};
use super::recorded::RecordedServer;
use crate::analysis::answers::{Answers, RecordedRequest};
use crate::json::{Json, JsonBuf};
use crate::protocol::{Symbol, code, message, meta};
use crate::session::{ItemKind, summary};
use crate::text::{self, align};
use hyper::StatusCode;
use serde::Serialize;
use serde_json::{Map, Value, json};
use std::cmp::Reverse;

/// How many recorded requests are compared in the search for the nearest.
const CANDIDATE_LIMIT: usize = 500;
/// How much of their params is compared.
const COMPARED_LENGTH: usize = 300;
/// The most methods that an error lists.
const METHOD_LIMIT: usize = 20;
const NEEDS_MODERN_CLIENT: &str = "the recorded server was on a revision without a handshake, \
                                   and the mock needs a client of that revision";

/// Makes up what any client needs in order to connect. Other requests get an error that says what
/// the capture does hold.
pub fn answer(
    recorded: &RecordedServer,
    answers: &Answers,
    method: Option<Symbol>,
    request: Json<'_>,
) -> Action {
    let id = request.get("id").unwrap_or(Json::NULL);
    let fallback = Fallback { recorded, answers, method, request, id };
    let is_modern = recorded.is_modern();
    match method {
        Some(Symbol::INITIALIZE) if is_modern => fallback.reject_initialize(),
        Some(Symbol::INITIALIZE) => fallback.initialize(),
        Some(Symbol::DISCOVER) if is_modern => fallback.discover(),
        Some(Symbol::DISCOVER) => fallback.reject_discover(),
        Some(Symbol::LISTEN) if is_modern => fallback.subscribe(),
        Some(Symbol::PING) if !is_modern => fallback.respond(Json::EMPTY_OBJECT),
        _ => fallback.reject_unrecorded(),
    }
}

struct Fallback<'a> {
    recorded: &'a RecordedServer,
    answers: &'a Answers,
    method: Option<Symbol>,
    request: Json<'a>,
    id: Json<'a>,
}

impl Fallback<'_> {
    fn respond(&self, result: impl Serialize) -> Action {
        Action::Run(Job::Respond(message::result(self.id, result)))
    }

    fn initialize(&self) -> Action {
        let requested = self.request.str_at(&["params", "protocolVersion"]);
        self.respond(json!({
            "protocolVersion": self.recorded.revision().or(requested.as_deref()),
            "capabilities": self.capabilities(),
            "serverInfo": self.server_info(),
        }))
    }

    fn discover(&self) -> Action {
        self.respond(json!({
            "supportedVersions": [self.recorded.revision()],
            "capabilities": self.capabilities(),
            "resultType": "complete",
            "ttlMs": 0,
            "cacheScope": "private",
            "_meta": {meta::SERVER_INFO: self.server_info()},
        }))
    }

    fn subscribe(&self) -> Action {
        let wanted = self.request.at(&["params", "notifications"]).unwrap_or(Json::EMPTY_OBJECT);
        let params =
            JsonBuf::object([("notifications", wanted)]).set(&["_meta", meta::SUBSCRIPTION_ID], self.id);
        let acknowledgement = message::notification("notifications/subscriptions/acknowledged", params);
        Action::Run(Job::Subscribe { id: self.id.to_buf(), acknowledgement })
    }

    fn server_info(&self) -> Value {
        let session = &self.recorded.session;
        let server = &session.offer(&self.recorded.conversation).party;
        let name = server.name.as_ref().unwrap_or(&session.start.label);
        let version = server.version.as_deref().unwrap_or("0");
        json!({"name": name, "version": version})
    }

    /// The capabilities that the recorded requests and lists show the server to have.
    fn capabilities(&self) -> Map<String, Value> {
        let session = &self.recorded.session;
        let listed = ItemKind::ALL.into_iter().filter(|&kind| session.catalog.listing(kind).is_some());
        let mut capabilities = Map::new();
        for method in self.answers.methods().chain(listed.map(ItemKind::list_method)) {
            let Some((feature, _)) = session.text(method).split_once('/') else { continue };
            let (name, options) = match feature {
                "tools" | "prompts" => (feature, json!({"listChanged": true})),
                "resources" => (feature, json!({"listChanged": true, "subscribe": true})),
                "completion" => ("completions", json!({})),
                "logging" => (feature, json!({})),
                _ => continue,
            };
            capabilities.insert(name.to_owned(), options);
        }
        capabilities
    }

    fn reject_initialize(&self) -> Action {
        let requested = self.request.str_at(&["params", "protocolVersion"]);
        let data = json!({"supported": [self.recorded.revision()], "requested": requested});
        let error = message::error(self.id, code::VERSION_UNSUPPORTED, NEEDS_MODERN_CLIENT);
        Action::Reject { status: StatusCode::BAD_REQUEST, error: error.set(&["error", "data"], data) }
    }

    fn reject_discover(&self) -> Action {
        let cause = "the recorded server opened with initialize";
        let error = message::error(self.id, code::METHOD_NOT_FOUND, cause);
        Action::Reject { status: StatusCode::OK, error }
    }

    fn reject_unrecorded(&self) -> Action {
        let Some((nearest, json)) = self.find_nearest() else { return self.reject_method() };
        let session = &self.recorded.session;
        let frame = session.number(nearest.round.request.frame);
        let name = session.call_name(&session[nearest.call]);
        let arguments = summary::of_message(json.json(), self.method);
        let cause =
            format!("the capture has no such request; the nearest is frame {frame}: {name} {arguments}");
        let error = message::error(self.id, code::INVALID_PARAMS, cause.trim_end());
        Action::Reject { status: StatusCode::OK, error }
    }

    fn reject_method(&self) -> Action {
        let session = &self.recorded.session;
        let mut methods: Vec<_> = self.answers.methods().map(|method| session.text(method)).collect();
        methods.sort_unstable();
        let cause =
            format!("the capture has no such method; it has {}", text::some_of(methods, METHOD_LIMIT));
        let status = if self.recorded.is_modern() { StatusCode::NOT_FOUND } else { StatusCode::OK };
        Action::Reject { status, error: message::error(self.id, code::METHOD_NOT_FOUND, &cause) }
    }

    /// The recorded request with the most similar params, among those for the same tool if there are any.
    fn find_nearest(&self) -> Option<(RecordedRequest, JsonBuf)> {
        let session = &self.recorded.session;
        let tool = self.request.str_at(&["params", "name"]).and_then(|name| session.symbols.find(&name));
        let has_same_tool = |request: &RecordedRequest| session[request.call].tool == tool;
        let requests = self.answers.all_with_method(self.method?);
        let is_tool_recorded = requests.iter().any(has_same_tool);

        let wanted = comparable_params(self.request);
        requests
            .iter()
            .filter(|request| !is_tool_recorded || has_same_tool(request))
            .take(CANDIDATE_LIMIT)
            .filter_map(|&request| Some((request, self.recorded.read(request.round.request)?)))
            // Unlike `max_by_key`, this gives the first of equals.
            .min_by_key(|(_, json)| Reverse(align::similarity(&comparable_params(json.json()), &wanted)))
    }
}

fn comparable_params(request: Json<'_>) -> String {
    let params = message::params(request).canonical_without(&["_meta"]);
    text::excerpt(&params, COMPARED_LENGTH).into_owned()
}
