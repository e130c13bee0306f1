//! A credential that a server quotes back in its response, as some do to say why they refuse it.

use super::WITHHELD;
use mcpcap::{Body, Channel, Payload, PayloadFlags, Record};
use std::collections::HashMap;

/// A shorter value could be an ordinary word.
const MIN_LEN: usize = 12;

#[derive(Default)]
pub struct Echoes {
    /// What each open exchange's request carried, until its response is known to be no refusal.
    secrets: HashMap<u64, Vec<String>>,
}

impl Echoes {
    pub fn expect(&mut self, exchange: u64, secret: &str) {
        if secret.len() >= MIN_LEN {
            self.secrets.entry(exchange).or_default().push(secret.to_owned());
        }
    }

    #[inline]
    pub fn withhold(&mut self, record: &mut Record<'_>) {
        if self.secrets.is_empty() {
            return;
        }
        match &mut record.body {
            Body::ResponseHead(head) => {
                let Some(secrets) = self.secrets.get(&head.exchange) else { return };
                for (_, value) in &mut head.headers {
                    withhold_in_text(secrets, value);
                }
                // A result is the server's own message, which is recorded as it is.
                if head.status < 400 {
                    self.secrets.remove(&head.exchange);
                }
            }
            Body::Payload(payload) if payload.stream.channel == Channel::ServerToClient => {
                if let Some(secrets) = self.secrets.get(&payload.stream.exchange) {
                    withhold_in_payload(secrets, payload);
                }
            }
            Body::End(end) if end.stream.channel == Channel::ServerToClient => {
                self.secrets.remove(&end.stream.exchange);
            }
            _ => {}
        }
    }
}

pub fn withhold_in_text(secrets: &[String], text: &mut String) {
    if let Some(kept) = without(secrets, text) {
        *text = kept;
    }
}

pub fn withhold_in_payload(secrets: &[String], payload: &mut Payload<'_>) {
    if let Ok(text) = str::from_utf8(&payload.bytes)
        && let Some(kept) = without(secrets, text)
    {
        payload.bytes = kept.into_bytes().into();
        payload.flags |= PayloadFlags::REDACTED;
    }
}

/// `None` if the text has none of them.
fn without(secrets: &[String], text: &str) -> Option<String> {
    if !secrets.iter().any(|secret| text.contains(secret)) {
        return None;
    }
    let mut kept = text.to_owned();
    for secret in secrets {
        kept = kept.replace(secret, WITHHELD);
    }
    Some(kept)
}
