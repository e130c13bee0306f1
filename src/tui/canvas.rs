//! Puts toned lines on the screen.

use crate::view::{Line, Page, Tone};
use anstyle::Effects;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Modifier, Style};
use ratatui::widgets::{Block, BorderType, Widget};

pub struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
    pub colour: bool,
}

impl Canvas<'_> {
    fn style(&self, tone: Tone) -> Style {
        let look = tone.style();
        let effects = [
            (Effects::BOLD, Modifier::BOLD),
            (Effects::DIMMED, Modifier::DIM),
            (Effects::ITALIC, Modifier::ITALIC),
            (Effects::UNDERLINE, Modifier::UNDERLINED),
        ];
        let modifiers =
            effects.into_iter().filter(|effect| look.get_effects().contains(effect.0)).map(|effect| effect.1);
        let style = modifiers.fold(Style::reset(), Style::add_modifier);
        match look.get_fg_color().filter(|_| self.colour) {
            Some(anstyle::Color::Ansi(colour)) => style.fg(Color::Indexed(colour as u8)),
            _ => style,
        }
    }

    /// Draws on a row of `area`, counted from its top. What does not fit is left out.
    pub fn line(&mut self, area: Rect, row: usize, line: &Line) {
        let mut x = area.x;
        for (tone, text) in line.spans().filter(|_| row < area.height.into()) {
            let style = self.style(tone);
            x = self
                .buffer
                .set_stringn(x, area.y + row as u16, text, area.right().saturating_sub(x).into(), style)
                .0;
        }
    }

    pub fn lines<'a>(&mut self, area: Rect, lines: impl IntoIterator<Item = &'a Line>) {
        lines
            .into_iter()
            .take(area.height.into())
            .enumerate()
            .for_each(|(row, line)| self.line(area, row, line));
    }

    pub fn right_aligned(&mut self, area: Rect, row: usize, line: &Line) {
        let width = area.width.min(line.width() as u16);
        self.line(Rect { x: area.right() - width, width, ..area }, row, line);
    }

    /// Words for a pane that has nothing else to show.
    pub fn notice(&mut self, area: Rect, tone: Tone, words: &str) {
        let mut page = Page::new(area.width.into());
        page.line(Line::of(tone, words));
        self.lines(below(area, 1), &page.lines);
    }

    /// Reverse video reads on any background, and without colour.
    pub fn highlight(&mut self, area: Rect, row: usize, columns: std::ops::Range<usize>) {
        let (x, width) =
            (area.x.saturating_add(columns.start as u16), columns.len().min(area.width.into()) as u16);
        let cells = Rect { x, y: area.y + row as u16, width, height: 1 }.intersection(area);
        self.buffer.set_style(
            cells,
            Style::new().fg(Color::Reset).remove_modifier(Modifier::DIM).add_modifier(Modifier::REVERSED),
        );
    }

    pub fn select(&mut self, area: Rect, row: usize) {
        self.highlight(area, row, 0..area.width.into());
    }

    /// Draws a box with words in its top edge, and gives the room inside.
    pub fn frame(&mut self, area: Rect, title: Line, note: &Line) -> Rect {
        let block = Block::bordered().border_type(BorderType::Rounded).border_style(self.style(Tone::Dim));
        let inside = block.inner(area);
        block.render(area, self.buffer);
        let edge = Rect {
            y: area.y,
            height: area.height.min(1),
            ..inside.inner(ratatui::layout::Margin::new(1, 0))
        };
        let padded = |line: &Line| {
            if line.text().is_empty() { Line::default() } else { Line::from(" ").then(line).spaces(1) }
        };
        self.line(edge, 0, &padded(&title.cut(usize::from(edge.width).saturating_sub(note.width() + 5))));
        self.right_aligned(edge, 0, &padded(note));
        inside
    }
}

pub fn below(area: Rect, rows: u16) -> Rect {
    let rows = rows.min(area.height);
    Rect { y: area.y + rows, height: area.height - rows, ..area }
}

/// The room for a table and for a preview beside or under it, if the window has any.
pub fn split_for_preview(area: Rect) -> (Rect, Option<Rect>) {
    if area.width >= 170 {
        let width = area.width * 3 / 5;
        (Rect { width, ..area }, Some(Rect { x: area.x + width, width: area.width - width, ..area }))
    } else if area.height >= 28 {
        let height = area.height * 3 / 5;
        (Rect { height, ..area }, Some(below(area, height)))
    } else {
        (area, None)
    }
}
