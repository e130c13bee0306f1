//! Whether an HTTP request that failed mattered. Clients try things, sign in, and start again.

use super::HttpExchange;
use crate::protocol::Symbol;
use crate::session::{Exchange, ExchangeId, Outcome};

/// How many later exchanges are looked at.
const EXCHANGES_SEARCHED: usize = 50;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Setback {
    /// The client did without the request, or succeeded later.
    Passing,
    /// Calls have worked, and only the GET stream fails.
    NoStream,
    Lasting,
}

impl Setback {
    pub fn of(failed: &HttpExchange<'_>) -> Self {
        if has_led_on(failed) {
            return Self::Passing;
        }
        if failed.evidence.last_success.is_none() {
            return Self::Lasting;
        }
        let has_gone_on = failed.evidence.has_gone_on(failed.frames[0]);
        if failed.method == Some(Symbol::GET) && failed.to_endpoint {
            let was_reopened =
                later(failed).any(|(_, next)| next.method == failed.method && next.was_accepted());
            // A POST that is refused alike has the same cause, and tells more.
            let is_repeated = later(failed).any(|(_, next)| {
                next.method == Some(Symbol::POST) && next.status == failed.status && next.in_session
            });
            // SDKs also try to resume calls that have ended. One that still waits is reported as hung.
            let is_resumption = failed.request_header("last-event-id").is_some();
            // Codex begins with a GET, to learn whether it must sign in.
            let first_call = failed.session.calls().next().map(|(_, call)| call.request);
            let is_probe = !failed.in_session && first_call > Some(failed.frames[0]);
            let is_unneeded = is_repeated
                || is_probe
                || is_resumption
                || failed.follows_deletion()
                || failed.conversation.agreed.is_none();
            return if was_reopened || is_unneeded || was_replaced(failed) {
                Self::Passing
            } else {
                Self::NoStream
            };
        }
        let method = failed.body_method();
        if failed.body.is_none()
            && failed.call().is_none()
            && (failed.method != Some(Symbol::POST) || !failed.to_endpoint)
        {
            return Self::Passing;
        }
        if method == Some(Symbol::CANCELLED) {
            return Self::Passing;
        }
        let invites_retry = match failed.status {
            Some(401 | 403) => !is_erratic(failed),
            Some(404) if failed.in_session => !is_session_alive(failed),
            _ => method.is_some_and(Symbol::is_opening),
        };
        if (invites_retry && has_gone_on) || was_repeated(failed) { Self::Passing } else { Self::Lasting }
    }
}

fn later<'a>(failed: &HttpExchange<'a>) -> impl Iterator<Item = (ExchangeId, &'a Exchange)> + use<'a> {
    let session = failed.session;
    let ids = (failed.id.index() + 1..session.exchanges().len()).take(EXCHANGES_SEARCHED).map(ExchangeId::at);
    ids.map(move |id| (id, &session[id]))
}

/// Whether the client took the refusal as a cue and got further, even if it failed there.
fn has_led_on(failed: &HttpExchange<'_>) -> bool {
    let is_opening = failed.body_method().is_some_and(Symbol::is_opening);
    if is_opening && !failed.is_legacy_sse && later(failed).any(|(_, next)| next.is_legacy_sse) {
        return true;
    }
    if let Some(call) = failed.call()
        && failed.session[call].outcome() == Outcome::Declined
    {
        return call.index() + 1 < failed.session.calls().len();
    }
    if failed.status != Some(401) || failed.request_header("authorization").is_some() || !is_opening {
        return false;
    }
    let mut retries = later(failed).filter(|(_, next)| next.to_endpoint && next.method == failed.method);
    let Some((id, _)) = retries.find(|(_, next)| !matches!(next.status, Some(401 | 429))) else {
        return false;
    };
    let Ok(Some(next)) = failed.evidence.exchange(id) else { return false };
    next.request_header("authorization").is_some() || !failed.evidence.shows_credentials()
}

/// Whether the client went on in a new session.
fn was_replaced(failed: &HttpExchange<'_>) -> bool {
    let own = failed.session[failed.id].conversation;
    failed.status == Some(404)
        && !is_session_alive(failed)
        && later(failed).any(|(_, next)| next.was_accepted() && next.conversation != own)
}

/// Whether a session that was not found served a later request.
fn is_session_alive(failed: &HttpExchange<'_>) -> bool {
    let is_same = |next: HttpExchange<'_>| {
        next.request_header("mcp-session-id") == failed.request_header("mcp-session-id")
            && (!failed.is_legacy_sse || next.request.url == failed.request.url)
    };
    let accepted = later(failed).filter(|(_, next)| next.was_accepted() && next.in_session);
    let own = failed.session[failed.id].conversation;
    let mut accepted = accepted.filter(|(_, next)| next.conversation == own).take(3);
    accepted.any(|(id, _)| failed.evidence.exchange(id).ok().flatten().is_some_and(is_same))
}

/// Whether the very token that was refused is accepted next, so that no sign-in was what helped.
fn is_erratic(failed: &HttpExchange<'_>) -> bool {
    let Some(credential) = failed.credential().filter(|_| failed.status == Some(401)) else { return false };
    let Some((id, _)) = later(failed).find(|(_, next)| next.was_accepted()) else { return false };
    failed.evidence.exchange(id).ok().flatten().is_some_and(|next| next.credential() == Some(credential))
}

fn was_repeated(failed: &HttpExchange<'_>) -> bool {
    let Some(call) = failed.call() else { return false };
    let call = &failed.session[call];
    failed.evidence.was_negotiation(call) || (failed.status == Some(429) && failed.evidence.was_retried(call))
}
