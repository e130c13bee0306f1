//! How far each session got, in a few lines.

use super::{Line, Page, Tone};
use crate::analysis::check::{Findings, Story};
use crate::session::ending;
use crate::text::units;
use foldhash::HashSet;
use indexmap::IndexMap;

const SERVERS_SHOWN: usize = 20;

/// `tides: started, opened on 2025-11-25, 3 tools listed, none called.`
pub fn progress(story: &Story) -> Line {
    Line::of(Tone::Strong, &story.label).and(Tone::Plain, format!(": {}.", story.steps.join(", ")))
}

/// What was due, and how the session ended.
pub fn end(story: &Story) -> String {
    let due = story.next.as_ref().map(|next| format!("Next was {next}. ")).unwrap_or_default();
    // It answers "how did it end?", which a sentence of its own must spell out.
    let ending =
        if story.ending == ending::UNKNOWN { "the capture does not say how it ended" } else { &story.ending };
    let mut letters = ending.chars();
    let first: String = letters.next().into_iter().flat_map(char::to_uppercase).collect();
    format!("{due}{first}{}.", letters.as_str())
}

/// Of several sessions, it tells the last of each server. The servers with a failure come first.
pub fn tell(findings: &Findings, page: &mut Page) {
    let stories = &findings.stories;
    if let [story] = stories.as_slice() {
        page.hanging(2, progress(story));
        page.hanging(2, Line::of(Tone::Dim, format!("  {}", end(story))));
        return;
    }
    let mut servers = IndexMap::<_, Vec<_>>::new();
    for story in stories {
        servers.entry(&story.label).or_default().push(story);
    }
    let failures = findings.findings.iter().filter(|finding| finding.is_failure());
    let failed: HashSet<_> = failures.flat_map(|finding| &finding.sessions).collect();
    let count_failed =
        |sessions: &[&Story]| sessions.iter().filter(|story| failed.contains(&story.session)).count();
    servers.sort_by_cached_key(|_, sessions| count_failed(sessions) == 0);

    for sessions in servers.values().take(SERVERS_SHOWN) {
        let mut line = progress(sessions[sessions.len() - 1]);
        if sessions.len() > 1 {
            line.push(Tone::Dim, format!(" (The last of {} sessions.)", sessions.len()));
        }
        match count_failed(sessions) {
            0 => {}
            _ if sessions.len() == 1 => line.push(Tone::Error, " It had a failure."),
            count => line.push(Tone::Error, format!(" {count} had a failure.")),
        }
        page.hanging(2, line);
    }
    if servers.len() > SERVERS_SHOWN {
        page.line(Line::of(
            Tone::Dim,
            format!("And {}.", units::count(servers.len() - SERVERS_SHOWN, "other server")),
        ));
    }
}
