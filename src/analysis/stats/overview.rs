//! Who talked to whom, on which revision, and how it ended.

use crate::session::Session;
use crate::session::ending;
use crate::text::{self, units};
use crate::view::state;
use crate::view::{Line, Page, Tone};
use indexmap::IndexSet;
use mcpcap::{Start, Traits, Transport};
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

    pub fn describe(&self, session: &Session, page: &mut Page) {
        let start = &session.start;
        let traits = [
            (Traits::REPLAY, ", a replay"),
            (Traits::FILTERED, ", a filtered copy"),
            (Traits::STRUCTURE_ONLY, ", without values"),
        ];
        let traits: String =
            traits.iter().filter(|(flag, _)| start.traits.contains(*flag)).map(|(_, words)| *words).collect();
        let when = format!(
            "{}, {} long",
            units::date_and_time(units::wall(start.wall)),
            units::duration(session.length())
        );
        page.field(
            "session",
            Line::of(Tone::Strong, &self.label).and(Tone::Plain, format!("  {}  {when}{traits}", self.id)),
        );
        match &start.target {
            Some(target) => page.field("target", target),
            None if start.command.is_empty() => {}
            None => page.field("command", text::excerpt(&shell_words::join(&start.command), 400)),
        }
        let known = |names: &[String], otherwise| match names {
            [] => Line::of(Tone::Dim, otherwise),
            _ => text::some_of(names.iter().map(|name| text::excerpt(name, 80)), 6).into(),
        };
        page.field("client", known(&self.clients, "not named"));
        page.field("server", known(&self.servers, "not named"));
        page.field(
            "protocol",
            known(&self.revisions, "no revision agreed")
                .and(Tone::Plain, format!(" over {}", self.transport)),
        );
        page.field("ended", state::in_full(session));
        self.comments.iter().for_each(|comment| page.field("comment", comment));
        ending::damage(session)
            .take(8)
            .for_each(|damage| page.field("damage", Line::of(Tone::Warning, damage)));
    }
}
