//! A session in numbers. [`Stats`] is the JSON that scripts depend on.

mod histogram;
mod history;
mod overview;
mod tally;
mod tokens;
mod tools;
mod top;
mod trend;

pub use histogram::Bucket;
pub use history::{History, HistoryBuilder, Series};
pub use overview::Overview;
pub use tally::{Counts, Group};
pub use tokens::{Tokenizer, Tokens};
pub use tools::Tool;
pub use trend::{Direction, Half, Trend};

use crate::analysis::check::unused;
use crate::query::Filter;
use crate::session::{Call, CallId, FrameId, Session, Timing};
use crate::text::units;
use anyhow::Result;
use histogram::Histogram;
use serde::Serialize;
use std::time::Duration;
use tally::Tallies;
use top::Top;

#[derive(Serialize)]
pub struct Stats {
    #[serde(flatten)]
    pub overview: Overview,
    pub frames: usize,
    pub dropped: u64,
    pub calls: Counts,
    /// Those that were called, most often first, then those that were only offered.
    pub tools: Vec<Tool>,
    pub methods: Vec<Group>,
    pub histogram: Vec<Bucket>,
    pub slowest: Vec<Notable>,
    pub largest: Vec<Notable>,
    pub never_called: Vec<String>,
    /// Why the client may not know of every tool.
    pub unseen_tools: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<Tokens>,
}

/// One of the slowest calls, or of those with the largest results.
#[derive(Serialize)]
pub struct Notable {
    /// The request of a slow call, or the response that holds a large result.
    pub frame: u64,
    pub name: String,
    #[serde(rename = "duration_ms", serialize_with = "units::serialize_milliseconds")]
    pub duration: Duration,
    pub result_bytes: u32,
    #[serde(skip)]
    pub call: CallId,
}

impl Notable {
    fn new(session: &Session, id: CallId, frame: FrameId, timing: Timing) -> Self {
        let call = &session[id];
        Self {
            frame: session.number(frame),
            name: session.call_name(call).to_owned(),
            duration: session.duration(call, timing),
            result_bytes: call.result_bytes,
            call: id,
        }
    }
}

impl Stats {
    pub fn of(filter: &Filter<'_>) -> Result<Self> {
        let Filter { session, timing, .. } = *filter;
        if filter.matches_everything() {
            return Ok(Self::of_calls(session, session.frame_count(), session.calls(), timing));
        }
        let frames = filter.frames()?;
        let ids = filter.matcher().calls_in(&frames)?;
        let calls = ids.into_iter().map(|id| (id, &session[id]));
        Ok(Self::of_calls(session, frames.len(), calls, timing))
    }

    /// Fills in [`Self::tokens`]. This is a step of its own because it reads every tool's results.
    pub fn count_tokens(&mut self, filter: &Filter<'_>) -> Result<()> {
        let calls = filter.calls()?;
        self.tokens = Some(Tokens::of(filter.session, &calls, &self.never_called)?);
        Ok(())
    }

    pub fn of_calls<'a>(
        session: &Session,
        frames: usize,
        calls: impl Iterator<Item = (CallId, &'a Call)>,
        timing: Timing,
    ) -> Self {
        let mut totals = Totals::default();
        for (id, call) in calls {
            if call.is_counted() {
                totals.add(session, id, call, timing);
            }
        }
        let slowest = totals.slowest_calls(session, timing);
        let largest = totals.largest_results(session, timing);
        let groups = totals.tallies.into_groups(session);
        let never_called = tools::never_called(session);
        Self {
            overview: Overview::of(session),
            frames,
            dropped: session.dropped(),
            calls: totals.counts,
            tools: tools::list(session, groups.tools, &never_called),
            methods: groups.methods,
            histogram: totals.histogram.buckets(),
            slowest,
            largest,
            never_called,
            unseen_tools: unused::unseen(session),
            tokens: None,
        }
    }
}

/// All that is gathered in the one pass over the calls.
#[derive(Default)]
struct Totals {
    counts: Counts,
    tallies: Tallies,
    histogram: Histogram,
    by_duration: Top<Duration>,
    by_result_bytes: Top<u32>,
}

impl Totals {
    #[inline]
    fn add(&mut self, session: &Session, id: CallId, call: &Call, timing: Timing) {
        let duration = session.duration(call, timing);
        self.counts.add(call.outcome(), session.is_hung(call, timing));
        self.tallies.add(call, duration);
        self.by_duration.add(id, duration);
        if call.outcome().is_answered() {
            self.by_result_bytes.add(id, call.result_bytes);
            self.histogram.add(duration);
        }
    }

    fn slowest_calls(&self, session: &Session, timing: Timing) -> Vec<Notable> {
        self.by_duration.calls().map(|id| Notable::new(session, id, session[id].request, timing)).collect()
    }

    fn largest_results(&self, session: &Session, timing: Timing) -> Vec<Notable> {
        let mut largest = Vec::new();
        for id in self.by_result_bytes.calls() {
            // A call that failed in HTTP has no response.
            if let Some(frame) = session.answer_frame(id) {
                largest.push(Notable::new(session, id, frame, timing));
            }
        }
        largest
    }
}
