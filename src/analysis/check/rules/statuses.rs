//! HTTP requests that failed. The status picks the rule, and `causes::http` says why.

use crate::analysis::check::causes::complaint::{Complaint, Topic};
use crate::analysis::check::causes::http::network;
use crate::analysis::check::causes::{failure, http};
use crate::analysis::check::evidence::{Evidence, HttpExchange, ParsedMessage, Setback};
use crate::analysis::check::mechanisms::speaker;
use crate::analysis::check::quote::quoted;
use crate::analysis::check::reporter::{Cause, Reporter, Wording};
use crate::analysis::check::{Check, Rule, Signal};
use crate::protocol::{Symbol, code};
use crate::session::{ExchangeId, Kind, Outcome, Side};
use crate::text;
use anyhow::Result;
use indexmap::IndexSet;
use mcpcap::Traits;

pub const RULES: &[Rule] = &[
    SERVER_UNREACHABLE,
    STREAM_REFUSED,
    HTTP_401,
    HTTP_403,
    HTTP_404,
    HTTP_421,
    HTTP_FAILURE,
    BAD_REQUEST_CRASHES,
    ERROR_STATUS,
    ALL_REFUSED,
];

/// Reports an exchange that failed, unless a rule has explained it. One that the client got past is marked
/// as explained, so that later rules leave it alone too.
fn report_unless_harmless(exchange: &HttpExchange<'_>, reporter: &mut Reporter<'_>, side: Side) {
    if !exchange.has_failed || reporter.is_explained(exchange.frames[0]) {
        return;
    }
    if Setback::of(exchange) == Setback::Lasting && !http::was_only_about_sign_in(exchange.evidence) {
        report(exchange, reporter, side);
        return;
    }
    for &frame in exchange.frames {
        reporter.mark_explained(frame);
    }
}

/// `side` holds unless the diagnosis finds another.
fn report(exchange: &HttpExchange<'_>, reporter: &mut Reporter<'_>, side: Side) {
    let Some(status) = exchange.status else { return };
    let earlier = earlier_failure(exchange, reporter);
    // The same failure again is no effect of itself.
    let earlier =
        earlier.filter(|(id, _)| exchange.session[*id].status != Some(status)).map(|(_, cause)| cause);
    reporter.add_cause_after(earlier, side, status, exchange.first_frames(), || {
        let what = describe_refusal(exchange);
        if earlier.is_some() {
            return what.into();
        }
        let of_call =
            || failure::of(exchange.evidence, &[exchange.call().filter(|_| exchange.body_is_request())?]);
        Wording::of_failure(what, http::of_refusal(exchange).or_else(of_call))
    });
}

/// The first failure since the last request that was accepted. What a client tries next follows from that.
pub fn earlier_failure(exchange: &HttpExchange<'_>, reporter: &Reporter<'_>) -> Option<(ExchangeId, Cause)> {
    const EXCHANGES_SEARCHED: usize = 30;

    let mut first = None;
    for id in (0..exchange.id.index()).rev().take(EXCHANGES_SEARCHED).map(ExchangeId::at) {
        if exchange.session[id].was_accepted() {
            break;
        }
        let frame = exchange.evidence.frames_of_exchange(id).first();
        if let Some(cause) = frame.and_then(|&frame| reporter.cause_of(frame))
            && exchange.session[id].has_failed()
        {
            first = Some((id, cause));
        }
    }
    first
}

/// `POST /mcp (tools/call) got 404: "Session not found".`
pub fn describe_refusal(exchange: &HttpExchange<'_>) -> String {
    let request = exchange.describe();
    let status = exchange.status.unwrap_or_default();
    match speaker::gist(exchange).as_str() {
        "" => format!("{request} got {status}."),
        gist => format!("{request} got {status}: {}.", quoted(gist)),
    }
}

const SERVER_UNREACHABLE: Rule = Rule {
    name: "server-unreachable",
    signal: Signal::Error,
    about: "A request did not get through to the server, or the proxy got no answer from it.",
    fix: "See whether the server runs, or has crashed, and check the host, port and scheme of its URL; a \
          private certificate needs `--ca`.",
    check: Check::Exchange(server_unreachable),
};

fn server_unreachable(exchange: &HttpExchange<'_>, reporter: &mut Reporter<'_>) {
    if let Some(error) = network::error_of(exchange)
        && is_lost_for_good(exchange)
    {
        reporter.add_cause(Side::Server, (), exchange.first_frames(), || {
            let what = format!("{} got no response: {}.", exchange.describe(), quoted(error));
            Wording::of_failure(what, network::of_unsent(exchange))
        });
    }
    if !exchange.is_answered_by_proxy() || exchange.status != Some(502) {
        return;
    }
    // A client may reopen its stream as it leaves, when the server is free to be gone.
    if exchange.method == Some(Symbol::GET) && exchange.follows_deletion() {
        for &frame in exchange.frames {
            reporter.mark_explained(frame);
        }
    } else {
        report(exchange, reporter, Side::Server);
    }
}

/// Whether a request to the endpoint did not get through, and nothing worked after it. A call whose
/// connection broke later on is left to `call-failed`.
fn is_lost_for_good(exchange: &HttpExchange<'_>) -> bool {
    let is_needless = exchange.body_method() == Some(Symbol::CANCELLED)
        || exchange.request.method == "DELETE"
        || exchange.follows_deletion();
    if !exchange.to_endpoint || is_needless || exchange.evidence.has_gone_on(exchange.frames[0]) {
        return false;
    }
    let is_notification = exchange.body.is_some() && !exchange.body_is_request();
    is_notification || network::of_unreachable(exchange).is_some()
}

const STREAM_REFUSED: Rule = Rule {
    name: "stream-refused",
    signal: Signal::Suspect,
    about: "Calls have worked, but the GET stream fails with a status other than 405. Many clients then \
            report an error or disconnect.",
    fix: "Serve the stream, or answer GET with 405.",
    check: Check::Exchange(stream_refused),
};

fn stream_refused(exchange: &HttpExchange<'_>, reporter: &mut Reporter<'_>) {
    if exchange.has_failed
        && !reporter.is_explained(exchange.frames[0])
        && Setback::of(exchange) == Setback::NoStream
    {
        report(exchange, reporter, Side::Server);
    }
}

const HTTP_401: Rule = Rule {
    name: "http-401",
    signal: Signal::Error,
    about: "The server asks for credentials, and the client does not get past that. The finding says at \
            which step the sign-in stopped.",
    fix: "Sign in, or put a token in the client's config. Behind the reverse proxy, pass one with `--header`; \
          an SDK client needs `--rewrite-resource` to sign in there.",
    check: Check::Exchange(http_401),
};

fn http_401(exchange: &HttpExchange<'_>, reporter: &mut Reporter<'_>) {
    if exchange.status == Some(401) {
        report_unless_harmless(exchange, reporter, Side::Client);
    }
}

const HTTP_403: Rule = Rule {
    name: "http-403",
    signal: Signal::Error,
    about: "A request is forbidden: its token lacks a scope, its Host or Origin is not allowed, or a \
            firewall blocks it.",
    fix: "Get a token with the permission that is needed, or allow the Host and Origin on the server.",
    check: Check::Exchange(http_403),
};

fn http_403(exchange: &HttpExchange<'_>, reporter: &mut Reporter<'_>) {
    if exchange.status == Some(403) {
        report_unless_harmless(exchange, reporter, Side::Client);
    }
}

const HTTP_404: Rule = Rule {
    name: "http-404",
    signal: Signal::Error,
    about: "The endpoint or the session is not found.",
    fix: "Check the URL's path, such as /mcp or /sse. If the session is gone, the client must send \
          `initialize` again.",
    check: Check::Exchange(http_404),
};

fn http_404(exchange: &HttpExchange<'_>, reporter: &mut Reporter<'_>) {
    if exchange.status != Some(404) {
        return;
    }
    let Some(response) = exchange.response_frame() else { return };
    // On 2026-07-28, 404 with a JSON-RPC error means that the method was not found.
    let is_unknown_method =
        exchange.evidence.holds(response, Kind::Response) && exchange.request_header("mcp-method").is_some();
    if !is_unknown_method {
        report_unless_harmless(exchange, reporter, Side::Client);
    }
}

const HTTP_421: Rule = Rule {
    name: "http-421",
    signal: Signal::Error,
    about: "The server does not accept the request's Host.",
    fix: "Add the host name to the server's allowed hosts; in the Python SDK, `TransportSecuritySettings`.",
    check: Check::Exchange(http_421),
};

fn http_421(exchange: &HttpExchange<'_>, reporter: &mut Reporter<'_>) {
    if exchange.status == Some(421) {
        report_unless_harmless(exchange, reporter, Side::Server);
    }
}

const HTTP_FAILURE: Rule = Rule {
    name: "http-failure",
    signal: Signal::Error,
    about: "An HTTP request fails with any other status, and its body is not the JSON-RPC response to a \
            call.",
    fix: "Read the server's own log for that moment.",
    check: Check::Exchange(http_failure),
};

fn http_failure(exchange: &HttpExchange<'_>, reporter: &mut Reporter<'_>) {
    let Some(status) = exchange.status.filter(|_| exchange.has_failed) else { return };
    let Some(response) = exchange.response_frame() else { return };
    // The error in such a response is left to `call-failed`.
    let answers_call = exchange
        .session
        .messages(response)
        .any(|message| message.kind == Kind::Response && message.call.is_some());
    if answers_call && !(status == 400 && has_forgotten_session(exchange)) {
        return;
    }
    report_unless_harmless(exchange, reporter, if status >= 500 { Side::Server } else { Side::Client });
}

/// Whether the response complains about the session, though the request named one that the server had given.
fn has_forgotten_session(exchange: &HttpExchange<'_>) -> bool {
    let was_given = exchange.conversation.opening.is_some() && !exchange.follows_deletion();
    was_given
        && exchange.request_header("mcp-session-id").is_some()
        && Complaint(speaker::gist(exchange)).is_about(Topic::Session)
}

const BAD_REQUEST_CRASHES: Rule = Rule {
    name: "bad-request-crashes",
    signal: Signal::Suspect,
    about: "The client posts something that is no valid message, and the server answers with 500.",
    fix: "Check each body first, and answer a bad one with 400 and the error -32700 or -32600.",
    check: Check::Exchange(bad_request_crashes),
};

fn bad_request_crashes(exchange: &HttpExchange<'_>, reporter: &mut Reporter<'_>) {
    let is_invalid = exchange.session[exchange.frames[0]].kind == Kind::Invalid;
    if is_invalid && exchange.to_endpoint && exchange.status == Some(500) {
        reporter.add(Side::Server, (), exchange.first_frames(), || {
            format!(
                "{} The server crashes on an invalid body, in place of refusing it.",
                describe_refusal(exchange)
            )
        });
    }
}

const ERROR_STATUS: Rule = Rule {
    name: "error-status",
    signal: Signal::Warn,
    about: "An error has the wrong HTTP status: -32020 to -32022 need 400, and -32601 needs 404 \
            (2026-07-28).",
    fix: "Give these errors their HTTP status, by which clients and gateways know them.",
    check: Check::Message(error_status),
};

fn error_status(message: &ParsedMessage<'_>, reporter: &mut Reporter<'_>) {
    if !message.is_modern() {
        return;
    }
    let Some(code) = message.error_code() else { return };
    let expected = match code {
        code::HEADER_MISMATCH | code::CAPABILITY_MISSING | code::VERSION_UNSUPPORTED => 400,
        code::METHOD_NOT_FOUND => 404,
        _ => return,
    };
    let Some(exchange) = message.session.exchange_of(message.frame) else { return };
    if let Some(status) = exchange.status
        && status != expected
    {
        reporter.add(Side::Server, code, [message.frame], || {
            let name = message.describe();
            format!("The error {code} for {name} came with HTTP {status} in place of {expected}.")
        });
    }
}

const ALL_REFUSED: Rule = Rule {
    name: "all-refused",
    signal: Signal::Error,
    about: "The server took no HTTP request, although each refusal would be harmless by itself.",
    fix: "Check the URL's path, and that client and server use the same transport and revision. A client \
          that begins with a GET speaks HTTP+SSE; set it to streamable HTTP.",
    check: Check::Session(all_refused),
};

fn all_refused(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    // A call that failed has a finding of its own.
    let has_answer = session.calls().any(|(_, call)| matches!(call.outcome(), Outcome::Ok | Outcome::Err));
    if has_answer
        || session.was_probed_in_other_era()
        || session.start.traits.contains(Traits::FILTERED)
        || http::was_only_about_sign_in(evidence)
    {
        return Ok(());
    }
    let mut frames = Vec::new();
    let mut refusals = IndexSet::new();
    for frame in session.frame_ids() {
        let Some(exchange) = session.exchange_of(frame) else { continue };
        let Some(status) = exchange.status else { continue };
        if exchange.was_accepted() || reporter.cause_of(frame).is_some() {
            return Ok(());
        }
        if status >= 300 {
            frames.push(frame);
            refusals.insert((exchange.method, exchange.url, status));
        }
    }
    if frames.is_empty() {
        return Ok(());
    }
    let words = |symbol: Option<Symbol>| text::excerpt(symbol.map_or("", |symbol| session.text(symbol)), 100);
    let sentences = refusals
        .iter()
        .map(|&(method, url, status)| format!("{} {} got {status}", words(method), words(url)));
    let summary = text::some_of(sentences, 4);

    let first = evidence.exchange_of(frames[0])?;
    reporter.add_cause(Side::Client, (), frames, || {
        let diagnosis = first.and_then(|first| http::of_refusal(&first));
        Wording::of_failure(format!("The server took no request: {summary}."), diagnosis)
    });
    Ok(())
}
