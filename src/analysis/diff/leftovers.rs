//! Compares the unmatched calls tool by tool. Two runs of an agent rarely use the same arguments,
//! but they use the same tools.

use super::fate::Fate;
use super::latency::{self, Shift};
use super::matching::Digest;
use super::{CHANGE_LIMIT, Change, Detail, Kind, Options, Severity, Sides};
use crate::session::{CallId, Session};
use crate::text::units;
use indexmap::IndexMap;
use std::fmt;
use std::time::Duration;

/// One change for each tool or method that has unmatched calls on both sides.
pub fn changes(sessions: Sides<&Session>, leftovers: &Sides<Vec<Digest>>, options: &Options) -> Vec<Change> {
    let calls_before = by_name(sessions.before, &leftovers.before);
    let calls_after = by_name(sessions.after, &leftovers.after);
    let mut changes = Vec::new();
    for (name, before) in &calls_before {
        let Some(after) = calls_after.get(name) else { continue };
        let usage =
            Sides { before: Usage::of(sessions.before, before), after: Usage::of(sessions.after, after) };
        changes.push(compare(name, usage, options));
        if changes.len() == CHANGE_LIMIT {
            break;
        }
    }
    changes
}

fn by_name<'a>(session: &'a Session, digests: &[Digest]) -> IndexMap<&'a str, Vec<CallId>> {
    let mut calls: IndexMap<&str, Vec<CallId>> = IndexMap::new();
    for digest in digests {
        let name = session.call_name(&session[digest.call]);
        calls.entry(name).or_default().push(digest.call);
    }
    calls
}

fn compare(name: &str, usage: Sides<Usage>, options: &Options) -> Change {
    let Sides { before, after } = usage;
    let medians = usage.map(|usage| usage.median);
    let details = vec![
        Detail::new("calls", before.calls, after.calls),
        Detail::new("failures", before.failures, after.failures),
        Detail::milliseconds("p50_ms", medians),
    ];
    let mut change = Change::new(Kind::Leftover, name, format!("{before} → {after}"), details);
    if Shift::of(medians, options) == Some(Shift::Slower) {
        change.set_severity(Severity::Slow);
    }
    change
}

/// One side's unmatched calls to one tool.
#[derive(Clone, Copy)]
struct Usage {
    calls: usize,
    failures: usize,
    median: Duration,
}

impl Usage {
    /// `calls` must not be empty.
    fn of(session: &Session, calls: &[CallId]) -> Self {
        let failures = calls.iter().filter(|&&call| Fate::of(&session[call]).is_failure()).count();
        let mut durations: Vec<Duration> =
            calls.iter().map(|&call| latency::duration(session, call)).collect();
        let middle = (calls.len() - 1) / 2;
        durations.select_nth_unstable(middle);
        Self { calls: calls.len(), failures, median: durations[middle] }
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let calls = units::count(self.calls, "call");
        write!(out, "{calls}, {} failed, p50 {}", self.failures, units::duration(self.median))
    }
}
