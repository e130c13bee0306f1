//! Scrolling and searching in a sheet.

use super::canvas::Canvas;
use super::derived::Derived;
use super::jobs::Scheduler;
use super::keys::Action;
use super::sheet::Sheet;
use crate::view::{Line, Tone};
use anyhow::Result;
use ratatui::layout::Rect;
use std::ops::Range;
use std::sync::Arc;

#[derive(Default)]
pub struct Pager {
    sheet: Arc<Sheet>,
    /// Counts the sheets that were shown, so that the matches in one are never drawn on another.
    sheet_number: u64,
    /// The first row on the screen.
    pub top: usize,
    height: usize,
    pub search_text: String,
    search: Derived<Search, Found, ()>,
    current_match: usize,
    /// The text whose first match was scrolled to. A refreshed sheet must not scroll there again.
    scrolled_for: String,
}

#[derive(PartialEq)]
struct Search {
    text: String,
    sheet_number: u64,
}

struct Found {
    sheet_number: u64,
    matches: Result<Vec<Range<usize>>>,
}

impl Pager {
    pub fn show(&mut self, sheet: Sheet) {
        self.sheet = Arc::new(sheet);
        self.sheet_number += 1;
    }

    pub fn act(&mut self, action: Action) {
        let count = self.matches().len().max(1);
        match action {
            Action::Move(motion) => self.top = motion.apply(self.top, self.last_top(), self.height),
            Action::NextMatch => self.go_to_match((self.current_match + 1) % count),
            Action::PreviousMatch => self.go_to_match((self.current_match + count - 1) % count),
            _ => {}
        }
    }

    pub fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, scheduler: &Scheduler) {
        self.height = area.height.into();
        if !self.search_text.is_empty() {
            self.update_search(scheduler);
        }
        self.top = self.top.min(self.last_top());
        self.sheet.draw(canvas, area, self.top);
        for row in self.sheet.visible_rows(area, self.top) {
            for found in self.matches_on(row) {
                canvas.highlight(area, row - self.top, self.sheet.columns(row, found));
            }
        }
    }

    /// `1-21 of 53`, or `match 2 of 5` during a search.
    pub fn position(&self) -> Line {
        if self.search_text.is_empty() {
            let rows = self.sheet.row_count();
            let first = rows.min(self.top + 1);
            let last = rows.min(self.top + self.height);
            return Line::of(Tone::Dim, format!("{first}-{last} of {rows}"));
        }
        if let Some(Err(error)) = self.search_result() {
            return Line::of(Tone::Error, format!("cannot search: {error:#}"));
        }
        let count = self.matches().len();
        if count == 0 {
            return Line::of(Tone::Warning, "no match");
        }
        let current = count.min(self.current_match + 1);
        Line::from(format!("match {current} of {count}"))
    }

    /// The first row of the last screen.
    fn last_top(&self) -> usize {
        self.sheet.row_count().saturating_sub(self.height)
    }

    fn search_result(&self) -> Option<&Result<Vec<Range<usize>>>> {
        let found = self.search.value.as_ref()?;
        if self.search_text.is_empty() || found.sheet_number != self.sheet_number {
            return None;
        }
        Some(&found.matches)
    }

    fn matches(&self) -> &[Range<usize>] {
        match self.search_result() {
            Some(Ok(matches)) => matches,
            Some(Err(_)) | None => &[],
        }
    }

    fn matches_on(&self, row: usize) -> &[Range<usize>] {
        let span = self.sheet.span(row);
        let matches = self.matches();
        let rest = &matches[matches.partition_point(|found| found.end <= span.start)..];
        &rest[..rest.partition_point(|found| found.start < span.end)]
    }

    fn go_to_match(&mut self, index: usize) {
        let Some(found) = self.matches().get(index) else { return };
        let row = self.sheet.row_of(found.start);
        let on_screen = self.top..self.top + self.height;
        if !on_screen.contains(&row) {
            self.top = row.saturating_sub(self.height / 3);
        }
        self.current_match = index;
    }

    fn update_search(&mut self, scheduler: &Scheduler) {
        let sheet_number = self.sheet_number;
        let search = Search { text: self.search_text.clone(), sheet_number };
        let has_changed = self.search.update(scheduler, search, (), || {
            let sheet = Arc::clone(&self.sheet);
            let text = self.search_text.clone();
            Some(scheduler.spawn(move |_| Found { sheet_number, matches: sheet.find(&text) }))
        });
        if has_changed && self.scrolled_for != self.search_text {
            self.scrolled_for.clone_from(&self.search_text);
            let matches = self.matches();
            let above = matches.partition_point(|found| self.sheet.row_of(found.start) < self.top);
            let next = if above < matches.len() { above } else { 0 };
            self.go_to_match(next);
        }
    }
}
