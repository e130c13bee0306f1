//! Puts styled lines and boxes on the screen.

use crate::view::{Line, Page, Tone};
use anstyle::Effects;
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::style::{Color, Modifier, Style};
use ratatui::widgets::{Block, BorderType, Widget};
use std::ops::Range;

const MODIFIERS: [(Effects, Modifier); 4] = [
    (Effects::BOLD, Modifier::BOLD),
    (Effects::DIMMED, Modifier::DIM),
    (Effects::ITALIC, Modifier::ITALIC),
    (Effects::UNDERLINE, Modifier::UNDERLINED),
];

/// The columns of a box's top edge that hold neither its title nor its note: corners, lines and spaces.
const TOP_EDGE_OVERHEAD: usize = 9;
/// A window this wide has the preview beside the table.
const SIDE_PREVIEW_WIDTH: u16 = 170;
/// A narrower window that is this high has the preview under the table.
const BOTTOM_PREVIEW_HEIGHT: u16 = 28;

pub struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
    pub use_colour: bool,
}

impl Canvas<'_> {
    fn style(&self, tone: Tone) -> Style {
        let wanted = tone.style();
        let mut style = Style::reset();
        for (effect, modifier) in MODIFIERS {
            if wanted.get_effects().contains(effect) {
                style = style.add_modifier(modifier);
            }
        }
        if self.use_colour
            && let Some(anstyle::Color::Ansi(colour)) = wanted.get_fg_color()
        {
            style = style.fg(Color::Indexed(colour as u8));
        }
        style
    }

    /// Draws on a row of `area`, counted from its top. What does not fit is left out.
    pub fn line(&mut self, area: Rect, row: usize, line: &Line) {
        if row >= area.height.into() {
            return;
        }
        let y = area.y + row as u16;
        let mut x = area.x;
        for (tone, text) in line.spans() {
            let style = self.style(tone);
            let room = area.right().saturating_sub(x);
            (x, _) = self.buffer.set_stringn(x, y, text, room.into(), style);
        }
    }

    pub fn lines<'a>(&mut self, area: Rect, lines: impl IntoIterator<Item = &'a Line>) {
        for (row, line) in lines.into_iter().take(area.height.into()).enumerate() {
            self.line(area, row, line);
        }
    }

    pub fn right_aligned(&mut self, area: Rect, row: usize, line: &Line) {
        let width = area.width.min(line.width() as u16);
        self.line(Rect { x: area.right() - width, width, ..area }, row, line);
    }

    /// A message for a pane that has nothing else to show.
    pub fn notice(&mut self, area: Rect, tone: Tone, message: &str) {
        let mut page = Page::new(area.width.into());
        page.line(Line::of(tone, message));
        self.lines(below(area, 1), &page.lines);
    }

    /// Draws a remark on the last rows of `area`, and returns the room above it.
    pub fn at_bottom(&mut self, area: Rect, remark: &Line) -> Rect {
        let lines = remark.wrap(padded(area).width.max(1).into(), 0);
        let height = area.height.saturating_sub(lines.len() as u16);
        self.lines(padded(below(area, height)), &lines);
        Rect { height, ..area }
    }

    /// Uses reverse video, which reads on any background and without colour.
    pub fn highlight(&mut self, area: Rect, row: usize, columns: Range<usize>) {
        let cells = Rect {
            x: area.x.saturating_add(columns.start as u16),
            y: area.y + row as u16,
            width: columns.len().min(area.width.into()) as u16,
            height: 1,
        };
        let style =
            Style::new().fg(Color::Reset).remove_modifier(Modifier::DIM).add_modifier(Modifier::REVERSED);
        self.buffer.set_style(cells.intersection(area), style);
    }

    pub fn highlight_row(&mut self, area: Rect, row: usize) {
        self.highlight(area, row, 0..area.width.into());
    }

    /// Draws a box with a title and a note in its top edge, and returns the room inside.
    pub fn bordered(&mut self, area: Rect, title: Line, note: &Line) -> Rect {
        let block = Block::bordered().border_type(BorderType::Rounded).border_style(self.style(Tone::Dim));
        let inside = block.inner(area);
        block.render(area, self.buffer);

        let top_edge = Rect { y: area.y, height: area.height.min(1), ..padded(inside) };
        let title = title.cut(title_room(area, note));
        self.line(top_edge, 0, &between_spaces(&title));
        self.right_aligned(top_edge, 0, &between_spaces(note));
        inside
    }
}

fn between_spaces(line: &Line) -> Line {
    if line.text().is_empty() {
        return Line::default();
    }
    Line::from(" ").then(line).spaces(1)
}

/// How wide the title of a box may be.
pub fn title_room(area: Rect, note: &Line) -> usize {
    usize::from(area.width).saturating_sub(note.width() + TOP_EDGE_OVERHEAD)
}

/// `area` without its first rows.
pub fn below(area: Rect, rows: u16) -> Rect {
    let rows = rows.min(area.height);
    Rect { y: area.y + rows, height: area.height - rows, ..area }
}

/// The room inside a box that is drawn on `area`.
pub fn inside_border(area: Rect) -> Rect {
    Block::bordered().inner(area)
}

/// `area` without its first and last column.
pub fn padded(area: Rect) -> Rect {
    area.inner(Margin::new(1, 0))
}

/// The room for a table, and for a preview if the window is large enough. The table gets three fifths.
pub fn split_for_preview(area: Rect) -> (Rect, Option<Rect>) {
    if area.width >= SIDE_PREVIEW_WIDTH {
        let width = area.width * 3 / 5;
        let preview = Rect { x: area.x + width, width: area.width - width, ..area };
        (Rect { width, ..area }, Some(preview))
    } else if area.height >= BOTTOM_PREVIEW_HEIGHT {
        let height = area.height * 3 / 5;
        (Rect { height, ..area }, Some(below(area, height)))
    } else {
        (area, None)
    }
}
