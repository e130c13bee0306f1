//! Which entries belong to which server.

use super::entry::Entry;
use crate::json::hash_of;
use crate::protocol::{EVENT_STREAM, sse};
use crate::record::http::head;
use crate::traffic::{Assignment, Origin, SERVER_LIMIT, ServerId, Sorter};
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
    pub has_credentials: bool,
    /// Its call may have been answered on another stream, whose events the HAR lacks.
    pub is_answered_unseen: bool,
    pub head: RequestHead,
}

/// The server that was first used last comes first.
pub fn sort(mut entries: Vec<Entry>, warnings: &mut Vec<String>) -> Vec<Traffic> {
    entries.sort_by_key(|entry| entry.times.sent);
    // A preflight or a sign-in may come before the request that shows a URL to be a server's.
    let mut sorter = Sorter::default();
    discover(&mut sorter, &entries);
    if sorter.is_over_limit {
        warnings.push(format!("only its first {SERVER_LIMIT} servers are read"));
    }

    let mut by_server: IndexMap<ServerId, Vec<Exchange>> = IndexMap::new();
    for entry in entries {
        let Some(assigned) = sort_and_learn(&mut sorter, &entry) else { continue };
        let exchanges = by_server.entry(assigned.server).or_default();
        let mut head = RequestHead::default();
        head.exchange = exchanges.len() as u64 + 1;
        head.method.clone_from(&entry.method);
        head.headers.clone_from(&entry.headers);
        head::locate(&mut head, &sorter[assigned.server], &entry.address, assigned.role);
        // Without a `Host`, `check` concludes nothing from a header that is missing.
        if entry.has_all_headers() {
            head::add_host(&mut head, &entry.address);
        }
        let has_credentials = assigned.has_credentials;
        exchanges.push(Exchange { entry, has_credentials, is_answered_unseen: false, head });
    }

    let mut labels = HashSet::new();
    let mut servers = Vec::new();
    for (server, exchanges) in by_server {
        let mut start = head::start(&sorter[server], |label| labels.contains(label));
        labels.insert(start.label.clone());
        start.wall = exchanges[0].entry.times.sent.timestamp_micros();
        // The same each time that the file is read.
        let outline: Vec<_> = exchanges.iter().map(|it| (it.entry.times.ended, it.entry.status())).collect();
        start.id = format!("{:012x}", hash_of((&start.target, outline)) >> 16);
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
        if entry.announced_endpoint().is_some() && sorter.server_at(&entry.address).is_none() {
            sorter.discover(entry.address.clone());
        }
        if let Some(assigned) = sort_and_learn(sorter, entry)
            && entry.is_unread_stream()
        {
            unread_streams.insert(origin, assigned.server);
        }
    }
}

fn sort_and_learn(sorter: &mut Sorter, entry: &Entry) -> Option<Assignment> {
    let assigned = sorter.sort(&entry.request())?;
    let Some(response) = &entry.response else { return Some(assigned) };
    sorter.learn_from_head(assigned, &entry.address, response.status, &response.headers);
    if let Some(body) = &response.body
        && assigned.may_name_urls(response.status)
    {
        let _ = sorter.learn_from_body(assigned, &entry.address, body);
    }
    Some(assigned)
}

impl Traffic {
    fn new(start: Start, mut exchanges: Vec<Exchange>) -> Self {
        let lacks_stream = lacks_legacy_stream(&exchanges);
        if lacks_stream {
            // Otherwise they would be held to the rules of streamable HTTP.
            for exchange in exchanges.iter_mut().filter(|exchange| exchange.entry.status() == Some(202)) {
                exchange.head.to_endpoint = false;
                let request = exchange.entry.request();
                exchange.is_answered_unseen =
                    request.field("id").is_some() && request.field("method").is_some();
            }
        }
        mark_resumed(&mut exchanges);
        Self { start, exchanges, lacks_stream, may_lack_entries: false }
    }
}

fn mark_resumed(exchanges: &mut [Exchange]) {
    let unread = exchanges.iter().map(|it| &it.entry).filter(|it| it.is_unread_stream());
    let resumed_after: HashSet<Vec<u8>> =
        unread.filter_map(|entry| entry.header("last-event-id")).map(Vec::from).collect();
    if resumed_after.is_empty() {
        return;
    }
    for exchange in exchanges.iter_mut().filter(|exchange| exchange.entry.method == "POST") {
        let mut fields = sse::fields(exchange.entry.response_body().unwrap_or_default());
        exchange.is_answered_unseen |= fields.any(|(name, id)| name == b"id" && resumed_after.contains(id));
    }
}

fn lacks_legacy_stream(exchanges: &[Exchange]) -> bool {
    let entries = || exchanges.iter().filter(|exchange| exchange.head.to_endpoint).map(|it| &it.entry);
    let is_streamable = entries().any(|entry| entry.method == "POST" && entry.status() == Some(200));
    if is_streamable || entries().any(|entry| entry.announced_endpoint().is_some()) {
        return false;
    }
    let has_unread_stream = entries().any(Entry::is_unread_stream);
    let is_legacy_post = |entry: &Entry| has_unread_stream || !entry.request().accepts(EVENT_STREAM);
    entries().any(|entry| entry.status() == Some(202) && is_legacy_post(entry))
}
