//! HTTP heads, and the URL that an event stream announces, without their credentials.

use super::{WITHHELD, names, text};
use crate::protocol::sse;
use mcpcap::{Body, Header, PayloadFlags, Record};

/// These only repeat the body, which is recorded, and `check` compares the two.
fn mirrors_body(name: &str) -> bool {
    name.starts_with("mcp-")
}

#[inline]
pub fn withhold(record: &mut Record<'_>) {
    match &mut record.body {
        Body::RequestHead(head) => {
            head.url = text::withhold(&head.url);
            withhold_headers(&mut head.headers);
        }
        Body::ResponseHead(head) => withhold_headers(&mut head.headers),
        Body::Payload(payload)
            if payload.flags.contains(PayloadFlags::SSE)
                && sse::Event::parse(&payload.bytes).name == b"endpoint" =>
        {
            let kept = text::withhold(&String::from_utf8_lossy(&payload.bytes)).into_bytes();
            if kept != *payload.bytes {
                (payload.bytes, payload.flags) = (kept.into(), payload.flags | PayloadFlags::REDACTED);
            }
        }
        _ => {}
    }
}

fn withhold_headers(headers: &mut [Header]) {
    for (name, value) in headers {
        match name.as_str() {
            "host" | "accept" | "content-type" | "content-length" | "connection" | "date" | "user-agent" => {}
            name if mirrors_body(name) && !names::is_secret(name) || name.starts_with("mcp-param-") => {}
            "authorization" | "proxy-authorization" => {
                let scheme = ["Bearer", "Basic", "DPoP"].into_iter().find(|scheme| {
                    value.split(' ').next().is_some_and(|word| word.eq_ignore_ascii_case(scheme))
                });
                *value = scheme.map_or_else(|| WITHHELD.to_owned(), |scheme| format!("{scheme} {WITHHELD}"));
            }
            name if names::is_secret_parameter(name) => WITHHELD.clone_into(value),
            _ => *value = text::withhold(value),
        }
    }
}
