//! The headers and URLs of streamable HTTP, and the sessions that they name.

use crate::analysis::check::causes::http::cors;
use crate::analysis::check::diagnosis::Diagnosis;
use crate::analysis::check::evidence::{Evidence, HttpExchange};
use crate::analysis::check::quote::quoted;
use crate::analysis::check::reporter::{Reporter, Wording};
use crate::analysis::check::{Check, Rule, Signal};
use crate::json::Json;
use crate::protocol::{EVENT_STREAM, JSON, Revision, Symbol, meta, routing};
use crate::redact::PLACEHOLDER_START;
use crate::session::{CallId, ConversationId, FrameId, Kind, Side};
use anyhow::Result;
use foldhash::HashMap;
use std::hash::Hash;

pub const RULES: &[Rule] = &[
    ACCEPT_HEADER,
    SESSION_HEADER_MISSING,
    SESSION_ID_INVALID,
    SESSION_OUTLIVES_DELETE,
    VERSION_HEADER,
    ROUTING_HEADER,
    TOKEN_IN_URL,
];

/// Reports a fault in a request's headers. If the server refused the request, this explains why.
fn report_request(exchange: &HttpExchange<'_>, reporter: &mut Reporter<'_>, group: impl Hash, problem: &str) {
    if let Some(status @ (400 | 406)) = exchange.status {
        reporter.add_cause(Side::Client, group, exchange.first_frames(), || {
            format!("{} {problem}. The server refused it with {status}.", exchange.describe())
        });
    } else {
        reporter.add(Side::Client, group, exchange.body_frame(), || {
            format!("{} {problem}.", exchange.describe())
        });
    }
}

const ACCEPT_HEADER: Rule = Rule {
    name: "accept-header",
    signal: Signal::Warn,
    about: "A POST does not accept both JSON and an event stream (from 2025-03-26).",
    fix: "Send `Accept: application/json, text/event-stream`.",
    check: Check::Exchange(accept_header),
};

fn accept_header(exchange: &HttpExchange<'_>, reporter: &mut Reporter<'_>) {
    let is_known = exchange.has_all_headers() || exchange.request_header("accept").is_some();
    if !exchange.is_streamable_post() || !is_known {
        return;
    }
    if exchange.conversation.revision() == Some(Revision::Nov2024) {
        return;
    }
    let values: Vec<_> = exchange
        .request
        .headers
        .iter()
        .filter(|(name, _)| name == "accept")
        .map(|(_, value)| value.to_lowercase())
        .collect();
    let accept = values.join(", ");
    if !accept.contains(JSON) || !accept.contains(EVENT_STREAM) {
        let problem =
            format!("has Accept: {}, but must list both {JSON} and {EVENT_STREAM}", quoted(&accept));
        report_request(exchange, reporter, (), &problem);
    }
}

const SESSION_HEADER_MISSING: Rule = Rule {
    name: "session-header-missing",
    signal: Signal::Warn,
    about: "The server gave a session id, and the client does not send it back (2025-03-26 to 2025-11-25).",
    fix: "Send the `Mcp-Session-Id` of the `initialize` response with every later request.",
    check: Check::Exchange(session_header_missing),
};

fn session_header_missing(exchange: &HttpExchange<'_>, reporter: &mut Reporter<'_>) {
    if !exchange.is_streamable_post() || !exchange.has_all_headers() {
        return;
    }
    if exchange.request_header("mcp-session-id").is_some() || exchange.body_method() == Some(Symbol::DISCOVER)
    {
        return;
    }
    if !was_given_session_id(exchange) {
        return;
    }
    let Some(diagnosis) = hidden_session_id(exchange) else {
        return report_request(exchange, reporter, (), "lacks the Mcp-Session-Id that the server gave");
    };
    reporter.add_cause(Side::Server, (), exchange.first_frames(), || {
        Wording::diagnosed(
            &format!("{} lacks the Mcp-Session-Id that the server gave.", exchange.describe()),
            &diagnosis,
        )
    });
}

fn hidden_session_id(exchange: &HttpExchange<'_>) -> Option<Diagnosis> {
    exchange.request_header("origin")?;
    let opening = &exchange.session[exchange.conversation.opening?];
    let handshake = exchange.evidence.exchange_of(opening.request).ok()??;
    cors::of_hidden_header(&handshake, "mcp-session-id")
}

/// Whether the server had answered `initialize` with a session id before this exchange began.
fn was_given_session_id(exchange: &HttpExchange<'_>) -> bool {
    let session = exchange.session;
    let Some(opening) = exchange.conversation.opening else { return false };
    let opening = &session[opening];
    opening.method == Symbol::INITIALIZE
        && opening.end.is_some_and(|end| end < exchange.frames[0])
        && session.exchange_of(opening.request).is_some_and(|handshake| handshake.in_session)
}

const SESSION_ID_INVALID: Rule = Rule {
    name: "session-id-invalid",
    signal: Signal::Warn,
    about: "A session id is not visible ASCII (2025-03-26 to 2025-11-25).",
    fix: "Make session ids of the characters 0x21 to 0x7E, as a UUID is.",
    check: Check::Exchange(session_id_invalid),
};

fn session_id_invalid(exchange: &HttpExchange<'_>, reporter: &mut Reporter<'_>) {
    let Some(id) = exchange.response_header("mcp-session-id") else { return };
    if id.is_empty() || !id.bytes().all(|byte| byte.is_ascii_graphic()) {
        reporter.add(Side::Server, (), exchange.response_frame(), || {
            format!("The session id {} has characters that are not visible ASCII.", quoted(id))
        });
    }
}

const SESSION_OUTLIVES_DELETE: Rule = Rule {
    name: "session-outlives-delete",
    signal: Signal::Warn,
    about: "The server goes on serving a session that it has ended (2025-03-26 to 2025-11-25).",
    fix: "Answer 404 for a session that has ended.",
    check: Check::Session(session_outlives_delete),
};

fn session_outlives_delete(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    let mut deletions = HashMap::<ConversationId, FrameId>::default();
    for frame in session.frame_ids() {
        let Some(exchange) = session.exchange_of(frame) else { continue };
        let was_accepted = exchange.status.is_some_and(|status| status < 300);
        if !was_accepted || !exchange.in_session || session[exchange.conversation].opening.is_none() {
            continue;
        }
        let from = session[frame].from;
        if from == Some(Side::Server) && exchange.method == Some(Symbol::DELETE) {
            deletions.insert(exchange.conversation, frame);
        } else if from == Some(Side::Client)
            && let Some(&deletion) = deletions.get(&exchange.conversation)
            && evidence.holds(frame, Kind::Request)
        {
            reporter.add(
                Side::Server,
                (),
                [deletion, frame],
                || "The server accepted a request in a session that DELETE had ended.",
            );
        }
    }
    Ok(())
}

const VERSION_HEADER: Rule = Rule {
    name: "version-header",
    signal: Signal::Warn,
    about: "After `initialize`, a request lacks `MCP-Protocol-Version` or is refused for naming another \
            (2025-06-18 and 2025-11-25).",
    fix: "Send the agreed revision in `MCP-Protocol-Version`.",
    check: Check::Exchange(version_header),
};

fn version_header(exchange: &HttpExchange<'_>, reporter: &mut Reporter<'_>) {
    let Some(agreed @ (Revision::Jun2025 | Revision::Nov2025)) = exchange.conversation.revision() else {
        return;
    };
    if !exchange.is_streamable_post() || !exchange.has_all_headers() {
        return;
    }
    if exchange.body_method().is_some_and(Symbol::is_opening) {
        return;
    }
    let sent = match exchange.request_header("mcp-protocol-version") {
        // The value only SHOULD be the agreed one, so it is a fault only if the server minds.
        Some(version) if version == agreed.name() || exchange.status != Some(400) => return,
        Some(version) => quoted(version),
        None => "nothing".to_owned(),
    };
    let problem = format!("has {sent} for MCP-Protocol-Version, though {} was agreed", agreed.name());
    report_request(exchange, reporter, (), &problem);
}

const ROUTING_HEADER: Rule = Rule {
    name: "routing-header",
    signal: Signal::Mismatch,
    about: "`MCP-Protocol-Version`, `Mcp-Method`, `Mcp-Name` or an `Mcp-Param-*` header is missing or \
            contradicts the body (2026-07-28).",
    fix: "Work the headers out from the body of each request, in base64 where the value is not plain ASCII.",
    check: Check::Exchange(routing_header),
};

fn routing_header(exchange: &HttpExchange<'_>, reporter: &mut Reporter<'_>) {
    if !exchange.is_streamable_post() || !exchange.body_is_request() {
        return;
    }
    let Some(body) = &exchange.body else { return };
    let Some(call) = body.message.call else { return };
    let request = body.json.json();
    let is_modern = request.str_at(&["params", "_meta", meta::PROTOCOL_VERSION]).is_some();
    if !is_modern {
        return;
    }
    for (name, expected) in routing::expected(request, input_schema(exchange.evidence, call)) {
        let problem = match exchange.request_header(&name).map(routing::decode) {
            Some(sent) if header_agrees(&name, &sent, &expected) => continue,
            Some(sent) => format!("has {name}: {}, but its body says {}", quoted(&sent), quoted(&expected)),
            None => format!("lacks the header {name}, which should be {}", quoted(&expected)),
        };
        report_request(exchange, reporter, name, &problem);
        return;
    }
}

/// The schema that says which arguments go in headers. It is of no use in a copy without their values.
fn input_schema<'a>(evidence: &'a Evidence<'_>, call: CallId) -> Option<Json<'a>> {
    if !evidence.has_values() {
        return None;
    }
    let session = evidence.session;
    evidence.tools.definition_for(session, &session[call])?.json().get("inputSchema")
}

fn header_agrees(name: &str, sent: &str, expected: &str) -> bool {
    let is_redacted = sent.contains(PLACEHOLDER_START) || expected.contains(PLACEHOLDER_START);
    if sent == expected || is_redacted {
        return true;
    }
    // An argument may be another spelling of the same number.
    name.starts_with("mcp-param-") && sent.parse::<f64>().is_ok_and(|sent| expected.parse() == Ok(sent))
}

const TOKEN_IN_URL: Rule = Rule {
    name: "token-in-url",
    signal: Signal::Warn,
    about: "An access token is in the query string (from 2025-03-26).",
    fix: "Send tokens in the `Authorization` header; URLs end up in logs.",
    check: Check::Exchange(token_in_url),
};

fn token_in_url(exchange: &HttpExchange<'_>, reporter: &mut Reporter<'_>) {
    let Some((_, query)) = exchange.request.url.split_once('?') else { return };
    if exchange.conversation.revision() == Some(Revision::Nov2024) {
        return;
    }
    if exchange.request.to_endpoint && query.split('&').any(|pair| pair.starts_with("access_token=")) {
        reporter.add(Side::Client, (), [exchange.frames[0]], || {
            format!("{} has an access token in its URL.", exchange.describe())
        });
    }
}
