//! A diff as a page of text, summary first.

use crate::analysis::Verdict;
use crate::analysis::diff::{Change, Detail, Diff, Impact, Kind, Sides};
use crate::session::Session;
use crate::text::words::{self, Run};
use crate::text::{self, align, units};

use super::{Line, Page, Tone, state, verdict};
use serde_json::Value;
use similar::ChangeTag;

/// What is beyond these is left to `--json`.
const CHANGES_OF_A_KIND: usize = 25;
const DETAILS_OF_A_CHANGE: usize = 12;
const LINES_OF_A_TEXT: usize = 40;

fn heading(kind: Kind) -> &'static str {
    match kind {
        Kind::Revision => "Revision",
        Kind::Identity => "Identity",
        Kind::Capabilities => "Capabilities",
        Kind::Instructions => "Instructions",
        Kind::Removed => "Removed",
        Kind::Added => "Added",
        Kind::Schema => "Schemas",
        Kind::Description => "Descriptions",
        Kind::Annotations => "Annotations",
        Kind::Definition => "Definitions",
        Kind::Outcome => "Outcomes",
        Kind::Result => "Results",
        Kind::OnlyBefore => "Calls only before",
        Kind::OnlyAfter => "Calls only after",
        Kind::Leftover => "Calls with other arguments, by tool",
        Kind::Latency => "Latency",
        Kind::Ending => "Ending",
    }
}

pub fn summary(diff: &Diff, verdict: &Verdict, sessions: Sides<&Session>, page: &mut Page) {
    let compared = format!("  ({} compared)", units::count(diff.compared, "call"));
    page.line(verdict::headline(verdict).and(Tone::Dim, compared));
    for (side, session) in [("before", sessions.before), ("after", sessions.after)] {
        let title = Line::of(Tone::Strong, &session.start.label)
            .and(Tone::Plain, format!("  {}  ", session.start.id));
        page.field(side, title.then(&state::in_full(session)));
    }
    diff.notes.iter().for_each(|note| page.field("note", Line::of(Tone::Warning, note)));
}

pub fn changes(diff: &Diff, page: &mut Page) {
    for changes in diff.changes.chunk_by(|one, next| one.kind == next.kind) {
        page.heading(heading(changes[0].kind));
        let mut worst_first: Vec<_> = changes.iter().collect();
        worst_first.sort_by_key(|change| !change.regression);
        worst_first.into_iter().take(CHANGES_OF_A_KIND).for_each(|change| describe(change, page));
        more(page, "  ", changes.len(), CHANGES_OF_A_KIND);
    }
}

fn more(page: &mut Page, indent: &str, count: usize, shown: usize) {
    if count > shown {
        page.line(Line::of(Tone::Dim, format!("{indent}and {} more, which --json lists", count - shown)));
    }
}

fn describe(change: &Change, page: &mut Page) {
    let mut line = Line::of(Tone::Error, if change.regression { "! " } else { "  " })
        .and(Tone::Key, text::excerpt(&change.subject, 200));
    match change.impact {
        Some(Impact::Breaking) => line.push(Tone::Error, "  breaks callers"),
        Some(Impact::Trust) => line.push(Tone::Warning, "  changes trust"),
        None => {}
    }
    if !change.summary.is_empty() {
        line.push(
            Tone::Plain,
            format!("{}{}", if change.impact.is_some() { ": " } else { "  " }, change.summary),
        );
    }
    if change.count > 1 {
        line.push(Tone::Strong, format!("  ×{}", units::grouped(change.count as u64)));
    }
    match (change.frames.before, change.frames.after) {
        (Some(before), Some(after)) => line.push(Tone::Dim, format!("  frames {before} → {after}")),
        (Some(only), None) | (None, Some(only)) => line.push(Tone::Dim, format!("  frame {only}")),
        (None, None) => {}
    }
    page.hanging(4, line);
    if !matches!(change.kind, Kind::Added | Kind::Removed | Kind::Leftover | Kind::Latency) {
        let details = change.details.iter().filter(|detail| detail.path != "outcome");
        details.take(DETAILS_OF_A_CHANGE).for_each(|detail| describe_detail(detail, change.kind, page));
        more(page, "    ", change.details.len(), DETAILS_OF_A_CHANGE);
    }
}

fn describe_detail(detail: &Detail, kind: Kind, page: &mut Page) {
    let path = Line::of(Tone::Dim, format!("    {}  ", text::excerpt(&detail.path, 200)));
    let texts =
        detail.before.as_ref().and_then(Value::as_str).zip(detail.after.as_ref().and_then(Value::as_str));
    let is_prose = matches!(kind, Kind::Description | Kind::Instructions);
    match texts {
        Some((before, after)) if !is_prose && (before.contains('\n') || after.contains('\n')) => {
            page.line(path.trim_end());
            by_lines(before, after, page);
        }
        Some((before, after)) if is_prose || before.len().max(after.len()) > 120 => {
            page.hanging(6, path.then(&by_words(before, after)))
        }
        _ => {
            let shown = |value: &Option<Value>, tone| match value {
                Some(value) => Line::of(tone, text::excerpt(&value.to_string(), 240)),
                None => Line::of(Tone::Dim, "absent"),
            };
            page.hanging(
                6,
                path.then(&shown(&detail.before, Tone::Error))
                    .and(Tone::Plain, " → ")
                    .then(&shown(&detail.after, Tone::Good)),
            );
        }
    }
}

fn by_words(before: &str, after: &str) -> Line {
    let mut line = Line::default();
    for run in words::compare(before, after) {
        let tone = match run {
            Run::Kept(_) => Tone::Plain,
            Run::Removed(_) => Tone::Error,
            Run::Added(_) => Tone::Good,
        };
        line.push(tone, run.to_string());
    }
    line
}

fn by_lines(before: &str, after: &str, page: &mut Page) {
    let mut shown = Vec::new();
    for hunk in align::hunks(before, after, 1) {
        shown.push(Line::of(Tone::Dim, format!("      line {}", hunk.line)));
        let line = |(tag, line): (ChangeTag, &str)| {
            Line::of(tag.into(), format!("      {tag} {}", text::excerpt(line.trim_end_matches('\n'), 400)))
        };
        shown.extend(hunk.changes.into_iter().map(line));
    }
    let count = shown.len();
    shown.into_iter().take(LINES_OF_A_TEXT).for_each(|line| page.hanging(8, line));
    more(page, "      ", count, LINES_OF_A_TEXT);
}
