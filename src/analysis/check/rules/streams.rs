//! What a server may send in which HTTP response, and on its event streams.

use crate::analysis::check::causes::http;
use crate::analysis::check::diagnosis::Diagnosis;
use crate::analysis::check::evidence::{Evidence, HttpExchange, IndexedMessage};
use crate::analysis::check::quote::quoted;
use crate::analysis::check::reporter::{Reporter, Wording};
use crate::analysis::check::{Check, Rule, Signal};
use crate::json::hash_of;
use crate::protocol::{EVENT_STREAM, Symbol, sse};
use crate::session::{ConversationId, FrameId, Kind, Side};
use crate::text::{self, units};
use anyhow::Result;
use foldhash::HashMap;
use mcpcap::PayloadFlags;

pub const RULES: &[Rule] =
    &[REQUEST_STATUS, NOTIFICATION_STATUS, RESPONSE_ON_GET, EVENT_ID_REPEATED, ENDPOINT_MISSING];

const REQUEST_STATUS: Rule = Rule {
    name: "request-status",
    signal: Signal::Warn,
    about: "A request gets 202, and no response (from 2025-03-26).",
    fix: "Answer a POST that holds a request with its response, as JSON or in an event stream; 202 is only \
          for notifications and responses.",
    check: Check::Exchange(request_status),
};

fn request_status(exchange: &HttpExchange<'_>, reporter: &mut Reporter<'_>) {
    if exchange.status != Some(202) || !exchange.is_streamable_post() || !exchange.body_is_request() {
        return;
    }
    // The answer may come on a stream that the capture lacks, as one of HTTP+SSE that was opened before it.
    let is_streamable = exchange.accepts_stream();
    let Some(call) = exchange.body.as_ref().and_then(|body| body.message.call) else { return };
    if is_streamable && exchange.evidence.is_complete && exchange.session.answer(call).is_none() {
        reporter.add_cause(Side::Server, (), exchange.first_frames(), || {
            format!("{} got 202 in place of its response, so the client waits in vain.", exchange.describe())
        });
    }
}

const NOTIFICATION_STATUS: Rule = Rule {
    name: "notification-status",
    signal: Signal::Warn,
    about: "An accepted notification or response gets something other than an empty 202 (from 2025-03-26).",
    fix: "Answer a POST that holds no request with 202 and no body.",
    check: Check::Exchange(notification_status),
};

fn notification_status(exchange: &HttpExchange<'_>, reporter: &mut Reporter<'_>) {
    let Some(status @ 200..300) = exchange.status else { return };
    if !exchange.is_streamable_post() || exchange.body_is_request() || !exchange.has_all_headers() {
        return;
    }
    let Some(response) = exchange.response_frame() else { return };
    let size = exchange.session.size(response);
    let is_empty_202 = status == 202 && size == 0;
    // A JSON-RPC response in the body is left to `reply-to-notification`.
    if is_empty_202 || exchange.evidence.holds(response, Kind::Response) {
        return;
    }
    reporter.add(Side::Server, (), exchange.first_frames(), || {
        let size = units::count(size, "byte");
        format!("{} got {status} with {size} in place of an empty 202.", exchange.describe())
    });
}

const RESPONSE_ON_GET: Rule = Rule {
    name: "response-on-get",
    signal: Signal::Warn,
    about: "A response comes on a GET stream that was not opened to resume another stream (2025-03-26 to \
            2025-11-25).",
    fix: "Send each response on the POST of its request.",
    check: Check::Exchange(response_on_get),
};

fn response_on_get(exchange: &HttpExchange<'_>, reporter: &mut Reporter<'_>) {
    let is_resuming = exchange.request_header("last-event-id").is_some();
    if !is_accepted_get(exchange) || !exchange.in_session || exchange.is_legacy_sse || is_resuming {
        return;
    }
    let response = exchange.frames.iter().find(|&&frame| exchange.evidence.holds(frame, Kind::Response));
    if let Some(&response) = response {
        reporter.add(
            Side::Server,
            (),
            [response],
            || "A response came on the GET stream, though the client was not resuming.",
        );
    }
}

fn is_accepted_get(exchange: &HttpExchange<'_>) -> bool {
    exchange.method == Some(Symbol::GET) && exchange.status == Some(200)
}

const EVENT_ID_REPEATED: Rule = Rule {
    name: "event-id-repeated",
    signal: Signal::Warn,
    about: "Two events of a session have the same id (2025-03-26 to 2025-11-25).",
    fix: "Number events across all streams of a session, or resuming delivers the wrong ones.",
    check: Check::Session(event_id_repeated),
};

fn event_id_repeated(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    let mut payloads = session.payloads();
    // By conversation and the hash of the id.
    let mut latest_events = HashMap::<(ConversationId, u64), FrameId>::default();
    let is_http = |frame| session.exchange_id(frame).is_some();
    for IndexedMessage { frame, from, .. } in evidence.messages_of_frames(is_http) {
        let Some(exchange) = session.exchange_of(frame) else { continue };
        if from != Side::Server || !exchange.in_session || exchange.is_legacy_sse {
            continue;
        }
        let payload = payloads.first_fragment(frame)?;
        if !payload.flags.contains(PayloadFlags::SSE) {
            continue;
        }
        let Some(id) = sse::Event::parse(&payload.bytes).id else { continue };
        let key = (session.conversation_of(frame), hash_of(id));
        let Some(earlier) = latest_events.insert(key, frame) else { continue };
        // The members of a batch share one event.
        if earlier != frame && evidence.conversation(frame).opening.is_some() {
            reporter.add(Side::Server, (), [earlier, frame], || {
                format!("Two events have the id {}.", quoted(&text::of_bytes(id)))
            });
        }
    }
    Ok(())
}

const ENDPOINT_MISSING: Rule = Rule {
    name: "endpoint-missing",
    signal: Signal::Warn,
    about: "A client of HTTP+SSE opens its stream, and is never told where to post.",
    fix: "Begin the stream with an `endpoint` event, or set the client to streamable HTTP.",
    check: Check::Exchange(endpoint_missing),
};

fn endpoint_missing(exchange: &HttpExchange<'_>, reporter: &mut Reporter<'_>) {
    let evidence = exchange.evidence;
    let content_type = exchange.response_header("content-type").unwrap_or_default();
    if !is_accepted_get(exchange) || !content_type.starts_with(EVENT_STREAM) || exchange.in_session {
        return;
    }
    let opened_at = exchange.session[exchange.frames[0]].time;
    let has_waited = evidence.timing.now.since(opened_at) > evidence.timing.slow;
    let never_called = evidence.is_complete && exchange.session.calls().next().is_none();
    if has_waited && never_called {
        reporter.add(Side::Server, (), exchange.first_frames(), || {
            let name = exchange.describe();
            let what = format!(
                "{name} opened a stream that announced no endpoint, and the client never sent a request."
            );
            let other_transport = || {
                let why = "The client waits for the `endpoint` event of the older HTTP+SSE transport, and \
                           the server most likely speaks Streamable HTTP.";
                Diagnosis::client(why, "Set the client's transport type to Streamable HTTP (often `http`).")
            };
            let buffering = http::streams::of_buffering(exchange).filter(|_| exchange.path().contains("sse"));
            Wording::diagnosed(&what, &buffering.unwrap_or_else(other_transport))
        });
    }
}
