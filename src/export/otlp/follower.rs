//! Posts the calls of a live session as they end, each once.

use super::collector::Collector;
use super::request;
use super::span::SpanBuilder;
use crate::export::Export;
use crate::query::Filter;
use crate::redact::Rules;
use crate::session::{CallId, Session, State};
use anyhow::Result;

pub struct Follower {
    builder: SpanBuilder,
    /// How many calls have been looked at.
    seen: usize,
    /// Those of them that have not ended.
    open: Vec<CallId>,
}

impl Follower {
    pub fn new(rules: Rules) -> Self {
        Self { builder: SpanBuilder::new(rules), seen: 0, open: Vec::new() }
    }

    /// The calls that have ended since the last time. Once the session is over, all that are left.
    pub fn take_ended(&mut self, session: &Session) -> Vec<CallId> {
        let count = session.calls().len();
        self.open.extend((self.seen..count).map(CallId::at));
        self.seen = count;
        let is_over = session.state != State::Live;
        self.open.extract_if(.., |&mut call| is_over || is_final(session, call)).collect()
    }

    /// Posts those of `ended` that match the filter, and returns their number.
    pub fn post(&mut self, ended: &[CallId], filter: &Filter<'_>, collector: &Collector) -> Result<usize> {
        let session = filter.session;
        let mut matcher = filter.matcher();
        let mut frames = Vec::new();
        for &call in ended {
            let request = session[call].request;
            if matcher.matches(request)? {
                frames.push(request);
            }
            if let Some(answer) = session.answer_frame(call)
                && matcher.matches(answer)?
            {
                frames.push(answer);
            }
        }
        frames.sort_unstable();
        frames.dedup();

        // A batch can also hold calls that are still open, or were posted before.
        let mut calls = matcher.calls_in(&frames)?;
        calls.retain(|call| ended.binary_search(call).is_ok());
        let export = Export { session, timing: filter.timing, frames, calls };
        request::post_all(&export, &mut self.builder, collector)
    }
}

/// True if the call has ended for good. One that was redirected reopens when the client follows.
fn is_final(session: &Session, call: CallId) -> bool {
    let Some(end) = session[call].end else { return false };
    let status = session.exchange_of(end).and_then(|exchange| exchange.status);
    !matches!(status, Some(307 | 308))
}
