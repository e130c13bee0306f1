//! The values at one path, before and after.

use crate::analysis::diff::{Detail, Kind};
use crate::text::words::{self, Run};
use crate::text::{self, align};
use crate::view::{Line, Page, Tone};
use serde_json::Value;

/// What is beyond this is left to `--json`.
const LINES_PER_TEXT: usize = 40;

// The most bytes that are shown of each.
pub const PATH_LIMIT: usize = 200;
const VALUE_LIMIT: usize = 240;
const LINE_LIMIT: usize = 400;

/// Two strings are compared word by word if one has more bytes than this.
const SHORT_TEXT_LIMIT: usize = 120;
/// The unchanged lines that are shown around a changed one.
const CONTEXT_LINES: usize = 1;

pub fn describe(detail: &Detail, kind: Kind, page: &mut Page) {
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

pub fn note_omitted(page: &mut Page, indent: &str, count: usize, limit: usize) {
    if count > limit {
        page.line(Line::of(Tone::Dim, format!("{indent}and {} more, which --json lists", count - limit)));
    }
}
