//! One session of a probe: it opens, lists, and then makes its trials.

use super::sign_in;
use crate::caller::{CallError, Caller, GRACE_PERIOD, Opening, RecordedInputs, sketch};
use crate::json::{Json, JsonBuf};
use crate::protocol::{Revision, Trial};
use crate::session::ItemKind;
use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub struct Plan {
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

pub fn make(caller: &mut Caller<'_>, plan: &Plan) -> Visited {
    let started = Instant::now();
    let opened = caller.open(&Opening::own(plan.revision.name()), plan.start_timeout);
    let mut visited = Visited::default();
    if !matches!(opened, Err(CallError::TimedOut)) {
        visited.start = Some(started.elapsed());
    }

    let is_modern = plan.revision == Revision::Jul2026;
    // Some older servers answer any request with an empty result.
    let offer = opened.ok().filter(|offer| !is_modern || offer.json().get("supportedVersions").is_some());
    let Some(offer) = offer else {
        visited.needs_sign_in = caller.rpc.link.as_http().is_some_and(sign_in::discover);
        return visited;
    };
    visited.has_opened = true;

    let plain_method = if is_modern { "server/discover" } else { "ping" };
    let mut visit =
        Prober { caller, plan, plain_method, round_trip: Duration::ZERO, was_left_waiting: false };
    // The capture shows why, if the server is gone.
    let _ = visit.list_and_try(offer.json().get("capabilities").unwrap_or(Json::NULL));
    visited.was_left_waiting = visit.was_left_waiting;
    visited
}

pub struct Prober<'a, 'c> {
    pub caller: &'a mut Caller<'c>,
    pub plan: &'a Plan,
    /// One that the server answers and that does nothing, for the trials that need any request.
    pub plain_method: &'static str,
    /// How long the server takes to answer when all is well.
    pub round_trip: Duration,
    pub was_left_waiting: bool,
}

impl Prober<'_, '_> {
    /// Fails once nothing more can be sent.
    fn list_and_try(&mut self, capabilities: Json<'_>) -> Result<(), CallError> {
        let declares = |name| capabilities.get(name).and_then(Json::present).is_some();
        let none = Json::EMPTY_OBJECT.to_buf();

        let started = Instant::now();
        let params = if declares("tools") { none.clone() } else { Trial::UndeclaredTools.mark(none.json()) };
        // Whether an undeclared list is refused or ignored matters little.
        let timeout = if declares("tools") { self.plan.timeout } else { GRACE_PERIOD };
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
            self.call(method, &none, self.plan.timeout)?;
        }
        if self.plan.calls_tools {
            for (name, definition) in &tools {
                self.call_if_read_only(name, *definition)?;
            }
        }
        if self.plan.has_trials {
            self.make_trials(!tools.is_empty())?;
        }
        Ok(())
    }

    /// The pages of the result. There are none if the call failed.
    fn call(&mut self, method: &str, params: &JsonBuf, timeout: Duration) -> Result<Vec<JsonBuf>, CallError> {
        let result = self.caller.call(method, params, RecordedInputs::default(), timeout);
        self.was_left_waiting |= matches!(result, Err(CallError::TimedOut));
        Ok(ignore_unless_final(result)?.unwrap_or_default())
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
        self.call("tools/call", &params, self.plan.timeout)?;
        Ok(())
    }
}

/// `None` for a failure after which the visit can go on.
pub fn ignore_unless_final<T>(result: Result<T, CallError>) -> Result<Option<T>, CallError> {
    match result {
        Err(error) if error.is_final() => Err(error),
        result => Ok(result.ok()),
    }
}
