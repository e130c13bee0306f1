//! What a copy still holds that may be private. No rule can judge it, so the user is shown it.

use crate::redact::PLACEHOLDER_START;
use mcpcap::{Body, Header, Record};
use regex::bytes::Regex;
use std::collections::BTreeSet;

/// About how many different values of each category are collected.
const DISTINCT_LIMIT: usize = 1000;
/// No address or host name is longer.
const LENGTH_LIMIT: usize = 255;

const EMAIL_PATTERN: &str = r"(?-u)[\w.+-]+@(?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,}";
const IP_PATTERN: &str = r"(?-u)\b(?:\d{1,3}\.){3}\d{1,3}\b";
/// A host name counts only in a URL, where it cannot be mistaken for the name of a file.
const HOST_PATTERN: &str = r"(?-u)://(?:[^/\s@\x22]{1,200}@)?(?:[\w-]+\.)+[A-Za-z]{2,}";

/// Hosts that say nothing about anyone.
const PUBLIC_HOSTS: &[&str] = &[
    "localhost",
    "127.0.0.1",
    "0.0.0.0",
    "json-schema.org",
    "modelcontextprotocol.io",
    "www.w3.org",
    "example.com",
];

/// Headers that say nothing about anyone.
const HARMLESS_HEADERS: &[&str] = &[
    "accept",
    "accept-encoding",
    "cache-control",
    "connection",
    "content-length",
    "content-type",
    "date",
    "keep-alive",
    "mcp-method",
    "mcp-protocol-version",
    "sec-fetch-mode",
    "transfer-encoding",
    "vary",
];

pub struct Leftovers {
    pub categories: [Category; 3],
    /// The names of the headers whose values were kept.
    pub headers: BTreeSet<String>,
}

impl Default for Leftovers {
    fn default() -> Self {
        let categories = [
            Category::new("email addresses", EMAIL_PATTERN),
            Category::new("IP addresses", IP_PATTERN),
            Category::new("host names", HOST_PATTERN),
        ];
        Self { categories, headers: BTreeSet::new() }
    }
}

impl Leftovers {
    pub fn scan(&mut self, record: &Record<'_>) {
        match &record.body {
            Body::Start(start) => {
                for text in start.command.iter().chain(&start.target) {
                    self.search(text.as_bytes());
                }
            }
            Body::RequestHead(head) => {
                self.scan_headers(&head.headers);
                self.search(head.peer.as_bytes());
                self.search(head.url.as_bytes());
            }
            Body::ResponseHead(head) => self.scan_headers(&head.headers),
            Body::Payload(payload) => self.search(&payload.bytes),
            _ => {}
        }
    }

    fn scan_headers(&mut self, headers: &[Header]) {
        for (name, value) in headers {
            let may_be_private =
                !HARMLESS_HEADERS.contains(&name.as_str()) && !value.contains(PLACEHOLDER_START);
            if may_be_private && self.headers.len() < DISTINCT_LIMIT && !self.headers.contains(name) {
                self.headers.insert(name.clone());
            }
            if matches!(name.as_str(), "host" | "x-forwarded-host") {
                // Written as in a URL, so that `HOST_PATTERN` finds it.
                self.search(format!("://{value}").as_bytes());
            } else {
                self.search(value.as_bytes());
            }
        }
    }

    fn search(&mut self, bytes: &[u8]) {
        for category in &mut self.categories {
            category.search(bytes);
        }
    }
}

/// One kind of value, and the examples of it that were found.
pub struct Category {
    pub name: &'static str,
    pub found: BTreeSet<String>,
    pattern: Regex,
}

impl Category {
    fn new(name: &'static str, pattern: &str) -> Self {
        Self { name, found: BTreeSet::new(), pattern: Regex::new(pattern).expect("the pattern is valid") }
    }

    fn search(&mut self, bytes: &[u8]) {
        if self.found.len() >= DISTINCT_LIMIT {
            return;
        }
        let matches = self.pattern.find_iter(bytes).filter_map(|found| str::from_utf8(found.as_bytes()).ok());
        let values = matches
            .map(without_url_prefix)
            .filter(|value| !PUBLIC_HOSTS.contains(value) && value.len() <= LENGTH_LIMIT)
            .take(DISTINCT_LIMIT);
        self.found.extend(values.map(str::to_owned));
    }
}

/// Turns `://user@host` into `host`, and leaves other text as it is.
fn without_url_prefix(text: &str) -> &str {
    let Some(authority) = text.strip_prefix("://") else { return text };
    authority.rsplit_once('@').map_or(authority, |(_, host)| host)
}
