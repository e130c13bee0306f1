//! Who talked to whom, on which revision, and how it ended.

use crate::session::Session;
use crate::session::ending;
use crate::text::units;

use indexmap::IndexSet;
use mcpcap::{Start, Transport};
use serde::Serialize;

#[derive(Serialize)]
pub struct Overview {
    pub id: String,
    pub label: String,
    pub transport: &'static str,
    pub started: String,
    pub duration_ms: f64,
    pub clients: Vec<String>,
    pub servers: Vec<String>,
    pub revisions: Vec<String>,
    pub ended: String,
    pub comments: Vec<String>,
}

impl Overview {
    pub fn of(session: &Session) -> Self {
        let conversations = session.conversations();
        let distinct =
            |names: &mut dyn Iterator<Item = String>| names.collect::<IndexSet<_>>().into_iter().collect();
        Self {
            id: session.start.id.clone(),
            label: session.start.label.clone(),
            transport: Self::transport(&session.start),
            started: units::rfc3339(units::wall(session.start.wall)),
            duration_ms: units::milliseconds(session.length()),
            clients: distinct(
                &mut conversations.iter().filter_map(|conversation| conversation.client.title()),
            ),
            servers: distinct(
                &mut conversations
                    .iter()
                    .filter_map(|conversation| session.offer(conversation).party.title()),
            ),
            revisions: distinct(
                &mut conversations.iter().filter_map(|conversation| conversation.agreed.clone()),
            ),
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
