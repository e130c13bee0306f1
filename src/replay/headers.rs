//! The headers of the recorded client that a replay sends again.

use crate::redact::PLACEHOLDER_START;
use crate::session::{Session, Side};
use hyper::header::{HeaderMap, HeaderName, HeaderValue};
use std::collections::HashSet;

/// How many of the recorded requests are read.
const REQUEST_LIMIT: usize = 50;
/// And how many headers of each.
const HEADER_LIMIT: usize = 100;

/// These belong to one connection, message or moment, or the replay sets them itself.
#[rustfmt::skip]
const LEFT_OUT: &[&str] = &[
    "host", "connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "http2-settings",
    "expect", "accept", "accept-encoding", "last-event-id", "date", "digest", "idempotency-key",
    "x-request-id", "traceparent", "tracestate", "baggage", "sentry-trace",
];
const LEFT_OUT_PREFIXES: [&str; 4] = ["content-", "mcp-", "proxy-", "if-"];

/// Those that the client sent with its calls, always with the same value, and that are no credentials.
pub fn plain(recorded: &Session) -> HeaderMap {
    let mut headers = HeaderMap::new();
    let mut varying = HashSet::new();
    let mut payloads = recorded.payloads();
    let client = &recorded.main_conversation().client.name;
    let calls = recorded.calls().map(|(_, call)| call);
    let calls =
        calls.filter(|call| call.from == Side::Client && recorded[call.conversation].client.name == *client);
    for call in calls.take(REQUEST_LIMIT) {
        let Some(exchange) = recorded.exchange_of(call.request) else { continue };
        let Ok(request) = payloads.request_head(exchange) else { continue };
        let sent = repeatable(&request.head.headers);
        for name in sent.keys() {
            if headers.contains_key(name) && headers.get_all(name) != sent.get_all(name) {
                varying.insert(name.clone());
            }
        }
        headers.extend(sent);
    }
    for name in varying {
        headers.remove(name);
    }
    headers
}

fn repeatable(recorded: &[mcpcap::Header]) -> HeaderMap {
    let mut headers = HeaderMap::new();
    for (name, value) in recorded {
        // A stranger's capture may hold anything here.
        let Ok(name) = HeaderName::try_from(name) else { continue };
        let is_left_out = LEFT_OUT.contains(&name.as_str())
            || LEFT_OUT_PREFIXES.iter().any(|prefix| name.as_str().starts_with(prefix));
        if !is_left_out
            && !value.contains(PLACEHOLDER_START)
            && headers.len() < HEADER_LIMIT
            && let Ok(value) = HeaderValue::try_from(value)
        {
            headers.append(name, value);
        }
    }
    headers
}
