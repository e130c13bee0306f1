//! Stats as a page of text.

use super::findings::summary;
use super::{Line, Page, Table, Tone, overview, row};
use crate::analysis::check::{Findings, Gate};
use crate::analysis::stats::{Bucket, Counts, Group, Notable, Stats, Tokens, Tool};
use crate::session::{Session, Timing};
use crate::text::{self, units};

/// Rows beyond this are left to `--json`.
const ROW_LIMIT: usize = 60;
const BAR_WIDTH: usize = 40;

pub fn time(milliseconds: f64) -> String {
    units::duration(std::time::Duration::from_micros((milliseconds * 1e3).round() as u64))
}

/// `findings` is `None` if the session was not checked.
pub fn page(
    stats: &Stats,
    session: &Session,
    timing: Timing,
    findings: Option<&Findings>,
    width: usize,
) -> Page {
    let mut page = Page::new(width);
    overview::describe(&stats.overview, session, &mut page);
    let mut frames = Line::from(units::grouped(stats.frames as u64));
    if stats.dropped > 0 {
        frames.push(Tone::Warning, format!(", and {} not recorded", units::grouped(stats.dropped)));
    }
    if !session.cut_frames.is_empty() {
        frames.push(Tone::Warning, format!(", {} cut short", session.cut_frames.len()));
    }
    page.field("frames", frames);
    page.field("calls", outcomes(&stats.calls));
    page.field("check", check_line(findings));
    let called = stats.tools.iter().filter(|tool| tool.group.calls > 0);
    groups(&mut page, "TOOL", called.map(|tool| (&tool.group, tool.definition_bytes)).collect());
    groups(&mut page, "METHOD", stats.methods.iter().map(|group| (group, None)).collect());
    histogram(&mut page, &stats.histogram);
    notable(&mut page, "Slowest calls", &stats.slowest, |call| {
        [time(call.duration_ms).into(), row::call_status(session, &session[call.call], timing)]
    });
    notable(&mut page, "Largest results", &stats.largest, |call| {
        [units::size(call.result_bytes.into()).into(), Line::default()]
    });
    never_called(&mut page, stats);
    if let Some(note) = &stats.unseen_tools {
        page.gap();
        page.line(Line::of(Tone::Warning, note));
    }
    if let Some(counted) = &stats.tokens {
        tokens(&mut page, counted);
    }
    page
}

fn check_line(findings: Option<&Findings>) -> Line {
    let Some(findings) = findings else { return Line::of(Tone::Dim, "`mcpsnoop check` looks for faults") };
    let line = summary(findings, &Gate::default().verdict(findings));
    if findings.findings.is_empty() { line } else { line.and(Tone::Dim, "; `mcpsnoop check` explains") }
}

pub fn outcomes(calls: &Counts) -> Line {
    let parts = [
        (calls.ok, "ok", Tone::Plain),
        (calls.err, "failed", Tone::Error),
        (calls.pending, "pending", Tone::Warning),
        (calls.cancelled, "cancelled", Tone::Plain),
    ];
    let mut line = Line::from(units::grouped(calls.total as u64));
    for (index, (count, word, tone)) in parts.into_iter().filter(|part| part.0 > 0).enumerate() {
        line.push(Tone::Plain, if index == 0 { ": " } else { ", " });
        line.push(tone, format!("{} {word}", units::grouped(count as u64)));
    }
    if calls.hung > 0 { line.and(Tone::Error, format!(" ({} hung)", calls.hung)) } else { line }
}

fn groups(page: &mut Page, title: &str, groups: Vec<(&Group, Option<usize>)>) {
    if groups.is_empty() {
        return;
    }
    let definitions = groups.iter().any(|group| group.1.is_some()).then_some(">DEF");
    let mut table = Table::new(
        [title, ">CALLS", ">ERR", ">P50", ">P95", ">P99", ">MAX", ">IN", ">OUT"]
            .into_iter()
            .chain(definitions),
    );
    for (group, definition) in groups.iter().take(ROW_LIMIT) {
        let errors =
            Line::of(if group.errors > 0 { Tone::Error } else { Tone::Dim }, group.errors.to_string());
        let times = [group.p50_ms, group.p95_ms, group.p99_ms, group.max_ms]
            .map(|value| value.map_or("-".to_owned(), time));
        let sizes = [group.request_bytes, group.result_bytes]
            .into_iter()
            .chain(definition.map(|bytes| bytes as u64))
            .map(units::size);
        let counts = [text::excerpt(&group.name, 200).into(), group.calls.to_string().into(), errors];
        table.row(counts.into_iter().chain(times.into_iter().chain(sizes).map(Line::from)));
    }
    page.gap();
    page.table(table);
    more(page, groups.len());
}

fn more(page: &mut Page, rows: usize) {
    if rows > ROW_LIMIT {
        page.line(Line::of(
            Tone::Dim,
            format!("and {} more, which --json lists", units::grouped((rows - ROW_LIMIT) as u64)),
        ));
    }
}

fn histogram(page: &mut Page, buckets: &[Bucket]) {
    let is_used = |bucket: &Bucket| bucket.calls > 0;
    let Some((first, last)) = buckets.iter().position(is_used).zip(buckets.iter().rposition(is_used)) else {
        return;
    };
    let most = buckets.iter().map(|bucket| bucket.calls).max().unwrap_or(1);
    let mut table = Table::new([">", ">", ""]);
    for bucket in &buckets[first..=last] {
        let range = bucket.below_ms.map_or("longer".to_owned(), |end| format!("< {}", time(end)));
        let bar = "█".repeat((bucket.calls * BAR_WIDTH).div_ceil(most));
        table.row([range.into(), bucket.calls.to_string().into(), Line::of(Tone::Request, bar)]);
    }
    page.heading("Latency of answered calls");
    page.table(table);
}

fn notable(page: &mut Page, title: &str, calls: &[Notable], measure: impl Fn(&Notable) -> [Line; 2]) {
    let mut table = Table::new(["", ">", "", ""]);
    for call in calls {
        let [value, status] = measure(call);
        table.row([
            Line::of(Tone::Dim, format!("frame {}", call.frame)),
            value,
            text::excerpt(&call.name, 200).into(),
            status,
        ]);
    }
    if !calls.is_empty() {
        page.heading(title);
        page.table(table);
    }
}

fn never_called(page: &mut Page, stats: &Stats) {
    let unused = &stats.tools[stats.tools.len() - stats.never_called.len()..];
    if unused.is_empty() {
        return;
    }
    let bytes = |tool: &Tool| tool.definition_bytes.unwrap_or(0) as u64;
    let total = units::size(unused.iter().map(bytes).sum());
    page.heading(format!(
        "Never called: {}, with {total} of definitions",
        units::count(unused.len(), "tool")
    ));
    let mut table = Table::new(["", ">", ""]);
    for tool in unused.iter().take(ROW_LIMIT) {
        table.row([
            text::excerpt(&tool.group.name, 200).into(),
            units::size(bytes(tool)).into(),
            Line::of(Tone::Dim, tool.why_never_called.as_deref().unwrap_or("")),
        ]);
    }
    page.table(table);
    more(page, unused.len());
}

fn tokens(page: &mut Page, tokens: &Tokens) {
    let number = |value: usize| Line::from(units::grouped(value as u64));
    let mut table = Table::new(["TOOL", ">CALLS", ">DEFINITION", ">RESULTS", ">LARGEST"]);
    for cost in tokens.tools.iter().take(ROW_LIMIT) {
        let numbers = [cost.calls, cost.definition_tokens, cost.result_tokens, cost.largest_result_tokens];
        table.row([text::excerpt(&cost.name, 200).into()].into_iter().chain(numbers.map(number)));
    }
    page.heading(format!("Tokens, by {}; other models count somewhat differently", tokens.encoding));
    page.table(table);
    more(page, tokens.tools.len());
    let definitions =
        units::count(tokens.tools.iter().map(|cost| cost.definition_tokens).sum::<usize>(), "token");
    let unused = format!(
        ", {} of them for tools that were never called",
        units::grouped(tokens.never_called_tokens as u64)
    );
    page.line(Line::from(format!("Definitions take {definitions} of each prompt")).and(Tone::Strong, unused));
}
