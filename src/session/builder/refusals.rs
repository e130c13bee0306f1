//! Errors that are a normal way to say no, and so no failure.

use crate::json::Json;
use crate::protocol::{Symbol, code};
use crate::session::{CallId, MessageRef, Outcome, Session};

/// How a call ends, given the error or the HTTP response that refuses it.
pub fn outcome(session: &Session, call: CallId, refusal: MessageRef) -> Outcome {
    let call = &session[call];
    let is_normal = match call.method {
        Symbol::DISCOVER => {
            session[call.conversation].agreed.is_none() && says_method_is_unknown(session, refusal)
        }
        Symbol::SAMPLING => session.read_json(refusal).is_some_and(|error| says_user_declined(error.json())),
        _ => false,
    };
    if is_normal { Outcome::Declined } else { Outcome::Err }
}

/// An older server answers `server/discover` with an error of its choice, and the client falls back.
fn says_method_is_unknown(session: &Session, refusal: MessageRef) -> bool {
    let Some(exchange) = session.exchange_of(refusal.frame) else { return true };
    matches!(exchange.status, Some(200 | 400 | 404 | 405))
}

/// The specification gives a code for this, but clients that use another say it in words.
fn says_user_declined(response: Json<'_>) -> bool {
    const REFUSALS: [&str; 5] = ["reject", "declin", "denied", "refus", "cancel"];

    let Some(error) = response.get("error") else { return false };
    if code::of(error) == Some(code::USER_REJECTED) {
        return true;
    }
    let words = error.str_at(&["message"]).unwrap_or_default().to_lowercase();
    words.contains("user") && REFUSALS.iter().any(|refusal| words.contains(refusal))
}
