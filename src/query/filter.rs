//! A query that is bound to one session.

use super::{Matcher, Query};
use crate::session::{CallId, FrameId, Session, Timing};
use anyhow::Result;

/// Fewer frames than this are not worth a thread.
const PARALLEL_FROM: usize = 50_000;
const THREAD_LIMIT: usize = 8;

/// A frame that a finding is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark {
    pub frame: FrameId,
    pub rule: &'static str,
}

/// A query with all that it needs to pick frames and calls from one session.
pub struct Filter<'a> {
    pub query: &'a Query,
    pub session: &'a Session,
    pub timing: Timing,
    /// Sorted.
    pub(super) marks: Vec<Mark>,
}

impl<'a> Filter<'a> {
    /// `marks` may be empty unless the query [asks about findings](Query::asks_about_findings).
    pub fn new(query: &'a Query, session: &'a Session, timing: Timing, mut marks: Vec<Mark>) -> Self {
        marks.sort_unstable();
        Self { query, session, timing, marks }
    }

    pub fn matches_everything(&self) -> bool {
        self.query.is_empty()
    }

    /// For testing frames one at a time.
    pub fn matcher(&self) -> Matcher<'_> {
        Matcher::new(self)
    }

    /// The frames that match, in order.
    pub fn frames(&self) -> Result<Vec<FrameId>> {
        let count = self.session.frame_count();
        if !self.query.reads_payloads() || count <= PARALLEL_FROM {
            return self.matcher().select(0..count);
        }
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(THREAD_LIMIT);
        std::thread::scope(|scope| {
            let mut searches = Vec::new();
            for index in 0..threads {
                let part = count * index / threads..count * (index + 1) / threads;
                searches.push(scope.spawn(move || self.matcher().select(part)));
            }
            let mut frames = Vec::new();
            for search in searches {
                let found = search.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                frames.extend(found?);
            }
            Ok(frames)
        })
    }

    /// The calls whose request or response matches, in order.
    pub fn calls(&self) -> Result<Vec<CallId>> {
        if self.matches_everything() {
            return Ok(self.session.calls().map(|(id, _)| id).collect());
        }
        self.matcher().calls_in(&self.frames()?)
    }
}
