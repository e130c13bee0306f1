//! A selection in a list that is longer than the screen.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    By(isize),
    Pages(isize),
    First,
    Last,
}

impl Motion {
    pub fn from(self, position: usize, last: usize, page: usize) -> usize {
        match self {
            Self::By(rows) => position.saturating_add_signed(rows).min(last),
            Self::Pages(pages) => position.saturating_add_signed(pages * page.max(1) as isize).min(last),
            Self::First => 0,
            Self::Last => last,
        }
    }

    pub fn is_upward(self) -> bool {
        matches!(self, Self::By(..0) | Self::Pages(..0) | Self::First)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor {
    pub selected: usize,
    top: usize,
    height: usize,
}

impl Cursor {
    pub fn go(&mut self, motion: Motion, length: usize) {
        self.selected = motion.from(self.selected, length.saturating_sub(1), self.height);
    }

    /// Selects a row that may be far away, with some of its surroundings.
    pub fn jump(&mut self, row: usize) {
        if !(self.top..self.top + self.height).contains(&row) {
            self.top = row.saturating_sub(self.height / 2);
        }
        self.selected = row;
    }

    /// The rows to draw.
    pub fn window(&mut self, length: usize, height: usize) -> Range<usize> {
        (self.selected, self.height) = (self.selected.min(length.saturating_sub(1)), height);
        self.top = self
            .top
            .min(self.selected)
            .max((self.selected + 1).saturating_sub(height))
            .min(length.saturating_sub(height));
        self.top..length.min(self.top + height)
    }

    /// `3/120`.
    pub fn position(&self, length: usize) -> String {
        let grouped = |number: usize| crate::text::units::grouped(number as u64);
        format!("{}/{}", grouped(length.min(self.selected + 1)), grouped(length))
    }
}

/// The column that a table is sorted by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Order<Column> {
    pub column: Column,
    pub descending: bool,
}

impl<Column: PartialEq + Copy> Order<Column> {
    /// A column of amounts starts with the largest.
    pub fn choose(&mut self, column: Column, largest_first: bool) {
        *self =
            Self { column, descending: if self.column == column { !self.descending } else { largest_first } };
    }

    /// A column's title, with its sort letter marked, and an arrow if the table is sorted by it.
    pub fn title(&self, column: Column, title: &str, letter: char) -> crate::view::Line {
        use crate::view::{Line, Tone};
        let (before, after) = title.split_once(letter).unwrap_or((title, ""));
        let arrow = if self.column != column {
            ""
        } else if self.descending {
            "↓"
        } else {
            "↑"
        };
        Line::of(Tone::Dim, before)
            .and(Tone::Shortcut, letter.to_string())
            .and(Tone::Dim, after)
            .and(Tone::Strong, arrow)
    }
}
