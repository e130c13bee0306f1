//! A diff as a page of text: the summary, and then the changes from the gravest down.

mod detail;
mod fold;

use super::{Line, Page, Tone, state, verdict};
use crate::analysis::Verdict;
use crate::analysis::diff::{Change, Diff, Severity, Sides};
use crate::session::Session;
use crate::text::{self, units};
use detail::note_omitted;
use fold::Fold;
use indexmap::IndexSet;

// What is beyond these is left to `--json`.
const ENTRIES_PER_SECTION: usize = 25;
const DETAILS_PER_CHANGE: usize = 12;
const SUBJECTS_PER_ENTRY: usize = 3;

/// The most bytes that are shown of a subject.
const SUBJECT_LIMIT: usize = 200;

fn heading(severity: Severity) -> &'static str {
    match severity {
        Severity::Breaking => "Breaking: callers that worked can fail",
        Severity::Trust => "Trust: the model or the user is told something else",
        Severity::Result => "Result: calls return something else",
        Severity::Slow => "Slow: calls take longer",
        Severity::Harmless => "Harmless",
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

/// A section for each severity, and then what was not compared.
pub fn changes(diff: &Diff, page: &mut Page) {
    sections(diff, ENTRIES_PER_SECTION, page);
}

/// For a reader who turns pages, and has no `--json`.
pub fn all_changes(diff: &Diff, page: &mut Page) {
    sections(diff, usize::MAX, page);
}

fn sections(diff: &Diff, limit: usize, page: &mut Page) {
    for section in diff.changes.chunk_by(|one, next| one.severity == next.severity) {
        page.heading(heading(section[0].severity));
        describe_changes(section, limit, page);
    }
    if !diff.uncompared.is_empty() {
        page.heading("Not compared");
    }
    for uncompared in diff.uncompared.iter().take(limit) {
        let subject = Line::of(Tone::Key, format!("  {}", text::excerpt(&uncompared.subject, SUBJECT_LIMIT)));
        page.hanging(4, subject.and(Tone::Warning, format!("  {}", uncompared.why)));
    }
    note_omitted(page, "  ", diff.uncompared.len(), limit);
}

pub fn describe_changes<'a>(changes: impl IntoIterator<Item = &'a Change>, limit: usize, page: &mut Page) {
    let folds = fold::of(changes);
    for fold in folds.iter().take(limit) {
        page.hanging(4, title(fold));
        for detail in fold.details.iter().take(DETAILS_PER_CHANGE) {
            detail::describe(detail, fold.changes[0].kind, page);
        }
        note_omitted(page, "    ", fold.details.len(), DETAILS_PER_CHANGE);
    }
    note_omitted(page, "  ", folds.len(), limit);
}

/// `! sum  arguments.a is gone  frames 2 → 2`.
fn title(fold: &Fold<'_>) -> Line {
    let first = fold.changes[0];
    let subjects: IndexSet<_> =
        fold.changes.iter().map(|change| text::excerpt(&change.subject, SUBJECT_LIMIT)).collect();
    let count: usize = fold.changes.iter().map(|change| change.count).sum();

    let mut line = Line::of(Tone::Error, if first.regression { "! " } else { "  " });
    line.push(Tone::Key, text::some_of(&subjects, SUBJECTS_PER_ENTRY));
    line.push(Tone::Plain, format!("  {}", fold.summary));
    if count > subjects.len() {
        line.push(Tone::Strong, format!("  ×{}", units::grouped(count as u64)));
    }
    if subjects.len() > 1 {
        return line;
    }
    match (first.frames.before, first.frames.after) {
        (Some(before), Some(after)) => line.push(Tone::Dim, format!("  frames {before} → {after}")),
        (Some(only), None) | (None, Some(only)) => line.push(Tone::Dim, format!("  frame {only}")),
        (None, None) => {}
    }
    line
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
