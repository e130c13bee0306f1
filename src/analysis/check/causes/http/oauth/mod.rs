//! At which step a sign-in stopped, and why.

mod discovery;
mod grant;
mod tokens;

pub use discovery::of_faults as of_discovery;
pub use tokens::of_refused_token;

use super::network;
use crate::analysis::check::diagnosis::Diagnosis;
use crate::analysis::check::evidence::{Evidence, HttpExchange};
use crate::analysis::check::mechanisms::sign_in::{SignIn, Step, StepKind, challenge_parameter};

/// `refused` is the request that called for the sign-in, if there is one.
pub fn of_sign_in(evidence: &Evidence<'_>, refused: Option<&HttpExchange<'_>>) -> Option<Diagnosis> {
    let sign_in = SignIn::of(evidence).ok()?;
    // What came before the last thing that worked has done its job.
    let last_accepted =
        evidence.session.exchanges().rfind(|(_, exchange)| exchange.was_accepted()).map(|(id, _)| id);
    let attempt: Vec<_> =
        sign_in.steps.iter().filter(|step| Some(step.exchange.id) > last_accepted).collect();

    if let Some(step) = attempt.iter().rfind(|step| step.exchange.request.method != "OPTIONS")
        && let Some(mut diagnosis) = network::of_unsent(&step.exchange)
    {
        diagnosis.why = format!("The sign-in stopped at {}. {}", step.exchange.describe(), diagnosis.why);
        return Some(diagnosis);
    }
    if evidence.session.is_from_har() && attempt.iter().any(|step| step.lacks_document()) {
        return Some(Diagnosis::client(
            "The client began to sign in, but the HAR lacks the bodies that would show why that did not help.",
            "Save the HAR with its content, or record the client with `mcpsnoop run`.",
        ));
    }

    // Clients fetch the metadata again before each try, so the step that tells most is the last of the
    // others.
    let is_past_discovery = |kind| kind > StepKind::ServerMetadata;
    let furthest =
        attempt.iter().rfind(|step| step.kind > StepKind::Registration && !is_restart(step, &attempt));
    let Some(step) = furthest.or(attempt.iter().rfind(|step| is_past_discovery(step.kind))) else {
        // Neither an old discovery nor a client with a key of its own says anything about OAuth.
        if attempt.is_empty() || refused.is_some_and(HttpExchange::may_have_key) {
            return None;
        }
        let has_credential = refused.is_some_and(|refused| refused.request_header("authorization").is_some())
            || !evidence.shows_credentials();
        // With a token that has merely expired, good metadata explains nothing.
        return discovery::of_faults(&sign_in, refused)
            .or_else(|| if has_credential { None } else { discovery::of_silence(&sign_in) });
    };
    if !step.has_succeeded()
        && step.exchange.status.is_some_and(|status| matches!(status, 404 | 405))
        && let Some(diagnosis) = discovery::of_wrong_endpoint(&sign_in, step, refused)
    {
        return Some(diagnosis);
    }
    match step.kind {
        StepKind::Token if step.has_succeeded() => tokens::of_issued(&sign_in, step),
        StepKind::Token => Some(of_refused_token(&sign_in, step)),
        StepKind::Authorization => Some(grant::of_authorization(&sign_in, step)),
        _ => Some(grant::of_registration(&sign_in, step)),
    }
}

/// Whether the client never meant to get past the server's 401.
pub fn was_only_about_sign_in(evidence: &Evidence<'_>) -> bool {
    has_only_signed_in(evidence) || has_only_found_sign_in(evidence)
}

/// Whether a probe without a token got as far as it goes: to sound metadata, or to a server with none.
pub fn has_only_found_sign_in(evidence: &Evidence<'_>) -> bool {
    if !evidence.session.is_from_probe() || evidence.last_success.is_some() {
        return false;
    }
    let Some((id, _)) = evidence.session.exchanges().find(|(_, exchange)| exchange.status == Some(401))
    else {
        return false;
    };
    let (Ok(Some(refused)), Ok(sign_in)) = (evidence.exchange(id), SignIn::of(evidence)) else {
        return false;
    };
    let is_sound = sign_in.last_good(StepKind::ServerMetadata).is_some()
        && discovery::of_faults(&sign_in, Some(&refused)).is_none();
    let lacks_key = !offers_oauth(&sign_in, &refused) && !refused.may_have_key();
    !refused.has_credential() && (is_sound || lacks_key)
}

/// A server that takes a fixed key has no metadata, and needs none.
pub fn offers_oauth(sign_in: &SignIn<'_>, refused: &HttpExchange<'_>) -> bool {
    challenge_parameter(refused, "resource_metadata").is_some()
        || sign_in.steps.iter().any(Step::has_succeeded)
}

/// Whether the client was started just to sign in, as by `codex mcp login`, and has its token.
pub fn has_only_signed_in(evidence: &Evidence<'_>) -> bool {
    let session = evidence.session;
    if session.start.client.is_none() || session.calls().len() > 0 {
        return false;
    }
    let Some((last, _)) = session.exchanges().next_back() else { return false };
    if session[last].to_endpoint {
        return false;
    }
    let Ok(sign_in) = SignIn::of(evidence) else { return false };
    let Some(step) = sign_in.steps.last() else { return false };
    step.kind == StepKind::Token && step.has_succeeded() && tokens::of_token_response(step).is_none()
}

/// An authorization that only starts over, after an earlier one had led to a token request.
fn is_restart(step: &Step<'_>, attempt: &[&Step<'_>]) -> bool {
    let has_traded_code = attempt.iter().any(|other| other.kind == StepKind::Token && !other.is_refresh());
    step.kind == StepKind::Authorization && has_traded_code
}
