//! The columns of the list of sessions.

use crate::analysis::doctor::State;
use crate::analysis::stats::Overview;
use crate::app::library::{Entry, SessionKey};
use crate::text::units;
use crate::tui::context::{Check, Context};
use crate::tui::order::{Order, SortColumn};
use crate::view::{Align, Line, Table, Tone, doctor, state};
use std::cmp::Reverse;

/// What the columns beside the label take up, with room for their counts to grow.
const OTHER_COLUMNS_WIDTH: usize = 77;
const HEALTH_WIDTH: usize = 9;
/// Below this, the server's health takes the place of two lesser columns.
const NARROW: usize = 100;
const MIN_LABEL_WIDTH: usize = 13;
const MAX_LABEL_WIDTH: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Column {
    Label,
    /// The state of its server, as `doctor` gives it.
    Health,
    Client,
    Transport,
    State,
    Calls,
    Errors,
    Pending,
    Findings,
    Active,
}

impl SortColumn for Column {
    const ALL: &[Self] = &[
        Self::Label,
        Self::Health,
        Self::Client,
        Self::Transport,
        Self::State,
        Self::Calls,
        Self::Errors,
        Self::Pending,
        Self::Findings,
        Self::Active,
    ];

    fn title(self) -> &'static str {
        match self {
            Self::Label => "LABEL",
            Self::Health => "HEALTH",
            Self::Client => "CLIENT",
            Self::Transport => "VIA",
            Self::State => "STATE",
            Self::Calls => "CALLS",
            Self::Errors => "ERR",
            Self::Pending => "PEND",
            Self::Findings => "FIND",
            Self::Active => "LAST",
        }
    }

    fn letter(self) -> char {
        match self {
            Self::Label => 'L',
            Self::Health => 'H',
            Self::Client => 'C',
            Self::Transport => 'V',
            Self::State => 'S',
            Self::Calls => 'A',
            Self::Errors => 'E',
            Self::Pending => 'P',
            Self::Findings => 'F',
            Self::Active => 'T',
        }
    }

    fn starts_descending(self) -> bool {
        self.is_count() || self == Self::Active
    }
}

impl Column {
    fn is_count(self) -> bool {
        matches!(self, Self::Calls | Self::Errors | Self::Pending | Self::Findings)
    }
}

/// The columns that hold words, which are what plain text in a filter is compared with.
pub const TEXT_COLUMNS: [Column; 4] = [Column::Label, Column::Client, Column::Transport, Column::State];

/// The header, and a line for each session.
pub fn lines(keys: &[SessionKey], order: Order<Column>, width: usize, context: &Context) -> Vec<Line> {
    // The label takes up the slack, so that columns stay put as counts grow.
    let has_health = context.checkup.is_some();
    let taken = OTHER_COLUMNS_WIDTH + if has_health { HEALTH_WIDTH } else { 0 };
    let label_width = width.saturating_sub(taken).clamp(MIN_LABEL_WIDTH, MAX_LABEL_WIDTH);
    let mut columns = Column::ALL.to_vec();
    if !has_health {
        columns.retain(|&column| column != Column::Health);
    } else if width < NARROW {
        columns.retain(|&column| column != Column::Transport && column != Column::Pending);
    }
    let mut table = Table::new(columns.iter().map(|column| if column.is_count() { ">" } else { "" }));
    table.row(columns.iter().map(|&column| order.heading(column)));
    for &key in keys {
        let entry = &context.library[key];
        let check = context.check(key);
        table.row(columns.iter().map(|&column| match column {
            Column::Health => health(entry, context).map(doctor::state).unwrap_or_default(),
            Column::Label => text_cell(entry, column).fit(label_width, Align::Left),
            Column::Client | Column::Transport | Column::State | Column::Active => text_cell(entry, column),
            Column::Calls => count_cell(Tone::Plain, call_count(entry, column)),
            Column::Errors => count_cell(Tone::Error, call_count(entry, column)),
            Column::Pending => count_cell(Tone::Warning, call_count(entry, column)),
            Column::Findings if matches!(check, Check::Failed(_)) => Line::of(Tone::Error, "?"),
            Column::Findings => count_cell(Tone::Warning, finding_count(&check)),
        }));
    }
    table.lines(width)
}

/// Empty for a column of counts.
pub fn text_cell(entry: &Entry, column: Column) -> Line {
    match (column, entry.session()) {
        (Column::Label, _) => {
            let suffix = if entry.is_replay() { " (replay)" } else { "" };
            Line::of(Tone::Strong, &entry.start.label).and(Tone::Dim, suffix)
        }
        (Column::Client, Some(session)) => {
            Line::from(session.main_conversation().client.name.as_deref().unwrap_or(""))
        }
        (Column::Transport, _) => Line::from(Overview::transport(&entry.start)),
        (Column::State, _) if entry.failure.is_some() => Line::of(Tone::Error, "unreadable"),
        (Column::State, Some(session)) => state::brief(session),
        (Column::State, None) => Line::of(Tone::Dim, "saved"),
        (Column::Active, _) => {
            let date_and_time = units::date_and_time(units::wall(last_active(entry)));
            let without_year = date_and_time.get("2026-".len()..).unwrap_or("");
            Line::from(without_year)
        }
        _ => Line::default(),
    }
}

pub fn health(entry: &Entry, context: &Context) -> Option<State> {
    context.checkup.as_ref()?.state_of(&entry.start.id)
}

fn count_cell(tone: Tone, count: Option<usize>) -> Line {
    match count {
        Some(0) => Line::of(Tone::Dim, "0"),
        Some(count) => Line::of(tone, count.to_string()),
        None => Line::default(),
    }
}

fn call_count(entry: &Entry, column: Column) -> Option<usize> {
    let counts = entry.loaded()?.counts();
    match column {
        Column::Errors => Some(counts.err),
        Column::Pending => Some(counts.pending),
        _ => Some(counts.total),
    }
}

fn finding_count(check: &Check) -> Option<usize> {
    match check {
        Check::Done(findings) => Some(findings.findings.len()),
        Check::Pending | Check::Failed(_) => None,
    }
}

/// In microseconds since 1970. Of a session that is not loaded, only the start is known.
fn last_active(entry: &Entry) -> i64 {
    match entry.session() {
        Some(session) if !session.length().is_zero() => {
            session.wall_time(session.last_time()).timestamp_micros()
        }
        _ => entry.start.wall,
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum SortValue {
    Text {
        text: String,
        started: i64,
    },
    Count(Option<usize>),
    Health {
        state: State,
        started: Reverse<i64>,
    },
    LastActive(i64),
    /// Live sessions are the most recent. They go by their start, or they would swap places with each frame.
    LiveSince(i64),
}

pub fn sort(keys: &mut [SessionKey], order: Order<Column>, context: &Context) {
    keys.sort_by_cached_key(|&key| sort_value(key, order.column, context));
    if order.descending {
        keys.reverse();
    }
}

fn sort_value(key: SessionKey, column: Column, context: &Context) -> SortValue {
    let entry = &context.library[key];
    match column {
        Column::Label | Column::Client | Column::Transport | Column::State => {
            let text = text_cell(entry, column).text().to_lowercase();
            SortValue::Text { text, started: entry.start.wall }
        }
        Column::Health => SortValue::Health {
            state: health(entry, context).unwrap_or(State::Unseen),
            started: Reverse(entry.start.wall),
        },
        Column::Calls | Column::Errors | Column::Pending => SortValue::Count(call_count(entry, column)),
        Column::Findings => SortValue::Count(finding_count(&context.last_check(key))),
        Column::Active if entry.is_live() => SortValue::LiveSince(entry.start.wall),
        Column::Active => SortValue::LastActive(last_active(entry)),
    }
}
