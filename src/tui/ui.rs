//! The UI's state, and how input reaches it.

use super::clipboard::Clipboard;
use super::cursor::Motion;
use super::jobs::{Job, Scheduler};
use super::keys::{self, Action};
use super::library::Library;
use super::panes::{Pane, Sessions, Stream};
use super::prompt::Prompt;
use super::{Options, Subject, Waker};
use crate::source::live::Found;
use crate::view::{Line, Tone};
use anyhow::Result;
use crossterm::event::{Event, KeyEventKind, MouseEventKind};

/// What a job leaves for the UI's thread to do.
pub type Sequel = Box<dyn FnOnce(&mut App) -> Result<()> + Send>;

pub struct App {
    pub library: Library,
    /// The list of sessions, then each pane that was opened from the one before.
    pub panes: Vec<Box<dyn Pane>>,
    pub prompt: Option<Prompt>,
    /// Stands in the footer until the next key.
    pub message: Option<Line>,
    pub scheduler: Scheduler,
    pub options: Options,
    pub clipboard: Clipboard,
    pub errands: Vec<Job<Sequel>>,
    pub colour: bool,
    pub is_busy: bool,
    pub has_quit: bool,
    awaited: Option<String>,
}

impl App {
    pub(super) fn new(subject: Subject, options: Options, waker: Waker) -> Self {
        let mut library = Library::new(waker.clone());
        let mut panes: Vec<Box<dyn Pane>> = vec![Box::new(Sessions::new())];
        let mut awaited = None;
        match subject {
            Subject::StateFolder { awaited: label, .. } => awaited = label,
            Subject::Captures(files) => {
                let keys: Vec<_> = files
                    .into_iter()
                    .map(|capture| library.add_file(capture.name(), capture.file().clone()))
                    .collect();
                if let [only] = keys[..] {
                    panes.push(Box::new(Stream::of(only, &library)));
                }
            }
        }
        Self {
            library,
            panes,
            prompt: None,
            message: None,
            scheduler: Scheduler::new(waker),
            options,
            clipboard: Clipboard::default(),
            errands: Vec::new(),
            colour: std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
            is_busy: false,
            has_quit: false,
            awaited,
        }
    }

    pub fn pane(&mut self) -> &mut dyn Pane {
        self.panes.last_mut().expect("the sessions pane is never closed").as_mut()
    }

    /// Shows what goes wrong in the footer.
    pub fn attempt(&mut self, action: impl FnOnce(&mut Self) -> Result<()>) {
        if let Err(error) = action(self) {
            self.message = Some(Line::of(Tone::Error, format!("{error:#}")));
        }
    }

    /// Says whether the screen needs drawing, as does [`Self::input`].
    pub fn found(&mut self, found: Found) -> bool {
        if let Found::Problem(problem) = &found {
            self.message = Some(Line::of(Tone::Warning, problem));
        }
        self.library.take(found)
    }

    pub fn advance(&mut self) {
        self.library.advance();
        let is_awaited = |&key: &_| {
            Some(&self.library[key].start.label) == self.awaited.as_ref() && self.library.is_live(key)
        };
        if let Some(key) = self.awaited.as_ref().and_then(|_| self.library.keys().find(is_awaited)) {
            self.awaited = None;
            self.panes.push(Box::new(Stream::of(key, &self.library)));
        }
        for errand in std::mem::take(&mut self.errands) {
            match errand.poll() {
                Some(sequel) => self.attempt(sequel),
                None => self.errands.push(errand),
            }
        }
    }

    pub fn input(&mut self, event: &Event) -> bool {
        match event {
            Event::Key(key) if key.kind == KeyEventKind::Release => return false,
            Event::Key(key) if keys::name_of(*key) == "ctrl-c" => self.has_quit = true,
            Event::Key(_) | Event::Paste(_) => {
                self.message = None;
                if let Some(prompt) = self.prompt.take() {
                    self.prompt = self.answer(prompt, event).or(self.prompt.take());
                } else if let Some(effect) =
                    self.panes.last_mut().and_then(|pane| pane.type_in(event, &mut self.library))
                {
                    self.attempt(|app| effect.map(|effect| app.apply(effect)));
                } else if let Some(action) =
                    event.as_key_event().and_then(|key| keys::action_for(key, self.pane().scope()))
                {
                    self.attempt(|app| app.act(action));
                }
            }
            Event::Mouse(mouse) => match mouse.kind {
                MouseEventKind::ScrollDown => self.attempt(|app| app.act(Action::Move(Motion::Rows(3)))),
                MouseEventKind::ScrollUp => self.attempt(|app| app.act(Action::Move(Motion::Rows(-3)))),
                _ => return false,
            },
            Event::Resize(..) => {}
            Event::FocusGained | Event::FocusLost => return false,
        }
        true
    }
}
