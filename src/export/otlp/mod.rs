//! OTLP in its JSON encoding, to a file or to a collector.

mod collector;
mod span;

pub use collector::Collector;

use super::{Export, write_array};

use crate::query::Filter;
use crate::redact::Rules;
use crate::session::{CallId, Session, State};
use anyhow::Result;
use span::Spans;
use std::io::Write;

const BATCH_LEN: usize = 512;

pub fn write(export: &Export<'_>, output: &mut impl Write) -> Result<()> {
    write_request(export, &export.calls, &mut Spans::new(Rules::default()), output)
}

/// On one line, as collectors read them from files.
fn write_request(
    export: &Export<'_>,
    calls: &[CallId],
    spans: &mut Spans,
    output: &mut impl Write,
) -> Result<()> {
    let scope = serde_json::json!({"name": "mcpsnoop", "version": env!("CARGO_PKG_VERSION")});
    write!(
        output,
        r#"{{"resourceSpans":[{{"resource":{},"scopeSpans":[{{"scope":{scope},"spans":"#,
        spans.resource(export.session)
    )?;
    write_array(output, b",", calls, |&call, out| {
        Ok(serde_json::to_writer(out, &spans.of(export.session, call, export.timing)?)?)
    })?;
    Ok(output.write_all(b"}]}]}\n")?)
}

fn post_with(export: &Export<'_>, spans: &mut Spans, collector: &Collector) -> Result<usize> {
    for calls in export.calls.chunks(BATCH_LEN) {
        let mut body = Vec::new();
        write_request(export, calls, spans, &mut body)?;
        collector.post(body.into())?;
    }
    Ok(export.calls.len())
}

/// Gives the number of spans.
pub fn post(export: &Export<'_>, collector: &Collector) -> Result<usize> {
    post_with(export, &mut Spans::new(Rules::default()), collector)
}

/// Posts the calls of a growing session, each once.
pub struct Follower {
    spans: Spans,
    /// How many calls have been looked at.
    seen: usize,
    /// Those of them that have not ended.
    waiting: Vec<CallId>,
}

impl Follower {
    pub fn new(rules: Rules) -> Self {
        Self { spans: Spans::new(rules), seen: 0, waiting: Vec::new() }
    }

    /// The calls that have ended since the last time. Once the session is over, all that are left.
    pub fn take_ended(&mut self, session: &Session) -> Vec<CallId> {
        let count = session.calls().len();
        self.waiting.extend((self.seen..count).map(CallId::at));
        self.seen = count;
        let is_over = session.state != State::Live;
        self.waiting.extract_if(.., |&mut call| is_over || has_ended(session, call)).collect()
    }

    /// Posts those of `ended` that match, and gives their number.
    pub fn post(&mut self, ended: &[CallId], filter: &Filter<'_>, collector: &Collector) -> Result<usize> {
        let Filter { session, timing, .. } = *filter;
        let mut frames = Vec::new();
        let mut matcher = filter.matcher();
        for &call in ended {
            for frame in [Some(session[call].request), session.answer_frame(call)].into_iter().flatten() {
                if matcher.matches(frame)? {
                    frames.push(frame);
                }
            }
        }
        frames.sort_unstable();
        frames.dedup();
        let mut calls = matcher.calls_in(&frames)?;
        calls.retain(|call| ended.binary_search(call).is_ok());
        post_with(&Export { session, timing, frames, calls }, &mut self.spans, collector)
    }
}

/// A call that was redirected is taken up again, unless its client gives up.
fn has_ended(session: &Session, call: CallId) -> bool {
    session[call].end.is_some_and(|end| {
        !matches!(session.exchange_of(end).and_then(|exchange| exchange.status), Some(307 | 308))
    })
}
