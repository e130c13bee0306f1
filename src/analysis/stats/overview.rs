//! Who talked to whom, on which revision, and how it ended.

use crate::session::{Session, ending};
use crate::text::units;
use indexmap::IndexSet;
use mcpcap::{Start, Transport};
use serde::Serialize;
use std::time::Duration;

#[derive(Serialize)]
pub struct Overview {
    pub id: String,
    pub label: String,
    pub transport: &'static str,
    pub started: String,
    #[serde(rename = "duration_ms", serialize_with = "units::serialize_milliseconds")]
    pub duration: Duration,
    pub clients: Vec<String>,
    pub servers: Vec<String>,
    pub revisions: Vec<String>,
    pub ended: String,
    pub comments: Vec<String>,
}

impl Overview {
    pub fn of(session: &Session) -> Self {
        let conversations = session.conversations();
        let clients = conversations.iter().filter_map(|conversation| conversation.client.title());
        let servers =
            conversations.iter().filter_map(|conversation| session.offer(conversation).party.title());
        let revisions = conversations.iter().filter_map(|conversation| conversation.agreed.clone());
        Self {
            id: session.start.id.clone(),
            label: session.start.label.clone(),
            transport: Self::transport(&session.start),
            started: units::rfc3339(units::wall(session.start.wall)),
            duration: session.length(),
            clients: distinct(clients),
            servers: distinct(servers),
            revisions: distinct(revisions),
            ended: ending::sentence(session),
            comments: session.comments().map(str::to_owned).collect(),
        }
    }

    pub fn transport(start: &Start) -> &'static str {
        match start.transport {
            Transport::Stdio => "stdio",
            Transport::Http => "http",
            _ => "unknown",
        }
    }
}

/// Each name once, in the order of first appearance.
fn distinct(names: impl Iterator<Item = String>) -> Vec<String> {
    let names: IndexSet<String> = names.collect();
    names.into_iter().collect()
}
