//! The terminal UI. The [`App`] holds a [`library`] of sessions and a stack of [`panes`]. Keys become
//! actions through the table in [`keys`]. Whatever may take long is a [`jobs`] thread, so that the
//! UI's own thread only ever draws what is on the screen.

mod canvas;
mod clipboard;
mod commands;
mod cursor;
mod derived;
mod draw;
mod export;
mod jobs;
mod keys;
mod library;
mod order;
mod pager;
mod panes;
mod prompt;
mod sheet;
mod terminal;
#[cfg(test)]
mod tests;
mod ui;
mod wake;

use crate::app::open;
use crate::app::replay::Given;
use crate::app::{Capture, Redaction, Workspace};
use anyhow::Result;
use jobs::REDRAW_INTERVAL;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use ui::App;
use wake::{Wake, Waker};

pub use terminal::ensure_terminal;

pub enum Subject {
    /// Every session of the state folder. It opens on the next one with this label, if given.
    StateFolder {
        awaited: Option<String>,
    },
    Captures(Vec<Capture>),
}

pub struct Options {
    pub workspace: Workspace,
    /// Where replays go.
    pub server: Given,
    /// For exports, copies and the recordings of replays.
    pub redaction: Redaction,
}

pub fn run(subject: Subject, options: Options) -> Result<()> {
    let (waker, wakes) = mpsc::channel();
    if let Subject::StateFolder { .. } = &subject {
        let waker = waker.clone();
        open::watch(&options.workspace, move |found| waker.send(Wake::Found(found.into())).is_ok())?;
    }
    let mut app = App::new(subject, options, waker.clone());
    let mut screen = terminal::Screen::enter(&waker)?;
    let (mut drawn_at, mut due) = (Instant::now(), Some(Instant::now()));
    while !app.has_quit {
        let wait = due.map_or(Duration::MAX, |due| due.saturating_duration_since(Instant::now()));
        let first = wakes.recv_timeout(wait).ok();
        for wake in first.into_iter().chain(wakes.try_iter().take(1000)) {
            let delay = match wake {
                Wake::Signal(number) => {
                    app.scheduler.shut_down();
                    screen.exit_by_signal(number)
                }
                Wake::Input(event) => app.input(&event).then_some(Duration::ZERO),
                Wake::Found(found) => app.found(*found).then_some(REDRAW_INTERVAL),
                Wake::Work => Some(REDRAW_INTERVAL),
            };
            due = due.into_iter().chain(delay.map(|delay| drawn_at + delay)).min();
            // Keys act on what is drawn, so those typed ahead wait for the screen of the one before.
            if delay == Some(Duration::ZERO) {
                break;
            }
        }
        app.advance();
        if due.is_some_and(|due| due <= Instant::now()) {
            screen.draw(|frame| app.draw(frame))?;
            drawn_at = Instant::now();
            due = app.scheduler.take_next_draw().map(|delay| drawn_at + delay);
        }
    }
    drop(screen);
    app.scheduler.shut_down();
    Ok(())
}
