//! OTLP in its JSON encoding, to a file or to a collector.

mod collector;
mod span;

pub use collector::Collector;

use super::{Export, write_array};
use crate::analysis::check;
use crate::query::{Matcher, Query};
use crate::redact::Rules;
use crate::session::{CallId, Loader, Session, State};
use anyhow::Result;
use span::Spans;
use std::io::Write;
use std::time::Duration;

const BATCH_LEN: usize = 512;
/// How long the calls of a live session gather before they are posted.
const GATHER: Duration = Duration::from_millis(250);

pub(super) fn write(export: &Export<'_>, output: &mut impl Write) -> Result<()> {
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

/// Gives the number of spans, as does [`follow`].
pub fn post(export: &Export<'_>, collector: &Collector) -> Result<usize> {
    post_with(export, &mut Spans::new(Rules::default()), collector)
}

/// Posts each call when it ends, and those that are left when the session does.
pub fn follow(
    mut loader: Loader,
    query: &Query,
    slow: Duration,
    rules: Rules,
    collector: &Collector,
) -> Result<usize> {
    let (mut spans, mut waiting, mut seen, mut posted) = (Spans::new(rules), Vec::new(), 0, 0);
    loop {
        loader.catch_up()?;
        let (session, timing) = (&loader.session, loader.session.timing(slow));
        waiting.extend((std::mem::replace(&mut seen, session.calls().len())..seen).map(CallId::at));
        let is_over = session.state != State::Live;
        let ended: Vec<_> = waiting.extract_if(.., |&mut call| is_over || has_ended(session, call)).collect();
        let (query, mut calls) = (
            if ended.is_empty() { Query::default() } else { check::inform(query, session, timing)? },
            Vec::new(),
        );
        let mut matcher = Matcher::new(&query, session, timing);
        for call in ended {
            if matcher.matches(session[call].request)?
                || session.answer_frame(call).map_or(Ok(false), |answer| matcher.matches(answer))?
            {
                calls.push(call);
            }
        }
        posted += post_with(&Export { session, timing, frames: Vec::new(), calls }, &mut spans, collector)?;
        if is_over {
            return Ok(posted);
        }
        std::thread::sleep(GATHER);
    }
}

/// A call that was redirected is taken up again, unless its client gives up.
fn has_ended(session: &Session, call: CallId) -> bool {
    session[call].end.is_some_and(|end| {
        !matches!(session.exchange_of(end).and_then(|exchange| exchange.status), Some(307 | 308))
    })
}
