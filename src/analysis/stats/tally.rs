//! Counts and percentiles of calls: in all, by tool and by method.

use crate::protocol::Symbol;
use crate::session::{Call, Outcome, Session, Status};
use crate::text::units;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use serde::Serialize;
use std::cmp::Reverse;
use std::time::Duration;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub total: usize,
    pub ok: usize,
    pub err: usize,
    pub pending: usize,
    pub cancelled: usize,
    /// Only a HAR can lack their answers.
    #[serde(skip_serializing_if = "is_zero")]
    pub unknown: usize,
    /// These are among the pending and the cancelled.
    pub hung: usize,
    /// These are among the ok.
    #[serde(skip)]
    pub declined: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl Counts {
    #[inline]
    pub fn add(&mut self, outcome: Outcome, is_hung: bool) {
        self.total += 1;
        match outcome.status() {
            Status::Ok => self.ok += 1,
            Status::Err => self.err += 1,
            Status::Pending => self.pending += 1,
            Status::Cancelled => self.cancelled += 1,
            Status::Unknown => self.unknown += 1,
        }
        if is_hung {
            self.hung += 1;
        }
        if outcome == Outcome::Declined {
            self.declined += 1;
        }
    }
}

/// The calls of one tool or method. Its times cover the answered calls, and are `None` without any.
#[derive(Default, Serialize)]
pub struct Group {
    pub name: String,
    pub calls: usize,
    pub errors: usize,
    #[serde(rename = "p50_ms", serialize_with = "units::serialize_optional_milliseconds")]
    pub p50: Option<Duration>,
    #[serde(rename = "p95_ms", serialize_with = "units::serialize_optional_milliseconds")]
    pub p95: Option<Duration>,
    #[serde(rename = "p99_ms", serialize_with = "units::serialize_optional_milliseconds")]
    pub p99: Option<Duration>,
    #[serde(rename = "max_ms", serialize_with = "units::serialize_optional_milliseconds")]
    pub max: Option<Duration>,
    pub request_bytes: u64,
    pub result_bytes: u64,
}

/// Each list has the most called first.
pub struct Groups {
    pub tools: Vec<Group>,
    pub methods: Vec<Group>,
}

/// A tally for each pair of a method and a tool, so that a call costs one lookup.
#[derive(Default)]
pub struct Tallies(IndexMap<Key, Tally, RandomState>);

#[derive(PartialEq, Eq, Hash)]
struct Key {
    method: Symbol,
    tool: Option<Symbol>,
}

impl Tallies {
    #[inline]
    pub fn add(&mut self, call: &Call, duration: Duration) {
        let key = Key { method: call.method, tool: call.tool };
        self.0.entry(key).or_default().add(call, duration);
    }

    pub fn into_groups(self, session: &Session) -> Groups {
        let mut tools = Vec::new();
        let mut by_method: IndexMap<Symbol, Tally> = IndexMap::new();
        for (key, mut tally) in self.0 {
            if let Some(tool) = key.tool {
                tools.push(tally.group(session.text(tool)));
            }
            by_method.entry(key.method).or_default().merge(tally);
        }
        let mut methods = Vec::new();
        for (method, mut tally) in by_method {
            methods.push(tally.group(session.text(method)));
        }
        tools.sort_by_key(|group| Reverse(group.calls));
        methods.sort_by_key(|group| Reverse(group.calls));
        Groups { tools, methods }
    }
}

#[derive(Default)]
pub struct Tally {
    pub calls: usize,
    pub errors: usize,
    request_bytes: u64,
    result_bytes: u64,
    /// Of the answered calls, in no order.
    durations: Vec<Duration>,
}

impl Tally {
    #[inline]
    pub fn add(&mut self, call: &Call, duration: Duration) {
        self.calls += 1;
        self.request_bytes += u64::from(call.request_bytes);
        self.result_bytes += u64::from(call.result_bytes);
        if call.status() == Status::Err {
            self.errors += 1;
        }
        if call.outcome().is_answered() {
            self.durations.push(duration);
        }
    }

    pub fn merge(&mut self, other: Tally) {
        self.calls += other.calls;
        self.errors += other.errors;
        self.request_bytes += other.request_bytes;
        self.result_bytes += other.result_bytes;
        // The list can be long, so it is moved where it need not be copied.
        if self.durations.is_empty() {
            self.durations = other.durations;
        } else {
            self.durations.extend(other.durations);
        }
    }

    pub fn group(&mut self, name: &str) -> Group {
        let mut percentiles = Percentiles { durations: &mut self.durations, previous_index: 0 };
        Group {
            name: name.to_owned(),
            calls: self.calls,
            errors: self.errors,
            p50: percentiles.select(50),
            p95: percentiles.select(95),
            p99: percentiles.select(99),
            max: percentiles.select(100),
            request_bytes: self.request_bytes,
            result_bytes: self.result_bytes,
        }
    }
}

/// Finds nearest-rank percentiles without a full sort. They must be selected in rising order, since
/// each search covers only what lies above the previous result.
struct Percentiles<'a> {
    durations: &'a mut [Duration],
    previous_index: usize,
}

impl Percentiles<'_> {
    fn select(&mut self, percent: usize) -> Option<Duration> {
        if self.durations.is_empty() {
            return None;
        }
        let index = (self.durations.len() * percent).div_ceil(100) - 1;
        let remaining = &mut self.durations[self.previous_index..];
        remaining.select_nth_unstable(index - self.previous_index);
        self.previous_index = index;
        Some(self.durations[index])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_nearest_rank() {
        let durations = (1..=20).rev().map(Duration::from_millis).collect();
        let group = Tally { durations, ..Tally::default() }.group("");
        assert_eq!(group.p50, Some(Duration::from_millis(10)));
        assert_eq!(group.p95, Some(Duration::from_millis(19)));
        assert_eq!(group.p99, Some(Duration::from_millis(20)));
        assert_eq!(group.max, Some(Duration::from_millis(20)));
    }

    #[test]
    fn there_are_no_percentiles_without_an_answered_call() {
        assert_eq!(Tally::default().group("").p50, None);
    }
}
