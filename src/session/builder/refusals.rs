//! Errors that are a normal way to say no, and so no failure.

use crate::json::Json;
use crate::protocol::{Revision, Symbol, code};
use crate::session::{CallId, MessageRef, Outcome, Session};

/// How a call ends, given the error, the failed result or the HTTP response that refuses it.
pub fn outcome(session: &Session, call: CallId, refusal: MessageRef) -> Outcome {
    let call = &session[call];
    if let Some(trial) = session.trial(call) {
        let has_crashed =
            session.exchange_of(refusal.frame).is_some_and(|exchange| exchange.status >= Some(500));
        return if trial.may_be_refused() && !has_crashed { Outcome::Declined } else { Outcome::Err };
    }
    let is_normal = match call.method {
        Symbol::DISCOVER => {
            session[call.conversation].agreed.is_none() && is_ordinary_refusal(session, refusal)
        }
        Symbol::INITIALIZE if session.is_from_probe() => {
            session.read_json(refusal).is_some_and(|error| offers_modern(error.json()))
        }
        Symbol::SAMPLING => session.read_json(refusal).is_some_and(|error| says_user_declined(error.json())),
        _ => false,
    };
    if is_normal { Outcome::Declined } else { Outcome::Err }
}

/// An older server answers `server/discover` with an error of its choice, and the client falls back. But a
/// status such as 401 or 502 says that the request never reached it.
fn is_ordinary_refusal(session: &Session, refusal: MessageRef) -> bool {
    let Some(exchange) = session.exchange_of(refusal.frame) else { return true };
    matches!(exchange.status, Some(200 | 400 | 404 | 405))
}

/// A server that speaks only 2026-07-28 says so in its refusal.
fn offers_modern(response: Json<'_>) -> bool {
    let supported = response.at(&["error", "data", "supported"]).unwrap_or(Json::NULL);
    supported.elements().filter_map(Json::as_str).any(|name| name == Revision::Jul2026.name())
}

fn says_user_declined(response: Json<'_>) -> bool {
    response.get("error").is_some_and(code::is_users_refusal)
}
