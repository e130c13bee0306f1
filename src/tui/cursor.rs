//! A selection in a list that is longer than the screen.

use crate::text::units;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    Rows(isize),
    Pages(isize),
    First,
    Last,
}

impl Motion {
    /// The row that this motion leads to from `row`.
    pub fn apply(self, row: usize, last_row: usize, page_height: usize) -> usize {
        let distance = match self {
            Self::Rows(rows) => rows,
            Self::Pages(pages) => pages * page_height.max(1) as isize,
            Self::First => return 0,
            Self::Last => return last_row,
        };
        row.saturating_add_signed(distance).min(last_row)
    }

    pub fn is_upward(self) -> bool {
        match self {
            Self::Rows(distance) | Self::Pages(distance) => distance < 0,
            Self::First => true,
            Self::Last => false,
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor {
    pub selected: usize,
    /// The first row on the screen.
    top: usize,
    height: usize,
}

impl Cursor {
    pub fn go(&mut self, motion: Motion, row_count: usize) {
        self.selected = motion.apply(self.selected, row_count.saturating_sub(1), self.height);
    }

    /// Selects a row, and puts it in the middle if it is off the screen.
    pub fn jump(&mut self, row: usize) {
        let on_screen = self.top..self.top + self.height;
        if !on_screen.contains(&row) {
            self.top = row.saturating_sub(self.height / 2);
        }
        self.selected = row;
    }

    /// Scrolls as little as it takes to show the selection, and returns the rows to draw.
    pub fn window(&mut self, row_count: usize, height: usize) -> Range<usize> {
        self.height = height;
        self.selected = self.selected.min(row_count.saturating_sub(1));
        self.top = self.top.min(self.selected);
        self.top = self.top.max((self.selected + 1).saturating_sub(height));
        // Leave no empty rows at the bottom.
        self.top = self.top.min(row_count.saturating_sub(height));
        self.top..row_count.min(self.top + height)
    }

    /// `3/120`.
    pub fn position(&self, row_count: usize) -> String {
        let current = row_count.min(self.selected + 1);
        format!("{}/{}", units::grouped(current as u64), units::grouped(row_count as u64))
    }
}
