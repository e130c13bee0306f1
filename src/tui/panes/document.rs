//! Pages that are only read: help, stats, and an item of the catalog.

use super::{Context, Effect, Focus, Pane};
use crate::app::{Analysis, stats};
use crate::query;
use crate::session::{ItemKind, Session, Timing};
use crate::tui::canvas::Canvas;
use crate::tui::commands::COMMANDS;
use crate::tui::derived::Derived;
use crate::tui::keys::{Action, BINDINGS, Scope};
use crate::tui::library::{Key, Library};
use crate::tui::pager::Pager;
use crate::tui::sheet::Sheet;
use crate::view::{Line, Page, Table, Tone, offer};
use anyhow::Result;
use ratatui::layout::{Margin, Rect};
use std::sync::Arc;

#[derive(Clone)]
enum Topic {
    Stats,
    Item(ItemKind, String),
    Shared(Arc<crate::app::share::Report>),
}

pub struct Document {
    /// `None` for help.
    about: Option<(Focus, Topic)>,
    sheet: Derived<usize, Sheet>,
    pager: Pager,
}

impl Document {
    fn new(about: Option<(Focus, Topic)>) -> Self {
        Self { about, sheet: Derived::default(), pager: Pager::default() }
    }

    pub fn help() -> Self {
        Self::new(None)
    }

    pub fn report(session: Key, report: Arc<crate::app::share::Report>) -> Self {
        Self::new(Some((Focus::on(session, None), Topic::Shared(report))))
    }

    pub fn stats(focus: Focus) -> Self {
        Self::new(Some((focus, Topic::Stats)))
    }

    pub fn item(session: Key, kind: ItemKind, name: String) -> Self {
        Self::new(Some((Focus::on(session, None), Topic::Item(kind, name))))
    }
}

fn help(width: usize) -> Sheet {
    let mut page = Page::new(width);
    let keys: Vec<_> = BINDINGS.iter().map(|binding| (binding.keys, binding.help)).collect();
    for (heading, rows) in [
        ("Keys", &keys[..]),
        ("Commands", COMMANDS),
        ("Queries, whose tokens must all match", query::REFERENCE),
    ] {
        let mut table = Table::new(["", ""]);
        rows.iter().for_each(|(what, meaning)| table.row([Line::of(Tone::Key, what), meaning.into()]));
        page.heading(heading);
        page.table(table);
    }
    Sheet::new(page, None)
}

fn lay_out(
    session: &std::sync::Arc<Session>,
    focus: &Focus,
    topic: &Topic,
    timing: Timing,
    width: usize,
) -> Sheet {
    let analysis = Analysis::new(session.clone(), timing);
    match topic {
        Topic::Stats => match stats::run(
            &analysis,
            &stats::Request { query: focus.filter.query.clone(), count_tokens: false },
        ) {
            Ok(stats) => Sheet::new(stats::page(&analysis, &stats, width), None),
            Err(error) => Sheet::of_error(&error, width),
        },
        Topic::Shared(report) => {
            let mut page = Page::new(width);
            report.describe(&mut page);
            page.lines = page.lines.iter().flat_map(|line| line.wrap(width.max(1), 4)).collect();
            Sheet::new(page, None)
        }
        Topic::Item(kind, name) => {
            let (page, definition) = offer::item(session, *kind, name, width);
            Sheet::new(page, definition)
        }
    }
}

impl Pane for Document {
    fn scope(&self) -> Scope {
        Scope::DOCUMENT
    }

    fn title(&self, _: &Library) -> String {
        match &self.about {
            None => "help".to_owned(),
            Some((focus, Topic::Stats)) if focus.filter.text.is_empty() => "stats".to_owned(),
            Some((focus, Topic::Stats)) => format!("stats of {}", focus.filter.text),
            Some((_, Topic::Item(_, name))) => name.clone(),
            Some((_, Topic::Shared(_))) => "shared copy".to_owned(),
        }
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, context: &mut Context<'_>) {
        let inside = area.inner(Margin::new(2, 1));
        let width = usize::from(inside.width);
        match &self.about {
            None => _ = self.sheet.update_now(width, 0, || help(width)),
            Some((focus, topic)) => {
                if let Some(loaded) = context.library.loaded(focus.session) {
                    self.sheet.update(context.scheduler, width, context.version(loaded, true), || {
                        let (session, focus, topic, timing) =
                            (loaded.share()?, focus.clone(), topic.clone(), context.timing(loaded));
                        Some(
                            context
                                .scheduler
                                .spawn(move |_| lay_out(&session, &focus, &topic, timing, width)),
                        )
                    });
                }
            }
        }
        self.sheet.value.take().into_iter().for_each(|sheet| self.pager.show(sheet));
        self.pager.draw(canvas, inside, context.scheduler);
        context.frame(canvas, area, &self.pager.search_text, &self.pager.position());
    }

    fn act(&mut self, action: Action, _: &mut Library) -> Result<Effect> {
        self.pager.act(action);
        Ok(Effect::None)
    }

    fn filter(&self) -> &str {
        &self.pager.search_text
    }

    fn set_filter(&mut self, text: &str) -> Result<()> {
        text.clone_into(&mut self.pager.search_text);
        Ok(())
    }

    fn focus(&self, _: &Library) -> Option<Focus> {
        self.about.as_ref().map(|about| about.0.clone())
    }
}
