//! A session in numbers.

use super::Analysis;
use crate::analysis::stats::Stats;
use crate::query::Query;
use crate::view::{self, Page};
use anyhow::Result;

#[derive(Default)]
pub struct Request {
    pub query: Query,
    /// Also count the tokens of each tool's definition and results.
    pub count_tokens: bool,
}

pub fn run(analysis: &Analysis, request: &Request) -> Result<Stats> {
    let filter = analysis.filter(&request.query)?;
    let mut stats = Stats::of(&filter)?;
    if request.count_tokens {
        stats.count_tokens(&filter)?;
    }
    Ok(stats)
}

/// The report, which also names the findings if the session is small enough to check at once.
pub fn page(analysis: &Analysis, stats: &Stats, width: usize) -> Page {
    // If the check fails, the page points to `mcpsnoop check`, which says why.
    let findings = analysis.quick_findings().and_then(Result::ok);
    view::stats::page(stats, &analysis.session, analysis.timing, findings, width)
}
