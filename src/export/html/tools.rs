//! The table of tools.

use crate::analysis::stats::Stats;
use crate::export::Export;
use crate::session::Status;
use crate::text::{self, units};
use foldhash::HashMap;
use maud::{Markup, html};
use std::cmp::Reverse;

const TOOL_LIMIT: usize = 200;
const NAME_LIMIT: usize = 200;

/// The tools with problems come first. Those that were never called are only named.
pub fn render(export: &Export<'_>, stats: &Stats) -> Markup {
    if stats.tools.is_empty() {
        return html! { p.dim { "No tools were listed or called." } };
    }
    let hung_counts = count_hung(export);
    let hung = |name: &str| hung_counts.get(name).copied().unwrap_or(0);
    let (mut called, unused): (Vec<_>, Vec<_>) = stats.tools.iter().partition(|tool| tool.group.calls > 0);
    called.sort_by_key(|tool| Reverse(tool.group.errors + hung(&tool.group.name)));
    html! {
        @if !called.is_empty() {
            table {
                thead {
                    tr {
                        th { "Tool" } th.amount { "Calls" } th.amount { "Errors" } th.amount { "Hung" }
                        th.amount.wide { "Median" } th.amount.wide { "p95" } th.amount { "Slowest" }
                        th.amount.wide { "Results" } th.amount.wide { "Definition" }
                    }
                }
                @for tool in called.iter().take(TOOL_LIMIT) {
                    @let group = &tool.group;
                    @let name = shown_name(&group.name);
                    tr {
                        td.name { a.tool href="#calls" data-tool=(name) { (name) } }
                        td.amount { (group.calls) }
                        td.amount.error[group.errors > 0] { (group.errors) }
                        td.amount.error[hung(&group.name) > 0] { (hung(&group.name)) }
                        td.amount.wide { (or_dash(group.p50.map(units::duration))) }
                        td.amount.wide { (or_dash(group.p95.map(units::duration))) }
                        td.amount { (or_dash(group.max.map(units::duration))) }
                        td.amount.wide { (units::size(group.result_bytes)) }
                        td.amount.wide { (or_dash(tool.definition_bytes.map(|bytes| units::size(bytes as u64)))) }
                    }
                }
            }
        }
        @if called.len() > TOOL_LIMIT {
            p.dim.note { "And " (called.len() - TOOL_LIMIT) " more." }
        }
        @if !unused.is_empty() {
            @let names = unused.iter().map(|tool| shown_name(&tool.group.name));
            p.dim.note { "Never called: " (text::some_of(names, TOOL_LIMIT)) }
        }
    }
}

/// A tool's name wherever the page shows it or filters by it.
pub fn shown_name(name: &str) -> String {
    text::safe(&text::excerpt(name, NAME_LIMIT)).into_owned()
}

/// A call that timed out is among the errors.
fn count_hung<'a>(export: &Export<'a>) -> HashMap<&'a str, usize> {
    let session = export.session;
    let mut counts = HashMap::default();
    for &id in &export.calls {
        let call = &session[id];
        if let Some(tool) = call.tool
            && session.is_hung(call, export.timing)
            && call.status() != Status::Err
        {
            *counts.entry(session.text(tool)).or_default() += 1;
        }
    }
    counts
}

fn or_dash(value: Option<String>) -> String {
    value.unwrap_or_else(|| "–".to_owned())
}
