//! Answers to requests that the capture does not hold.

use super::action::{Action, Job};
use super::recorded::{self, RecordedServer};
use super::{eras, nearest};
use crate::analysis::answers::Answers;
use crate::json::{Json, JsonBuf};
use crate::protocol::{Revision, Symbol, code, message, meta};
use crate::session::{ItemKind, summary};
use crate::text;
use hyper::StatusCode;
use serde::Serialize;
use serde_json::json;

/// The most methods that an error lists.
const METHOD_LIMIT: usize = 20;
/// The capabilities that mean something in one era alone.
const OF_ONE_ERA: [&str; 2] = ["tasks", "extensions"];

pub struct Fallback<'a> {
    pub recorded: &'a RecordedServer,
    pub answers: &'a Answers,
    /// `None` if neither the protocol nor the capture has it.
    pub method: Option<Symbol>,
    pub request: Json<'a>,
}

impl Fallback<'_> {
    /// Makes up what any client needs in order to connect, and an empty result for what the server declared.
    /// Other requests get an error that says what the capture does hold.
    pub fn answer(&self) -> Action {
        let is_modern = message::is_modern(self.request);
        match self.method {
            Some(Symbol::INITIALIZE) => self.initialize(),
            Some(Symbol::DISCOVER) => self.discover(),
            Some(Symbol::LISTEN) if is_modern => self.subscribe(),
            Some(Symbol::PING) if !is_modern => self.respond(Json::EMPTY_OBJECT),
            Some(method) if self.is_declared(method) => self.answer_declared(method),
            _ => self.reject_unrecorded().unwrap_or_else(|| self.reject_method()),
        }
    }

    /// A tool's error and not the protocol's, so that a model reads it and goes on.
    pub fn answer_uncalled_tool(&self) -> Option<Action> {
        let name =
            self.request.str_at(&["params", "name"]).filter(|_| self.method == Some(Symbol::TOOLS_CALL))?;
        self.recorded.session.catalog.get(ItemKind::Tool, &name)?;
        let text = format!("This server is a mock, and its recording has no call of {name}.");
        Some(self.respond(json!({"content": [{"type": "text", "text": text}], "isError": true})))
    }

    fn id(&self) -> Json<'_> {
        self.request.get("id").unwrap_or(Json::NULL)
    }

    fn respond(&self, result: impl Serialize) -> Action {
        Action::Run(Job::Respond(eras::adapt(
            message::result(self.id(), result),
            self.request,
            self.recorded,
        )))
    }

    fn reject(&self, code: i64, cause: &str) -> Action {
        let is_not_found = code == code::METHOD_NOT_FOUND && message::is_modern(self.request);
        let status = if is_not_found { StatusCode::NOT_FOUND } else { StatusCode::OK };
        Action::Reject { status, error: message::error(self.id(), code, cause) }
    }

    fn capabilities(&self) -> JsonBuf {
        let capabilities = &self.recorded.capabilities;
        let is_modern = message::is_modern(self.request);
        if is_modern == self.recorded.is_modern() {
            capabilities.clone()
        } else {
            capabilities.json().without(&OF_ONE_ERA)
        }
    }

    /// What the results of both opening requests have.
    fn offer(&self) -> JsonBuf {
        let offer = Json::EMPTY_OBJECT.set(&["capabilities"], self.capabilities());
        match &self.recorded.session.offer(&self.recorded.conversation).instructions {
            Some(instructions) => offer.set(&["instructions"], instructions),
            None => offer,
        }
    }

    fn initialize(&self) -> Action {
        let revision = eras::agree(self.request, self.recorded.revision());
        self.respond(
            self.offer().set(&["protocolVersion"], revision).set(&["serverInfo"], self.recorded.info()),
        )
    }

    fn discover(&self) -> Action {
        if !message::is_modern(self.request) {
            return self.reject(code::INVALID_PARAMS, "the request's _meta names no revision");
        }
        // The recorded client is known to fall back, and then gets exactly what it got before.
        let client = self.request.str_at(&["params", "_meta", meta::CLIENT_INFO, "name"]);
        let was_refused =
            !self.recorded.is_modern() && !self.answers.all_with_method(Symbol::DISCOVER).is_empty();
        if was_refused && client.as_deref() == self.recorded.conversation.client.name.as_deref() {
            return self.reject(code::METHOD_NOT_FOUND, "the recorded server opened with initialize");
        }
        self.respond(self.offer().set(&["supportedVersions"], [Revision::Jul2026.name()]))
    }

    fn subscribe(&self) -> Action {
        let wanted = self.request.at(&["params", "notifications"]).unwrap_or(Json::EMPTY_OBJECT);
        let params =
            JsonBuf::object([("notifications", wanted)]).set(&["_meta", meta::SUBSCRIPTION_ID], self.id());
        let acknowledgement = message::notification("notifications/subscriptions/acknowledged", params);
        Action::Run(Job::Subscribe { id: self.id().to_buf(), acknowledgement })
    }

    fn is_declared(&self, method: Symbol) -> bool {
        let capability = recorded::capability_for(self.recorded.session.text(method));
        capability.is_some_and(|name| self.capabilities().json().get(name).is_some())
    }

    fn answer_declared(&self, method: Symbol) -> Action {
        if let Some(kind) = ItemKind::listed_by(method) {
            return self.respond(json!({kind.list_key(): []}));
        }
        match method {
            Symbol::SET_LEVEL | Symbol::SUBSCRIBE | Symbol::UNSUBSCRIBE => self.respond(Json::EMPTY_OBJECT),
            Symbol::COMPLETE => self.respond(json!({"completion": {"values": []}})),
            Symbol::TASKS_LIST => self.respond(json!({"tasks": []})),
            _ => self.reject_unrecorded().unwrap_or_else(|| {
                self.reject(code::INVALID_PARAMS, "the capture has no such request, nor any with its method")
            }),
        }
    }

    /// `None` if no request with this method was recorded.
    fn reject_unrecorded(&self) -> Option<Action> {
        let nearest = nearest::of_method(self.recorded, self.answers, self.method?, self.request)?;
        let session = &self.recorded.session;
        let frame = session.number(nearest.request.round.request.frame);
        let name = session.call_name(&session[nearest.request.call]);
        let arguments = summary::of_message(nearest.json.json(), self.method);
        let cause =
            format!("the capture has no such request; the nearest is frame {frame}: {name} {arguments}");
        Some(self.reject(code::INVALID_PARAMS, cause.trim_end()))
    }

    fn reject_method(&self) -> Action {
        let session = &self.recorded.session;
        let mut methods: Vec<_> = self.answers.methods().map(|method| session.text(method)).collect();
        methods.sort_unstable();
        let cause =
            format!("the capture has no such method; it has {}", text::some_of(methods, METHOD_LIMIT));
        self.reject(code::METHOD_NOT_FOUND, &cause)
    }
}
