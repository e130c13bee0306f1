//! The keys in a server's URL, which come back in other URLs, in headers and in the sign-in's metadata.

use super::echo::{withhold_in_payload, withhold_in_text};
use super::url;
use foldhash::HashSet;
use mcpcap::{Body, Channel, Header, Payload, Record, RequestHead};

/// The most keys that are remembered at a time.
const KEY_LIMIT: usize = 16;
/// Beyond this many, the announced ids are forgotten.
const ANNOUNCED_LIMIT: usize = 100_000;

/// Takes the records of one session, in order.
#[derive(Default)]
pub struct TargetKeys {
    keys: Vec<String>,
    /// The random parts of the URLs that the server has announced. They tell its sessions apart, so they stay.
    announced: HashSet<String>,
    /// The open exchanges that the endpoint has accepted, or may. Their messages are recorded as they are.
    with_messages: HashSet<u64>,
}

impl TargetKeys {
    #[inline]
    pub fn withhold(&mut self, record: &mut Record<'_>) {
        match &mut record.body {
            Body::Start(start) => {
                if let Some(target) = &mut start.target {
                    self.learn(target);
                    *target = url::withhold(target);
                }
            }
            Body::RequestHead(head) => self.withhold_request(head),
            Body::ResponseHead(head) => {
                self.withhold_headers(&mut head.headers);
                if head.status >= 400 {
                    self.with_messages.remove(&head.exchange);
                }
            }
            Body::Payload(payload) if payload.stream.exchange != 0 => self.withhold_payload(payload),
            Body::End(end) => {
                withhold_in_text(&self.keys, &mut end.detail);
                if end.stream.channel == Channel::ServerToClient {
                    self.with_messages.remove(&end.stream.exchange);
                }
            }
            _ => {}
        }
    }

    /// Remembers the keys of a URL that the server is known by.
    fn learn(&mut self, address: &str) {
        for key in url::keys(address) {
            if !self.announced.contains(key) && !self.keys.iter().any(|known| known == key) {
                // The oldest is most likely the target's own.
                self.keys.truncate(KEY_LIMIT - 1);
                self.keys.push(key.to_owned());
            }
        }
    }

    fn withhold_request(&mut self, head: &mut RequestHead) {
        // A client asks for the metadata of a server under that server's path.
        if head.to_endpoint || head.url.contains("/.well-known/oauth-protected-resource/") {
            self.learn(&head.url);
        }
        if head.to_endpoint && !self.keys.is_empty() {
            self.with_messages.insert(head.exchange);
        }
        withhold_in_text(&self.keys, &mut head.url);
        self.withhold_headers(&mut head.headers);
    }

    fn withhold_headers(&self, headers: &mut [Header]) {
        for (_, value) in headers {
            withhold_in_text(&self.keys, value);
        }
    }

    fn withhold_payload(&self, payload: &mut Payload<'_>) {
        if !self.keys.is_empty() && !self.with_messages.contains(&payload.stream.exchange) {
            withhold_in_payload(&self.keys, payload);
        }
    }

    /// Takes an `endpoint` event, which announces `address`.
    pub fn withhold_announcement(&mut self, address: &str, event: &mut Payload<'_>) {
        if self.announced.len() > ANNOUNCED_LIMIT {
            self.announced.clear();
        }
        self.announced.extend(url::keys(address).into_iter().map(str::to_owned));
        withhold_in_payload(&self.keys, event);
    }
}
