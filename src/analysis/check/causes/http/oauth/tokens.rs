//! The end of a sign-in: the client asks for a token, and uses it.

use super::grant::{describe_refusal, of_unknown_client};
use crate::analysis::check::causes::http::{cors, flaw};
use crate::analysis::check::diagnosis::Diagnosis;
use crate::analysis::check::evidence::HttpExchange;
use crate::analysis::check::mechanisms::sign_in::{SignIn, Step, StepKind, reason_for_refusal};
use crate::analysis::check::mechanisms::speaker;
use crate::analysis::check::quote::quoted;
use crate::json::Json;
use crate::protocol::JSON;
use crate::text;

pub fn of_refused_token(sign_in: &SignIn<'_>, step: &Step<'_>) -> Diagnosis {
    let what = if step.is_refresh() { "the token refresh" } else { "the exchange of the code for a token" };
    let stopped = format!("The sign-in stopped at {what}, with {}", describe_refusal(step));
    let said = format!("{} {}", step.answered("error").unwrap_or_default(), speaker::gist(&step.exchange))
        .to_lowercase();
    let content_type = step.exchange.request_header("content-type").unwrap_or_default();

    if content_type.contains(JSON) {
        let why = format!("{stopped}: the client sent JSON, and the token endpoint takes a form.");
        return Diagnosis::client(why, "Send it as application/x-www-form-urlencoded.");
    }
    let has_started_over =
        sign_in.steps_of(StepKind::Authorization).any(|later| later.exchange.id > step.exchange.id);
    if step.is_refresh() && has_started_over && matches!(step.exchange.status, Some(429 | 502..=504)) {
        let why = format!(
            "{stopped}: that failure is temporary, but the client threw away its refresh token and started \
             over."
        );
        return Diagnosis::client(
            why,
            "Keep the tokens and retry the refresh; only `invalid_grant` ends them.",
        );
    }
    if matches!(step.exchange.status, Some(415 | 422)) {
        let why = format!(
            "{stopped}: the token endpoint does not parse the form-urlencoded body that OAuth prescribes."
        );
        return Diagnosis::server(why, "Have it accept application/x-www-form-urlencoded.");
    }
    if let Some(diagnosis) =
        from_reuse(sign_in, step, &stopped).or_else(|| from_parameter(sign_in, step, &said, &stopped))
    {
        return diagnosis;
    }
    if said.contains("unsupported_grant") {
        let why = format!("{stopped}: the server does not support that grant type.");
        return Diagnosis::server(why, "Support it, or do not advertise it or issue refresh tokens.");
    }
    if said.contains("client") {
        return from_client_authentication(sign_in, step, &stopped);
    }
    if step.is_refresh() && said.contains("invalid_grant") {
        let why = format!(
            "{stopped}: the refresh token is expired or revoked, and the client does not fall back to a new \
             authorization."
        );
        return Diagnosis::client(why, "Clear the client's stored tokens, and sign in again.");
    }
    if said.contains("invalid_grant") {
        let why = format!(
            "{stopped}: the server does not accept a code that it just issued, so the PKCE verifier differs \
             or another instance got the request."
        );
        return Diagnosis::server(
            why,
            "Keep codes in a store that all instances share, and run one sign-in at a time.",
        );
    }
    if step.is_refresh() && step.exchange.status < Some(500) {
        let why = format!(
            "{stopped}: the server refuses the refresh token under the wrong error code, so the client \
             keeps it and never signs in again."
        );
        return Diagnosis::server(
            why,
            "Answer an expired or revoked refresh token with 400 and `invalid_grant`.",
        );
    }
    Diagnosis::server(format!("{stopped}."), "Read the authorization server's log for that request.")
}

/// A code is good once, and so is a refresh token that rotates.
fn from_reuse(sign_in: &SignIn<'_>, step: &Step<'_>, stopped: &str) -> Option<Diagnosis> {
    let field = if step.is_refresh() { "refresh_token" } else { "code" };
    let value = step.asked(field)?;
    let mut others = sign_in.steps_of(StepKind::Token);
    let first_use =
        others.find(|other| other.has_succeeded() && other.asked(field).as_ref() == Some(&value))?;
    let frame = step.exchange.session.number(first_use.exchange.frames[0]);
    if !step.is_refresh() {
        let why = format!(
            "{stopped}: the client had already used the same single-use code in frame {frame}, and sent it \
             twice."
        );
        return Some(Diagnosis::client(why, "Exchange each code once, and keep the token."));
    }
    first_use.answered("refresh_token").filter(|new| *new != value)?;
    let why = format!(
        "{stopped}: the client reused the old refresh token that had been rotated in frame {frame}, by a \
         concurrent refresh or since it did not save the new one."
    );
    Some(Diagnosis::client(
        why,
        "Refresh one at a time, across all the client's processes, and store the new refresh token.",
    ))
}

/// A parameter that the server names, or that the client had sent in an earlier step.
fn from_parameter(sign_in: &SignIn<'_>, step: &Step<'_>, said: &str, stopped: &str) -> Option<Diagnosis> {
    const PARAMETERS: [(&str, &str); 6] = [
        ("resource", "resource"),
        ("target", "resource"),
        ("scope", "scope"),
        ("redirect", "redirect_uri"),
        ("verifier", "code_verifier"),
        ("pkce", "code_verifier"),
    ];
    if said.contains("client_id") && step.asked("client_id").is_none() {
        return Some(from_client_authentication(sign_in, step, stopped));
    }
    let named = PARAMETERS.into_iter().filter(|(word, _)| said.contains(word));
    let (_, name) = named.min_by_key(|(_, name)| step.asked(name).is_some())?;
    let earlier = sign_in.steps.iter().rev().filter(|other| other.exchange.id < step.exchange.id);
    let earlier =
        earlier.filter(|other| other.kind >= StepKind::Authorization).find_map(|other| other.asked(name));
    let problem = match (step.asked(name), earlier) {
        (None, _) => format!("the client omits the `{name}` parameter"),
        (Some(_), _) if name == "code_verifier" => {
            "the PKCE verifier is not that of this code, as when a second sign-in overwrote it".to_owned()
        }
        (Some(sent), Some(earlier)) if sent != earlier => {
            format!("its `{name}`, {}, differs from the earlier {}", quoted(&sent), quoted(&earlier))
        }
        (Some(sent), _) => format!("the server does not accept the `{name}` parameter {}", quoted(&sent)),
    };
    Some(Diagnosis::client(
        format!("{stopped}: {problem}."),
        "Send the same value, one that the server takes, in every step and in each refresh.",
    ))
}

fn from_client_authentication(sign_in: &SignIn<'_>, step: &Step<'_>, stopped: &str) -> Diagnosis {
    let has_header = step.exchange.request_header("authorization").is_some();
    let used = match (has_header, step.asked("client_secret").is_some()) {
        (true, true) => "both the Basic header and a secret in the body",
        (true, false) => "client_secret_basic",
        (false, true) => "client_secret_post",
        (false, false) => "none",
    };
    let registered = sign_in
        .last_good(StepKind::Registration)
        .and_then(|step| step.answered("token_endpoint_auth_method"));
    let expected = registered.or_else(|| sign_in.advertised("token_endpoint_auth_methods_supported"));
    if let Some(expected) = expected.filter(|expected| !expected.contains(used))
        && step.exchange.evidence.shows_credentials()
    {
        let why = format!(
            "{stopped}: the client's authentication method is {used}, and the server expects {}.",
            quoted(&expected)
        );
        return Diagnosis::client(why, "Send the client secret in the way that was registered.");
    }
    if !has_header && step.asked("client_id").is_none() {
        return Diagnosis::client(
            format!("{stopped}: the client omits its `client_id`."),
            "Send it in every token request.",
        );
    }
    if has_header && step.asked("client_id").is_none() {
        let why = format!(
            "{stopped}: the client id is in the Basic Authorization header, as the server allows, but it \
             looks only in the body."
        );
        return Diagnosis::server(
            why,
            "Read client_secret_basic credentials from the header, or do not advertise that method.",
        );
    }
    of_unknown_client(sign_in, stopped)
}

/// The token endpoint said yes, and still nothing works.
pub fn of_issued(sign_in: &SignIn<'_>, step: &Step<'_>) -> Option<Diagnosis> {
    let evidence = step.exchange.evidence;
    let later = evidence.session.exchanges().skip(step.exchange.id.index() + 1);
    let mut later = later.filter(|(_, exchange)| exchange.to_endpoint && exchange.method.is_some());
    let next = later.next().and_then(|(id, _)| evidence.exchange(id).ok()?);
    if let Some(next) = &next
        && next
            .credential()
            .is_some_and(|sent| step.issued_token().is_none_or(|issued| issued == sent.fingerprint))
    {
        return flaw::of(next).or_else(|| of_rejected_token(sign_in, step, next));
    }
    if let Some(diagnosis) = of_token_response(step).or_else(|| cors::of_blocked(&step.exchange)) {
        return Some(diagnosis);
    }
    if next.is_some() && !evidence.shows_credentials() {
        return None;
    }
    let asked = sign_in.steps_of(StepKind::Authorization).rev().find_map(|request| request.asked("scope"));
    if let Some(asked) = asked
        && let Some(granted) = step.answered("scope")
        && granted.split(' ').any(|scope| !asked.split(' ').any(|known| known == scope))
    {
        let why = format!(
            "The client never used its new token, which has more scopes, {}, than it asked for. Some \
             clients reject that.",
            quoted(&granted)
        );
        return Some(Diagnosis::client(why, "Have the client accept the granted scopes, or ask for them."));
    }
    Some(match next {
        None => Diagnosis::client(
            "The sign-in succeeded, but the client never sends its new token: it did not store it, or did \
             not reconnect.",
            "Have the client store the token and connect again.",
        ),
        Some(next) if next.request_header("authorization").is_some() => Diagnosis::client(
            "The client got a new token, but went on sending another: a stale one, or a fixed header from \
             its config.",
            "Use the new token for the next request, and remove any Authorization header from the config.",
        ),
        Some(_) => Diagnosis::client(
            "The sign-in succeeded, but the client does not attach the token: its next request has no \
             Authorization header.",
            "Have the client send its stored token with every request.",
        ),
    })
}

pub fn of_token_response(step: &Step<'_>) -> Option<Diagnosis> {
    if !step.exchange.is_answered_with(JSON) {
        let why = "The token endpoint answered with something other than JSON, such as a form-encoded body, \
                   which the client cannot parse.";
        return Some(Diagnosis::server(why, "Answer with application/json."));
    }
    let document = step.document()?;
    let missing = ["access_token", "token_type"].into_iter().find(|name| document.get(name).is_none());
    let null = document.members().find(|(_, value)| *value == Json::NULL).map(|(name, _)| name);
    if let Some(name) = missing.or(null.as_deref()) {
        let why = format!(
            "The token response has a missing or null `{}`, so clients reject it.",
            text::excerpt(name, 60)
        );
        return Some(Diagnosis::server(
            why,
            "Send `access_token` and `token_type`, and leave out fields that have no value.",
        ));
    }
    document.get("expires_in")?.as_str()?;
    Some(Diagnosis::server(
        "The token response has a string as `expires_in`, so clients reject it.",
        "Send a number.",
    ))
}

fn of_rejected_token(sign_in: &SignIn<'_>, step: &Step<'_>, next: &HttpExchange<'_>) -> Option<Diagnosis> {
    if next.request_header("authorization").is_some_and(|header| !header.starts_with("Bearer")) {
        return Some(Diagnosis::client(
            "The client sends its new token under another scheme than `Bearer`.",
            "Send `Bearer`, a space, and the token.",
        ));
    }
    let said = reason_for_refusal(next);
    let said = if said.is_empty() { String::new() } else { format!(" ({})", quoted(&said)) };
    let rejected =
        format!("The sign-in succeeded, and the server rejects the very token that was just issued{said}");
    let advertised =
        sign_in.last_good(StepKind::ResourceMetadata).and_then(|metadata| metadata.answered("resource"));
    if step.asked("grant_type").is_some()
        && let Some(advertised) = advertised
    {
        let problem = match step.asked("resource") {
            None => Some("had no `resource` parameter".to_owned()),
            Some(asked) if asked != advertised => {
                Some(format!("had the `resource` {} in place of {}", quoted(&asked), quoted(&advertised)))
            }
            Some(_) => None,
        };
        if let Some(problem) = problem {
            let why =
                format!("{rejected}. The token request {problem}, so its audience is most likely wrong.");
            return Some(Diagnosis::client(
                why,
                "Send the metadata's `resource`, unchanged, in the authorization and in each token request.",
            ));
        }
    }
    Some(Diagnosis::server(
        format!("{rejected}: it expects another audience, issuer or token format, or never gets the header."),
        "Make the server's token validation agree with its authorization server, and have any gateway \
         forward Authorization.",
    ))
}
