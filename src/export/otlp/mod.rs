//! OpenTelemetry spans in the JSON encoding of OTLP, for a file or a collector.

mod collector;
mod failure;
mod follower;
mod request;
mod schema;
mod span;
#[cfg(test)]
mod tests;

pub use collector::Collector;
pub use follower::Follower;

use super::Export;
use crate::redact::Rules;
use anyhow::Result;
use span::SpanBuilder;
use std::io::Write;

pub fn write(export: &Export<'_>, output: &mut impl Write) -> Result<()> {
    let mut builder = SpanBuilder::new(Rules::default());
    request::write(export, &export.calls, &mut builder, output)
}

/// Returns the number of spans that were posted.
pub fn post(export: &Export<'_>, collector: &Collector) -> Result<usize> {
    let mut builder = SpanBuilder::new(Rules::default());
    request::post_all(export, &mut builder, collector)
}
