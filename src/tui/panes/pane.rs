//! What every view can do.

use crate::app::library::Library;
use crate::tui::canvas::Canvas;
use crate::tui::context::Context;
use crate::tui::focus::{Coverage, Focus, Place};
use crate::tui::keys::{Action, Scope};
use anyhow::Result;
use crossterm::event::Event;
use ratatui::layout::Rect;

pub trait Pane {
    /// Which keys work in it.
    fn scope(&self) -> Scope;
    fn title(&self, library: &Library) -> String;
    /// `None` if it is about no session.
    fn coverage(&self) -> Option<Coverage>;
    /// `None` if nothing is selected in it, so that commands act on the pane under it.
    fn focus(&self, library: &Library) -> Option<Focus>;

    /// Also brings what it shows up to date.
    fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, context: &mut Context);
    fn act(&mut self, action: Action, context: &mut Context) -> Result<Effect>;

    /// What was typed after `/`.
    fn filter_text(&self) -> &str;
    /// After an error, the filter is as it was.
    fn set_filter(&mut self, text: &str, library: &Library) -> Result<()>;

    /// Sees input before the table of keys does. Returns `None` to pass it on.
    fn take_input(&mut self, _event: &Event, _context: &mut Context) -> Option<Effect> {
        None
    }

    /// Selects a frame, in a pane that lists frames.
    fn select(&mut self, _place: Place) {}
}

/// What an action does to the stack of panes.
pub enum Effect {
    None,
    Open(Box<dyn Pane>),
    Close,
}

impl Effect {
    pub fn open(pane: impl Pane + 'static) -> Self {
        Self::Open(Box::new(pane))
    }
}
