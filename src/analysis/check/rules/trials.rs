//! What a server made of the requests with which `probe` tried it.

use crate::analysis::check::causes;
use crate::analysis::check::causes::http::{self, cors};
use crate::analysis::check::evidence::{Evidence, HttpExchange};
use crate::analysis::check::mechanisms::sign_in::SignIn;
use crate::analysis::check::quote::quoted;
use crate::analysis::check::reporter::{Reporter, Wording};
use crate::analysis::check::{Check, Rule, Signal};
use crate::protocol::Trial;
use crate::session::{Call, CallId, Outcome, Session, Side, ending};
use crate::text::units;
use anyhow::Result;

pub const RULES: &[Rule] = &[
    TRIAL_FAILED,
    NOTIFICATION_HUNG,
    UNKNOWN_ACCEPTED,
    ORIGIN_UNCHECKED,
    SESSION_UNCHECKED,
    CORS_INCOMPLETE,
    SIGN_IN_UNDISCOVERABLE,
];

fn trials(session: &Session) -> Vec<(CallId, &Call, Trial)> {
    let mut trials = Vec::new();
    if session.is_from_probe() {
        trials.extend(session.calls().filter_map(|(id, call)| Some((id, call, session.trial(call)?))));
    }
    trials
}

fn exchange_of<'a>(evidence: &'a Evidence<'a>, wanted: Trial) -> Result<Option<HttpExchange<'a>>> {
    match trials(evidence.session).into_iter().find(|&(_, _, trial)| trial == wanted) {
        // After a redirect, the answer is in another exchange than the first request.
        Some((_, call, _)) => evidence.exchange_of(call.end.unwrap_or(call.request)),
        None => Ok(None),
    }
}

const TRIAL_FAILED: Rule = Rule {
    name: "trial-failed",
    signal: Signal::Error,
    about: "The server fails or stays silent on something that real clients do, such as a ping, a string as \
            id, or two requests at once.",
    fix: "Answer every request, with its own id, whatever came before it.",
    check: Check::Session(trial_failed),
};

fn trial_failed(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    // `server-died` reports the requests that it left open.
    let has_died = ending::has_ended_unasked(session);
    let last_answer = evidence.last_answer();
    let mut stuck_since = None;
    for (id, call, trial) in trials(session) {
        let is_unanswered = call.outcome() == Outcome::Pending && !has_died && evidence.is_complete;
        if !(is_unanswered || call.outcome() == Outcome::Err) || reporter.is_explained(call.request) {
            continue;
        }
        // `server-unreachable` reports a server that is gone.
        if evidence.exchange_of(call.request)?.is_some_and(|exchange| exchange.is_answered_by_proxy()) {
            continue;
        }
        let Some(diagnosis) = causes::trials::of(trial) else { continue };
        let frames = [Some(call.request), call.end].into_iter().flatten();
        reporter.add_cause_after(stuck_since, Side::Server, trial, frames, || {
            let what = describe_failure(evidence, id);
            if stuck_since.is_some() { what.into() } else { Wording::diagnosed(&what, &diagnosis) }
        });
        if is_unanswered && last_answer < Some(call.request) {
            stuck_since = reporter.cause_of(call.request);
        }
    }
    Ok(())
}

fn describe_failure(evidence: &Evidence<'_>, id: CallId) -> String {
    let session = evidence.session;
    let call = &session[id];
    let name = evidence.describe_call(call);
    let Some(end) = session.answer(id).or(call.end_ref()) else {
        return format!(
            "{name} got no answer in {}.",
            units::duration(session.duration(call, evidence.timing))
        );
    };
    match session.exchange_of(end.frame).and_then(|exchange| exchange.status) {
        Some(status @ 400..) => format!("{name} got HTTP {status}."),
        _ => format!("{name} failed: {}.", quoted(&evidence.summary(end))),
    }
}

const NOTIFICATION_HUNG: Rule = Rule {
    name: "notification-hung",
    signal: Signal::Error,
    about: "The POST of a notification gets no HTTP response.",
    fix: "Answer a POST that holds no request with 202 and no body.",
    check: Check::Exchange(notification_hung),
};

fn notification_hung(exchange: &HttpExchange<'_>, reporter: &mut Reporter<'_>) {
    let is_notification = exchange.body_method().is_some() && !exchange.body_is_request();
    if exchange.session.is_from_probe() && is_notification && exchange.status.is_none() {
        reporter.add_cause(Side::Server, (), exchange.first_frames(), || {
            format!("{} got no response. A client waits for that before it goes on.", exchange.describe())
        });
    }
}

const UNKNOWN_ACCEPTED: Rule = Rule {
    name: "unknown-accepted",
    signal: Signal::Warn,
    about: "A method or a tool that does not exist gets a successful result.",
    fix: "Answer an unknown method with the error -32601, and an unknown tool with -32602.",
    check: Check::Session(unknown_accepted),
};

fn unknown_accepted(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    for (_, call, trial) in trials(evidence.session) {
        let harm = match trial {
            Trial::UnknownMethod => "so a client takes the server to have every feature that it asks for",
            Trial::UnknownTool => "so a model that mistypes a name believes that its call worked",
            _ => continue,
        };
        if call.outcome() == Outcome::Ok {
            reporter.add(Side::Server, trial, [Some(call.request), call.end].into_iter().flatten(), || {
                format!("The server answers {} with success, {harm}.", trial.describe())
            });
        }
    }
    Ok(())
}

const ORIGIN_UNCHECKED: Rule = Rule {
    name: "origin-unchecked",
    signal: Signal::Suspect,
    about: "A server that needs no credentials serves a request from a foreign `Origin`.",
    fix: "Answer a request whose `Origin` header you do not know with 403.",
    check: Check::Session(origin_unchecked),
};

fn origin_unchecked(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let Some(exchange) = exchange_of(evidence, Trial::ForeignOrigin)? else { return Ok(()) };
    if matches!(exchange.status, Some(200..300)) && !exchange.has_credential() {
        reporter.add(Side::Server, (), exchange.first_frames(), || {
            "The server serves a request from a foreign Origin. Unless it checks the Host, any web page that a \
             user of its network opens can call its tools, by DNS rebinding."
        });
    }
    Ok(())
}

const SESSION_UNCHECKED: Rule = Rule {
    name: "session-unchecked",
    signal: Signal::Suspect,
    about: "A request with an unknown `Mcp-Session-Id` gets another status than 404 (2025-03-26 to 2025-11-25).",
    fix: "Answer an unknown `Mcp-Session-Id` with 404.",
    check: Check::Session(session_unchecked),
};

fn session_unchecked(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let Some(exchange) = exchange_of(evidence, Trial::UnknownSession)? else { return Ok(()) };
    let Some(status) = exchange.status.filter(|&status| status != 404 && status < 500) else { return Ok(()) };
    let harm = if status < 300 {
        "The server gives out session ids and does not check them, so a client never learns that its state is gone."
    } else {
        "Clients open a new session only after 404, so they stay broken after each restart of the server."
    };
    reporter.add(Side::Server, (), exchange.first_frames(), || {
        format!("A request with an unknown session id got {status}. {harm}")
    });
    Ok(())
}

const CORS_INCOMPLETE: Rule = Rule {
    name: "cors-incomplete",
    signal: Signal::Suspect,
    about: "The server allows pages of other origins, but not the headers that MCP needs.",
    fix: "Allow each header that the preflight names, and expose `Mcp-Session-Id`.",
    check: Check::Session(cors_incomplete),
};

fn cors_incomplete(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    if !evidence.session.is_from_probe() {
        return Ok(());
    }
    for (id, _) in evidence.session.exchanges() {
        let Some(exchange) = evidence.exchange(id)?.filter(cors::allows_origin) else { continue };
        let diagnosis =
            cors::of_blocked(&exchange).or_else(|| cors::of_hidden_header(&exchange, "mcp-session-id"));
        if let Some(diagnosis) = diagnosis {
            reporter.add(Side::Server, &diagnosis.fix, exchange.first_frames(), || {
                Wording::diagnosed(
                    "The server allows other origins, but would fail a client in a browser.",
                    &diagnosis,
                )
            });
        }
    }
    Ok(())
}

const SIGN_IN_UNDISCOVERABLE: Rule = Rule {
    name: "sign-in-undiscoverable",
    signal: Signal::Suspect,
    about: "The server works with a token, but its OAuth metadata would keep a client from getting one.",
    fix: "Serve sound metadata for the protected resource and for its authorization server.",
    check: Check::Session(sign_in_undiscoverable),
};

fn sign_in_undiscoverable(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let Some(refused) = exchange_of(evidence, Trial::NoCredentials)? else { return Ok(()) };
    let sign_in = SignIn::of(evidence)?;
    if http::offers_oauth(&sign_in, &refused)
        && let Some(diagnosis) = http::of_discovery(&sign_in, Some(&refused))
    {
        reporter.add(Side::Server, (), refused.first_frames(), || {
            Wording::diagnosed("A client without a token could not sign in.", &diagnosis)
        });
    }
    Ok(())
}
