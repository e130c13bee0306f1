//! One call sent again: its arguments, the user's consent, then the new result beside the old.

use super::{Context, Effect, Focus, Pane};
use crate::app::replay::{self, Choice, Plan, Server};
use crate::app::{Capture, record};
use crate::json::Json;
use crate::session::Session;
use crate::text;
use crate::tui::Options;
use crate::tui::canvas::{Canvas, below};
use crate::tui::jobs::Job;
use crate::tui::keys::{self, Action, Scope};
use crate::tui::library::{Key, Library};
use crate::tui::pager::Pager;
use crate::tui::sheet::Sheet;
use crate::view::{Align, Line, Page, Tone};
use anyhow::{Context as _, Result, ensure};
use crossterm::event::Event;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::widgets::Widget;
use ratatui_textarea::TextArea;

/// The most lines of each result.
const LINE_LIMIT: usize = 5000;

enum Stage {
    Editing(Box<TextArea<'static>>),
    Asking,
    /// The job begins with the next screen, which knows the width.
    Ready,
    Running(Job<Result<Page>>),
    Done,
}

pub struct Replay {
    session: Key,
    plan: Plan,
    server: Server,
    stage: Stage,
    pager: Pager,
}

impl Replay {
    pub fn new(
        key: Key,
        choice: &Choice,
        wants_to_edit: bool,
        library: &Library,
        options: &Options,
    ) -> Result<Self> {
        let session = &library.loaded(key).context("the session is not loaded")?.session;
        let plan = replay::plan(&options.workspace.analysis_of(session.clone()), choice, false)?;
        let server = replay::server(&options.workspace, session, options.server.clone())?;
        let mut pane = Self { session: key, plan, server, stage: Stage::Done, pager: Pager::default() };
        if wants_to_edit || matches!(choice, Choice::Tool { .. }) || pane.ensure_complete(session).is_err() {
            pane.edit();
        } else {
            pane.send(library);
        }
        Ok(pane)
    }

    fn ensure_complete(&self, session: &Session) -> Result<()> {
        let mut plan = self.plan.clone();
        plan.supply(session, &[])?;
        ensure!(plan.withheld.is_empty(), "put real values in place of the redacted ones first");
        Ok(())
    }

    /// The arguments of a tool or prompt, or else all the params.
    fn edited_path(&self) -> &'static [&'static str] {
        let has_arguments = self
            .plan
            .steps
            .last()
            .is_some_and(|step| matches!(step.method.as_str(), "tools/call" | "prompts/get"));
        if has_arguments { &["arguments"] } else { &[] }
    }

    fn edit(&mut self) {
        let arguments = self.plan.steps.last().and_then(|step| step.params.json().at(self.edited_path()));
        let pretty = arguments.unwrap_or(Json::EMPTY_OBJECT).pretty();
        let mut editor = TextArea::new(pretty.lines().map(text::safe_in_json).collect());
        editor.set_cursor_line_style(Style::new());
        self.stage = Stage::Editing(editor.into());
    }

    fn finish_editing(&mut self, typed: &str, library: &Library) -> Result<()> {
        let arguments = Json::parse(typed).map_err(|error| {
            anyhow::anyhow!("line {}: expected {}", typed[..error.at].split('\n').count(), error.expected)
        })?;
        let path = self.edited_path();
        self.plan
            .steps
            .last_mut()
            .into_iter()
            .for_each(|step| step.params = step.params.set(path, arguments));
        self.ensure_complete(&library.loaded(self.session).context("the session is not loaded")?.session)?;
        self.send(library);
        Ok(())
    }

    fn send(&mut self, library: &Library) {
        self.stage = if library.may_replay.contains(&self.session) { Stage::Ready } else { Stage::Asking };
    }

    fn question(&self, session: &Session, width: usize) -> Page {
        let mut page = Page::new(width);
        self.server.describe(session, &mut page);
        self.plan.describe(&mut page);
        page.gap();
        page.line(replay::SIDE_EFFECTS);
        page.line(Line::of(Tone::Warning, "Go ahead, for this and later replays of the session? (y/n)"));
        page
    }

    /// The job reads the capture for itself, so that a live session can grow meanwhile.
    fn start(&self, session: &Session, context: &Context<'_>, width: usize) -> Job<Result<Page>> {
        let workspace = context.options.workspace.clone();
        let (capture, plan, server) = (Capture::snapshot_of(session), self.plan.clone(), self.server.clone());
        let options = replay::Options {
            timeout: replay::DEFAULT_TIMEOUT,
            record: record::Options { redaction: context.options.redaction.clone(), ..Default::default() },
            compare: Default::default(),
        };
        context.scheduler.spawn_awaited(move |cancelled| {
            let recorded = capture.analyze(&workspace)?.session;
            let replayed = replay::run(&workspace, &recorded, &plan, &server, options, cancelled)?;
            side_by_side(&recorded, &replayed, width)
        })
    }
}

fn side_by_side(recorded: &Session, replayed: &replay::Replayed, width: usize) -> Result<Page> {
    let mut page = Page::new(width);
    replayed.describe(recorded, &mut page);
    let Some(&(old, new)) = replayed.calls.last() else { return Ok(page) };
    let half = if old.is_some() { page.width / 2 - 2 } else { page.width };
    let column = |title: &str, session: &Session, call| {
        let (mut column, timing) = (Page::new(half), session.timing(std::time::Duration::MAX));
        let took = crate::text::units::duration(session.duration(&session[call], timing));
        column.line(Line::of(Tone::Strong, title).and(Tone::Dim, format!("  {took}")));
        replay::readable_reply(session, call)?
            .lines()
            .take(LINE_LIMIT)
            .for_each(|line| column.line(text::excerpt(line, 100_000)));
        anyhow::Ok(column.lines)
    };
    let right = column("Now", &replayed.session, new)?;
    page.gap();
    let Some(left) = old.map(|old| column("Recorded", recorded, old)).transpose()? else {
        page.lines.extend(right);
        return Ok(page);
    };
    let cell = |lines: &[Line], row: usize| lines.get(row).cloned().unwrap_or_default();
    let row = |row| cell(&left, row).fit(half, Align::Left).and(Tone::Dim, " │ ").then(&cell(&right, row));
    page.lines.extend((0..left.len().max(right.len())).map(row));
    Ok(page)
}

impl Pane for Replay {
    fn scope(&self) -> Scope {
        match self.stage {
            Stage::Editing(_) => Scope::EDITOR,
            Stage::Done => Scope::REPLAY,
            _ => Scope::WAITING,
        }
    }

    fn title(&self, _: &Library) -> String {
        format!("replay {}", self.plan.steps.last().map(|step| step.name()).unwrap_or_default())
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, context: &mut Context<'_>) {
        let inside = area.inner(Margin::new(2, 1));
        let Some(loaded) = context.library.loaded(self.session) else { return };
        let width = usize::from(inside.width);
        if matches!(self.stage, Stage::Ready) {
            self.stage = Stage::Running(self.start(&loaded.session, context, width));
        }
        if let Stage::Running(job) = &self.stage
            && let Some(page) = job.poll()
        {
            self.pager.show(
                page.map_or_else(|error| Sheet::of_error(&error, width), |page| Sheet::new(page, None)),
            );
            self.stage = Stage::Done;
        }
        let mut note = Line::default();
        match &self.stage {
            Stage::Editing(editor) => {
                canvas.line(inside, 0, &Line::of(Tone::Dim, "Edit the JSON, then ctrl-s sends it."));
                editor.render(below(inside, 2), canvas.buffer);
            }
            // Scrolled, so that a long command can be read whole before the answer.
            Stage::Asking => {
                self.pager.show(Sheet::new(self.question(&loaded.session, width), None));
                self.pager.draw(canvas, inside, context.scheduler);
                note = self.pager.position();
            }
            Stage::Ready | Stage::Running(_) => {
                context.scheduler.mark_busy();
                canvas.notice(inside, Tone::Warning, "Waiting for the server; esc cancels.");
            }
            Stage::Done => {
                self.pager.draw(canvas, inside, context.scheduler);
                note = self.pager.position();
            }
        }
        context.frame(canvas, area, &self.pager.search_text, &note);
    }

    fn type_in(&mut self, event: &Event, library: &mut Library) -> Option<Result<Effect>> {
        let key = event.as_key_event().map(keys::name_of);
        match (&mut self.stage, key.as_deref(), event) {
            (Stage::Asking, Some("y" | "Y"), _) => {
                library.may_replay.push(self.session);
                self.stage = Stage::Ready;
            }
            (Stage::Asking, Some("n" | "N"), _) => return Some(Ok(Effect::Close)),
            (Stage::Editing(_), Some("esc" | "ctrl-s"), _) => return None,
            (Stage::Editing(editor), _, Event::Paste(pasted)) => {
                editor.insert_str(
                    pasted
                        .replace("\r\n", "\n")
                        .split(['\r', '\n'])
                        .map(text::safe_in_json)
                        .collect::<Vec<_>>()
                        .join("\n"),
                );
            }
            (Stage::Editing(editor), ..) => _ = editor.input(event.clone()),
            _ => return None,
        }
        Some(Ok(Effect::None))
    }

    fn act(&mut self, action: Action, library: &mut Library) -> Result<Effect> {
        match (action, &self.stage) {
            (Action::Send, Stage::Editing(editor)) => {
                self.finish_editing(&editor.lines().join("\n"), library)?
            }
            (Action::Send, _) => self.send(library),
            (Action::EditAgain, _) => self.edit(),
            _ => self.pager.act(action),
        }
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
        Some(Focus::on(self.session, None))
    }
}
