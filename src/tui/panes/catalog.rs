//! Capabilities side by side, and the tools, prompts and resources on offer.

use super::catalog_rows::{self, ItemName, Request, Row};
use super::document::Document;
use super::pane::{Effect, Pane};
use crate::app::library::{Library, SessionKey, Version};
use crate::session::ItemKind;
use crate::tui::canvas::{Canvas, inside_border, padded, split_for_preview};
use crate::tui::context::{Context, read_failure};
use crate::tui::cursor::Cursor;
use crate::tui::derived::Derived;
use crate::tui::focus::{Coverage, Focus};
use crate::tui::keys::{Action, Scope};
use crate::tui::sheet::Sheet;
use crate::view::{Line, Tone, offer};
use anyhow::Result;
use ratatui::layout::Rect;

pub struct Catalog {
    session: SessionKey,
    rows: Derived<Request, Vec<Row>, Version>,
    cursor: Cursor,
    filter: String,
}

impl Catalog {
    pub fn of(session: SessionKey) -> Self {
        Self { session, rows: Derived::default(), cursor: Cursor::default(), filter: String::new() }
    }

    fn rows(&self) -> &[Row] {
        self.rows.value.as_deref().unwrap_or_default()
    }

    fn selected(&self) -> Option<&ItemName> {
        self.rows().get(self.cursor.selected)?.item.as_ref()
    }

    fn update_rows(&mut self, area: Rect, context: &Context) {
        if context.library[self.session].loaded().is_none() {
            return;
        }
        let is_first_listing = self.rows.value.is_none();
        let request = Request { filter: self.filter.to_lowercase(), width: area.width.into() };
        let version = context.version(self.session);
        let has_changed = self.rows.update(&context.scheduler, request.clone(), version, || {
            let analysis = context.library.analysis(self.session)?;
            Some(context.scheduler.spawn(move |_| catalog_rows::list(&analysis.session, &request)))
        });
        let filter_hid_selection = !self.filter.is_empty() && self.selected().is_none();
        if has_changed && (is_first_listing || filter_hid_selection) {
            // The first item, unless that would scroll the capabilities away.
            let mut first_screen = self.rows().iter().take(area.height.into());
            self.cursor.selected = first_screen.position(|row| row.item.is_some()).unwrap_or(0);
        }
    }

    fn draw_definition(&self, canvas: &mut Canvas<'_>, area: Rect, library: &Library) {
        let area = padded(canvas.bordered(area, Line::of(Tone::Dim, "definition"), &Line::default()));
        if let Some(item) = self.selected()
            && let Some(session) = library[self.session].session()
        {
            let (page, definition) = offer::item(session, item.kind, &item.name, area.width.into());
            Sheet::new(page, definition).draw(canvas, area, 0);
        }
    }
}

impl Pane for Catalog {
    fn scope(&self) -> Scope {
        Scope::CATALOG
    }

    fn title(&self, _: &Library) -> String {
        "capabilities".to_owned()
    }

    fn coverage(&self) -> Option<Coverage> {
        Some(Coverage::One(self.session))
    }

    fn focus(&self, _: &Library) -> Option<Focus> {
        let mut focus = Focus::on_session(self.session);
        if let Some(ItemName { kind: ItemKind::Tool, name }) = self.selected() {
            focus.tool = Some(name.clone());
        }
        Some(focus)
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, context: &mut Context) {
        let (area, preview) = split_for_preview(area);
        let mut inside = inside_border(area);
        if let Some(failure) = &context.library[self.session].failure {
            inside = canvas.at_bottom(inside, &read_failure(failure));
        }
        self.update_rows(padded(inside), context);
        let row_count = self.rows().len();
        let window = self.cursor.window(row_count, inside.height.into());
        context.draw_box(canvas, area, &self.filter, &Line::of(Tone::Dim, self.cursor.position(row_count)));
        canvas.lines(padded(inside), self.rows()[window.clone()].iter().map(|row| &row.line));
        if !window.is_empty() {
            canvas.highlight_row(inside, self.cursor.selected - window.start);
        }
        if let Some(preview) = preview {
            self.draw_definition(canvas, preview, &context.library);
        }
    }

    fn act(&mut self, action: Action, _: &mut Context) -> Result<Effect> {
        match (action, self.selected()) {
            (Action::Move(motion), _) => self.cursor.go(motion, self.rows().len()),
            (Action::Open, Some(item)) => {
                return Ok(Effect::open(Document::item(self.session, item.clone())));
            }
            _ => {}
        }
        Ok(Effect::None)
    }

    fn filter_text(&self) -> &str {
        &self.filter
    }

    fn set_filter(&mut self, text: &str, _: &Library) -> Result<()> {
        self.filter = text.to_owned();
        Ok(())
    }
}
