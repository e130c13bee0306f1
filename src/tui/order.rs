//! Tables that the user can sort by a column.

use crate::view::{Line, Tone};

pub trait SortColumn: Copy + PartialEq + 'static {
    /// From left to right.
    const ALL: &[Self];

    fn title(self) -> &'static str;
    /// The letter of the title that sorts by this column.
    fn letter(self) -> char;
    /// True for amounts, of which the largest are of most interest.
    fn starts_descending(self) -> bool;

    fn with_letter(letter: char) -> Option<Self> {
        Self::ALL.iter().copied().find(|column| column.letter() == letter)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Order<Column> {
    pub column: Column,
    pub descending: bool,
}

impl<Column: SortColumn> Order<Column> {
    /// Choosing the same column again reverses the order.
    pub fn choose(&mut self, column: Column) {
        self.descending = if column == self.column { !self.descending } else { column.starts_descending() };
        self.column = column;
    }

    /// A column's title with its letter marked, and with an arrow if the table is sorted by it.
    pub fn heading(&self, column: Column) -> Line {
        let title = column.title();
        let letter = column.letter();
        let (before, after) = title.split_once(letter).unwrap_or((title, ""));
        let mut line =
            Line::of(Tone::Dim, before).and(Tone::Shortcut, letter.to_string()).and(Tone::Dim, after);
        if column == self.column {
            line.push(Tone::Strong, if self.descending { "↓" } else { "↑" });
        }
        line
    }
}
