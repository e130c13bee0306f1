//! The servers and their sessions, with the state of each.

use super::answer::Draft;
use super::names;
use super::shelf::{NO_SESSIONS, Shelf};
use super::shelved::Shelved;
use crate::analysis::stats::Overview;
use crate::text::{self, units};
use anyhow::{Result, ensure};
use indexmap::IndexMap;
use mcpcap::Traits;
use std::time::Duration;

/// A list must come at once, so a larger capture is not checked for it.
const CHECKED_SIZE_LIMIT: u64 = 256 << 10;

pub fn write(
    shelf: &mut Shelf,
    since: Option<Duration>,
    label: Option<&str>,
    draft: &mut Draft<'_>,
) -> Result<()> {
    let mut sessions = shelf.sessions()?;
    draft.add_rows(&shelf.unreadable(), |why| Ok(format!("Unreadable: {why}")))?;
    if sessions.is_empty() {
        draft.advise(NO_SESSIONS);
        return Ok(());
    }
    if let Some(label) = label {
        let labels = names::labels(&sessions);
        sessions.retain(|shelved| shelved.start.label == label);
        ensure!(!sessions.is_empty(), "no session has the label {label}; the labels are: {labels}");
    }
    let count = sessions.len();
    sessions.retain(|shelved| since.is_none_or(|since| shelved.was_active_within(since)));

    let mut counts: IndexMap<&str, usize> = IndexMap::new();
    for shelved in &sessions {
        *counts.entry(&shelved.start.label).or_default() += 1;
    }
    let servers = counts.iter().map(|(label, count)| format!("{} ({count})", text::excerpt(label, 60)));
    draft.add_line(&format!("Servers, with their sessions: {}", text::some_of(servers, 40)));
    draft.add_line(&format!("{} of {}, newest first:", sessions.len(), units::count(count, "session")));
    draft.add_rows(&sessions, |shelved| Ok(row(shelf, shelved)))
}

/// `0123456789ab tides 2026-03-01 14:05:09 stdio, live: failing (call-hung)`.
fn row(shelf: &Shelf, shelved: &Shelved) -> String {
    let start = &shelved.start;
    let began = units::date_and_time(units::wall(start.wall));
    let mut row =
        format!("{} {} {began} {}", start.id, text::excerpt(&start.label, 60), Overview::transport(start));
    let remarks = [
        (shelved.is_live(), ", live"),
        (start.traits.contains(Traits::REPLAY), ", a replay"),
        (start.traits.contains(Traits::PROBE), ", a probe"),
    ];
    row.extend(remarks.into_iter().filter(|(holds, _)| *holds).map(|(_, remark)| remark));
    if shelved.is_named() {
        row += &shelf.redact(&format!(", in {}", shelved.path.display()));
    }
    format!("{row}: {}", state(shelf, shelved).unwrap_or("unreadable".to_owned()))
}

fn state(shelf: &Shelf, shelved: &Shelved) -> Result<String> {
    if shelved.version().bytes > CHECKED_SIZE_LIMIT {
        return Ok("large, so not checked yet".to_owned());
    }
    let broken = shelf.rules_broken(shelved)?;
    for (word, rules) in [("failing", broken.failing), ("suspect", broken.suspect)] {
        if !rules.is_empty() {
            return Ok(format!("{word} ({})", text::some_of(rules, 2)));
        }
    }
    Ok("ok".to_owned())
}
