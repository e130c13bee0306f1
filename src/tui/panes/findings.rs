//! What `check` has found in a session.

use super::inspector::Inspector;
use super::rows::Place;
use super::{Context, Effect, Focus, Pane};
use crate::analysis::check::Finding;
use crate::tui::canvas::{Canvas, below};
use crate::tui::cursor::Cursor;
use crate::tui::keys::{Action, Scope};
use crate::tui::library::{Key, Library};
use crate::view;
use crate::view::{Line, Page, Tone};
use anyhow::{Context as _, Result};
use ratatui::layout::{Margin, Rect};

pub struct FindingList {
    session: Key,
    /// The first frame of each finding that is listed.
    firsts: Vec<Option<crate::session::FrameId>>,
    cursor: Cursor,
    filter: String,
}

impl FindingList {
    pub fn of(session: Key) -> Self {
        Self { session, firsts: Vec::new(), cursor: Cursor::default(), filter: String::new() }
    }

    fn frame(&self) -> Option<crate::session::FrameId> {
        *self.firsts.get(self.cursor.selected)?
    }
}

impl Pane for FindingList {
    fn scope(&self) -> Scope {
        Scope::FINDINGS
    }

    fn title(&self, _: &Library) -> String {
        "findings".to_owned()
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, context: &mut Context<'_>) {
        let findings = context.library.loaded(self.session).and_then(|loaded| context.findings(loaded));
        let filter = self.filter.to_lowercase();
        let fits = |finding: &&Finding| {
            view::findings::title(finding).text().contains(&filter)
                || finding.message.to_lowercase().contains(&filter)
        };
        let listed: Vec<_> = findings.iter().flat_map(|findings| &findings.findings).filter(fits).collect();
        self.firsts = listed.iter().map(|finding| finding.marked.first().copied()).collect();

        let rows = listed.len().min(usize::from(area.height).saturating_sub(2) / 2).max(1);
        let window = self.cursor.window(listed.len(), rows);
        let inside = context.frame(
            canvas,
            area,
            &self.filter,
            &Line::of(Tone::Dim, self.cursor.position(listed.len())),
        );
        let text_area = inside.inner(Margin::new(1, 0));
        let Some(selected) = listed.get(self.cursor.selected) else {
            return canvas.notice(
                text_area,
                Tone::Dim,
                if findings.is_some() { "No findings." } else { "Checking…" },
            );
        };
        canvas.lines(
            text_area,
            &Vec::from_iter(listed[window.clone()].iter().map(|finding| view::findings::title(finding))),
        );
        canvas.highlight_row(inside, self.cursor.selected - window.start);
        let mut page = Page::new(text_area.width.into());
        view::findings::describe(selected, &mut page);
        canvas.lines(below(text_area, rows as u16 + 1), &page.lines);
    }

    fn act(&mut self, action: Action, _: &mut Library) -> Result<Effect> {
        match action {
            Action::Move(motion) => self.cursor.go(motion, self.firsts.len()),
            Action::Open => {
                let place = Place {
                    session: self.session,
                    frame: self.frame().context("this finding has no frame")?,
                };
                return Ok(Effect::Open(Box::new(Inspector::of(place))));
            }
            _ => {}
        }
        Ok(Effect::None)
    }

    fn filter(&self) -> &str {
        &self.filter
    }

    fn set_filter(&mut self, text: &str) -> Result<()> {
        text.clone_into(&mut self.filter);
        Ok(())
    }

    fn focus(&self, _: &Library) -> Option<Focus> {
        Some(Focus::on(self.session, self.frame()))
    }
}
