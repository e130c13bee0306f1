//! All the tools that one client has.

use super::report::{ClientReport, Usage};
use super::server::Server;
use crate::analysis::check::{Fault, Finding, ServerGroup, Signal};
use crate::clients::Limits;
use crate::text;
use chrono::TimeDelta;
use foldhash::HashMap;
use indexmap::IndexMap;

pub struct ClientTools<'a> {
    client: &'a str,
    limits: &'static Limits,
    /// The indexes of the servers whose tools are known.
    members: Vec<usize>,
    uncounted: usize,
}

pub fn of_clients<'a>(servers: &[Server<'a>]) -> Vec<ClientTools<'a>> {
    let mut by_client = IndexMap::<_, Vec<_>>::new();
    for (index, server) in servers.iter().enumerate() {
        if let Some(client) = server.client() {
            by_client.entry(client).or_default().push(index);
        }
    }
    let mut clients = Vec::new();
    for (client, indexes) in by_client {
        let own: Vec<_> = indexes.iter().map(|&index| &servers[index]).collect();
        let in_use = indexes.iter().filter(|&&index| is_in_use(&servers[index], &own));
        let (members, unlisted): (Vec<_>, Vec<_>) =
            in_use.partition(|&&index| servers[index].listing().is_some());
        if !members.is_empty() {
            clients.push(ClientTools { client, limits: own[0].limits(), members, uncounted: unlisted.len() });
        }
    }
    clients
}

/// A server with no entry here may come from a file that we do not know, or may have been removed.
fn is_in_use(server: &Server<'_>, of_client: &[&Server<'_>]) -> bool {
    const SAME_START: TimeDelta = TimeDelta::minutes(1);

    if let Some(entry) = server.entry {
        return entry.is_active();
    }
    let Some(last_change) = of_client.iter().filter_map(|other| Some(other.entry?.modified)).max() else {
        return true;
    };
    let Some(own) = server.sessions.last() else { return false };
    let mut others = of_client.iter().filter_map(|other| other.sessions.last());
    let has_missed_a_start = others.any(|other| other.began > own.ended + SAME_START);
    own.ended > last_change && !has_missed_a_start
}

impl<'a> ClientTools<'a> {
    pub fn group(&self, servers: &[Server<'a>]) -> ServerGroup<'a> {
        let listings = self.members.iter().filter_map(|&index| servers[index].listing());
        ServerGroup { limits: self.limits, servers: listings.collect() }
    }

    pub fn report(&self, usages: &[Option<Usage>]) -> ClientReport {
        let mut total = Usage::default();
        for usage in self.members.iter().filter_map(|&index| usages[index]) {
            total.tools += usage.tools;
            total.tokens += usage.tokens;
            total.never_called += usage.never_called;
            total.never_called_tokens += usage.never_called_tokens;
        }
        ClientReport {
            name: self.client.to_owned(),
            servers: self.members.len(),
            uncounted: self.uncounted,
            usage: total,
            limits: self.limits,
        }
    }

    /// Where a client does not prefix names they collide, which `check` reports.
    pub fn ambiguous_names(&self, servers: &[Server<'a>]) -> Vec<Finding> {
        if self.limits.name_pattern.is_none() {
            return Vec::new();
        }
        let listings = self.group(servers).servers;
        let mut owners = HashMap::default();
        let mut shared = IndexMap::<_, Vec<_>>::new();
        for (index, listing) in listings.iter().enumerate() {
            for tool in listing.tools.names() {
                let owner = *owners.entry(tool).or_insert(index);
                if owner != index {
                    shared.entry([owner, index]).or_default().push(text::excerpt(tool, 60));
                }
            }
        }
        let mut findings = Vec::new();
        for (pair, tools) in shared {
            let [one, other] = pair.map(|index| listings[index]);
            let message = format!(
                "{} and {} both list {}. {} keeps the same name apart by a prefix, but the model may \
                 still pick the wrong one.",
                one.label(),
                other.label(),
                text::some_of(tools, 3),
                self.limits.title
            );
            let fix = "If calls go to the wrong server, turn one of the two tools off.".to_owned();
            let finding = Finding::new("tool-name-ambiguous", Signal::Schema, Fault::Client, message, fix);
            findings.push(Finding { sessions: vec![one.id().to_owned(), other.id().to_owned()], ..finding });
        }
        findings
    }
}
