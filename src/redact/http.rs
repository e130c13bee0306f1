//! HTTP heads, and the URL that an event stream announces, without their credentials.

use super::echo::Echoes;
use super::target::TargetKeys;
use super::{WITHHELD, credential, names, text, url, values};
use crate::protocol::sse;
use chrono::{DateTime, Utc};
use mcpcap::{Body, Flaw, Header, Payload, PayloadFlags, Record, RequestHead};

const SCHEMES: [&str; 3] = ["Bearer", "Basic", "DPoP"];

/// Takes the records of one session, in order.
#[derive(Default)]
pub struct Withholder {
    echoes: Echoes,
    target_keys: TargetKeys,
}

impl Withholder {
    /// `now` gives the record's time, by which a token may have expired.
    #[inline]
    pub fn withhold(&mut self, record: &mut Record<'_>, now: impl Fn() -> DateTime<Utc>) {
        self.echoes.withhold(record);
        self.target_keys.withhold(record);
        match &mut record.body {
            Body::RequestHead(head) => self.withhold_request(head, now()),
            Body::ResponseHead(head) => withhold_headers(&mut head.headers),
            Body::Payload(payload) if payload.flags.contains(PayloadFlags::SSE) => {
                self.withhold_endpoint(payload)
            }
            _ => {}
        }
    }

    fn withhold_request(&mut self, head: &mut RequestHead, now: DateTime<Utc>) {
        head.url = url::withhold_named(&head.url);
        head.credentials.clear();
        for (name, value) in head.headers.iter().filter(|(name, value)| is_credential(name, value)) {
            let credential = credential::of_header(name, value, now);
            if credential.flaw != Some(Flaw::Placeholder) {
                self.echoes.expect(head.exchange, value.rsplit(' ').next().unwrap_or(value));
            }
            head.credentials.push(credential);
        }
        withhold_headers(&mut head.headers);
    }

    fn withhold_endpoint(&mut self, payload: &mut Payload<'_>) {
        let event = sse::Event::parse(&payload.bytes);
        if event.name != b"endpoint" {
            return;
        }
        let address = String::from_utf8_lossy(&event.data).trim().to_owned();
        self.target_keys.withhold_announcement(&address, payload);
        let kept = text::withhold(&String::from_utf8_lossy(&payload.bytes)).into_bytes();
        if kept != *payload.bytes {
            payload.bytes = kept.into();
            payload.flags |= PayloadFlags::REDACTED;
        }
    }
}

fn is_credential(name: &str, value: &str) -> bool {
    // A header that the proxy adds has already lost its value, and so may one in a HAR.
    let has_value = !value.ends_with(WITHHELD);
    has_value && !is_harmless(name) && !mirrors_body(name) && has_secret(name, value)
}

fn has_secret(name: &str, value: &str) -> bool {
    names::is_secret_parameter(name)
        || names::strength(name).is_some_and(|strength| values::is_secret(strength, value))
}

fn withhold_headers(headers: &mut [Header]) {
    for (name, value) in headers {
        if is_harmless(name) || mirrors_body(name) {
            continue;
        }
        *value = if matches!(name.as_str(), "authorization" | "proxy-authorization") {
            scheme_only(value)
        } else if has_secret(name, value) {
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
