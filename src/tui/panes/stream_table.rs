//! The stream's columns, at any width.

use crate::session::{Kind, summary};
use crate::tui::library::Loaded;
use crate::tui::order::{Order, SortColumn};
use crate::view::row::Row;
use crate::view::{Align, Line, Tone};
use std::time::Instant;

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

pub const COLUMNS: [(Column, &str, char); 7] = [
    (Column::Time, "TIME", 'T'),
    (Column::Direction, "DIR", 'R'),
    (Column::Name, "METHOD/TOOL", 'M'),
    (Column::Id, "ID", 'I'),
    (Column::Duration, "DUR", 'D'),
    (Column::Status, "STATUS", 'S'),
    (Column::Size, "SIZE", 'Z'),
];

pub struct Layout {
    width: usize,
    number: usize,
    /// 0 unless sessions are merged.
    label: usize,
    widths: [usize; 7],
}

impl Layout {
    pub fn new(width: usize, highest_number: u64, label: usize) -> Self {
        let is_roomy = width >= 100 + label;
        let name = (width.saturating_sub(label) / 5).clamp(14, 30);
        let widths = if is_roomy { [12, 3, name, 4, 6, 9, 6] } else { [8, 1, name, 3, 6, 7, 6] };
        Self { width, number: highest_number.max(10).ilog10() as usize + 1, label, widths }
    }

    fn join(&self, mark: Line, number: Line, label: Line, cells: [Line; 7], summary: &Line) -> Line {
        let mut line = mark.fit(1, Align::Left).then(&number.fit(self.number, Align::Right)).spaces(1);
        if self.label > 0 {
            line = line.then(&label.fit(self.label, Align::Left)).spaces(1);
        }
        for ((cell, width), (column, ..)) in cells.into_iter().zip(self.widths).zip(COLUMNS) {
            let is_amount = matches!(column, Column::Id | Column::Duration | Column::Size);
            line = line.then(&cell.fit(width, if is_amount { Align::Right } else { Align::Left })).spaces(1);
        }
        line.then(summary).cut(self.width)
    }

    pub fn header(&self, order: Order<Column>) -> Line {
        let mut titles = COLUMNS.map(|(column, ..)| order.heading(column));
        if titles[1].width() > self.widths[1] {
            titles[1] = Line::of(Tone::Shortcut, "R");
        }
        let dim = |title| Line::of(Tone::Dim, title);
        self.join(Line::default(), dim("#"), dim("SESSION"), titles, &dim("SUMMARY"))
    }

    /// Also says whether the summary could be read before `deadline`.
    pub fn row(&self, row: Row<'_>, loaded: &Loaded, mark: Option<Tone>, deadline: Instant) -> (Line, bool) {
        let (session, frame) = (row.session, &row.session[row.frame]);
        let name = row.name();
        let name = if name.len() > self.widths[2] {
            name.strip_prefix("notifications/").unwrap_or(name)
        } else {
            name
        };
        let cells = [
            Line::of(Tone::Dim, crate::text::head(&row.time(), self.widths[0])),
            Line::of(row.tone(), format!("{:^1$}", row.arrow(), self.widths[1])),
            Line::of(row.tone(), crate::text::excerpt(name, 200)),
            Line::of(Tone::Dim, crate::text::excerpt(&row.id(), 40)),
            row.duration_cell(),
            row.status(),
            Line::of(Tone::Dim, row.size()),
        ];
        let words = loaded.summary(row.frame, deadline);
        let tone = if frame.kind.is_message() && !frame.failed { Tone::Plain } else { row.tone() };
        let summary = progress(row).unwrap_or_default().and(tone, words.as_deref().unwrap_or("…"));
        let number = Line::of(Tone::Dim, session.number(row.frame).to_string());
        (
            self.join(
                mark.map(|tone| Line::of(tone, "!")).unwrap_or_default(),
                number,
                (&session.start.label).into(),
                cells,
                &summary,
            ),
            words.is_some(),
        )
    }
}

/// The latest progress of a request that is in flight.
fn progress(row: Row<'_>) -> Option<Line> {
    let (session, frame) = (row.session, &row.session[row.frame]);
    let call = frame.call.filter(|&call| frame.kind == Kind::Request && session[call].end.is_none())?;
    let report = session.payloads().json(session.details(call)?.latest_progress?).ok()??;
    let words = summary::of_progress(report.json().get("params")?)?;
    Some(Line::of(Tone::Warning, format!("[{}] ", crate::text::excerpt(&words, 60))))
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
