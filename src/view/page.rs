//! Headings, fields, paragraphs and tables, laid out to a width.

use super::{Align, Line, Table, Tone};

/// With the space after the name.
const FIELD_NAME_WIDTH: usize = 11;
/// Leaves a field's value a little more room than its name.
const MINIMUM_WIDTH: usize = 2 * FIELD_NAME_WIDTH + 2;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Page {
    pub width: usize,
    pub lines: Vec<Line>,
}

impl Page {
    /// What reads well when pasted into a bug report.
    pub const REPORT_WIDTH: usize = 100;

    pub fn new(width: usize) -> Self {
        Self { width: width.max(MINIMUM_WIDTH), lines: Vec::new() }
    }

    /// Adds a line. If it wraps, the rest is indented as far as its start.
    pub fn line(&mut self, line: impl Into<Line>) {
        let line = line.into();
        let indent = line.text().bytes().take_while(|&byte| byte == b' ').count();
        self.hanging(indent, line);
    }

    /// Adds a line. If it wraps, the rest is indented by `indent`.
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
