//! One file for each view.

mod catalog;
mod document;
mod findings;
mod frame_detail;
mod inspector;
mod replay;
mod rows;
mod sessions;
mod stream;
mod stream_table;
mod waterfall;

pub use catalog::Catalog;
pub use document::Document;
pub use findings::FindingList;
pub use replay::Replay;
pub use sessions::Sessions;
pub use stream::Stream;
pub use waterfall::Waterfall;

use super::Options;
use super::canvas::Canvas;
use super::jobs::Scheduler;
use super::keys::{Action, Scope};
use super::library::{Key, Library, Loaded};
use super::prompt::Prompt;
use crate::analysis::check::Findings;
use crate::query::Query;
use crate::session::{FrameId, State};
use crate::view::{Line, Tone};
use anyhow::Result;
use ratatui::layout::Rect;
use std::sync::Arc;

pub trait Pane {
    fn scope(&self) -> Scope;
    fn title(&self, library: &Library) -> String;
    /// Also brings what it shows up to date.
    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, context: &mut Context<'_>);
    fn act(&mut self, action: Action, library: &mut Library) -> Result<Effect>;
    /// Takes input before the key table does, or gives `None`.
    fn type_in(&mut self, _: &crossterm::event::Event, _: &mut Library) -> Option<Result<Effect>> {
        None
    }
    /// What was typed after `/`.
    fn filter(&self) -> &str;
    fn set_filter(&mut self, text: &str) -> Result<()>;
    fn focus(&self, library: &Library) -> Option<Focus>;

    /// The tool that is selected, in a pane that shows no frames.
    fn tool(&self) -> Option<&str> {
        None
    }
    /// The sessions that it lists.
    fn sessions(&self, _: &Library) -> Vec<Key> {
        Vec::new()
    }

    fn go_to_frame(&mut self, _number: u64, _: &Library) -> Result<()> {
        Ok(())
    }
}

pub enum Effect {
    None,
    Open(Box<dyn Pane>),
    Close,
    Ask(Prompt),
}

/// What the user is looking at, which commands act on.
#[derive(Clone)]
pub struct Focus {
    pub session: Key,
    pub frame: Option<FrameId>,
    pub filter: Filter,
}

impl Focus {
    fn on(session: Key, frame: Option<FrameId>) -> Self {
        Self { session, frame, filter: Filter::default() }
    }
}

/// A query, with the text that it was typed as.
#[derive(Clone, Default)]
pub struct Filter {
    pub text: String,
    pub query: Query,
}

impl Filter {
    pub fn parse(text: &str) -> Result<Self> {
        let query = crate::app::parse_query(text)?;
        Ok(Self { query, text: text.to_owned() })
    }
}

pub struct Context<'a> {
    pub library: &'a mut Library,
    pub scheduler: &'a Scheduler,
    pub options: &'a Options,
    /// The panes that lead here.
    pub path: Line,
}

impl Context<'_> {
    /// Draws the pane's box, with its filter and `note` in the top edge.
    fn frame(&self, canvas: &mut Canvas<'_>, area: Rect, filter: &str, note: &Line) -> Rect {
        let filter = if filter.is_empty() { String::new() } else { format!("  /{filter}") };
        let paused = Line::of(Tone::Warning, if self.library.is_paused { "PAUSED  " } else { "" });
        canvas.bordered(area, self.path.clone().and(Tone::Warning, filter), &paused.then(note))
    }

    /// A session's version, which also moves on each second while time can change what matches.
    fn version(&self, loaded: &Loaded, depends_on_time: bool) -> u64 {
        if !depends_on_time
            || loaded.session.state != State::Live
            || self.library.is_paused
            || loaded.counts().pending == 0
        {
            return loaded.version;
        }
        self.scheduler.draw_again_in(std::time::Duration::from_millis(500));
        loaded.version
            + ((loaded.session.timing(self.options.workspace.slow()).now.as_micros() / 1_000_000) << 32)
    }

    /// `None` until they have been worked out once, which waits for the session to load.
    fn findings(&self, loaded: &Loaded) -> Option<Arc<Findings>> {
        let mut findings = loaded.findings.borrow_mut();
        if loaded.session.state != State::Loading {
            findings.update(self.scheduler, (), self.version(loaded, true), || {
                let (session, timing) = (loaded.share()?, self.timing(loaded));
                Some(
                    self.scheduler
                        .spawn(move |_| Arc::new(Findings::of(&session, timing).unwrap_or_default())),
                )
            });
        }
        findings.value.clone()
    }

    /// While it is paused, time stands at the last frame.
    fn timing(&self, loaded: &Loaded) -> crate::session::Timing {
        let timing = loaded.session.timing(self.options.workspace.slow());
        crate::session::Timing {
            now: if self.library.is_paused { loaded.session.last_time() } else { timing.now },
            ..timing
        }
    }

    /// Keeps a timer running that is on the screen.
    fn tick_if_pending(&self, loaded: &Loaded, call: Option<&crate::session::Call>) {
        if loaded.session.state == State::Live
            && !self.library.is_paused
            && call.is_some_and(|call| call.end.is_none())
        {
            self.scheduler.tick();
        }
    }
}
