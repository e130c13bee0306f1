//! Which entries belong to which server.

use super::entry::Entry;
use crate::json::hash_of;
use crate::protocol::{EVENT_STREAM, sse};
use crate::record::http::head;
use crate::traffic::{Origin, Place, Role, ServerId, Sorter};
use indexmap::IndexMap;
use mcpcap::{RequestHead, Start};
use std::collections::{HashMap, HashSet};

/// All that a HAR has of one server.
pub struct Traffic {
    pub start: Start,
    /// In the order of their requests. Never empty.
    pub(super) exchanges: Vec<Exchange>,
    /// It speaks HTTP+SSE, and the HAR lacks the events of its stream, and so every answer.
    pub(super) lacks_stream: bool,
    /// Some of the HAR's entries cannot be read.
    pub(super) may_lack_entries: bool,
}

pub struct Exchange {
    pub entry: Entry,
    pub role: Role,
    pub head: RequestHead,
}

/// The server that was first used last comes first.
pub fn sort(mut entries: Vec<Entry>) -> Vec<Traffic> {
    entries.sort_by_key(|entry| entry.times.sent);
    // A preflight or a sign-in may come before the request that shows a URL to be a server's.
    let mut sorter = Sorter::default();
    discover(&mut sorter, &entries);

    let mut by_server: IndexMap<ServerId, Vec<Exchange>> = IndexMap::new();
    for entry in entries {
        let Some(place) = sort_and_learn(&mut sorter, &entry) else { continue };
        let exchanges = by_server.entry(place.server).or_default();
        let mut head = RequestHead::default();
        head.exchange = exchanges.len() as u64 + 1;
        head.method.clone_from(&entry.method);
        head.headers.clone_from(&entry.headers);
        head::locate(&mut head, &sorter[place.server], &entry.address, place.role);
        // Without a `Host`, `check` concludes nothing from a header that is missing.
        if !entry.has_all_headers() {
            head.headers.clone_from(&entry.headers);
        }
        exchanges.push(Exchange { entry, role: place.role, head });
    }

    let mut labels = HashSet::new();
    let mut servers = Vec::new();
    for (server, exchanges) in by_server {
        let mut start = head::start(&sorter[server], |label| labels.contains(label));
        labels.insert(start.label.clone());
        start.wall = exchanges[0].entry.times.sent.timestamp_micros();
        // The same each time that the file is read.
        start.id = format!("{:012x}", hash_of((&start.target, start.wall)) >> 16);
        servers.push(Traffic::new(start, exchanges));
    }
    servers.reverse();
    servers
}

fn discover(sorter: &mut Sorter, entries: &[Entry]) {
    // The streams whose `endpoint` event the HAR lacks, if they had one.
    let mut unread_streams: HashMap<&Origin, ServerId> = HashMap::new();
    for entry in entries {
        let origin = &entry.address.origin;
        if entry.status() == Some(202)
            && sorter.server_at(&entry.address).is_none()
            && let Some(&server) = unread_streams.get(origin)
            && entry.request().is_mcp()
        {
            sorter.add_alias(entry.address.clone(), server);
        }
        if let Some(place) = sort_and_learn(sorter, entry)
            && entry.is_long_lived()
            && entry.response_body().is_none()
        {
            unread_streams.insert(origin, place.server);
        }
    }
}

fn sort_and_learn(sorter: &mut Sorter, entry: &Entry) -> Option<Place> {
    let place = sorter.sort(&entry.request())?;
    let Some(response) = &entry.response else { return Some(place) };
    sorter.learn_from_head(place, &entry.address, response.status, &response.headers);
    if let Some(body) = &response.body
        && entry.method == "GET"
        && response.status == 200
    {
        let _ = sorter.learn_from_body(place, &entry.address, body);
    }
    Some(place)
}

impl Traffic {
    fn new(start: Start, mut exchanges: Vec<Exchange>) -> Self {
        let lacks_stream = lacks_legacy_stream(&exchanges);
        if lacks_stream {
            // Otherwise they would be held to the rules of streamable HTTP.
            for exchange in exchanges.iter_mut().filter(|exchange| exchange.entry.status() == Some(202)) {
                exchange.head.to_endpoint = false;
            }
        }
        Self { start, exchanges, lacks_stream, may_lack_entries: false }
    }
}

fn lacks_legacy_stream(exchanges: &[Exchange]) -> bool {
    let entries = || exchanges.iter().filter(|exchange| exchange.role == Role::Endpoint).map(|it| &it.entry);
    let is_streamable = entries().any(|entry| entry.method == "POST" && entry.status() == Some(200));
    if is_streamable || entries().any(announces_endpoint) {
        return false;
    }
    let has_unread_stream = entries().any(|entry| entry.is_long_lived() && entry.response_body().is_none());
    let accepts_stream = |entry: &Entry| entry.header("accept").is_some_and(|it| it.contains(EVENT_STREAM));
    entries().any(|entry| entry.status() == Some(202) && (has_unread_stream || !accepts_stream(entry)))
}

fn announces_endpoint(entry: &Entry) -> bool {
    let first = entry.response_body().and_then(sse::first_with_data);
    entry.is_long_lived() && first.is_some_and(|event| event.name == b"endpoint")
}
