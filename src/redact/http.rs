//! HTTP heads, and the URL that an event stream announces, without their credentials.

use super::{WITHHELD, credential, names, text};
use crate::protocol::sse;
use chrono::{DateTime, Utc};
use mcpcap::{Body, Credential, Header, Payload, PayloadFlags, Record};

const SCHEMES: [&str; 3] = ["Bearer", "Basic", "DPoP"];

/// `now` gives the record's time, by which a token may have expired.
#[inline]
pub fn withhold(record: &mut Record<'_>, now: impl Fn() -> DateTime<Utc>) {
    match &mut record.body {
        Body::RequestHead(head) => {
            head.url = text::withhold(&head.url);
            head.credentials = credentials_in(&head.headers, now());
            withhold_headers(&mut head.headers);
        }
        Body::ResponseHead(head) => withhold_headers(&mut head.headers),
        Body::Payload(payload) if payload.flags.contains(PayloadFlags::SSE) => withhold_endpoint(payload),
        _ => {}
    }
}

fn withhold_endpoint(event: &mut Payload<'_>) {
    if sse::Event::parse(&event.bytes).name != b"endpoint" {
        return;
    }
    let kept = text::withhold(&String::from_utf8_lossy(&event.bytes)).into_bytes();
    if kept != *event.bytes {
        event.bytes = kept.into();
        event.flags |= PayloadFlags::REDACTED;
    }
}

fn credentials_in(headers: &[Header], now: DateTime<Utc>) -> Vec<Credential> {
    let mut credentials = Vec::new();
    for (name, value) in headers {
        // A header that the proxy adds has already lost its value, and so may one in a HAR.
        let has_value = !value.ends_with(WITHHELD);
        if !is_harmless(name) && !mirrors_body(name) && names::is_secret_parameter(name) && has_value {
            credentials.push(credential::of_header(name, value, now));
        }
    }
    credentials
}

fn withhold_headers(headers: &mut [Header]) {
    for (name, value) in headers {
        if is_harmless(name) || mirrors_body(name) {
            continue;
        }
        *value = if matches!(name.as_str(), "authorization" | "proxy-authorization") {
            scheme_only(value)
        } else if names::is_secret_parameter(name) {
            WITHHELD.to_owned()
        } else {
            text::withhold(value)
        };
    }
}

fn is_harmless(name: &str) -> bool {
    matches!(
        name,
        "host" | "accept" | "content-type" | "content-length" | "connection" | "date" | "user-agent"
    )
}

/// These headers only repeat the body, which is recorded anyway, and `check` compares the two.
fn mirrors_body(name: &str) -> bool {
    name.starts_with("mcp-param-") || (name.starts_with("mcp-") && !names::is_secret(name))
}

/// An `Authorization` header's value with nothing left but a well-known scheme.
fn scheme_only(value: &str) -> String {
    let first_word = value.split(' ').next().unwrap_or_default();
    match SCHEMES.iter().find(|scheme| first_word.eq_ignore_ascii_case(scheme)) {
        Some(scheme) => format!("{scheme} {WITHHELD}"),
        None => WITHHELD.to_owned(),
    }
}
