//! The stream's columns, at any width.

use crate::session::{CallId, Kind, Session, summary};
use crate::text;
use crate::tui::order::{Order, SortColumn};
use crate::view::row::Row;
use crate::view::{Align, Line, Tone};
use anyhow::Result;

/// A table this wide, not counting labels, has room for milliseconds and longer statuses.
const WIDE_TABLE: usize = 100;
const MIN_NUMBER_WIDTH: usize = 2;
const MIN_LABEL_WIDTH: usize = "SESSION".len();
const MAX_LABEL_WIDTH: usize = 14;
/// Captured text is cut to these lengths before it is measured, since it can be of any size.
const NAME_LIMIT: usize = 200;
const ID_LIMIT: usize = 40;
const PROGRESS_LIMIT: usize = 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    Time,
    Direction,
    Name,
    Id,
    Duration,
    Status,
    Size,
}

impl SortColumn for Column {
    const ALL: &[Self] =
        &[Self::Time, Self::Direction, Self::Name, Self::Id, Self::Duration, Self::Status, Self::Size];

    fn title(self) -> &'static str {
        match self {
            Self::Time => "TIME",
            Self::Direction => "DIR",
            Self::Name => "METHOD/TOOL",
            Self::Id => "ID",
            Self::Duration => "DUR",
            Self::Status => "STATUS",
            Self::Size => "SIZE",
        }
    }

    fn letter(self) -> char {
        match self {
            Self::Time => 'T',
            Self::Direction => 'R',
            Self::Name => 'M',
            Self::Id => 'I',
            Self::Duration => 'D',
            Self::Status => 'S',
            Self::Size => 'Z',
        }
    }

    fn starts_descending(self) -> bool {
        matches!(self, Self::Duration | Self::Status | Self::Size)
    }
}

impl Column {
    fn align(self) -> Align {
        match self {
            Self::Id | Self::Duration | Self::Size => Align::Right,
            Self::Time | Self::Direction | Self::Name | Self::Status => Align::Left,
        }
    }
}

/// The width of a column of frame numbers.
pub fn number_width(session: &Session) -> usize {
    let highest = session.frame_ids().next_back().map_or(0, |last| session.number(last));
    highest.to_string().len().max(MIN_NUMBER_WIDTH)
}

pub struct Layout {
    table_width: usize,
    number_width: usize,
    /// `None` unless sessions are merged.
    label_width: Option<usize>,
}

impl Layout {
    pub fn new(table_width: usize, sessions: &[&Session]) -> Self {
        let widest_number = sessions.iter().map(|session| number_width(session)).max();
        Self { table_width, number_width: widest_number.unwrap_or(MIN_NUMBER_WIDTH), label_width: None }
    }

    /// With a column for the sessions' labels.
    pub fn with_labels(self, sessions: &[&Session]) -> Self {
        let longest = sessions.iter().map(|session| session.start.label.len()).max();
        Self { label_width: longest.map(|length| length.clamp(MIN_LABEL_WIDTH, MAX_LABEL_WIDTH)), ..self }
    }

    fn width(&self, column: Column) -> usize {
        let room = self.table_width.saturating_sub(self.label_width.unwrap_or(0));
        let is_wide = room >= WIDE_TABLE;
        match column {
            Column::Time if is_wide => "12:34:56.789".len(),
            Column::Time => "12:34:56".len(),
            Column::Direction if is_wide => 3,
            Column::Direction => 1,
            Column::Name => (room / 5).clamp(14, 30),
            Column::Id if is_wide => 4,
            Column::Id => 3,
            Column::Status if is_wide => "cancelled".len(),
            Column::Status => "PENDING".len(),
            Column::Duration | Column::Size => 6,
        }
    }

    pub fn header(&self, order: Order<Column>) -> Line {
        let dim = |title| Line::of(Tone::Dim, title);
        let mut line = self.margin(Line::default(), dim("#"), dim("SESSION"));
        for &column in Column::ALL {
            let mut heading = order.heading(column);
            if column == Column::Direction && heading.width() > self.width(column) {
                heading = Line::of(Tone::Shortcut, column.letter().to_string());
            }
            line = self.append(line, column, heading);
        }
        line.then(&dim("SUMMARY")).cut(self.table_width)
    }

    /// `finding` is the tone of the frame's gravest finding, if it has one.
    pub fn row(&self, row: Row<'_>, finding: Option<Tone>, summary: &str) -> Line {
        let session = row.session;
        let mark = finding.map(|tone| Line::of(tone, "!")).unwrap_or_default();
        let number = Line::of(Tone::Dim, session.number(row.frame).to_string());
        let mut line = self.margin(mark, number, Line::from(&session.start.label));
        for &column in Column::ALL {
            line = self.append(line, column, self.cell(row, column));
        }
        let message = session.lead_message(row.frame);
        let tone = if message.kind.is_message() && !message.failed { Tone::Plain } else { row.tone() };
        line.then(&progress(row)).and(tone, summary).cut(self.table_width)
    }

    /// What stands before the columns that can be sorted.
    fn margin(&self, mark: Line, number: Line, label: Line) -> Line {
        let line = mark.fit(1, Align::Left).then(&number.fit(self.number_width, Align::Right)).spaces(1);
        match self.label_width {
            Some(width) => line.then(&label.fit(width, Align::Left)).spaces(1),
            None => line,
        }
    }

    fn append(&self, line: Line, column: Column, cell: Line) -> Line {
        line.then(&cell.fit(self.width(column), column.align())).spaces(1)
    }

    fn cell(&self, row: Row<'_>, column: Column) -> Line {
        let width = self.width(column);
        match column {
            Column::Time => Line::of(Tone::Dim, text::head(&row.time(), width)),
            Column::Direction => Line::of(row.tone(), format!("{:^width$}", row.arrow())),
            Column::Name => {
                let mut name = row.name();
                if name.len() > width {
                    name = name.strip_prefix("notifications/").unwrap_or(name);
                }
                Line::of(row.tone(), text::excerpt(name, NAME_LIMIT))
            }
            Column::Id => Line::of(Tone::Dim, text::excerpt(&row.id(), ID_LIMIT)),
            Column::Duration => row.duration_cell(),
            Column::Status => row.status(),
            Column::Size => Line::of(Tone::Dim, row.size()),
        }
    }
}

/// The latest progress of each request in the frame that is in flight.
fn progress(row: Row<'_>) -> Line {
    let mut line = Line::default();
    for message in row.session.messages(row.frame) {
        let Some(call) = message.call else { continue };
        if message.kind != Kind::Request || row.session[call].end.is_some() {
            continue;
        }
        match latest_progress(row.session, call) {
            Ok(Some(words)) => {
                line.push(Tone::Warning, format!("[{}] ", text::excerpt(&words, PROGRESS_LIMIT)))
            }
            Ok(None) => {}
            Err(_) => line.push(Tone::Error, "[progress unreadable] "),
        }
    }
    line
}

fn latest_progress(session: &Session, call: CallId) -> Result<Option<String>> {
    let latest = session.details(call).and_then(|details| details.latest_progress);
    let Some(latest) = latest else { return Ok(None) };
    let Some(notification) = session.payloads().json(latest)? else { return Ok(None) };
    Ok(notification.json().get("params").and_then(summary::of_progress))
}
