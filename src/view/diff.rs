//! A diff as a page of text, summary first.

use super::{Line, Page, Tone, state, verdict};
use crate::analysis::Verdict;
use crate::analysis::diff::{Change, Detail, Diff, Impact, Kind, Sides};
use crate::session::Session;
use crate::text::words::{self, Run};
use crate::text::{self, align, units};
use serde_json::Value;
use std::cmp::Reverse;

// What is beyond these is left to `--json`.
const CHANGES_PER_KIND: usize = 25;
const DETAILS_PER_CHANGE: usize = 12;
const LINES_PER_TEXT: usize = 40;

// The most bytes that are shown of each.
const SUBJECT_LIMIT: usize = 200;
const PATH_LIMIT: usize = 200;
const VALUE_LIMIT: usize = 240;
const LINE_LIMIT: usize = 400;

/// Two strings are compared word by word if one has more bytes than this.
const SHORT_TEXT_LIMIT: usize = 120;
/// The unchanged lines that are shown around a changed one.
const CONTEXT_LINES: usize = 1;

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
    page.field("before", session_line(sessions.before));
    page.field("after", session_line(sessions.after));
}

fn session_line(session: &Session) -> Line {
    Line::of(Tone::Strong, &session.start.label)
        .and(Tone::Plain, format!("  {}  ", session.start.id))
        .then(&state::in_full(session))
}

/// A section for each kind of change, with its regressions first, and then what was not compared.
pub fn changes(diff: &Diff, page: &mut Page) {
    for section in diff.changes.chunk_by(|one, next| one.kind == next.kind) {
        page.heading(heading(section[0].kind));
        let mut changes: Vec<&Change> = section.iter().collect();
        changes.sort_by_key(|change| Reverse(change.regression));
        for change in changes.into_iter().take(CHANGES_PER_KIND) {
            page.hanging(4, title(change));
            describe_details(change, page);
        }
        note_omitted(page, "  ", section.len(), CHANGES_PER_KIND);
    }
    if !diff.uncompared.is_empty() {
        page.heading("Not compared");
    }
    for uncompared in diff.uncompared.iter().take(CHANGES_PER_KIND) {
        let subject = Line::of(Tone::Key, format!("  {}", text::excerpt(&uncompared.subject, SUBJECT_LIMIT)));
        page.hanging(4, subject.and(Tone::Warning, format!("  {}", uncompared.why)));
    }
    note_omitted(page, "  ", diff.uncompared.len(), CHANGES_PER_KIND);
}

fn note_omitted(page: &mut Page, indent: &str, count: usize, limit: usize) {
    if count > limit {
        page.line(Line::of(Tone::Dim, format!("{indent}and {} more, which --json lists", count - limit)));
    }
}

/// `! sum  breaks callers: arguments.a is gone  frames 2 → 2`.
fn title(change: &Change) -> Line {
    let mark = if change.regression { "! " } else { "  " };
    let mut line = Line::of(Tone::Error, mark);
    line.push(Tone::Key, text::excerpt(&change.subject, SUBJECT_LIMIT));
    match change.impact {
        Some(Impact::Breaking) => line.push(Tone::Error, "  breaks callers"),
        Some(Impact::Trust) => line.push(Tone::Warning, "  changes trust"),
        None => {}
    }
    if !change.summary.is_empty() {
        let separator = if change.impact.is_some() { ": " } else { "  " };
        line.push(Tone::Plain, separator);
        line.push(Tone::Plain, &change.summary);
    }
    if change.count > 1 {
        line.push(Tone::Strong, format!("  ×{}", units::grouped(change.count as u64)));
    }
    match (change.frames.before, change.frames.after) {
        (Some(before), Some(after)) => line.push(Tone::Dim, format!("  frames {before} → {after}")),
        (Some(only), None) | (None, Some(only)) => line.push(Tone::Dim, format!("  frame {only}")),
        (None, None) => {}
    }
    line
}

/// Leaves out the details that would only repeat the title.
fn describe_details(change: &Change, page: &mut Page) {
    if matches!(change.kind, Kind::Added | Kind::Removed | Kind::Leftover | Kind::Latency) {
        return;
    }
    let details: Vec<_> = change.details.iter().filter(|detail| detail.path != "outcome").collect();
    for detail in details.iter().take(DETAILS_PER_CHANGE) {
        describe_detail(detail, change.kind, page);
    }
    note_omitted(page, "    ", details.len(), DETAILS_PER_CHANGE);
}

fn describe_detail(detail: &Detail, kind: Kind, page: &mut Page) {
    let path = Line::of(Tone::Dim, format!("    {}  ", text::excerpt(&detail.path, PATH_LIMIT)));
    let (Some(Value::String(before)), Some(Value::String(after))) = (&detail.before, &detail.after) else {
        page.hanging(6, path.then(&by_values(detail)));
        return;
    };
    let is_prose = matches!(kind, Kind::Description | Kind::Instructions);
    let has_lines = before.contains('\n') || after.contains('\n');
    let is_long = before.len().max(after.len()) > SHORT_TEXT_LIMIT;
    if has_lines && !is_prose {
        page.line(path.trim_end());
        by_lines(before, after, page);
    } else if is_prose || is_long {
        page.hanging(6, path.then(&by_words(before, after)));
    } else {
        page.hanging(6, path.then(&by_values(detail)));
    }
}

/// `"5" → "999"`.
fn by_values(detail: &Detail) -> Line {
    let before = value_cell(detail.before.as_ref(), Tone::Error);
    let after = value_cell(detail.after.as_ref(), Tone::Good);
    before.and(Tone::Plain, " → ").then(&after)
}

fn value_cell(value: Option<&Value>, tone: Tone) -> Line {
    match value {
        Some(value) => Line::of(tone, text::excerpt(&value.to_string(), VALUE_LIMIT)),
        None => Line::of(Tone::Dim, "absent"),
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
    let mut lines = Vec::new();
    for hunk in align::hunks(before, after, CONTEXT_LINES) {
        lines.push(Line::of(Tone::Dim, format!("      line {}", hunk.line)));
        for (tag, line) in hunk.changes {
            let line = text::excerpt(line.trim_end_matches('\n'), LINE_LIMIT);
            lines.push(Line::of(tag.into(), format!("      {tag} {line}")));
        }
    }
    let count = lines.len();
    for line in lines.into_iter().take(LINES_PER_TEXT) {
        page.hanging(8, line);
    }
    note_omitted(page, "      ", count, LINES_PER_TEXT);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::diff::Options;
    use crate::progress::Progress;
    use crate::testing;

    /// The report on a call that succeeded, and now fails with this many values that differ.
    fn report(differences: usize) -> String {
        let call = r#"> {@"id":1,"method":"tools/call","params":{"name":"tide"}}"#;
        let others: String = (1..differences).map(|key| format!(r#","k{key}":1"#)).collect();
        let before = testing::session(&format!("{call}\n< {{@\"id\":1,\"result\":{{}}}}"));
        let after =
            testing::session(&format!("{call}\n< {{@\"id\":1,\"result\":{{\"isError\":true{others}}}}}"));
        let sessions = Sides { before: &before, after: &after };
        let diff = Diff::of(sessions, &Options::default(), &Progress::hidden()).unwrap();
        let mut page = Page::new(Page::REPORT_WIDTH);
        changes(&diff, &mut page);
        page.lines.iter().map(Line::to_string).collect()
    }

    #[test]
    fn only_the_values_that_are_left_out_are_counted() {
        assert!(!report(DETAILS_PER_CHANGE).contains("more"));
        assert!(report(DETAILS_PER_CHANGE + 2).contains("and 2 more"));
    }
}
