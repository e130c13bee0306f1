//! What keys and `:` commands do, where that reaches beyond one pane.

use super::keys::Action;
use super::library::Key;
use super::panes::{Catalog, Document, Effect, Focus, Stream, Waterfall};
use super::prompt::Prompt;
use super::ui::{App, Sequel};

use crate::app::replay::Choice;
use crate::session::ending;
use crate::text::{self, units};
use crate::view::{Line, Tone};
use anyhow::{Context, Result, bail, ensure};
use std::sync::Arc;
use tui_input::Input;

pub const COMMANDS: &[(&str, &str)] = &[
    (":sessions", "the list of sessions"),
    (":stream", "the frames of the selected session"),
    (":all", "the frames of all live sessions, or else of all listed ones, by time"),
    (":123", "go to frame 123"),
    (":q", "quit"),
];

impl App {
    pub(super) fn focus(&mut self) -> Result<Focus> {
        let focus = self
            .panes
            .iter()
            .rev()
            .find_map(|pane| pane.focus(&self.library))
            .context("there is no session to look at")?;
        self.library.load(focus.session);
        Ok(focus)
    }

    pub(super) fn act(&mut self, action: Action) -> Result<()> {
        let effect = match action {
            Action::Quit => return self.command("q"),
            Action::Back if !self.pane().filter().is_empty() => return self.pane().set_filter(""),
            Action::Back => Effect::Close,
            Action::Help => Effect::Open(Box::new(Document::help())),
            Action::Capabilities => Effect::Open(Box::new(Catalog::of(self.focus()?.session))),
            Action::Findings => Effect::Open(Box::new(super::panes::FindingList::of(self.focus()?.session))),
            Action::Stats => Effect::Open(Box::new(Document::stats(self.focus()?))),
            Action::Waterfall => Effect::Open(Box::new(Waterfall::new(self.focus()?, &self.library))),
            Action::Command => Effect::Ask(Prompt::Command(Input::default())),
            Action::Filter => Effect::Ask(Prompt::Filter(Input::new(self.pane().filter().to_owned()), None)),
            Action::Delete => Effect::Ask(Prompt::ConfirmDelete(self.deletable()?)),
            Action::Copy => return self.copy(),
            Action::Export => Effect::Ask(Prompt::Export(
                self.export_scope()?.into(),
                Input::new("session.html".to_owned()),
            )),
            Action::Replay | Action::EditAndReplay => self.replay(action == Action::EditAndReplay)?,
            Action::Pause => {
                self.library.is_paused ^= true;
                Effect::None
            }
            action => {
                self.panes.last_mut().map_or(Ok(Effect::None), |pane| pane.act(action, &mut self.library))?
            }
        };
        self.apply(effect);
        Ok(())
    }

    fn replay(&mut self, wants_to_edit: bool) -> Result<Effect> {
        let (focus, tool) = (self.focus()?, self.pane().tool().map(str::to_owned));
        let session = &self.library.loaded(focus.session).context("the session is not loaded")?.session;
        let selection = match (tool, focus.frame) {
            (Some(tool), _) => {
                let client = session
                    .main_conversation()
                    .client
                    .name
                    .as_deref()
                    .map(|name| format!("client:{}", crate::json::string::quote(name)));
                Choice::Tool { name: tool, client: client.unwrap_or_default().parse()? }
            }
            (None, Some(frame)) => Choice::Frame(session.number(frame)),
            (None, None) => bail!("select a call or a tool to replay"),
        };
        Ok(Effect::Open(Box::new(super::panes::Replay::new(
            focus.session,
            &selection,
            wants_to_edit,
            &self.library,
            &self.options,
        )?)))
    }

    pub(super) fn apply(&mut self, effect: Effect) {
        match effect {
            Effect::None => {}
            Effect::Open(pane) => self.panes.push(pane),
            Effect::Close => self.panes.truncate(self.panes.len().max(2) - 1),
            Effect::Ask(prompt) => self.prompt = Some(prompt),
        }
    }

    pub(super) fn command(&mut self, command: &str) -> Result<()> {
        match command {
            "" => {}
            "q" | "q!" | "quit" => self.has_quit = true,
            "help" => self.act(Action::Help)?,
            "sessions" => self.panes.truncate(1),
            "stream" => self.show_stream()?,
            "all" => {
                self.panes.truncate(1);
                let merged = Stream::merged(&self.panes[0].sessions(&self.library), &mut self.library);
                self.panes.push(Box::new(merged));
            }
            _ => {
                let known = || COMMANDS.iter().map(|command| command.0).collect::<Vec<_>>().join(" ");
                let number = command
                    .parse()
                    .ok()
                    .with_context(|| format!("unknown command :{command}; there are {}", known()))?;
                self.show_stream()?;
                self.panes[1].go_to_frame(number, &self.library)?;
            }
        }
        Ok(())
    }

    fn show_stream(&mut self) -> Result<()> {
        let session = self.focus()?.session;
        self.panes.truncate(2);
        if self.panes.get(1).is_none_or(|pane| pane.scope() != super::keys::Scope::STREAM) {
            self.panes.splice(1.., [Box::new(Stream::of(session, &self.library)) as _]);
        }
        Ok(())
    }

    fn copy(&mut self) -> Result<()> {
        let focus = self.focus()?;
        let (loaded, frame) =
            self.library.loaded(focus.session).zip(focus.frame).context("no frame is selected")?;
        let session = Arc::clone(&loaded.session);
        self.errands.push(self.scheduler.spawn(move |_| -> Sequel {
            let number = session.number(frame);
            let content = match session.event(frame) {
                Some(event) => Ok(ending::of_event(event)),
                None => session
                    .payloads()
                    .bytes(frame)
                    .map(|bytes| text::of_bytes(text::without_line_end(&bytes)).into_owned()),
            };
            Box::new(move |app| {
                let content = content?;
                let place = app.clipboard.copy(&content)?;
                app.message = Some(Line::of(
                    Tone::Good,
                    format!("copied frame {number} ({}) to {place}", units::size(content.len() as u64)),
                ));
                Ok(())
            })
        }));
        Ok(())
    }

    fn deletable(&mut self) -> Result<Key> {
        let key = self.focus()?.session;
        let saved = self.library[key]
            .saved
            .as_ref()
            .context("only sessions in the state folder can be deleted from here")?;
        ensure!(
            saved.logged_frames.is_none(),
            "this is a log of the Go mcpsnoop, which may hold other sessions too"
        );
        ensure!(!saved.is_live(), "the session is still being recorded");
        Ok(key)
    }

    pub(super) fn deletion_question(&self, key: Key) -> String {
        let start = &self.library[key].start;
        match self.library[key].saved.as_ref().filter(|saved| saved.pointer.is_some()) {
            Some(saved) => {
                format!(" Take {} off the list? Its file {} stays. (y/n)", start.label, saved.path.display())
            }
            None => format!(
                " Delete {} of {} for good? (y/n)",
                start.label,
                units::date_and_time(units::wall(start.wall))
            ),
        }
    }

    pub(super) fn delete(&mut self, key: Key) -> Result<()> {
        let Some(saved) = &self.library[key].saved else { bail!("the session is not saved") };
        saved.remove()?;
        self.library.unload(key);
        self.library.forget(key);
        Ok(())
    }
}
