//! Draws the screen: the pane on top, and the footer under it.

use super::canvas::{Canvas, below};
use super::focus::{Coverage, session_name};
use super::keys::{self, Scope};
use super::panes::Pane;
use super::prompt::Footer;
use super::ui::{PaneStack, Ui};
use crate::app::library::Library;
use crate::view::{Align, Line, Tone};
use ratatui::Frame;
use ratatui::layout::Rect;

pub fn screen(ui: &mut Ui, frame: &mut Frame<'_>) {
    let screen = frame.area();
    let last_row = screen.height.saturating_sub(1);
    let mut canvas = Canvas { buffer: frame.buffer_mut(), use_colour: ui.use_colour };

    ui.context.breadcrumbs = breadcrumbs(&ui.panes, &ui.context.library);
    ui.panes.top().draw(&mut canvas, Rect { height: last_row, ..screen }, &mut ui.context);

    let width = usize::from(screen.width);
    let footer = footer(ui, width);
    let area = below(screen, screen.height.saturating_sub(footer.lines.len() as u16));
    for (row, line) in footer.lines.into_iter().enumerate() {
        canvas.line(area, row, &line.fit(width, Align::Left));
    }
    if let Some(column) = footer.cursor {
        let last_column = screen.width.saturating_sub(1);
        frame.set_cursor_position(((column as u16).min(last_column), last_row));
    }
}

/// The titles of the open panes. Where they narrow from several sessions to one, that one is named.
fn breadcrumbs(panes: &PaneStack, library: &Library) -> Vec<Line> {
    let mut crumbs = vec![Line::of(Tone::Request, "mcpsnoop")];
    let mut top_title = panes.list.title(library);
    let mut is_session_named = false;
    for (depth, pane) in panes.opened.iter().enumerate() {
        if depth > 0 {
            crumbs.push(Line::from(top_title));
        }
        top_title = pane.title(library);
        if let Some(Coverage::One(session)) = pane.coverage() {
            // A stream's title is the label of its session.
            if !is_session_named && pane.scope() != Scope::STREAM {
                crumbs.push(Line::from(session_name(library, session)));
            }
            is_session_named = true;
        }
    }
    crumbs.push(Line::of(Tone::Strong, top_title));
    crumbs
}

fn footer(ui: &mut Ui, width: usize) -> Footer {
    if let Some(prompt) = &ui.prompt {
        return prompt.footer(width);
    }
    if let Some(message) = &ui.message {
        return Footer::of(&Line::from(" ").then(message), width);
    }
    let leave = if ui.panes.opened.is_empty() { hint("q", "quit") } else { hint("esc", "back") };
    let always_shown = leave.then(&hint("?", "help"));
    let room = width.saturating_sub(always_shown.width());
    Footer::of(&hints(ui.panes.top().scope(), room).then(&always_shown), width)
}

/// As many of a pane's keys as fit.
fn hints(scope: Scope, room: usize) -> Line {
    let mut line = Line::default();
    for binding in keys::bindings_in(scope) {
        let Some(word) = binding.hint else { continue };
        let next = hint(binding.keys, word);
        if line.width() + next.width() > room {
            break;
        }
        line = line.then(&next);
    }
    line
}

fn hint(key: &str, word: &str) -> Line {
    Line::from(" ").and(Tone::Strong, key).and(Tone::Dim, format!(" {word} "))
}
