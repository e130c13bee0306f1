//! What surrounds a pane: where the user is, and the footer.

use super::canvas::{Canvas, below};
use super::keys::{BINDINGS, Scope};
use super::panes::Context;
use super::prompt::Prompt;
use super::ui::App;
use crate::view::{Align, Line, Tone};
use ratatui::layout::Rect;

impl App {
    pub fn draw(&mut self, frame: &mut ratatui::Frame<'_>) {
        let screen = frame.area();
        let mut canvas = Canvas { buffer: frame.buffer_mut(), use_colour: self.colour };
        let (body, footer) = (
            Rect { height: screen.height.saturating_sub(1), ..screen },
            below(screen, screen.height.saturating_sub(1)),
        );
        let titles: Vec<_> = self.panes.iter().map(|pane| pane.title(&self.library)).collect();
        let mut path = Line::of(Tone::Request, "mcpsnoop");
        for (index, title) in titles.iter().enumerate().skip(usize::from(titles.len() > 1)) {
            path = path
                .and(Tone::Dim, " › ")
                .and(if index + 1 == titles.len() { Tone::Strong } else { Tone::Plain }, title);
        }
        let mut context =
            Context { library: &mut self.library, scheduler: &self.scheduler, options: &self.options, path };
        let pane = self.panes.last_mut().expect("the sessions pane is never closed");
        pane.draw(&mut canvas, body, &mut context);
        let scope = pane.scope();
        self.is_busy = self.scheduler.take_busy();

        let width = usize::from(screen.width);
        let (line, cursor) = match (&self.prompt, &self.message) {
            (Some(prompt), _) => self.prompt_line(prompt, width),
            (None, Some(message)) => (Line::default().spaces(1).then(message), None),
            (None, None) => (hints(scope, self.panes.len() > 1, width), None),
        };
        // What is too long for the footer grows upwards, over the pane.
        let mut lines = if cursor.is_some() { vec![line] } else { line.wrap(width.max(1), 1) };
        if let Some(Prompt::Filter(_, Some(problem))) = &self.prompt {
            lines.splice(..0, Line::of(Tone::Error, problem).wrap(width.max(1), 0));
        }
        if let Some(Prompt::Export(focus, _)) = &self.prompt {
            lines.splice(..0, super::export::guidance(focus).wrap(width.max(1), 0));
        }
        let lines: Vec<_> = lines.into_iter().map(|line| line.fit(width, Align::Left)).collect();
        canvas.lines(below(screen, screen.height.saturating_sub(lines.len() as u16)), &lines);
        if let Some(column) = cursor {
            frame.set_cursor_position(((column as u16).min(screen.width.saturating_sub(1)), footer.y));
        }
    }
}

fn hints(scope: Scope, can_go_back: bool, width: usize) -> Line {
    let hint =
        |key: &str, word: &str| Line::from(" ").and(Tone::Strong, key).and(Tone::Dim, format!(" {word} "));
    let last = if can_go_back { hint("esc", "back") } else { hint("q", "quit") }.then(&hint("?", "help"));
    let mut line = Line::default();
    for binding in
        BINDINGS.iter().filter(|binding| binding.scope.intersects(scope) && !binding.hint.is_empty())
    {
        let next = hint(binding.keys, binding.hint);
        if line.width() + next.width() + last.width() > width {
            break;
        }
        line = line.then(&next);
    }
    line.then(&last)
}
