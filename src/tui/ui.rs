//! The state of the whole UI.

use super::checkup::Checkup;
use super::clipboard::Clipboard;
use super::context::{Context, Options};
use super::focus::{Coverage, Focus, session_name};
use super::jobs::Job;
use super::panes::{Effect, Pane, SessionList, Stream};
use super::prompt::Prompt;
use super::wake::Waker;
use crate::app::Capture;
use crate::app::library::SessionKey;
use crate::view::{Line, Tone};
use anyhow::{Context as _, Result};
use std::{env, mem};

pub enum Subject {
    /// Every session of the state folder. It opens on the next one with this label, if given.
    StateFolder {
        awaited: Option<String>,
    },
    Captures(Vec<Capture>),
}

/// What a job leaves for the UI's thread to do.
pub type Completion = Box<dyn FnOnce(&mut Ui) -> Result<()> + Send>;

pub struct Ui {
    pub context: Context,
    pub panes: PaneStack,
    pub prompt: Option<Prompt>,
    /// Stays in the footer until the next key.
    pub message: Option<Line>,
    pub clipboard: Clipboard,
    /// Jobs that belong to no pane, such as an export.
    pub jobs: Vec<Job<Completion>>,
    pub use_colour: bool,

    pub has_quit: bool,
    awaited_label: Option<String>,
}

/// The list of sessions, and each pane that was opened from the one before.
pub struct PaneStack {
    pub list: SessionList,
    pub opened: Vec<Box<dyn Pane>>,
}

impl PaneStack {
    pub fn top(&mut self) -> &mut dyn Pane {
        match self.opened.last_mut() {
            Some(pane) => pane.as_mut(),
            None => &mut self.list,
        }
    }

    pub fn open(&mut self, pane: impl Pane + 'static) {
        self.opened.push(Box::new(pane));
    }

    pub fn apply(&mut self, effect: Effect) {
        match effect {
            Effect::None => {}
            Effect::Open(pane) => self.opened.push(pane),
            Effect::Close => {
                self.opened.pop();
            }
        }
    }
}

impl Ui {
    pub fn new(subject: Subject, options: Options, waker: Waker) -> Result<Self> {
        let mut ui = Self {
            context: Context::new(options, waker),
            panes: PaneStack { list: SessionList::new(), opened: Vec::new() },
            prompt: None,
            message: None,
            clipboard: Clipboard::default(),
            jobs: Vec::new(),
            use_colour: env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),

            has_quit: false,
            awaited_label: None,
        };
        let library = &mut ui.context.library;
        match subject {
            Subject::StateFolder { awaited } => {
                library.watch_state_folder()?;
                ui.awaited_label = awaited;
                ui.context.checkup = Some(Checkup::new());
            }
            Subject::Captures(captures) => {
                let keys: Vec<_> = captures.into_iter().map(|capture| library.add_capture(capture)).collect();
                if let [only] = keys[..] {
                    ui.panes.open(Stream::of(only, library));
                }
            }
        }
        Ok(ui)
    }

    /// Takes in what the library and the jobs have ready.
    pub fn update(&mut self) {
        self.context.update();
        if let Some(warning) = self.context.library.take_warning() {
            self.message = Some(Line::of(Tone::Warning, warning));
        }
        self.open_awaited_session();
        for job in mem::take(&mut self.jobs) {
            match job.poll() {
                Some(completion) => self.attempt(completion),
                None => self.jobs.push(job),
            }
        }
    }

    /// Shows what goes wrong in the footer.
    pub fn attempt(&mut self, action: impl FnOnce(&mut Self) -> Result<()>) {
        if let Err(error) = action(self) {
            self.message = Some(Line::of(Tone::Error, format!("{error:#}")));
        }
    }

    /// The focus of the topmost pane that has one. Its session starts to load, if it has not.
    pub fn focus(&mut self) -> Result<Focus> {
        let library = &mut self.context.library;
        let opened = self.panes.opened.iter().rev().find_map(|pane| pane.focus(library));
        let focus = opened.or_else(|| self.panes.list.focus(library));
        let focus = focus.context("there is no session to look at")?;
        library.load(focus.session);
        Ok(focus)
    }

    /// A session's name, if the pane on top shows several and so leaves open which one is meant.
    pub fn name_among_several(&mut self, session: SessionKey) -> Option<String> {
        match self.panes.top().coverage()? {
            Coverage::Several(_) => Some(session_name(&self.context.library, session)),
            Coverage::One(_) => None,
        }
    }

    fn open_awaited_session(&mut self) {
        let Some(label) = &self.awaited_label else { return };
        let library = &self.context.library;
        let awaited =
            library.keys().find(|&key| library[key].start.label == *label && library[key].is_live());
        if let Some(key) = awaited {
            self.panes.open(Stream::of(key, library));
            self.awaited_label = None;
        }
    }
}
