//! Capabilities side by side, and the tools, prompts and resources on offer.

use super::{Context, Document, Effect, Focus, Pane};
use crate::session::{ItemKind, Session};
use crate::text::{self, units};
use crate::tui::canvas::{Canvas, split_for_preview};
use crate::tui::cursor::Cursor;
use crate::tui::derived::Derived;
use crate::tui::keys::{Action, Scope};
use crate::tui::library::{Key, Library};
use crate::tui::sheet::Sheet;
use crate::view::{Line, Page, Table, Tone, offer};
use anyhow::Result;
use foldhash::HashMap;
use ratatui::layout::{Margin, Rect};

/// The most clients whose capabilities are shown.
const CONVERSATION_LIMIT: usize = 4;

struct Entry {
    line: Line,
    item: Option<(ItemKind, String)>,
}

pub struct Catalog {
    session: Key,
    entries: Derived<(String, usize), Vec<Entry>>,
    cursor: Cursor,
    filter: String,
}

impl Catalog {
    pub fn of(session: Key) -> Self {
        Self { session, entries: Derived::default(), cursor: Cursor::default(), filter: String::new() }
    }

    fn entries(&self) -> &[Entry] {
        self.entries.value.as_deref().unwrap_or_default()
    }

    fn selected(&self) -> Option<&(ItemKind, String)> {
        self.entries().get(self.cursor.selected)?.item.as_ref()
    }
}

fn declarations(session: &Session, width: usize) -> Page {
    let (mut page, mut conversations) = (Page::new(width), session.conversations());
    conversations.dedup_by(|a, b| a.client == b.client && a.agreed == b.agreed);
    if conversations.is_empty() {
        page.line(Line::of(Tone::Dim, "Neither side has declared anything."));
    }
    for conversation in conversations.into_iter().rev().take(CONVERSATION_LIMIT) {
        page.gap();
        offer::capabilities(session, conversation, &mut page);
    }
    if let Some(note) = crate::analysis::check::unused::unseen(session) {
        page.gap();
        page.line(Line::of(Tone::Warning, note));
    }
    if let Some(instructions) = &session.offer(session.main_conversation()).instructions {
        page.heading("Instructions");
        page.line(text::excerpt(&instructions.split_whitespace().collect::<Vec<_>>().join(" "), 2 * width));
    }
    page
}

fn list(session: &Session, filter: &str, width: usize) -> Vec<Entry> {
    let plain = |line| Entry { line, item: None };
    let mut entries: Vec<_> =
        declarations(session, width).lines.into_iter().filter(|_| filter.is_empty()).map(plain).collect();
    let mut calls = HashMap::<_, usize>::default();
    session.calls().filter_map(|(_, call)| call.tool).for_each(|tool| *calls.entry(tool).or_default() += 1);
    for kind in ItemKind::ALL.into_iter().filter(|&kind| session.catalog.listing(kind).is_some()) {
        let (mut table, mut items) = (Table::new(["", "", ""]), Vec::new());
        for (name, item) in session.catalog.items(kind) {
            let about = item.definition.json().str_at(&["description"]).unwrap_or_default();
            if name.to_lowercase().contains(filter) || about.to_lowercase().contains(filter) {
                let usage = match session.symbols.find(name).and_then(|tool| calls.get(&tool)) {
                    _ if kind != ItemKind::Tool => Line::default(),
                    Some(&count) => units::count(count, "call").into(),
                    None => Line::of(
                        Tone::Dim,
                        format!("never called: {}", crate::analysis::check::unused::reason(session, name)),
                    ),
                };
                table.row([
                    Line::of(Tone::Key, name),
                    usage,
                    text::excerpt(about.lines().next().unwrap_or(""), width / 2).into(),
                ]);
                items.push((kind, name.to_owned()));
            }
        }
        let is_whole = session.catalog.listing(kind).is_some_and(|listing| listing.is_whole());
        let heading = Line::of(Tone::Strong, units::count(items.len(), kind.name()))
            .and(Tone::Warning, if is_whole { "" } else { "  (not every page was fetched)" });
        if !items.is_empty() || filter.is_empty() {
            entries.extend((!entries.is_empty()).then(Line::default).into_iter().chain([heading]).map(plain));
            entries.extend(
                table
                    .lines(width)
                    .into_iter()
                    .zip(items)
                    .map(|(line, item)| Entry { line, item: Some(item) }),
            );
        }
    }
    entries
}

impl Pane for Catalog {
    fn scope(&self) -> Scope {
        Scope::CATALOG
    }

    fn title(&self, _: &Library) -> String {
        "capabilities".to_owned()
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, context: &mut Context<'_>) {
        let (area, preview) = split_for_preview(area);
        let inside = area.inner(Margin::new(2, 1));
        let Some(loaded) = context.library.loaded(self.session) else { return };
        let (filter, width, was_empty) =
            (self.filter.to_lowercase(), usize::from(inside.width), self.entries.value.is_none());
        let has_changed =
            self.entries.update(context.scheduler, (filter.clone(), width), loaded.version, || {
                let session = loaded.share()?;
                Some(context.scheduler.spawn(move |_| list(&session, &filter, width)))
            });
        if has_changed && (was_empty || !self.filter.is_empty() && self.selected().is_none()) {
            let first_item = self.entries().iter().position(|entry| entry.item.is_some());
            self.cursor.selected = first_item.filter(|&row| row < inside.height.into()).unwrap_or(0);
        }
        let window = self.cursor.window(self.entries().len(), inside.height.into());
        context.frame(
            canvas,
            area,
            &self.filter,
            &Line::of(Tone::Dim, self.cursor.position(self.entries().len())),
        );
        canvas.lines(inside, self.entries()[window.clone()].iter().map(|entry| &entry.line));
        if !window.is_empty() {
            canvas.highlight_row(area.inner(Margin::new(1, 1)), self.cursor.selected - window.start);
        }
        if let Some(area) = preview {
            let area = canvas
                .bordered(area, Line::of(Tone::Dim, "definition"), &Line::default())
                .inner(Margin::new(1, 0));
            if let Some((kind, name)) = self.selected() {
                let (page, definition) = offer::item(&loaded.session, *kind, name, area.width.into());
                Sheet::new(page, definition).draw(canvas, area, 0);
            }
        }
    }

    fn act(&mut self, action: Action, _: &mut Library) -> Result<Effect> {
        match (action, self.selected().cloned()) {
            (Action::Move(motion), _) => self.cursor.go(motion, self.entries().len()),
            (Action::Open, Some((kind, name))) => {
                return Ok(Effect::Open(Box::new(Document::item(self.session, kind, name))));
            }
            _ => {}
        }
        Ok(Effect::None)
    }

    fn tool(&self) -> Option<&str> {
        self.selected().filter(|item| item.0 == ItemKind::Tool).map(|item| item.1.as_str())
    }

    fn filter(&self) -> &str {
        &self.filter
    }

    fn set_filter(&mut self, text: &str) -> Result<()> {
        text.clone_into(&mut self.filter);
        Ok(())
    }

    fn focus(&self, _: &Library) -> Option<Focus> {
        Some(Focus::on(self.session, None))
    }
}
