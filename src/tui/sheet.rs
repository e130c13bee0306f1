//! Long text that is wrapped once, and coloured only where it is on the screen.

use super::canvas::Canvas;
use crate::text;
use crate::view::detail::Content;
use crate::view::{Line, Page, Tone};
use anyhow::{Error, Result};
use ratatui::layout::Rect;
use regex::RegexBuilder;
use std::ops::Range;

const MATCH_LIMIT: usize = 100_000;

#[derive(Default)]
pub struct Sheet {
    /// Escaped, with a line feed after each line but none where a line is wrapped.
    text: String,
    /// Where each row of the screen starts in the text.
    row_starts: Vec<usize>,
    /// The first rows, which bring their own colours.
    head: Vec<Line>,
    /// True if the rows after the head are JSON.
    is_json: bool,
}

impl Sheet {
    pub fn new(head: Page, content: Option<Content>) -> Self {
        let mut sheet = Self::default();
        for line in &head.lines {
            sheet.push_line(line.text(), usize::MAX);
        }
        if let Some(content) = content {
            sheet.text.reserve(content.text.len());
            for line in content.text.split_terminator('\n') {
                sheet.push_line(&text::safe(line), head.width);
            }
            sheet.is_json = content.is_json;
        }
        sheet.head = head.lines;
        sheet
    }

    pub fn of_error(error: &Error, width: usize) -> Self {
        let mut page = Page::new(width);
        page.line(Line::of(Tone::Error, format!("{error:#}")));
        Self::new(page, None)
    }

    fn push_line(&mut self, line: &str, width: usize) {
        let mut rest = line;
        loop {
            // A row takes at least one character, however wide that is.
            let length = text::head(rest, width).len().max(rest.ceil_char_boundary(1));
            self.row_starts.push(self.text.len());
            self.text.push_str(&rest[..length]);
            rest = &rest[length..];
            if rest.is_empty() {
                break;
            }
        }
        self.text.push('\n');
    }

    pub fn row_count(&self) -> usize {
        self.row_starts.len()
    }

    /// The row that holds this byte of the text.
    pub fn row_of(&self, offset: usize) -> usize {
        self.row_starts.partition_point(|&start| start <= offset).saturating_sub(1)
    }

    /// A row's bytes in the text, without a line feed.
    pub fn span(&self, row: usize) -> Range<usize> {
        let mut end = self.row_starts.get(row + 1).copied().unwrap_or(self.text.len());
        if self.text[..end].ends_with('\n') {
            end -= 1;
        }
        self.row_starts[row]..end
    }

    /// The columns of a row that these bytes of the text take up.
    pub fn columns(&self, row: usize, bytes: &Range<usize>) -> Range<usize> {
        let span = self.span(row);
        let column = |offset: usize| text::width(&self.text[span.start..offset.clamp(span.start, span.end)]);
        column(bytes.start)..column(bytes.end)
    }

    /// The rows that are on the screen if `top` is the first.
    pub fn visible_rows(&self, area: Rect, top: usize) -> Range<usize> {
        top..self.row_count().min(top + usize::from(area.height))
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>, area: Rect, top: usize) {
        for row in self.visible_rows(area, top) {
            canvas.line(area, row - top, &self.line(row));
        }
    }

    fn line(&self, row: usize) -> Line {
        if let Some(line) = self.head.get(row) {
            return line.clone();
        }
        let span = self.span(row);
        let is_continuation = span.start > 0 && !self.text[..span.start].ends_with('\n');
        let text = &self.text[span];
        if !self.is_json {
            Line::from(text)
        } else if is_continuation {
            // Only a string makes a line of pretty JSON long enough to wrap.
            Line::of(Tone::String, text)
        } else {
            Line::of_json(text)
        }
    }

    /// Where `wanted` occurs in the text, in any letter case.
    pub fn find(&self, wanted: &str) -> Result<Vec<Range<usize>>> {
        let regex = RegexBuilder::new(&regex::escape(wanted)).case_insensitive(true).build()?;
        Ok(regex.find_iter(&self.text).take(MATCH_LIMIT).map(|found| found.range()).collect())
    }
}
