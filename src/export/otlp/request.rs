//! Wraps spans in OTLP's export request.

use super::collector::Collector;
use super::span::{self, SpanBuilder};
use crate::export::{CREATOR, Export, write_array};
use crate::session::CallId;
use anyhow::Result;
use std::io::Write;

const SPANS_PER_POST: usize = 512;

/// Writes one request on one line, which is how collectors read them from files.
pub fn write(
    export: &Export<'_>,
    calls: &[CallId],
    builder: &mut SpanBuilder,
    output: &mut impl Write,
) -> Result<()> {
    let resource = serde_json::to_string(&span::resource(export.session))?;
    let scope = serde_json::to_string(&CREATOR)?;
    write!(output, r#"{{"resourceSpans":[{{"resource":{resource},"#)?;
    write!(output, r#""scopeSpans":[{{"scope":{scope},"spans":"#)?;
    write_array(output, b",", calls, |&call, buffer| {
        let span = builder.build(export.session, call, export.timing)?;
        Ok(serde_json::to_writer(buffer, &span)?)
    })?;
    output.write_all(b"}]}]}\n")?;
    Ok(())
}

/// Posts a span for each exported call, and returns their number.
pub fn post_all(export: &Export<'_>, builder: &mut SpanBuilder, collector: &Collector) -> Result<usize> {
    for calls in export.calls.chunks(SPANS_PER_POST) {
        let mut body = Vec::new();
        write(export, calls, builder, &mut body)?;
        collector.post(body.into())?;
    }
    Ok(export.calls.len())
}
