//! Who talked to whom and how it ended, at the head of a report.

use super::{Line, Page, Tone, state};
use crate::analysis::stats::Overview;
use crate::session::Session;
use crate::text::{self, units};
use mcpcap::Traits;

/// The most bytes of a command that are shown.
const COMMAND_LIMIT: usize = 400;
/// The most bytes of a name that are shown.
const NAME_LIMIT: usize = 80;
const NAMES_SHOWN: usize = 6;
const DAMAGE_SHOWN: usize = 8;

const TRAIT_NOTES: [(Traits, &str); 5] = [
    (Traits::HAR, ", from a HAR"),
    (Traits::REPLAY, ", a replay"),
    (Traits::PROBE, ", a probe"),
    (Traits::FILTERED, ", a filtered copy"),
    (Traits::STRUCTURE_ONLY, ", without values"),
];

pub fn describe(overview: &Overview, session: &Session, page: &mut Page) {
    let start = &session.start;
    page.field("session", title(overview, session));
    if let Some(target) = &start.target {
        page.field("target", target);
    } else if !start.command.is_empty() {
        page.field("command", text::excerpt(&shell_words::join(&start.command), COMMAND_LIMIT));
    }
    page.field("client", names_or(&overview.clients, "not named"));
    page.field("server", names_or(&overview.servers, "not named"));
    let revisions = names_or(&overview.revisions, "no revision agreed");
    page.field("protocol", revisions.and(Tone::Plain, format!(" over {}", overview.transport)));
    page.field("ended", state::in_full(session));
    for comment in &overview.comments {
        page.field("comment", comment);
    }
    for loss in session.losses.iter().take(DAMAGE_SHOWN) {
        page.field("damage", Line::of(Tone::Warning, loss.to_string()));
    }
}

/// `tides  0123456789ab  2026-03-01 14:05:09, 2.5s long, a replay`.
fn title(overview: &Overview, session: &Session) -> Line {
    let started = units::date_and_time(units::wall(session.start.wall));
    let duration = units::duration(overview.duration);
    let mut line = Line::of(Tone::Strong, &overview.label);
    line.push(Tone::Plain, format!("  {}  {started}, {duration} long", overview.id));
    for (flag, note) in TRAIT_NOTES {
        if session.start.traits.contains(flag) {
            line.push(Tone::Plain, note);
        }
    }
    line
}

fn names_or(names: &[String], placeholder: &str) -> Line {
    if names.is_empty() {
        return Line::of(Tone::Dim, placeholder);
    }
    let names = names.iter().map(|name| text::excerpt(name, NAME_LIMIT));
    Line::from(text::some_of(names, NAMES_SHOWN))
}
