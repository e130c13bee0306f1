//! Pages that are only read: help, stats, an item of the catalog, and the report on a shared copy.

use super::catalog_rows::ItemName;
use super::pane::{Effect, Pane};
use super::stats;
use crate::app::library::{Library, SessionKey, Version};
use crate::app::share::Report;
use crate::tui::canvas::{Canvas, inside_border, padded};
use crate::tui::context::Context;
use crate::tui::derived::Derived;
use crate::tui::focus::{Coverage, Focus, TypedQuery};
use crate::tui::help;
use crate::tui::keys::{Action, Scope};
use crate::tui::pager::Pager;
use crate::tui::sheet::Sheet;
use crate::view::{Page, Tone, offer};
use anyhow::Result;
use ratatui::layout::Rect;

const REPORT_INDENT: usize = 4;

enum Topic {
    Help,
    Stats { coverage: Coverage, filter: TypedQuery },
    Item { session: SessionKey, item: ItemName },
    SharedCopy { session: SessionKey, report: Report },
}

pub struct Document {
    topic: Topic,
    /// Laid out for a width, from these versions of its sessions.
    sheet: Derived<usize, Sheet, Vec<Version>>,
    has_sheet: bool,
    pager: Pager,
}

impl Document {
    pub fn help() -> Self {
        Self::new(Topic::Help)
    }

    pub fn stats(coverage: Coverage, filter: TypedQuery) -> Self {
        Self::new(Topic::Stats { coverage, filter })
    }

    pub(super) fn item(session: SessionKey, item: ItemName) -> Self {
        Self::new(Topic::Item { session, item })
    }

    pub fn shared_copy(session: SessionKey, report: Report) -> Self {
        Self::new(Topic::SharedCopy { session, report })
    }

    fn new(topic: Topic) -> Self {
        Self { topic, sheet: Derived::default(), has_sheet: false, pager: Pager::default() }
    }

    fn update_sheet(&mut self, width: usize, context: &Context) {
        let scheduler = &context.scheduler;
        match &self.topic {
            Topic::Help => self.sheet.update_now(width, Vec::new(), || Sheet::new(help::page(width), None)),
            Topic::SharedCopy { report, .. } => {
                self.sheet.update_now(width, Vec::new(), || report_sheet(report, width));
            }
            Topic::Stats { coverage, filter } => {
                let versions =
                    coverage.sessions().iter().map(|&key| context.version_with_time(key)).collect();
                self.sheet.update(scheduler, width, versions, || {
                    let sections = stats::sections(coverage, &context.library)?;
                    let query = filter.query.clone();
                    Some(scheduler.spawn(move |cancelled| {
                        Sheet::new(stats::page(sections, query, width, cancelled), None)
                    }))
                });
            }
            Topic::Item { session, item } => {
                self.sheet.update(scheduler, width, vec![context.version(*session)], || {
                    let analysis = context.library.analysis(*session)?;
                    let item = item.clone();
                    Some(scheduler.spawn(move |_| {
                        let (page, definition) = offer::item(&analysis.session, item.kind, &item.name, width);
                        Sheet::new(page, definition)
                    }))
                });
            }
        }
    }
}

fn report_sheet(report: &Report, width: usize) -> Sheet {
    let mut described = Page::new(width);
    report.describe(&mut described);
    // The report leaves some of its lines unwrapped.
    let mut wrapped = Page::new(width);
    for line in described.lines {
        wrapped.hanging(REPORT_INDENT, line);
    }
    Sheet::new(wrapped, None)
}

impl Pane for Document {
    fn scope(&self) -> Scope {
        Scope::DOCUMENT
    }

    fn title(&self, _: &Library) -> String {
        match &self.topic {
            Topic::Help => "help".to_owned(),
            Topic::Stats { filter, .. } if filter.text.is_empty() => "stats".to_owned(),
            Topic::Stats { filter, .. } => format!("stats of {}", filter.text),
            Topic::Item { item, .. } => item.name.clone(),
            Topic::SharedCopy { .. } => "shared copy".to_owned(),
        }
    }

    fn coverage(&self) -> Option<Coverage> {
        match &self.topic {
            Topic::Help => None,
            Topic::Stats { coverage, .. } => Some(coverage.clone()),
            Topic::Item { session, .. } | Topic::SharedCopy { session, .. } => Some(Coverage::One(*session)),
        }
    }

    fn focus(&self, _: &Library) -> Option<Focus> {
        match self.coverage()? {
            Coverage::One(session) => Some(Focus::on_session(session)),
            Coverage::Several(_) => None,
        }
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, context: &mut Context) {
        let inside = padded(inside_border(area));
        self.update_sheet(inside.width.into(), context);
        if let Some(sheet) = self.sheet.value.take() {
            self.pager.show(sheet);
            self.has_sheet = true;
        }
        if !self.has_sheet {
            canvas.notice(inside, Tone::Dim, "Reading…");
        }
        self.pager.draw(canvas, inside, &context.scheduler);
        context.draw_box(canvas, area, &self.pager.search_text, &self.pager.position());
    }

    fn act(&mut self, action: Action, _: &mut Context) -> Result<Effect> {
        self.pager.act(action);
        Ok(Effect::None)
    }

    fn filter_text(&self) -> &str {
        &self.pager.search_text
    }

    fn set_filter(&mut self, text: &str, _: &Library) -> Result<()> {
        self.pager.search_text = text.to_owned();
        Ok(())
    }
}
