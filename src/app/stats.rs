//! One session in numbers, or many.

use super::{Analysis, Selection, Workspace};
use crate::analysis::stats::{History, HistoryBuilder, Stats};
use crate::query::Query;
use crate::text;
use crate::view::{self, Page};
use anyhow::{Result, ensure};
use indexmap::IndexSet;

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

/// With a `label`, only that server's sessions count.
pub fn of_many(
    workspace: &Workspace,
    captures: &Selection,
    label: Option<&str>,
    query: &Query,
) -> Result<History> {
    let mut builder = HistoryBuilder::default();
    let mut labels = IndexSet::new();
    let unreadable = workspace.for_each_capture(captures, |capture| {
        // Its first record tells, so most captures need not be loaded.
        let own_label = capture.label();
        labels.extend(own_label.clone());
        if label.is_some() && own_label.is_some() && own_label.as_deref() != label {
            return Ok(());
        }
        let analysis = capture.analyze(workspace)?;
        if label.is_none_or(|label| label == analysis.session.start.label) {
            builder.add(&analysis.filter(query)?)?;
        }
        Ok(())
    })?;
    let mut history = builder.finish();
    ensure!(
        history.sessions > 0,
        "none of these sessions has the label {}; they have {}",
        label.unwrap_or_default(),
        text::some_of(labels, 20)
    );
    history.unreadable = unreadable.iter().map(|error| format!("{error:#}")).collect();
    Ok(history)
}
