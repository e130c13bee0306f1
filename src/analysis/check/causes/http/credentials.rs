//! A 401, or a 403 with a challenge: what the request carried, and what the client did about it.

use super::{cors, difference, flaw, oauth};
use crate::analysis::check::diagnosis::Diagnosis;
use crate::analysis::check::evidence::HttpExchange;
use crate::analysis::check::mechanisms::contrast::requests::{self, Difference};
use crate::analysis::check::mechanisms::sign_in::{
    SignIn, StepKind, challenge_parameter, reason_for_refusal,
};
use crate::analysis::check::mechanisms::speaker;
use crate::analysis::check::quote::quoted;
use crate::protocol::url;
use crate::text::{self, units};
use mcpcap::Flaw;

const EXCHANGES_SEARCHED: usize = 200;

pub fn of(refused: &HttpExchange<'_>) -> Option<Diagnosis> {
    // What matters about an expired token is why the client did not get a new one.
    let is_expired = refused.credential().is_some_and(|credential| credential.flaw == Some(Flaw::Expired));
    let flaw = flaw::of(refused);
    if flaw.is_some() && !is_expired {
        return flaw;
    }
    from_scope(refused)
        .or_else(|| from_contrast(refused))
        .or_else(|| oauth::of_sign_in(refused.evidence, Some(refused)))
        .or_else(|| cors::of_hidden_header(refused, "www-authenticate"))
        .or(flaw)
        .or_else(|| Some(from_credential(refused)))
}

/// For a 403 that gives no reason.
pub fn of_forbidden(refused: &HttpExchange<'_>) -> Option<Diagnosis> {
    if refused.status != Some(403) {
        return None;
    }
    let is_tool_call = refused.call().is_some_and(|call| refused.session[call].tool.is_some());
    if is_tool_call && refused.evidence.last_success.is_some() {
        return Some(Diagnosis::server(
            "Other requests are accepted, so a policy or a firewall denies this one call. It does so at the \
             HTTP level, which clients take for a broken transport.",
            "Allow the call, or deny it with status 200 and a JSON-RPC error or `isError`.",
        ));
    }
    if !refused.evidence.shows_credentials() {
        return oauth::of_sign_in(refused.evidence, Some(refused));
    }
    if refused.credential().is_none() {
        return Some(Diagnosis::server(
            "The request had no credentials. Either the server wants a key or token and does not say so \
             with a 401, or it blocks this address.",
            "Configure the server's key as a header. The server should answer 401 with `WWW-Authenticate`.",
        ));
    }
    flaw::of(refused).or_else(|| oauth::of_sign_in(refused.evidence, Some(refused))).or_else(|| {
        Some(Diagnosis::client(
            "The client did send its credentials, so they lack a permission, role or scope, or are meant \
             for another audience.",
            "Get a token or key with that permission; the server's log says which check failed.",
        ))
    })
}

fn from_scope(refused: &HttpExchange<'_>) -> Option<Diagnosis> {
    let is_named = challenge_parameter(refused, "error") == Some("insufficient_scope");
    if !is_named && !speaker::gist(refused).contains("scope") {
        return None;
    }
    let scope = challenge_parameter(refused, "scope")
        .map_or("a scope".to_owned(), |scope| format!("the scope {}", quoted(scope)));
    let sign_in = SignIn::of(refused.evidence).ok()?;
    let request =
        sign_in.steps_of(StepKind::Authorization).rfind(|step| step.asked("response_type").is_some());
    let history = match request.map(|request| request.asked("scope")) {
        Some(Some(asked)) => format!("its authorization request asked for {}", quoted(&asked)),
        Some(None) => "its authorization request had no `scope` parameter".to_owned(),
        None => "the client did not authorize again to get it".to_owned(),
    };
    let why = format!("The token lacks {scope}: {history}.");
    Some(Diagnosis::client(why, "Sign in again and request that scope too; a refresh cannot add one."))
}

/// The differences that matter more than any sign-in which followed.
fn from_contrast(refused: &HttpExchange<'_>) -> Option<Diagnosis> {
    let accepted = requests::nearest_accepted(refused).ok()??;
    let is_later = accepted.id > refused.id;
    match requests::differences(refused, &accepted).first() {
        Some(
            Difference::Path { .. } | Difference::LacksCredential { .. } | Difference::LacksParameter { .. },
        ) => difference::of(refused),
        _ if is_later || is_accepted_again(refused) => {
            let why = "The same token is accepted at other times, so most likely several instances serve \
                       this URL, and only some know it.";
            is_accepted_again(refused).then(|| {
                Diagnosis::server(why, "Keep tokens and signing keys in a store that all instances share.")
            })
        }
        _ => None,
    }
}

fn is_accepted_again(refused: &HttpExchange<'_>) -> bool {
    with_same_credential(refused).any(|other| {
        other.id > refused.id
            && other.method == refused.method
            && other.status < Some(300)
            && other.status.is_some()
    })
}

/// The nearby requests to the endpoint with the same token or key, this one included.
fn with_same_credential<'a>(refused: &HttpExchange<'a>) -> impl Iterator<Item = HttpExchange<'a>> {
    let evidence = refused.evidence;
    let fingerprint = refused.credential().map(|credential| credential.fingerprint);
    let start = refused.id.index().saturating_sub(EXCHANGES_SEARCHED);
    let nearby = refused.session.exchanges().skip(start).take(2 * EXCHANGES_SEARCHED);
    let nearby = nearby.filter_map(move |(id, _)| evidence.exchange(id).ok()?);
    nearby.filter(move |other| {
        other.to_endpoint && other.credential().is_some_and(|it| Some(it.fingerprint) == fingerprint)
    })
}

/// The capture shows no step of a sign-in that explains it.
fn from_credential(refused: &HttpExchange<'_>) -> Diagnosis {
    let has_challenge = refused.response_header("www-authenticate").is_some();
    let has_credential = refused.has_credential();
    if !has_credential && !refused.evidence.shows_credentials() {
        return Diagnosis::client(
            "Its token was missing or refused. The browser has removed the Authorization headers that would \
             say which.",
            "Save the HAR with sensitive data, and give others only what `share` makes of it.",
        );
    }
    if !has_credential {
        return without_credential(refused, has_challenge);
    }
    let (accepted, rejected): (Vec<_>, Vec<_>) =
        with_same_credential(refused).partition(|other| other.status < Some(300));
    if accepted.iter().any(|other| other.id > refused.id) {
        let why = format!(
            "The same token is accepted for other requests, so the server checks a {} by other rules.",
            refused.request.method
        );
        return Diagnosis::server(why, "Apply one check of credentials to all methods and routes.");
    }
    if !accepted.is_empty() {
        let repeats = match rejected.len() {
            0 | 1 => String::new(),
            count => format!(", and sent the same token {}", units::count(count, "time")),
        };
        let why = format!(
            "The token had worked, so it has expired or was revoked. The client did not refresh it{repeats}."
        );
        return Diagnosis::client(
            why,
            "On a 401, refresh the token or sign in again, and back off between tries.",
        );
    }
    if reason_for_refusal(refused).to_lowercase().contains("expired") {
        return Diagnosis::client(
            "The client sends a stored token that has expired, and does not refresh it or sign in again.",
            "On a 401, use the refresh token. A token that is fixed in the config must be replaced by hand.",
        );
    }
    if refused.request_header("authorization").is_none() {
        let header = refused.credential().map_or("", |credential| &credential.header);
        let why = format!(
            "The client sent its key in {}, and no Authorization header; the key is wrong, or the server \
             looks elsewhere.",
            text::excerpt(header, 60)
        );
        return Diagnosis::client(why, "Check the key, and which header the server wants it in.");
    }
    Diagnosis::client(
        "The token that the client had stored or was configured with was never accepted: it is wrong, \
         expired, or meant for another resource.",
        "Replace it, or clear it so that the client signs in again; a fixed Authorization header keeps a \
         client from doing so.",
    )
}

fn without_credential(refused: &HttpExchange<'_>, has_challenge: bool) -> Diagnosis {
    let carried = if refused.has_all_headers() {
        "It had no Authorization header"
    } else {
        "Its credentials were missing or refused"
    };
    if !has_challenge {
        return Diagnosis::client(
            format!(
                "{carried}, and the 401 has no WWW-Authenticate header, so a client cannot find where to \
                 sign in."
            ),
            "If the server takes a key, configure it as a header. If it uses OAuth, it must send that \
             challenge, and no gateway may drop or rename it.",
        );
    }
    if let Some(address) = challenge_parameter(refused, "resource_metadata")
        && url::origin(address).is_none()
    {
        let why = format!(
            "The challenge's `resource_metadata`, {}, is a relative URL, which clients cannot follow.",
            quoted(address)
        );
        return Diagnosis::server(why, "Give the absolute URL, with its scheme and host.");
    }
    Diagnosis::client(
        format!("{carried}, and the client never began the OAuth sign-in that the challenge asks for."),
        "Start the client's sign-in for this server, or configure a token and check that the client sends \
         its headers.",
    )
}
