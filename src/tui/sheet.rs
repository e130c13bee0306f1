//! Long text, wrapped once and coloured only where it is on the screen, with scrolling and search.

use super::canvas::Canvas;
use super::cursor::Motion;
use super::jobs::{Derived, Scheduler};
use super::keys::Action;
use crate::text;
use crate::view::detail::Content;
use crate::view::{Line, Page, Tone};
use ratatui::layout::Rect;
use std::ops::Range;
use std::sync::Arc;

const MATCH_LIMIT: usize = 100_000;

#[derive(Default)]
pub struct Sheet {
    /// Escaped, with a line feed after each line.
    text: String,
    /// Where each row of the screen starts in the text.
    rows: Vec<usize>,
    /// The first rows, which bring their own tones.
    head: Vec<Line>,
    is_json: bool,
}

impl Sheet {
    pub fn new(head: Page, content: Option<Content>) -> Self {
        let mut sheet = Self::default();
        head.lines.iter().for_each(|line| sheet.push(line.text(), usize::MAX));
        if let Some(content) = content {
            sheet.text.reserve(content.text.len());
            content.text.split_terminator('\n').for_each(|line| sheet.push(&text::safe(line), head.width));
            sheet.is_json = content.is_json;
        }
        Self { head: head.lines, ..sheet }
    }

    pub fn of_error(error: &anyhow::Error, width: usize) -> Self {
        let mut page = Page::new(width);
        page.line(Line::of(Tone::Error, format!("{error:#}")));
        Self::new(page, None)
    }

    fn push(&mut self, mut line: &str, width: usize) {
        loop {
            let length = text::head(line, width).len().max(line.ceil_char_boundary(1));
            self.rows.push(self.text.len());
            self.text.push_str(&line[..length]);
            line = &line[length..];
            if line.is_empty() {
                return self.text.push('\n');
            }
        }
    }

    fn span(&self, row: usize) -> Range<usize> {
        let end = self.rows.get(row + 1).copied().unwrap_or(self.text.len());
        self.rows[row]..end - usize::from(self.text[..end].ends_with('\n'))
    }

    fn line(&self, row: usize) -> Line {
        let span = self.span(row);
        match self.head.get(row) {
            Some(line) => line.clone(),
            None if !self.is_json => self.text[span].into(),
            // Only a string makes a line of pretty JSON this long.
            None if span.start > 0 && !self.text[..span.start].ends_with('\n') => {
                Line::of(Tone::String, &self.text[span])
            }
            None => Line::of_json(&self.text[span]),
        }
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>, area: Rect, top: usize) {
        (top..self.rows.len().min(top + usize::from(area.height)))
            .for_each(|row| canvas.line(area, row - top, &self.line(row)));
    }

    fn find(&self, needle: &str) -> Vec<Range<usize>> {
        let regex = regex::RegexBuilder::new(&regex::escape(needle)).case_insensitive(true).build();
        regex
            .iter()
            .flat_map(|regex| regex.find_iter(&self.text))
            .take(MATCH_LIMIT)
            .map(|found| found.range())
            .collect()
    }

    fn row_of(&self, offset: usize) -> usize {
        self.rows.partition_point(|&start| start <= offset).saturating_sub(1)
    }
}

type Matches = Vec<Range<usize>>;

/// A reader's place in a sheet.
#[derive(Default)]
pub struct Pager {
    sheet: Arc<Sheet>,
    /// Counts the sheets that were shown, so that matches in one are never drawn on another.
    edition: u64,
    pub top: usize,
    height: usize,
    pub needle: String,
    matches: Derived<(String, u64), (u64, Matches)>,
    current: usize,
    searched_for: String,
}

impl Pager {
    pub fn show(&mut self, sheet: Sheet) {
        (self.sheet, self.edition) = (sheet.into(), self.edition + 1);
    }

    fn matches(&self) -> &[Range<usize>] {
        self.matches
            .value
            .as_ref()
            .filter(|found| found.0 == self.edition && !self.needle.is_empty())
            .map_or(&[], |found| &found.1)
    }

    pub fn act(&mut self, action: Action) {
        let count = self.matches().len().max(1);
        match action {
            Action::Move(motion) => {
                self.top =
                    motion.from(self.top, self.sheet.rows.len().saturating_sub(self.height), self.height)
            }
            Action::NextMatch => self.go_to_match((self.current + 1) % count),
            Action::PreviousMatch => self.go_to_match((self.current + count - 1) % count),
            _ => {}
        }
    }

    fn go_to_match(&mut self, index: usize) {
        let Some(row) = self.matches().get(index).map(|found| self.sheet.row_of(found.start)) else { return };
        if !(self.top..self.top + self.height).contains(&row) {
            self.top = row.saturating_sub(self.height / 3);
        }
        self.current = index;
    }

    fn search(&mut self, scheduler: &Scheduler) {
        let (sheet, needle, edition) = (Arc::clone(&self.sheet), self.needle.clone(), self.edition);
        let start = || Some(scheduler.spawn(move |_| (edition, sheet.find(&needle))));
        if self.matches.update(scheduler, (self.needle.clone(), edition), 0, start)
            && self.searched_for != self.needle
        {
            self.searched_for.clone_from(&self.needle);
            let ahead = self.matches().partition_point(|found| self.sheet.row_of(found.start) < self.top);
            self.go_to_match(ahead % self.matches().len().max(1));
        }
    }

    pub fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, scheduler: &Scheduler) {
        self.height = area.height.into();
        if !self.needle.is_empty() {
            self.search(scheduler);
        }
        self.act(Action::Move(Motion::By(0)));
        self.sheet.draw(canvas, area, self.top);
        for row in self.top..self.sheet.rows.len().min(self.top + self.height) {
            let (span, matches) = (self.sheet.span(row), self.matches());
            let column =
                |offset: usize| text::width(&self.sheet.text[span.start..offset.clamp(span.start, span.end)]);
            let on_row = matches[matches.partition_point(|found| found.end <= span.start)..]
                .iter()
                .take_while(|found| found.start < span.end);
            on_row.for_each(|found| {
                canvas.highlight(area, row - self.top, column(found.start)..column(found.end))
            });
        }
    }

    pub fn position(&self) -> Line {
        let rows = self.sheet.rows.len();
        match self.matches().len() {
            _ if self.needle.is_empty() => Line::of(
                Tone::Dim,
                format!("{}-{} of {rows}", rows.min(self.top + 1), rows.min(self.top + self.height)),
            ),
            0 => Line::of(Tone::Warning, "no match"),
            count => format!("match {} of {count}", self.current.min(count - 1) + 1).into(),
        }
    }
}
