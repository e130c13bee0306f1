//! A query that is bound to one session.

use super::Query;
use super::matcher::{Mark, Matcher, Tester};
use crate::session::{CallId, FrameId, Payloads, Session, Timing};
use anyhow::Result;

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
        Matcher { tester: self.tester(), payloads: self.session.payloads() }
    }

    fn tester(&self) -> Tester<'_> {
        Tester::new(&self.query.terms, self.session, self.timing, &self.marks)
    }

    /// The frames that match, in order.
    pub fn frames(&self) -> Result<Vec<FrameId>> {
        if !self.query.reads_payloads() {
            return self.matcher().select(0..self.session.frame_count());
        }
        let frames: Vec<_> = self.session.frame_ids().collect();
        let search = |frames: &[FrameId], payloads: &mut Payloads<'_>| {
            self.tester().select(frames.iter().copied(), payloads)
        };
        let mut matching = Vec::new();
        self.session.in_parallel(&frames, search, |_, found| {
            matching.extend(found);
            Ok(())
        })?;
        Ok(matching)
    }

    /// The calls whose request or response matches, in order.
    pub fn calls(&self) -> Result<Vec<CallId>> {
        if self.matches_everything() {
            return Ok(self.session.calls().map(|(id, _)| id).collect());
        }
        self.matcher().calls_in(&self.frames()?)
    }
}
