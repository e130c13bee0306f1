//! Headings, fields, paragraphs and tables, laid out to a width.

use super::{Line, Tone};

const FIELD_NAME_WIDTH: usize = 11;
const GUTTER: usize = 2;
const NARROWEST_COLUMN: usize = 12;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Page {
    pub width: usize,
    pub lines: Vec<Line>,
}

impl Page {
    /// What reads well when pasted into a bug report.
    pub const REPORT_WIDTH: usize = 100;

    pub fn new(width: usize) -> Self {
        Self { width: width.max(2 * FIELD_NAME_WIDTH + 2), lines: Vec::new() }
    }

    /// Wrapped, under its own indentation.
    pub fn line(&mut self, line: impl Into<Line>) {
        let line = line.into();
        self.hanging(line.text().len() - line.text().trim_start_matches(' ').len(), line);
    }

    pub fn hanging(&mut self, indent: usize, line: Line) {
        self.lines.extend(line.wrap(self.width, indent));
    }

    /// One empty line between what came before and what comes next.
    pub fn gap(&mut self) {
        if self.lines.last().is_some_and(|last| !last.text().is_empty()) {
            self.lines.push(Line::default());
        }
    }

    pub fn heading(&mut self, title: impl AsRef<str>) {
        self.gap();
        self.line(Line::of(Tone::Strong, title));
    }

    pub fn field(&mut self, name: &str, value: impl Into<Line>) {
        let name = Line::of(Tone::Dim, name).fit(FIELD_NAME_WIDTH - 1, Align::Left).spaces(1);
        self.hanging(FIELD_NAME_WIDTH, name.then(&value.into()));
    }

    pub fn table(&mut self, table: Table) {
        self.lines.extend(table.lines(self.width));
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Align {
    Left,
    Right,
}

/// When it is too wide, its widest columns of text give way.
pub struct Table {
    aligns: Vec<Align>,
    rows: Vec<Vec<Line>>,
}

impl Table {
    /// A title that begins with `>` stands over a column of numbers, which is aligned right.
    pub fn new<'a>(titles: impl IntoIterator<Item = &'a str>) -> Self {
        let column = |title: &str| match title.strip_prefix('>') {
            Some(title) => (Align::Right, Line::of(Tone::Dim, title)),
            None => (Align::Left, Line::of(Tone::Dim, title)),
        };
        let (aligns, header): (_, Vec<_>) = titles.into_iter().map(column).unzip();
        let is_titled = header.iter().any(|title| !title.text().is_empty());
        Self { aligns, rows: Vec::from_iter(is_titled.then_some(header)) }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = Line>) {
        self.rows.push(cells.into_iter().collect());
    }

    pub fn lines(self, limit: usize) -> Vec<Line> {
        let widest = |column| self.rows.iter().filter_map(|row| row.get(column)).map(Line::width).max();
        let mut widths: Vec<_> =
            (0..self.aligns.len()).map(|column| widest(column).unwrap_or(0).min(limit)).collect();
        while widths.iter().map(|width| width + GUTTER).sum::<usize>() > limit.saturating_add(GUTTER) {
            let text = widths.iter_mut().zip(&self.aligns).filter(|(_, align)| **align == Align::Left);
            match text.map(|(width, _)| width).max() {
                Some(width) if *width > NARROWEST_COLUMN => *width -= 1,
                _ => break,
            }
        }
        let lay_out = |row: Vec<Line>| {
            let cells = row.into_iter().zip(widths.iter().zip(&self.aligns));
            let line = cells.fold(Line::default(), |line, (cell, (width, align))| {
                line.then(&cell.fit(*width, *align)).spaces(GUTTER)
            });
            line.trim_end().cut(limit)
        };
        self.rows.into_iter().map(lay_out).collect()
    }
}
