//! What keys and `:` commands do, where that reaches beyond one pane.

use super::export;
use super::focus::{Coverage, Focus, Place};
use super::keys::{Action, COMMANDS, Scope};
use super::panes::{Catalog, Doctor, Document, Effect, FindingList, Replay, Stream, Waterfall};
use super::prompt::Prompt;
use super::ui::{Completion, Ui};
use crate::app::library::Entry;
use crate::session::{FrameId, Session, ending};
use crate::text::{self, units};
use crate::view::{Line, Tone};
use anyhow::{Context, Result, bail};
use std::sync::Arc;
use tui_input::Input;

pub fn act(ui: &mut Ui, action: Action) -> Result<()> {
    match action {
        Action::Quit => ui.has_quit = true,
        Action::Back if ui.panes.top().filter_text().is_empty() => ui.panes.apply(Effect::Close),
        Action::Back => set_filter(ui, "")?,
        Action::Help => ui.panes.open(Document::help()),
        Action::Pause => ui.context.library.is_paused = !ui.context.library.is_paused,
        Action::Command => ui.prompt = Some(Prompt::Command(Input::default())),
        Action::Filter => {
            let input = Input::new(ui.panes.top().filter_text().to_owned());
            ui.prompt = Some(Prompt::Filter { input, error: None });
        }
        Action::Delete => ask_to_delete(ui)?,
        Action::Export => export::ask_for_name(ui)?,
        Action::Copy => copy(ui)?,
        Action::Capabilities => {
            let session = ui.focus()?.session;
            ui.panes.open(Catalog::of(session));
        }
        Action::Findings if ui.panes.opened.is_empty() && ui.context.checkup.is_some() => open_doctor(ui),
        Action::Findings => {
            let focus = ui.focus()?;
            let sessions = sessions_to_report_on(ui, &focus);
            ui.panes.open(FindingList::of(sessions));
        }
        Action::Stats => {
            let focus = ui.focus()?;
            let sessions = sessions_to_report_on(ui, &focus);
            ui.panes.open(Document::stats(sessions, focus.filter));
        }
        Action::Waterfall => {
            let focus = ui.focus()?;
            ui.panes.open(Waterfall::new(focus, &ui.context.library));
        }
        Action::Replay | Action::EditAndReplay => {
            let mut replay = Replay::of(&ui.focus()?, &ui.context)?;
            if action == Action::EditAndReplay {
                replay.edit();
            }
            ui.panes.open(replay);
        }
        _ => {
            let effect = ui.panes.top().act(action, &mut ui.context)?;
            ui.panes.apply(effect);
        }
    }
    Ok(())
}

/// Runs what was typed after `:`.
pub fn run(ui: &mut Ui, command: &str) -> Result<()> {
    match command {
        "" => {}
        "q" | "q!" | "quit" => ui.has_quit = true,
        "help" => ui.panes.open(Document::help()),
        "sessions" => ui.panes.opened.clear(),
        "stream" => {
            let focus = ui.focus()?;
            show_stream(ui, &focus);
        }
        "all" => {
            let listed = ui.panes.list.listed(&ui.context);
            let merged = Stream::merged(listed, &mut ui.context.library);
            ui.panes.opened.clear();
            ui.panes.open(merged);
        }
        _ => {
            let Ok(number) = command.parse() else {
                let known: Vec<_> = COMMANDS.iter().map(|command| command.name).collect();
                bail!("unknown command :{command}; there are {}", known.join(" "));
            };
            go_to_frame(ui, number)?;
        }
    }
    Ok(())
}

pub fn set_filter(ui: &mut Ui, text: &str) -> Result<()> {
    ui.panes.top().set_filter(text, &ui.context.library)
}

fn open_doctor(ui: &mut Ui) {
    if let Some(checkup) = &mut ui.context.checkup {
        checkup.refresh();
    }
    let selected = ui.focus().ok().map(|focus| focus.session);
    ui.panes.open(Doctor::new(selected));
}

/// All the sessions of a stream, but only the selected one of the list.
fn sessions_to_report_on(ui: &mut Ui, focus: &Focus) -> Coverage {
    let pane = ui.panes.top();
    match pane.coverage() {
        Some(coverage) if pane.scope() == Scope::STREAM => coverage,
        _ => Coverage::One(focus.session),
    }
}

/// Goes back to the stream that the open panes came from, or else opens one.
fn show_stream(ui: &mut Ui, focus: &Focus) {
    ui.panes.opened.truncate(1);
    if ui.panes.top().scope() != Scope::STREAM {
        ui.panes.opened.clear();
        ui.panes.open(Stream::of(focus.session, &ui.context.library));
    }
}

fn go_to_frame(ui: &mut Ui, number: u64) -> Result<()> {
    let focus = ui.focus()?;
    show_stream(ui, &focus);
    let name = ui.name_among_several(focus.session);
    let Some(frame) = ui.context.library.session(focus.session)?.frame_numbered(number) else {
        match name {
            Some(name) => bail!("there is no frame {number} in {name}"),
            None => bail!("there is no frame {number}"),
        }
    };
    ui.panes.top().select(Place { session: focus.session, frame });
    if let Some(name) = name {
        ui.message = Some(Line::from(format!("frame {number} of {name}")));
    }
    Ok(())
}

fn copy(ui: &mut Ui) -> Result<()> {
    let focus = ui.focus()?;
    let frame = focus.frame.context("no frame is selected")?;
    let session = Arc::clone(ui.context.library.session(focus.session)?);
    let mut what = format!("frame {}", session.number(frame));
    if let Some(name) = ui.name_among_several(focus.session) {
        what = format!("{what} of {name}");
    }
    let job = ui.context.scheduler.spawn(move |_| -> Completion {
        let content = frame_text(&session, frame);
        Box::new(move |ui| {
            let content = content?;
            let clipboard = ui.clipboard.copy(&content)?;
            let size = units::size(content.len() as u64);
            ui.message = Some(Line::of(Tone::Good, format!("copied {what} ({size}) to {clipboard}")));
            Ok(())
        })
    });
    ui.jobs.push(job);
    Ok(())
}

fn frame_text(session: &Session, frame: FrameId) -> Result<String> {
    if let Some(event) = session.event(frame) {
        return Ok(ending::of_event(event));
    }
    let mut payloads = session.payloads();
    let bytes = payloads.bytes(frame)?;
    Ok(text::of_bytes(text::without_line_end(&bytes)).into_owned())
}

fn ask_to_delete(ui: &mut Ui) -> Result<()> {
    let session = ui.focus()?.session;
    let entry = &ui.context.library[session];
    entry.ensure_deletable()?;
    ui.prompt = Some(Prompt::ConfirmDelete { session, question: deletion_question(entry) });
    Ok(())
}

fn deletion_question(entry: &Entry) -> String {
    let label = &entry.start.label;
    if let Some(file) = entry.external_file() {
        return format!(" Take {label} off the list? Its file {} stays. (y/n)", file.display());
    }
    let started = units::date_and_time(units::wall(entry.start.wall));
    format!(" Delete {label} of {started} for good? (y/n)")
}
