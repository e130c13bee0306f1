//! The state of a whole setup, on one screen.

use super::{Line, Page, Table, Tone, findings, verdict};
use crate::analysis::doctor::{ClientReport, Problem, Report, ServerReport, State};
use crate::files::short_path;
use crate::text::{self, units};

/// How many findings are shown in full, and how many more get a line each.
const IN_FULL: usize = 3;
const IN_BRIEF: usize = 12;
const UNCHECKED_SHOWN: usize = 5;

pub fn state(state: State) -> Line {
    let tone = match state {
        State::Failing => Tone::Error,
        State::Suspect => Tone::Warning,
        State::Ok => Tone::Good,
        State::Unseen => Tone::Dim,
    };
    Line::of(tone, state.name())
}

/// `table_width` may be more than that of the page's prose.
pub fn report(report: &Report, shows_all: bool, table_width: usize, page: &mut Page) {
    page.line(verdict::headline(&report.verdict()));
    if !report.servers.is_empty() {
        page.gap();
        page.lines.extend(servers(report).lines(table_width));
    }
    page.gap();
    for client in &report.clients {
        page.hanging(2, totals(client));
    }

    let in_full = if shows_all { report.findings.len() } else { IN_FULL.min(report.findings.len()) };
    let (first, rest) = report.findings.split_at(in_full);
    for problem in first {
        page.gap();
        describe(problem, page);
    }
    page.gap();
    for problem in rest.iter().take(IN_BRIEF) {
        page.lines.push(in_brief(problem).cut(table_width));
    }
    if !rest.is_empty() {
        let more = rest.len().saturating_sub(IN_BRIEF);
        let left_out = if more > 0 { format!("And {more} more. ") } else { String::new() };
        page.line(Line::of(Tone::Dim, format!("{left_out}--all shows every finding in full.")));
    }
    unchecked(report, if shows_all { usize::MAX } else { UNCHECKED_SHOWN }, page);
    page.gap();
    page.hanging(2, next_step(report));
}

pub fn next_step(report: &Report) -> Line {
    Line::of(Tone::Strong, "Next: ").and(Tone::Plain, &report.next)
}

pub fn servers(report: &Report) -> Table {
    let mut table =
        Table::new(["SERVER", "CLIENT", "STATE", "LAST SUCCESS", ">FAILED", ">TOOLS", ">TOKENS", ""]);
    for server in &report.servers {
        let number = |count: Option<usize>| {
            Line::from(count.map(|count| units::grouped(count as u64)).unwrap_or_default())
        };
        table.row([
            Line::of(Tone::Strong, text::excerpt(&server.name, 40)),
            Line::from(text::excerpt(server.client.as_deref().unwrap_or(""), 24)),
            state(server.state),
            last_success(server),
            failures(server),
            number(server.tools),
            number(server.tokens),
            Line::of(Tone::Dim, server.note.as_deref().unwrap_or("")),
        ]);
    }
    table
}

fn last_success(server: &ServerReport) -> Line {
    match server.last_success {
        Some(time) => Line::from(units::date_and_minute(time)),
        None if server.sessions > 0 => Line::from("none"),
        None => Line::default(),
    }
}

/// Of its sessions.
fn failures(server: &ServerReport) -> Line {
    if server.sessions == 0 {
        return Line::default();
    }
    let tone = if server.failures > 0 { Tone::Plain } else { Tone::Dim };
    Line::of(tone, format!("{} of {}", server.failures, server.sessions))
}

/// `vscode: 41 tools (limit 128) and 9,800 tokens from 3 servers. 30 were never called (7,000 tokens).`
fn totals(client: &ClientReport) -> Line {
    let usage = client.usage;
    let limit = match client.limits.tools {
        Some(limit) => format!("limit {limit}"),
        None => "loaded on demand".to_owned(),
    };
    let mut text = format!(
        ": {} ({limit}) and {} from {}",
        units::count(usage.tools, "tool"),
        units::count(usage.tokens, "token"),
        units::count(client.servers, "server")
    );
    if client.uncounted > 0 {
        text += &format!(", with {} not counted", client.uncounted);
    }
    if usage.never_called > 0 {
        text += &format!(
            "; {} never called ({})",
            usage.never_called,
            units::count(usage.never_called_tokens, "token")
        );
    }
    Line::of(Tone::Strong, text::excerpt(&client.name, 40)).and(Tone::Plain, text + ".")
}

/// `server-died  error, server  frame 3 of session 0123456789ab  in cursor`.
fn title(problem: &Problem) -> Line {
    let mut title = findings::title(&problem.finding);
    if let Some(session) = problem.finding.sessions.first() {
        let joint = if problem.finding.frames.is_empty() { " " } else { " of" };
        title.push(Tone::Dim, format!("{joint} session {session}"));
    }
    if let Some(path) = &problem.config {
        title.push(Tone::Dim, format!("  in {}", short_path(path.as_ref())));
    } else if !problem.clients.is_empty() {
        title.push(Tone::Dim, format!("  in {}", text::some_of(&problem.clients, 2)));
    }
    title
}

pub fn describe(problem: &Problem, page: &mut Page) {
    page.hanging(2, title(problem));
    findings::explain(&problem.finding, page);
}

pub fn in_brief(problem: &Problem) -> Line {
    let finding = &problem.finding;
    Line::of(findings::tone(finding), finding.rule).and(Tone::Plain, format!("  {}", finding.message))
}

pub fn unchecked(report: &Report, limit: usize, page: &mut Page) {
    if !report.unchecked.is_empty() {
        page.heading("Not checked");
    }
    for unchecked in report.unchecked.iter().take(limit) {
        page.hanging(4, Line::from(format!("  {}", findings::unchecked_line(unchecked))));
    }
    if report.unchecked.len() > limit {
        page.line(Line::of(Tone::Dim, format!("  and {} more", report.unchecked.len() - limit)));
    }
}
