//! Errors that are a normal way to say no, and so no failure.

use crate::json::Json;
use crate::protocol::{Symbol, code};
use crate::session::{CallId, MessageRef, Outcome, Session};

/// How a call ends, given the error or the HTTP response that refuses it.
pub fn outcome(session: &Session, call: CallId, refusal: MessageRef) -> Outcome {
    let call = &session[call];
    let is_normal = match call.method {
        Symbol::DISCOVER => {
            session[call.conversation].agreed.is_none() && is_ordinary_refusal(session, refusal)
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

fn says_user_declined(response: Json<'_>) -> bool {
    response.get("error").is_some_and(code::is_users_refusal)
}
