//! One call sent again: its arguments, the user's consent, then the new result beside the old.

use super::pane::{Effect, Pane};
use super::replay_result;
use crate::app::library::{Library, SessionKey};
use crate::app::replay::{self, Choice, Plan, Server};
use crate::app::{Capture, record};
use crate::json::{Json, string};
use crate::query::Query;
use crate::session::{Session, Side};
use crate::text;
use crate::tui::canvas::{Canvas, below, inside_border, padded};
use crate::tui::context::Context;
use crate::tui::focus::{Coverage, Focus};
use crate::tui::jobs::Job;
use crate::tui::keys::{self, Action, Scope};
use crate::tui::pager::Pager;
use crate::tui::sheet::Sheet;
use crate::view::{Line, Page, Tone};
use anyhow::{Context as _, Result, anyhow, ensure};
use crossterm::event::Event;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::widgets::Widget;
use ratatui_textarea::TextArea;
use std::sync::Arc;

enum Stage {
    Editing(Box<TextArea<'static>>),
    AskingConsent,
    /// The job starts with the next draw, which knows the width.
    Ready,
    Running(Job<Result<Page>>),
    Done,
}

pub struct Replay {
    session: SessionKey,
    plan: Plan,
    server: Server,
    stage: Stage,
    pager: Pager,
}

impl Replay {
    /// Starts in the editor if the arguments are missing or redacted.
    pub fn of(focus: &Focus, context: &Context) -> Result<Self> {
        let workspace = &context.options.workspace;
        let session = context.library.session(focus.session)?;
        let choice = choice_of(focus, session)?;
        let plan = replay::plan(&workspace.analysis_of(Arc::clone(session)), &choice, &Default::default())?;
        let server = replay::server(workspace, session, context.options.server.clone())?;
        let mut pane =
            Self { session: focus.session, plan, server, stage: Stage::Done, pager: Pager::default() };
        if focus.tool.is_some() || pane.ensure_nothing_is_redacted(session).is_err() {
            pane.edit();
        } else {
            pane.send(context);
        }
        Ok(pane)
    }

    pub fn edit(&mut self) {
        let arguments = self.plan.steps.last().and_then(|step| step.params.json().at(self.edited_path()));
        let pretty = arguments.unwrap_or(Json::EMPTY_OBJECT).pretty();
        let mut editor = TextArea::new(pretty.lines().map(text::safe_in_json).collect());
        editor.set_cursor_line_style(Style::new());
        self.stage = Stage::Editing(Box::new(editor));
    }

    /// The arguments of a tool or prompt, or else all the params.
    fn edited_path(&self) -> &'static [&'static str] {
        match self.plan.steps.last().map(|step| step.method.as_str()) {
            Some("tools/call" | "prompts/get") => &["arguments"],
            _ => &[],
        }
    }

    fn finish_editing(&mut self, typed: &str, context: &Context) -> Result<()> {
        let arguments = Json::parse(typed).map_err(|error| {
            let line_number = typed[..error.at].split('\n').count();
            anyhow!("line {line_number}: expected {}", error.expected)
        })?;
        let path = self.edited_path();
        if let Some(step) = self.plan.steps.last_mut() {
            step.params = step.params.set(path, arguments);
        }
        self.ensure_nothing_is_redacted(context.library.session(self.session)?)?;
        self.send(context);
        Ok(())
    }

    fn ensure_nothing_is_redacted(&self, session: &Session) -> Result<()> {
        let mut plan = self.plan.clone();
        plan.apply_arguments(session, &[])?;
        ensure!(plan.withheld.is_empty(), "put real values in place of the redacted ones first");
        Ok(())
    }

    fn send(&mut self, context: &Context) {
        let has_consent = context.replay_consents.contains(&self.session);
        self.stage = if has_consent { Stage::Ready } else { Stage::AskingConsent };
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
    fn start(&self, session: &Session, width: usize, context: &Context) -> Job<Result<Page>> {
        let workspace = context.options.workspace.clone();
        let capture = Capture::snapshot_of(session);
        let plan = self.plan.clone();
        let server = self.server.clone();
        let options = replay::Options {
            timeouts: Default::default(),
            record: record::Options { redaction: context.options.redaction.clone(), ..Default::default() },
            compare: Default::default(),
            failing: Default::default(),
        };
        context.scheduler.spawn_awaited(move |cancelled| {
            let recorded = capture.analyze(&workspace)?.session;
            let replayed = replay::run(&workspace, &recorded, &plan, &server, options, cancelled)?;
            replay_result::page(&recorded, &replayed, width)
        })
    }

    fn update(&mut self, session: &Session, width: usize, context: &Context) {
        match self.stage {
            // It is in the pager, so that a long command can be read whole before the answer.
            Stage::AskingConsent => self.pager.show(Sheet::new(self.question(session, width), None)),
            Stage::Ready => self.stage = Stage::Running(self.start(session, width, context)),
            _ => {}
        }
        if let Stage::Running(job) = &self.stage
            && let Some(result) = job.poll()
        {
            self.pager.show(match result {
                Ok(page) => Sheet::new(page, None),
                Err(error) => Sheet::of_error(&error, width),
            });
            self.stage = Stage::Done;
        }
    }
}

fn choice_of(focus: &Focus, session: &Session) -> Result<Choice> {
    if let Some(tool) = &focus.tool {
        let client = match &session.main_conversation().client.name {
            Some(name) => format!("client:{}", string::quote(name)).parse()?,
            None => Query::default(),
        };
        return Ok(Choice::Tool { name: tool.clone(), client });
    }
    let frame = focus.frame.context("select a call or a tool to replay")?;
    // Of a batch, only the call that is on show is sent.
    if session.sole_message(frame).is_none()
        && let Some(call) = focus.call.or(session.lead_message(frame).call)
        && session[call].from == Side::Client
    {
        return Ok(Choice::Call(call));
    }
    Ok(Choice::Frame(session.number(frame)))
}

fn paste(editor: &mut TextArea<'_>, pasted: &str) {
    let pasted = pasted.replace("\r\n", "\n");
    let lines: Vec<_> = pasted.split(['\r', '\n']).map(text::safe_in_json).collect();
    editor.insert_str(lines.join("\n"));
}

impl Pane for Replay {
    fn scope(&self) -> Scope {
        match self.stage {
            Stage::Editing(_) => Scope::REPLAY_EDITOR,
            Stage::AskingConsent | Stage::Ready | Stage::Running(_) => Scope::REPLAY_WAITING,
            Stage::Done => Scope::REPLAY_RESULT,
        }
    }

    fn title(&self, _: &Library) -> String {
        match self.plan.steps.last() {
            Some(step) => format!("replay {}", step.name()),
            None => "replay".to_owned(),
        }
    }

    fn coverage(&self) -> Option<Coverage> {
        Some(Coverage::One(self.session))
    }

    fn focus(&self, _: &Library) -> Option<Focus> {
        Some(Focus::on_session(self.session))
    }

    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, context: &mut Context) {
        let inside = padded(inside_border(area));
        if let Some(session) = context.library[self.session].session() {
            self.update(session, inside.width.into(), context);
        }
        let mut note = Line::default();
        match &self.stage {
            Stage::Editing(editor) => {
                canvas.line(inside, 0, &Line::of(Tone::Dim, "Edit the JSON, then ctrl-s sends it."));
                editor.render(below(inside, 2), canvas.buffer);
            }
            Stage::Ready | Stage::Running(_) => {
                context.scheduler.mark_busy();
                canvas.notice(inside, Tone::Warning, "Waiting for the server; esc cancels.");
            }
            Stage::AskingConsent | Stage::Done => {
                self.pager.draw(canvas, inside, &context.scheduler);
                note = self.pager.position();
            }
        }
        context.draw_box(canvas, area, &self.pager.search_text, &note);
    }

    fn act(&mut self, action: Action, context: &mut Context) -> Result<Effect> {
        match (action, &self.stage) {
            (Action::Send, Stage::Editing(editor)) => {
                self.finish_editing(&editor.lines().join("\n"), context)?
            }
            (Action::Send, _) => self.send(context),
            (Action::EditAgain, _) => self.edit(),
            _ => self.pager.act(action),
        }
        Ok(Effect::None)
    }

    fn filter_text(&self) -> &str {
        &self.pager.search_text
    }

    fn set_filter(&mut self, text: &str, _: &Library) -> Result<()> {
        self.pager.search_text = text.to_owned();
        Ok(())
    }

    fn take_input(&mut self, event: &Event, context: &mut Context) -> Option<Effect> {
        let key = event.as_key_event().map(keys::name_of);
        match (&mut self.stage, key.as_deref()) {
            (Stage::AskingConsent, Some("y" | "Y")) => {
                context.replay_consents.insert(self.session);
                self.stage = Stage::Ready;
            }
            (Stage::AskingConsent, Some("n" | "N")) => return Some(Effect::Close),
            (Stage::Editing(_), Some("esc" | "ctrl-s")) => return None,
            (Stage::Editing(editor), _) => {
                if let Event::Paste(pasted) = event {
                    paste(editor, pasted);
                } else {
                    editor.input(event.clone());
                }
            }
            _ => return None,
        }
        Some(Effect::None)
    }
}
