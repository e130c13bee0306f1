//! One session of a probe: it opens, lists, and then makes its trials.

use super::{headers, sign_in};
use crate::caller::{CallError, Caller, GRACE_PERIOD, HttpLink, Opening, RecordedInputs, Request, sketch};
use crate::json::{Json, JsonBuf};
use crate::protocol::{Revision, Trial};
use crate::session::ItemKind;
use std::time::{Duration, Instant};

const UNKNOWN_METHOD: &str = "mcpsnoop/no-such-method";
const UNKNOWN_TOOL: &str = "mcpsnoop_no_such_tool";

/// How long a trial has to itself, beyond the usual round trip. Its answer may still come later.
const TRIAL_TURN: Duration = Duration::from_millis(60);

#[derive(Clone, Copy)]
pub struct Itinerary {
    pub revision: Revision,
    pub start_timeout: Duration,
    /// For each list or call.
    pub timeout: Duration,
    pub calls_tools: bool,
    pub has_trials: bool,
}

/// What the next visit needs to know.
#[derive(Default)]
pub struct Visited {
    /// How long the server took to answer or to refuse the opening request.
    pub start: Option<Duration>,
    pub has_opened: bool,
    pub needs_sign_in: bool,
    /// A request after the opening one got no answer.
    pub was_left_waiting: bool,
}

pub fn make(caller: &mut Caller<'_>, itinerary: &Itinerary) -> Visited {
    let started = Instant::now();
    let opened = caller.open(&Opening::own(itinerary.revision.name()), itinerary.start_timeout);
    let mut visited = Visited::default();
    if !matches!(opened, Err(CallError::TimedOut)) {
        visited.start = Some(started.elapsed());
    }

    let is_modern = itinerary.revision == Revision::Jul2026;
    // Some older servers answer any request with an empty result.
    let offer = opened.ok().filter(|offer| !is_modern || offer.json().get("supportedVersions").is_some());
    let Some(offer) = offer else {
        visited.needs_sign_in = caller.rpc.link.as_http().is_some_and(sign_in::discover);
        return visited;
    };
    visited.has_opened = true;

    let plain_method = if is_modern { "server/discover" } else { "ping" };
    let mut visit =
        Visit { caller, itinerary, plain_method, round_trip: Duration::ZERO, was_left_waiting: false };
    // The capture shows why, if the server is gone.
    let _ = visit.go_through(offer.json().get("capabilities").unwrap_or(Json::NULL));
    visited.was_left_waiting = visit.was_left_waiting;
    visited
}

struct Visit<'a, 'c> {
    caller: &'a mut Caller<'c>,
    itinerary: &'a Itinerary,
    /// One that the server answers and that does nothing, for the trials that need any request.
    plain_method: &'static str,
    /// How long the server takes to answer when all is well.
    round_trip: Duration,
    was_left_waiting: bool,
}

impl Visit<'_, '_> {
    /// Fails once nothing more can be sent.
    fn go_through(&mut self, capabilities: Json<'_>) -> Result<(), CallError> {
        let declares = |name| capabilities.get(name).and_then(Json::present).is_some();
        let none = Json::EMPTY_OBJECT.to_buf();

        let started = Instant::now();
        let params = if declares("tools") { none.clone() } else { Trial::UndeclaredTools.mark(none.json()) };
        // Whether an undeclared list is refused or ignored matters little.
        let timeout = if declares("tools") { self.itinerary.timeout } else { GRACE_PERIOD };
        let pages = self.call("tools/list", &params, timeout)?;
        if !pages.is_empty() {
            self.round_trip = started.elapsed() / pages.len() as u32;
        }
        let tools: Vec<_> = pages.iter().flat_map(|page| ItemKind::Tool.items_in(page.json())).collect();

        let others = [
            ("prompts", "prompts/list"),
            ("resources", "resources/list"),
            ("resources", "resources/templates/list"),
        ];
        for (_, method) in others.into_iter().filter(|&(capability, _)| declares(capability)) {
            self.call(method, &none, self.itinerary.timeout)?;
        }
        if self.itinerary.calls_tools {
            for (name, definition) in &tools {
                self.call_if_read_only(name, *definition)?;
            }
        }
        if self.itinerary.has_trials {
            self.make_trials(!tools.is_empty())?;
        }
        Ok(())
    }

    /// The pages of the result. There are none if the call failed.
    fn call(&mut self, method: &str, params: &JsonBuf, timeout: Duration) -> Result<Vec<JsonBuf>, CallError> {
        let result = self.caller.call(method, params, RecordedInputs::default(), timeout);
        self.was_left_waiting |= matches!(result, Err(CallError::TimedOut));
        Ok(unless_final(result)?.unwrap_or_default())
    }

    fn call_if_read_only(&mut self, name: &str, definition: Json<'_>) -> Result<(), CallError> {
        if !definition.at(&["annotations", "readOnlyHint"]).is_some_and(Json::is_true) {
            return Ok(());
        }
        let schema = definition.get("inputSchema").unwrap_or(Json::EMPTY_OBJECT);
        self.caller.rpc.link.set_input_schema(name, schema);
        let arguments = sketch::of_schema(schema);
        let mut params = Json::EMPTY_OBJECT.set(&["name"], name).set(&["arguments"], &arguments);
        if arguments.json() != Json::EMPTY_OBJECT {
            params = Trial::MadeUpArguments.mark(params.json());
        }
        if definition.str_at(&["execution", "taskSupport"]).as_deref() == Some("required") {
            params = params.set(&["task"], Json::EMPTY_OBJECT);
        }
        self.call("tools/call", &params, self.itinerary.timeout)?;
        Ok(())
    }

    /// One after another, so that the capture shows which of them a server broke on.
    fn make_trials(&mut self, has_tools: bool) -> Result<(), CallError> {
        if self.plain_method == "ping" {
            let ping = self.plain_request(Trial::Ping);
            let has_ponged = self.attempt(&ping)?.is_some_and(|pong| pong.json().get("result").is_some());
            if !has_ponged && has_tools {
                self.plain_method = "tools/list";
            }
        }
        let request = self.plain_request(Trial::StringId).with_string_id();
        self.attempt(&request)?;

        let request = self.caller.rpc.prepare(UNKNOWN_METHOD, Trial::UnknownMethod.mark(Json::EMPTY_OBJECT));
        self.attempt(&request)?;
        if has_tools {
            let params =
                Json::EMPTY_OBJECT.set(&["name"], UNKNOWN_TOOL).set(&["arguments"], Json::EMPTY_OBJECT);
            let request = self.caller.rpc.prepare("tools/call", Trial::UnknownTool.mark(params.json()));
            self.attempt(&request)?;
        }

        let first = self.plain_request(Trial::Together);
        let second = self.plain_request(Trial::Together);
        self.caller.rpc.link.send_pair(&first.message, &second.message);
        self.give_turn(&second)?;

        self.try_cancellation()?;
        self.try_headers()?;
        self.try_second_client()?;

        self.caller.rpc.set_deadline(GRACE_PERIOD + self.round_trip);
        let result = self.caller.rpc.wait_for_all();
        self.was_left_waiting |= unless_final(result)?.is_none();
        Ok(())
    }

    fn try_cancellation(&mut self) -> Result<(), CallError> {
        let is_http = self.caller.rpc.link.as_http().is_some();
        // There a client cancels by hanging up, and a plain request is over too soon for that.
        if is_http && self.itinerary.revision == Revision::Jul2026 {
            return Ok(());
        }
        let request = self.plain_request(Trial::Cancelled);
        self.caller.rpc.link.send(&request.message);
        // Over HTTP, the cancellation could overtake its request.
        if is_http {
            self.give_turn(&request)?;
        }
        self.caller.rpc.cancel(request.id, "to try a cancellation");
        // Or the next request would come in the same read, as in the trial before.
        self.caller.rpc.set_deadline(TRIAL_TURN);
        unless_final(self.caller.rpc.pause(TRIAL_TURN / 2))?;

        let request = self.plain_request(Trial::AfterCancellation);
        self.attempt(&request)?;
        Ok(())
    }

    fn try_headers(&mut self) -> Result<(), CallError> {
        let Some(link) = self.caller.rpc.link.as_http() else { return Ok(()) };
        headers::send_preflight(link, self.itinerary.revision);
        for (trial, header) in headers::wrong_ones(link) {
            let request = self.plain_request(trial);
            if let Some(link) = self.caller.rpc.link.as_http() {
                link.post(&request.message, vec![header]);
            }
            self.give_turn(&request)?;
        }
        if self.caller.rpc.link.as_http().is_some_and(|link| link.may_have_credentials) {
            let request = self.plain_request(Trial::NoCredentials);
            self.caller.rpc.forget(request.id);
            if let Some(link) = self.caller.rpc.link.as_http() {
                link.post_anonymously(&request.message);
                sign_in::discover(link);
            }
        }
        Ok(())
    }

    /// On stdio, and on 2026-07-28, clients share nothing.
    fn try_second_client(&mut self) -> Result<(), CallError> {
        let Opening::Handshake(params) = Opening::own(self.itinerary.revision.name()) else { return Ok(()) };
        if !self.caller.rpc.link.as_http().is_some_and(HttpLink::has_session) {
            return Ok(());
        }
        let request = self.caller.rpc.prepare("initialize", Trial::SecondClient.mark(params.json()));
        if let Some(link) = self.caller.rpc.link.as_http() {
            link.post(&request.message, vec![headers::no_session()]);
        }
        self.give_turn(&request)?;
        Ok(())
    }

    fn plain_request(&mut self, trial: Trial) -> Request {
        self.caller.rpc.prepare(self.plain_method, trial.mark(Json::EMPTY_OBJECT))
    }

    fn attempt(&mut self, request: &Request) -> Result<Option<JsonBuf>, CallError> {
        self.caller.rpc.link.send(&request.message);
        self.give_turn(request)
    }

    /// The response, if it comes before the next trial is due.
    fn give_turn(&mut self, request: &Request) -> Result<Option<JsonBuf>, CallError> {
        self.caller.rpc.set_deadline(TRIAL_TURN + 2 * self.round_trip);
        let result = self.caller.rpc.wait_for_response(request.id);
        unless_final(result)
    }
}

/// `None` for a failure after which the visit can go on.
fn unless_final<T>(result: Result<T, CallError>) -> Result<Option<T>, CallError> {
    match result {
        Err(error) if error.is_final() => Err(error),
        result => Ok(result.ok()),
    }
}
