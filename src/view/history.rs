//! Many sessions in numbers, as a page of text.

use super::stats::{ROW_LIMIT, note_omitted_rows, outcomes};
use super::{Line, Page, Table, Tone};
use crate::analysis::stats::{Direction, Half, History, Series, Trend};
use crate::text::{self, units};

const NAME_LIMIT: usize = 60;
const FIGURES: [&str; 7] = [">SESSIONS", ">FAILED", ">CALLS", ">ERR", ">P50", ">P95", "TREND"];

pub fn page(history: &History, width: usize) -> Page {
    let mut page = Page::new(width);
    let period = [history.first, history.last].map(|time| units::date_and_minute(time.unwrap_or_default()));
    page.field(
        "sessions",
        format!("{}, from {} to {}", units::grouped(history.sessions as u64), period[0], period[1]),
    );
    page.field("calls", outcomes(&history.calls));
    if history.dropped > 0 {
        page.field("lost", Line::of(Tone::Warning, units::count(history.dropped, "frame")));
    }

    let mut servers = Table::new(["SERVER"].into_iter().chain(FIGURES));
    for server in &history.servers {
        servers.row([name(&server.server)].into_iter().chain(figures(server)));
    }
    page.gap();
    page.table(servers);

    let called: Vec<_> = history.tools.iter().filter(|tool| tool.group.calls > 0).collect();
    let mut tools = Table::new(["SERVER", "TOOL"].into_iter().chain(FIGURES));
    for tool in called.iter().take(ROW_LIMIT) {
        tools.row([name(&tool.server), name(&tool.group.name)].into_iter().chain(figures(tool)));
    }
    if !called.is_empty() {
        page.gap();
        page.table(tools);
        note_omitted_rows(&mut page, called.len());
    }
    page.gap();
    let unused = history.tools.len() - called.len();
    if unused > 0 {
        page.line(Line::of(Tone::Dim, format!("Listed and never called: {}.", units::count(unused, "tool"))));
    }
    let legend = "FAILED counts sessions, and ERR tool calls. TREND compares the earlier half of the \
                  sessions with the later.";
    page.line(Line::of(Tone::Dim, legend));
    for error in &history.unreadable {
        page.line(Line::of(Tone::Warning, format!("Left out: {error}")));
    }
    page
}

fn name(name: &str) -> Line {
    Line::from(text::excerpt(name, NAME_LIMIT))
}

fn figures(series: &Series) -> [Line; FIGURES.len()] {
    let count = |count: usize| Line::from(count.to_string());
    let failures =
        |count: usize| Line::of(if count > 0 { Tone::Error } else { Tone::Dim }, count.to_string());
    let group = &series.group;
    let [p50, p95] =
        [group.p50, group.p95].map(|time| Line::from(time.map_or("-".to_owned(), units::duration)));
    let trend = series.trend.as_ref().map(trend).unwrap_or_default();
    [
        count(series.sessions),
        failures(series.failed_sessions),
        count(group.calls),
        failures(group.errors),
        p50,
        p95,
        trend,
    ]
}

fn trend(trend: &Trend) -> Line {
    let failures = |half: &Half| format!("{:.0}%", 100.0 * half.failure_rate());
    let median = |half: &Half| half.p50.map(units::duration).unwrap_or_default();
    let shift = |words, figure: &dyn Fn(&Half) -> String| {
        format!("{words}: {} → {}", figure(&trend.earlier), figure(&trend.later))
    };
    match trend.direction {
        Direction::MoreFailures => Line::of(Tone::Error, shift("fails more", &failures)),
        Direction::FewerFailures => Line::of(Tone::Good, shift("fails less", &failures)),
        Direction::Slower => Line::of(Tone::Warning, shift("slower", &median)),
        Direction::Faster => Line::of(Tone::Good, shift("faster", &median)),
        Direction::Steady => Line::of(Tone::Dim, "steady"),
    }
}
