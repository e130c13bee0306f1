//! Stats as a page of text.

use super::{Line, Page, Table, Tone, findings, overview, row};
use crate::analysis::check::{Findings, Gate};
use crate::analysis::stats::{Bucket, Counts, Group, Notable, Stats, Tokens, Tool};
use crate::session::{Session, Timing};
use crate::text::{self, units};

/// Rows beyond this are left to `--json`.
pub(super) const ROW_LIMIT: usize = 60;
/// The most bytes of a tool's or method's name that are shown.
const NAME_LIMIT: usize = 200;
const BAR_WIDTH: usize = 40;
const UNUSED_SHOWN: usize = 12;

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
    page.field("frames", frames_line(stats, session));
    page.field("calls", outcomes(&stats.calls));
    page.field("check", check_line(findings, session));
    called_tools(&mut page, &stats.tools);
    methods(&mut page, &stats.methods);
    histogram(&mut page, &stats.histogram);
    slowest_calls(&mut page, &stats.slowest, session, timing);
    largest_results(&mut page, &stats.largest);
    never_called(&mut page, &stats.tools);
    if let Some(note) = &stats.unseen_tools {
        page.gap();
        page.line(Line::of(Tone::Warning, note));
    }
    if let Some(tokens) = &stats.tokens {
        token_costs(&mut page, tokens);
    }
    page
}

/// The counts and the table of tools alone.
pub fn figures(stats: &Stats, session: &Session, page: &mut Page) {
    page.field("frames", frames_line(stats, session));
    page.field("calls", outcomes(&stats.calls));
    let unused: Vec<_> = stats.tools.iter().filter(|tool| tool.group.calls == 0).collect();
    if !unused.is_empty() {
        let names = unused.iter().map(|tool| text::excerpt(&tool.group.name, NAME_LIMIT));
        page.field("not called", text::some_of(names, UNUSED_SHOWN));
    }
    called_tools(page, &stats.tools);
}

fn grouped(number: usize) -> String {
    units::grouped(number as u64)
}

fn name_cell(name: &str) -> Line {
    Line::from(text::excerpt(name, NAME_LIMIT))
}

fn size_cell(bytes: u64) -> Line {
    Line::from(units::size(bytes))
}

fn frames_line(stats: &Stats, session: &Session) -> Line {
    let mut line = Line::from(grouped(stats.frames));
    if stats.dropped > 0 {
        line.push(Tone::Warning, format!(", and {} not recorded", units::grouped(stats.dropped)));
    }
    if !session.cut_frames.is_empty() {
        line.push(Tone::Warning, format!(", {} cut short", session.cut_frames.len()));
    }
    line
}

fn check_line(findings: Option<&Findings>, session: &Session) -> Line {
    let command = format!("`mcpsnoop check {}`", session.command_name());
    let Some(findings) = findings else { return Line::of(Tone::Dim, format!("{command} looks for faults")) };
    let verdict = Gate::default().verdict(findings);
    let mut line = findings::summary(findings, &verdict);
    if !findings.findings.is_empty() {
        line.push(Tone::Dim, format!("; {command} explains"));
    }
    line
}

/// `12: 10 ok, 1 failed, 1 pending (1 hung)`.
pub fn outcomes(calls: &Counts) -> Line {
    let parts = [
        (calls.ok - calls.declined, "ok", Tone::Plain),
        (calls.declined, "declined", Tone::Plain),
        (calls.err, "failed", Tone::Error),
        (calls.pending, "pending", Tone::Warning),
        (calls.cancelled, "cancelled", Tone::Plain),
        (calls.unknown, "with the answer not recorded", Tone::Plain),
    ];
    let mut line = Line::from(grouped(calls.total));
    let mut separator = ": ";
    for (count, word, tone) in parts {
        if count > 0 {
            line.push(Tone::Plain, separator);
            line.push(tone, format!("{} {word}", grouped(count)));
            separator = ", ";
        }
    }
    if calls.hung > 0 {
        line.push(Tone::Error, format!(" ({} hung)", calls.hung));
    }
    line
}

fn called_tools(page: &mut Page, tools: &[Tool]) {
    let called: Vec<&Tool> = tools.iter().filter(|tool| tool.group.calls > 0).collect();
    if called.is_empty() {
        return;
    }
    let mut titles = group_titles("TOOL");
    if called.iter().any(|tool| tool.definition_bytes.is_some()) {
        titles.push(">DEF");
    }
    let mut table = Table::new(titles);
    for tool in called.iter().take(ROW_LIMIT) {
        let mut cells = group_cells(&tool.group);
        if let Some(bytes) = tool.definition_bytes {
            cells.push(size_cell(bytes as u64));
        }
        table.row(cells);
    }
    page.gap();
    page.table(table);
    note_omitted_rows(page, called.len());
}

fn methods(page: &mut Page, methods: &[Group]) {
    if methods.is_empty() {
        return;
    }
    let mut table = Table::new(group_titles("METHOD"));
    for group in methods.iter().take(ROW_LIMIT) {
        table.row(group_cells(group));
    }
    page.gap();
    page.table(table);
    note_omitted_rows(page, methods.len());
}

fn group_titles(first: &str) -> Vec<&str> {
    vec![first, ">CALLS", ">ERR", ">P50", ">P95", ">P99", ">MAX", ">IN", ">OUT"]
}

fn group_cells(group: &Group) -> Vec<Line> {
    let error_tone = if group.errors > 0 { Tone::Error } else { Tone::Dim };
    let mut cells = vec![
        name_cell(&group.name),
        Line::from(group.calls.to_string()),
        Line::of(error_tone, group.errors.to_string()),
    ];
    for duration in [group.p50, group.p95, group.p99, group.max] {
        cells.push(Line::from(duration.map_or("-".to_owned(), units::duration)));
    }
    cells.push(size_cell(group.request_bytes));
    cells.push(size_cell(group.result_bytes));
    cells
}

pub(super) fn note_omitted_rows(page: &mut Page, rows: usize) {
    if rows > ROW_LIMIT {
        let note = format!("and {} more, which --json lists", grouped(rows - ROW_LIMIT));
        page.line(Line::of(Tone::Dim, note));
    }
}

/// Leaves out the empty buckets at both ends.
fn histogram(page: &mut Page, buckets: &[Bucket]) {
    let Some(first) = buckets.iter().position(|bucket| bucket.calls > 0) else { return };
    let last = buckets.iter().rposition(|bucket| bucket.calls > 0).unwrap_or(first);
    let most_calls = buckets.iter().map(|bucket| bucket.calls).max().unwrap_or(1);
    let mut table = Table::new([">", ">", ""]);
    for bucket in &buckets[first..=last] {
        let range = match bucket.below {
            Some(end) => format!("< {}", units::duration(end)),
            None => "longer".to_owned(),
        };
        let bar = "█".repeat((bucket.calls * BAR_WIDTH).div_ceil(most_calls));
        table.row([Line::from(range), Line::from(bucket.calls.to_string()), Line::of(Tone::Request, bar)]);
    }
    page.heading("Latency of answered calls");
    page.table(table);
}

fn slowest_calls(page: &mut Page, calls: &[Notable], session: &Session, timing: Timing) {
    if calls.is_empty() {
        return;
    }
    let mut table = Table::new(["", ">", "", ""]);
    for notable in calls {
        let duration = Line::from(units::duration(notable.duration));
        let status = row::call_status(session, &session[notable.call], timing);
        table.row([frame_cell(notable), duration, name_cell(&notable.name), status]);
    }
    page.heading("Slowest calls");
    page.table(table);
}

fn largest_results(page: &mut Page, calls: &[Notable]) {
    if calls.is_empty() {
        return;
    }
    // The columns of the slowest calls, with no status.
    let mut table = Table::new(["", ">", "", ""]);
    for notable in calls {
        table.row([frame_cell(notable), size_cell(notable.result_bytes.into()), name_cell(&notable.name)]);
    }
    page.heading("Largest results");
    page.table(table);
}

fn frame_cell(notable: &Notable) -> Line {
    Line::of(Tone::Dim, format!("frame {}", notable.frame))
}

fn never_called(page: &mut Page, tools: &[Tool]) {
    let unused: Vec<&Tool> = tools.iter().filter(|tool| tool.group.calls == 0).collect();
    if unused.is_empty() {
        return;
    }
    let count = units::count(unused.len(), "tool");
    let total_bytes: usize = unused.iter().filter_map(|tool| tool.definition_bytes).sum();
    page.heading(format!("Never called: {count}, with {} of definitions", units::size(total_bytes as u64)));

    let mut table = Table::new(["", ">", ""]);
    for tool in unused.iter().take(ROW_LIMIT) {
        let bytes = tool.definition_bytes.unwrap_or(0);
        let reason = tool.why_never_called.as_deref().unwrap_or("");
        table.row([name_cell(&tool.group.name), size_cell(bytes as u64), Line::of(Tone::Dim, reason)]);
    }
    page.table(table);
    note_omitted_rows(page, unused.len());
}

fn token_costs(page: &mut Page, tokens: &Tokens) {
    let mut table = Table::new(["TOOL", ">CALLS", ">DEFINITION", ">RESULTS", ">LARGEST"]);
    for cost in tokens.tools.iter().take(ROW_LIMIT) {
        table.row([
            name_cell(&cost.name),
            Line::from(grouped(cost.calls)),
            Line::from(grouped(cost.definition_tokens)),
            Line::from(grouped(cost.result_tokens)),
            Line::from(grouped(cost.largest_result_tokens)),
        ]);
    }
    page.heading(format!("Tokens, by {}; other models count somewhat differently", tokens.encoding));
    page.table(table);
    note_omitted_rows(page, tokens.tools.len());

    let definition_tokens: usize = tokens.tools.iter().map(|cost| cost.definition_tokens).sum();
    let total = format!("Definitions take {} of each prompt", units::count(definition_tokens, "token"));
    let unused =
        format!(", {} of them for tools that were never called", grouped(tokens.never_called_tokens));
    page.line(Line::from(total).and(Tone::Strong, unused));
}
