//! HTTP requests that failed, by their status.

use crate::analysis::check::evidence::{Evidence, HttpExchange, ParsedMessage};
use crate::analysis::check::quote::{quoted, start_of};
use crate::analysis::check::reporter::{Reporter, Wording};
use crate::analysis::check::{Check, Rule, Signal};
use crate::protocol::{Symbol, code};
use crate::session::{Exchange, FrameId, Kind, Outcome, Side};
use crate::text;
use anyhow::Result;
use indexmap::IndexSet;
use mcpcap::Traits;

pub const RULES: &[Rule] =
    &[SERVER_UNREACHABLE, HTTP_401, HTTP_403, HTTP_404, HTTP_421, HTTP_FAILURE, ERROR_STATUS, ALL_REFUSED];

/// Whether the exchange failed with this status, in a way that mattered and that no rule has explained. A
/// failure that the client got past is marked as explained, so that later rules leave it alone too.
fn failed_for_good(exchange: &HttpExchange<'_>, reporter: &mut Reporter<'_>, status: u16) -> bool {
    if exchange.status != Some(status) || !exchange.has_failed || reporter.is_explained(exchange.frames[0]) {
        return false;
    }
    if !client_got_past(exchange, status) {
        return true;
    }
    for &frame in exchange.frames {
        reporter.mark_explained(frame);
    }
    false
}

/// Whether the client did without this request, or succeeded later, as by signing in or by falling back.
fn client_got_past(exchange: &HttpExchange<'_>, status: u16) -> bool {
    let Some(last_success) = exchange.evidence.last_success else { return false };
    let method = exchange.body_method();
    let is_optional =
        !exchange.to_endpoint || exchange.method != Some(Symbol::POST) || method == Some(Symbol::CANCELLED);
    let is_expired_session = status == 404 && exchange.in_session;
    let invites_retry =
        matches!(status, 401 | 403) || is_expired_session || method.is_some_and(Symbol::is_opening);
    if is_optional || (invites_retry && last_success > exchange.frames[0]) {
        return true;
    }
    let Some(call) = exchange.body.as_ref().and_then(|body| body.message.call) else { return false };
    let call = &exchange.session[call];
    let evidence = exchange.evidence;
    evidence.was_negotiation(call) || (status == 429 && evidence.was_retried(call))
}

/// Reports the status and the start of the body, followed by the sentence `why`.
fn report_failure(exchange: &HttpExchange<'_>, reporter: &mut Reporter<'_>, side: Side, why: &str) {
    let Some(status) = exchange.status else { return };
    reporter.add_cause(side, status, exchange.first_frames(), || {
        let request = exchange.describe();
        match body_on_one_line(exchange) {
            Some(body) => format!("{request} got {status}: {}. {why}.", quoted(&body)),
            None => format!("{request} got {status}. {why}."),
        }
    });
}

/// The start of the response's body, unless that is blank.
fn body_on_one_line(exchange: &HttpExchange<'_>) -> Option<String> {
    let body = exchange.evidence.bytes(exchange.response_frame()?).ok()?;
    let line = start_of(&body).split_whitespace().collect::<Vec<_>>().join(" ");
    if line.is_empty() { None } else { Some(line) }
}

const SERVER_UNREACHABLE: Rule = Rule {
    name: "server-unreachable",
    signal: Signal::Error,
    about: "The proxy got no answer from the server.",
    fix: "See whether the server runs, or has crashed, and check the host, port and scheme of `--target`; a \
          private certificate needs `--ca`.",
    check: Check::Exchange(server_unreachable),
};

fn server_unreachable(exchange: &HttpExchange<'_>, reporter: &mut Reporter<'_>) {
    if !exchange.is_answered_by_proxy() || exchange.status != Some(502) {
        return;
    }
    // A client may reopen its stream as it leaves, when the server is free to be gone.
    if exchange.method == Some(Symbol::GET) && exchange.follows_deletion() {
        for &frame in exchange.frames {
            reporter.mark_explained(frame);
        }
    } else {
        report_failure(exchange, reporter, Side::Server, "mcpsnoop could not get an answer from the server");
    }
}

const HTTP_401: Rule = Rule {
    name: "http-401",
    signal: Signal::Error,
    about: "The server asks for credentials, and no later request succeeds.",
    fix: "Sign in, or pass a token with `--header`. An SDK client behind the proxy needs \
          `--rewrite-resource` to sign in.",
    check: Check::Exchange(http_401),
};

fn http_401(exchange: &HttpExchange<'_>, reporter: &mut Reporter<'_>) {
    if !failed_for_good(exchange, reporter, 401) {
        return;
    }
    let credentials = if exchange.request_header("authorization").is_some() {
        "The credentials were refused, so they may be expired or meant for another resource"
    } else if exchange.has_all_headers() {
        "It had no Authorization header"
    } else {
        "Its credentials were missing or refused"
    };
    let challenge = match exchange.response_header("www-authenticate") {
        Some(challenge) => format!("asks for {}", quoted(challenge)),
        None => "gave no WWW-Authenticate header, so a client cannot find where to sign in".to_owned(),
    };
    report_failure(exchange, reporter, Side::Client, &format!("{credentials}; the server {challenge}"));
}

const HTTP_403: Rule = Rule {
    name: "http-403",
    signal: Signal::Error,
    about: "A request is forbidden, because its token lacks a scope or its Host or Origin is not allowed.",
    fix: "Get a token with the scope that is needed, or allow the Host and Origin on the server, or with \
          `--allow-host` and `--allow-origin` on the proxy.",
    check: Check::Exchange(http_403),
};

fn http_403(exchange: &HttpExchange<'_>, reporter: &mut Reporter<'_>) {
    if !failed_for_good(exchange, reporter, 403) {
        return;
    }
    let why = if exchange.is_answered_by_proxy() {
        "mcpsnoop's own guard against DNS rebinding refused it".to_owned()
    } else if let Some(challenge) = exchange.response_header("www-authenticate") {
        format!("The token lacks a scope or a permission: {}", quoted(challenge))
    } else if let Some(origin) = exchange.request_header("origin") {
        format!("The server may not allow the Origin {}", quoted(origin))
    } else {
        "The server may not allow this Host, or these credentials".to_owned()
    };
    report_failure(exchange, reporter, Side::Client, &why);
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
    let Some(response) = exchange.response_frame() else { return };
    // On 2026-07-28, 404 with a JSON-RPC error means that the method was not found.
    let is_unknown_method =
        exchange.evidence.holds(response, Kind::Response) && exchange.request_header("mcp-method").is_some();
    if is_unknown_method || !failed_for_good(exchange, reporter, 404) {
        return;
    }
    let why = if exchange.in_session {
        "The server does not know the session, as after a restart or behind a load balancer"
    } else {
        "The server has no MCP endpoint at this path"
    };
    report_failure(exchange, reporter, Side::Client, why);
}

const HTTP_421: Rule = Rule {
    name: "http-421",
    signal: Signal::Error,
    about: "The server does not accept the request's Host.",
    fix: "Add the host name to the server's allowed hosts; in the Python SDK, `TransportSecuritySettings`.",
    check: Check::Exchange(http_421),
};

fn http_421(exchange: &HttpExchange<'_>, reporter: &mut Reporter<'_>) {
    if !failed_for_good(exchange, reporter, 421) {
        return;
    }
    let target = exchange.session.start.target.as_deref().unwrap_or("the target");
    let why = format!("The server's guard against DNS rebinding does not know the host of {target}");
    report_failure(exchange, reporter, Side::Server, &why);
}

const HTTP_FAILURE: Rule = Rule {
    name: "http-failure",
    signal: Signal::Error,
    about: "An HTTP request fails with any other status, and its body is not the JSON-RPC response to a \
            call.",
    fix: "Read the body and the server's own log; a gateway in between may be the one that answers.",
    check: Check::Exchange(http_failure),
};

fn http_failure(exchange: &HttpExchange<'_>, reporter: &mut Reporter<'_>) {
    let Some(status) = exchange.status else { return };
    let Some(response) = exchange.response_frame() else { return };
    let has_forgotten = status == 400 && has_forgotten_session(exchange, response);
    // The error in such a response is left to `call-failed`.
    let answers_call = exchange
        .session
        .messages(response)
        .any(|message| message.kind == Kind::Response && message.call.is_some());
    if answers_call && !has_forgotten {
        return;
    }
    if !failed_for_good(exchange, reporter, status) {
        return;
    }
    if has_forgotten {
        let why = "The server has forgotten the session that it gave, as when it makes a new transport for \
                   each request";
        report_failure(exchange, reporter, Side::Server, why);
    } else if status >= 500 {
        report_failure(exchange, reporter, Side::Server, "The failure is the server's, or a gateway's");
    } else {
        report_failure(exchange, reporter, Side::Client, "The server did not take the request");
    }
}

/// Whether the response complains about the session, though the request named one that the server had given.
fn has_forgotten_session(exchange: &HttpExchange<'_>, response: FrameId) -> bool {
    let was_given = exchange.conversation.opening.is_some() && !exchange.follows_deletion();
    if exchange.request_header("mcp-session-id").is_none() || !was_given {
        return false;
    }
    let complaint = exchange.evidence.frame_summary(response).to_lowercase();
    complaint.contains("not initialized") || complaint.contains("session id")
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
    if has_answer || session.start.traits.contains(Traits::FILTERED) {
        return Ok(());
    }
    let mut frames = Vec::new();
    let mut refusals = IndexSet::new();
    for frame in session.frame_ids() {
        let Some(exchange) = session.exchange_of(frame) else { continue };
        let Some(status) = exchange.status else { continue };
        if was_taken(exchange) || reporter.cause_of(frame).is_some() {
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

    if refusals.iter().all(|&(method, ..)| words(method) == "OPTIONS") {
        let message =
            format!("The server refused the CORS preflight, so the browser sent nothing more: {summary}.");
        let fix = "Answer OPTIONS with 204 and the `Access-Control-Allow-*` headers that it asks for.";
        reporter.add_cause(Side::Server, (), frames, || Wording::with_fix(message, fix.to_owned()));
    } else {
        reporter.add_cause(Side::Client, (), frames, || {
            format!("The server took no request, and the client tried nothing else: {summary}.")
        });
    }
    Ok(())
}

/// A preflight, or a request for metadata, succeeds without anything having worked.
fn was_taken(exchange: &Exchange) -> bool {
    let carries_messages = matches!(exchange.method, Some(Symbol::GET | Symbol::POST));
    carries_messages && exchange.to_endpoint && exchange.status.is_some_and(|status| status < 300)
}
