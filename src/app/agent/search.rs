//! The parts of a long text that match a pattern.

use super::answer::Draft;
use crate::text::units;
use anyhow::{Context, Result};
use regex::{Regex, RegexBuilder};
use std::collections::BTreeSet;
use std::ops::Range;

/// How many bytes are shown on each side of a match in a long line.
const MARGIN: usize = 150;
const LINES_AROUND: usize = 1;

pub fn pattern(text: &str) -> Result<Regex> {
    RegexBuilder::new(text).case_insensitive(true).build().context("search takes a regular expression")
}

/// A match, with what stands before and after it.
pub fn around(text: &str, found: Range<usize>) -> String {
    let start = text.floor_char_boundary(found.start.saturating_sub(MARGIN));
    let end = text.floor_char_boundary(found.end.min(found.start + MARGIN) + MARGIN);
    let before = if start > 0 { "…" } else { "" };
    let after = if end < text.len() { "…" } else { "" };
    format!("{before}{}{after}", &text[start..end])
}

/// Writes the lines that match, and their neighbours, as grep does.
pub fn write(text: &str, pattern: &Regex, draft: &mut Draft<'_>) -> Result<()> {
    let lines: Vec<_> = text.lines().collect();
    let mut shown = BTreeSet::new();
    let mut count = 0;
    for index in (0..lines.len()).filter(|&index| pattern.is_match(lines[index])) {
        shown.extend(index.saturating_sub(LINES_AROUND)..lines.len().min(index + LINES_AROUND + 1));
        count += 1;
    }
    draft.add_line(&format!(
        "{count} of {} match (NUMBER: a match, NUMBER- its neighbour).",
        units::count(lines.len(), "line")
    ));
    for index in shown {
        let line = lines[index];
        let places = matches_apart(line, pattern);
        if places.is_empty() {
            draft.add_line(&format!("{}- {}", index + 1, around(line, 0..MARGIN)));
        }
        draft.add_rows(&places, |place| Ok(format!("{}: {}", index + 1, around(line, place.clone()))))?;
    }
    Ok(())
}

/// Leaves out a match that is shown along with the one before it.
fn matches_apart(line: &str, pattern: &Regex) -> Vec<Range<usize>> {
    let mut places: Vec<Range<usize>> = Vec::new();
    for found in pattern.find_iter(line) {
        if places.last().is_none_or(|last| found.end() > last.start + MARGIN) {
            places.push(found.range());
        }
    }
    places
}
