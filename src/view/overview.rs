//! Who talked to whom and how it ended, at the head of a report.

use super::{Line, Page, Tone, state};
use crate::analysis::stats::Overview;
use crate::session::{Session, ending};
use crate::text::{self, units};
use mcpcap::Traits;

pub fn describe(overview: &Overview, session: &Session, page: &mut Page) {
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
        Line::of(Tone::Strong, &overview.label)
            .and(Tone::Plain, format!("  {}  {when}{traits}", overview.id)),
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
    page.field("client", known(&overview.clients, "not named"));
    page.field("server", known(&overview.servers, "not named"));
    page.field(
        "protocol",
        known(&overview.revisions, "no revision agreed")
            .and(Tone::Plain, format!(" over {}", overview.transport)),
    );
    page.field("ended", state::in_full(session));
    overview.comments.iter().for_each(|comment| page.field("comment", comment));
    ending::damage(session).take(8).for_each(|damage| page.field("damage", Line::of(Tone::Warning, damage)));
}
