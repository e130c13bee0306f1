//! Compares the output that a page shows with what its command printed.

use regex::Regex;
use similar::{Algorithm, DiffTag};
use std::sync::LazyLock;

/// On a line of its own, it stands for any number of lines.
const ELLIPSIS: &str = "…";

/// What differs from one run to the next, and the word that replaces it in a comparison.
const VARYING: &[(&str, &str)] = &[
    (r"\b\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:[\d.]+Z?)?", "DATE"),
    (r"\b\d\d:\d\d:\d\d\.\d+", "TIME"),
    (r#"\b[\d.]+(µs|ms|s)\b|"duration_ms": ?[\d.]+"#, "DURATION"),
    (r"\b\d{8}-\d{6}-[0-9a-f]{4}\b", "BACKUP"),
    (r"\b[0-9a-f]{12}\b", "SESSION"),
    // A capture's size depends on the times and paths in it.
    (r"\b[\d.]+kB\b", "SIZE"),
    // A line of stderr can be recorded before or after a message that was written at the same moment.
    (r"\bframes? \d+((, | → )\d+)*|\b\d+ TIME", "FRAMES"),
];

static PATTERNS: LazyLock<Vec<(Regex, &str)>> =
    LazyLock::new(|| VARYING.iter().map(|&(pattern, word)| (Regex::new(pattern).unwrap(), word)).collect());

/// Spacing is ignored too, since columns and line breaks move with the width of what varies.
fn normalize(text: &str) -> String {
    let mut text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    for (pattern, word) in PATTERNS.iter() {
        text = pattern.replace_all(&text, *word).into_owned();
    }
    text
}

fn matches(shown: &[&str], printed: &str) -> bool {
    let parts: Vec<String> = shown
        .split(|line| *line == ELLIPSIS)
        .map(|lines| regex::escape(&normalize(&lines.join("\n"))))
        .collect();
    let pattern = Regex::new(&format!("^{}$", parts.join(".*"))).unwrap();
    pattern.is_match(&normalize(printed))
}

/// The lines that the page should show. Those that are still true stay as they are, and so does each `…`.
pub fn correct<'a>(shown: &[&'a str], printed: &'a str) -> Vec<&'a str> {
    if matches(shown, printed) {
        return shown.to_vec();
    }
    let printed_lines: Vec<&str> = printed.lines().map(str::trim_end).collect();
    let old: Vec<String> = shown.iter().map(|line| normalize(line)).collect();
    let new: Vec<String> = printed_lines.iter().map(|line| normalize(line)).collect();

    let mut corrected = Vec::new();
    for change in similar::capture_diff_slices(Algorithm::Myers, &old, &new) {
        let old_lines = &shown[change.old_range()];
        if change.tag() == DiffTag::Equal {
            corrected.extend(old_lines);
        } else {
            corrected.extend(shorten_like(old_lines, &printed_lines[change.new_range()]));
        }
    }
    corrected
}

/// If `old` has a `…`, this keeps as many lines at each end of `new` as `old` has around it.
fn shorten_like<'a>(old: &[&str], new: &[&'a str]) -> Vec<&'a str> {
    let Some(before) = old.iter().position(|line| *line == ELLIPSIS) else {
        return new.to_vec();
    };
    let after = old.iter().rev().take_while(|line| **line != ELLIPSIS).count();
    if new.len() <= before + after {
        return new.to_vec();
    }
    [&new[..before], &[ELLIPSIS], &new[new.len() - after..]].concat()
}

#[test]
fn only_what_varies_is_ignored() {
    let shown = ["9 10:00:01.097 → get_tide  16.5ms ok  137B"];
    assert!(matches(&shown, "10 23:59:59.000 → get_tide 1.2s ok\n137B\n"));
    assert!(!matches(&shown, "9 10:00:01.097 → get_tide  16.5ms ERROR  137B"));
    assert!(!matches(&shown, "9 10:00:01.097 → get_tide  16.5ms ok  138B"));
    assert!(!matches(&shown, "9 10:00:01.097 → get_tide  16.5ms ok  137B\nmore"));
}

#[test]
fn an_ellipsis_stands_for_lines_in_its_place() {
    assert!(matches(&["a", "…", "d"], "a\nb\nc\nd\n"));
    assert!(!matches(&["a", "…", "c"], "a\nb\nc\nd\n"));
    assert!(!matches(&["…", "c", "…", "b", "…"], "a\nb\nc\nd\n"));
}

#[test]
fn a_correction_keeps_true_lines_and_ellipses() {
    let corrected = correct(&["took 1.0s", "old", "…", "end"], "took 2.0s\nnew\nb\nc\nend\n");
    assert_eq!(corrected, ["took 1.0s", "new", "…", "end"]);
}
