//! A query that is bound to one session.

use super::Query;
use super::matcher::{Mark, Matcher};
use crate::session::{CallId, FrameId, Payloads, Session, Timing};
use anyhow::Result;
use std::{panic, thread};

/// A search of no more frames than this is not worth a thread.
const SINGLE_THREAD_LIMIT: usize = 50_000;
const THREAD_LIMIT: usize = 8;

/// A query with all that it needs to pick frames and calls from one session.
pub struct Filter<'a> {
    pub query: &'a Query,
    pub session: &'a Session,
    pub timing: Timing,
    /// Sorted.
    marks: Vec<Mark>,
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
        self.matcher_with(self.session.payloads())
    }

    fn matcher_with(&self, payloads: Payloads<'a>) -> Matcher<'_> {
        Matcher::new(&self.query.terms, payloads, self.timing, &self.marks)
    }

    /// The frames that match, in order.
    pub fn frames(&self) -> Result<Vec<FrameId>> {
        let count = self.session.frame_count();
        if self.query.reads_payloads() && count > SINGLE_THREAD_LIMIT {
            return self.frames_in_parallel();
        }
        self.matcher().select(0..count)
    }

    fn frames_in_parallel(&self) -> Result<Vec<FrameId>> {
        let count = self.session.frame_count();
        let threads = thread::available_parallelism().map_or(1, usize::from).min(THREAD_LIMIT);
        thread::scope(|scope| {
            let mut searches = Vec::new();
            for index in 0..threads {
                let start = count * index / threads;
                let end = count * (index + 1) / threads;
                let mut matcher = self.matcher_with(self.session.payloads_in_order());
                searches.push(scope.spawn(move || matcher.select(start..end)));
            }
            let mut frames = Vec::new();
            for search in searches {
                let found = search.join().unwrap_or_else(|payload| panic::resume_unwind(payload));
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
