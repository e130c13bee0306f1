//! What the mock says to a request that the capture does not hold.

use super::play::Performance;
use super::{Mock, Reception};
use crate::analysis::answers::Answers;
use crate::json::{Json, JsonBuf};
use crate::protocol::{Symbol, message, meta};
use crate::session::{ItemKind, summary};
use crate::text::{self, align};
use serde_json::{Value, json};

/// How many recorded requests are weighed for the nearest.
const CANDIDATE_LIMIT: usize = 500;

impl Mock {
    pub(super) fn improvise(
        &self,
        method: Option<Symbol>,
        request: Json<'_>,
        answers: &Answers,
    ) -> Reception {
        let id = request.get("id").unwrap_or(Json::NULL);
        let revision = self.conversation.agreed.as_deref().or(self.conversation.requested.as_deref());
        let result =
            |result: Value| Reception::Accepted(Some(Performance::Answer(message::result(id, result))));
        match (method, self.is_modern()) {
            (Some(Symbol::PING), false) => result(json!({})),
            (Some(Symbol::INITIALIZE), false) => result(json!({
                "protocolVersion": revision.map(Into::into).or(request.str_at(&["params", "protocolVersion"])),
                "capabilities": self.capabilities(answers),
                "serverInfo": self.identity(),
            })),
            (Some(Symbol::INITIALIZE), true) => {
                let error = message::error(
                    id,
                    message::UNSUPPORTED_VERSION,
                    "the recorded server was on a revision without a handshake, and the mock needs a client of that revision",
                );
                let data = json!({"supported": [revision], "requested": request.str_at(&["params", "protocolVersion"])});
                Reception::Refused(400, error.set(&["error", "data"], data))
            }
            (Some(Symbol::DISCOVER), true) => result(json!({
                "supportedVersions": [revision],
                "capabilities": self.capabilities(answers),
                "resultType": "complete",
                "ttlMs": 0,
                "cacheScope": "private",
                "_meta": {meta::SERVER_INFO: self.identity()},
            })),
            (Some(Symbol::DISCOVER), false) => Reception::Refused(
                200,
                message::error(id, message::METHOD_NOT_FOUND, "the recorded server opened with initialize"),
            ),
            (Some(Symbol::LISTEN), true) => {
                let filter = request.at(&["params", "notifications"]).unwrap_or(Json::EMPTY_OBJECT);
                let params =
                    Json::NULL.set(&["notifications"], filter).set(&["_meta", meta::SUBSCRIPTION_ID], id);
                Reception::Accepted(Some(Performance::Subscribe(
                    id.to_buf(),
                    message::notification("notifications/subscriptions/acknowledged", params),
                )))
            }
            _ => self.name_the_nearest(method, request, answers),
        }
    }

    fn identity(&self) -> Value {
        let party = &self.session.offer(&self.conversation).party;
        json!({"name": party.name.as_ref().unwrap_or(&self.session.start.label), "version": party.version.as_deref().unwrap_or("0")})
    }

    /// Those that the recorded requests show the server to have.
    fn capabilities(&self, answers: &Answers) -> Value {
        let features =
            answers.methods().filter_map(|method| Some(self.session.text(method).split_once('/')?.0));
        let listed = ItemKind::ALL.into_iter().filter(|&kind| self.session.catalog.listing(kind).is_some());
        let features = features
            .chain(listed.filter_map(|kind| Some(self.session.text(kind.list_method()).split_once('/')?.0)));
        let declare = |feature| match feature {
            "tools" | "prompts" => Some((feature, json!({"listChanged": true}))),
            "resources" => Some((feature, json!({"listChanged": true, "subscribe": true}))),
            "completion" => Some(("completions", json!({}))),
            "logging" => Some((feature, json!({}))),
            _ => None,
        };
        features.filter_map(declare).collect()
    }

    fn name_the_nearest(&self, method: Option<Symbol>, request: Json<'_>, answers: &Answers) -> Reception {
        let (session, id) = (&self.session, request.get("id").unwrap_or(Json::NULL));
        let gist = |request: Json<'_>| {
            text::excerpt(&message::params(request).canonical_without(&["_meta"]), 300).into_owned()
        };
        let (wanted, tool) =
            (gist(request), request.str_at(&["params", "name"]).and_then(|name| session.symbols.find(&name)));
        let of_method = method.map_or(&[][..], |method| answers.all_of_method(method));
        let is_called = of_method.iter().any(|asked| session[asked.call].tool == tool);
        let candidates = of_method
            .iter()
            .filter(|asked| !is_called || session[asked.call].tool == tool)
            .take(CANDIDATE_LIMIT);
        let likeness = |recorded: &JsonBuf| align::likeness(&gist(recorded.json()), &wanted);
        let recorded = candidates.filter_map(|asked| Some((asked, self.recorded_at(asked.round.request)?)));
        let Some((asked, nearest)) =
            recorded.min_by_key(|(_, recorded)| std::cmp::Reverse(likeness(recorded)))
        else {
            let mut methods: Vec<_> = answers.methods().map(|method| session.text(method)).collect();
            methods.sort_unstable();
            let cause = format!("the capture has no such method; it has {}", text::some_of(methods, 20));
            return Reception::Refused(
                if self.is_modern() { 404 } else { 200 },
                message::error(id, message::METHOD_NOT_FOUND, &cause),
            );
        };
        let cause = format!(
            "the capture has no such request; the nearest is frame {}: {} {}",
            session.number(asked.round.request.frame),
            session.call_name(&session[asked.call]),
            summary::of_message(nearest.json(), method)
        );
        Reception::Refused(200, message::error(id, message::INVALID_PARAMS, cause.trim_end()))
    }
}
