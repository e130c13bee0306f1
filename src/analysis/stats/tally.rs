//! Counts, percentiles and records, gathered in one pass over the calls.

use crate::protocol::Symbol;
use crate::session::{Call, CallId, Session, Status};
use crate::text::units;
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
    /// These are among the pending and the cancelled.
    pub hung: usize,
}

impl Counts {
    #[inline]
    pub fn add(&mut self, status: Status, is_hung: bool) {
        self.total += 1;
        self.hung += usize::from(is_hung);
        *match status {
            Status::Ok => &mut self.ok,
            Status::Err => &mut self.err,
            Status::Pending => &mut self.pending,
            Status::Cancelled => &mut self.cancelled,
        } += 1;
    }
}

/// The calls of one tool or method. Its times are those of the answered ones.
#[derive(Default, Serialize)]
pub struct Group {
    pub name: String,
    pub calls: usize,
    pub errors: usize,
    pub p50_ms: Option<f64>,
    pub p95_ms: Option<f64>,
    pub p99_ms: Option<f64>,
    pub max_ms: Option<f64>,
    pub request_bytes: u64,
    pub result_bytes: u64,
}

#[derive(Default)]
struct Tally {
    calls: usize,
    errors: usize,
    request_bytes: u64,
    result_bytes: u64,
    durations: Vec<Duration>,
}

impl Tally {
    fn absorb(&mut self, other: Tally) {
        self.calls += other.calls;
        self.errors += other.errors;
        self.request_bytes += other.request_bytes;
        self.result_bytes += other.result_bytes;
        match self.durations.is_empty() {
            true => self.durations = other.durations,
            false => self.durations.extend(other.durations),
        }
    }

    fn group(&mut self, name: &str) -> Group {
        // Nearest rank. Each selection leaves the next to search only what lies above it.
        let (count, mut from) = (self.durations.len(), 0);
        let [p50_ms, p95_ms, p99_ms, max_ms] = [50, 95, 99, 100].map(|percent| {
            let rank = (count * percent).div_ceil(100).checked_sub(1)?;
            let value = *self.durations[from..].select_nth_unstable(rank - from).1;
            from = rank;
            Some(units::milliseconds(value))
        });
        let Self { calls, errors, request_bytes, result_bytes, .. } = *self;
        Group {
            name: name.to_owned(),
            calls,
            errors,
            p50_ms,
            p95_ms,
            p99_ms,
            max_ms,
            request_bytes,
            result_bytes,
        }
    }
}

/// By method and tool.
#[derive(Default)]
pub struct Tallies(IndexMap<(Symbol, Option<Symbol>), Tally, foldhash::fast::RandomState>);

impl Tallies {
    #[inline]
    pub fn add(&mut self, call: &Call, duration: Duration) {
        let tally = self.0.entry((call.method, call.tool)).or_default();
        tally.calls += 1;
        tally.errors += usize::from(call.status() == Status::Err);
        tally.request_bytes += u64::from(call.request_bytes);
        tally.result_bytes += u64::from(call.result_bytes);
        if call.outcome().is_answered() {
            tally.durations.push(duration);
        }
    }

    /// The tools, then the methods, each with the most called first.
    pub fn finish(self, session: &Session) -> (Vec<Group>, Vec<Group>) {
        let (mut tools, mut by_method) = (Vec::new(), IndexMap::<Symbol, Tally>::new());
        for ((method, tool), mut tally) in self.0 {
            tools.extend(tool.map(|tool| tally.group(session.text(tool))));
            by_method.entry(method).or_default().absorb(tally);
        }
        let mut methods: Vec<_> =
            by_method.into_iter().map(|(method, mut tally)| tally.group(session.text(method))).collect();
        tools.sort_by_key(|group| Reverse(group.calls));
        methods.sort_by_key(|group| Reverse(group.calls));
        (tools, methods)
    }
}

/// The few calls with the highest values, highest first.
#[derive(Default)]
pub struct Top(Vec<(u64, CallId)>);

impl Top {
    const LEN: usize = 5;

    #[inline]
    pub fn offer(&mut self, value: u64, call: CallId) {
        if self.0.get(Self::LEN - 1).is_none_or(|lowest| value > lowest.0) {
            self.0.insert(self.0.partition_point(|kept| kept.0 >= value), (value, call));
            self.0.truncate(Self::LEN);
        }
    }

    pub fn calls(self) -> impl Iterator<Item = CallId> {
        self.0.into_iter().map(|kept| kept.1)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn percentiles_are_nearest_rank() {
        let durations = (1..=20).rev().map(std::time::Duration::from_millis).collect();
        let group = super::Tally { durations, ..Default::default() }.group("");
        assert_eq!(
            [group.p50_ms, group.p95_ms, group.p99_ms, group.max_ms],
            [10.0, 19.0, 20.0, 20.0].map(Some)
        );
        assert_eq!(super::Tally::default().group("").p50_ms, None);
    }
}
