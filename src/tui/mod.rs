//! The terminal UI.
//!
//! The [`Ui`] is a stack of [`panes`] over a library of sessions. [`input`] turns keys into actions
//! through the table in [`keys`]. A pane handles its own actions, and [`commands`] handles the rest.
//! Whatever may take long runs in one of the [`jobs`], so the UI's thread only draws what is on screen.

mod canvas;
mod checkup;
mod clipboard;
mod commands;
mod context;
mod cursor;
mod derived;
mod draw;
mod export;
mod focus;
mod help;
mod input;
mod jobs;
mod keys;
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

pub use context::Options;
pub use terminal::ensure_terminal;
pub use ui::Subject;

use anyhow::Result;
use jobs::REDRAW_INTERVAL;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use terminal::Screen;
use ui::Ui;
use wake::Wake;

/// The most wakes that are handled between two draws.
const WAKE_LIMIT: usize = 1000;

pub fn run(subject: Subject, options: Options) -> Result<()> {
    let (waker, wakes) = mpsc::channel();
    let mut ui = Ui::new(subject, options, waker.clone())?;
    let mut screen = Screen::enter(&waker)?;
    let mut timer = DrawTimer::due_now();
    while !ui.has_quit {
        let first = wakes.recv_timeout(timer.time_left()).ok();
        for wake in first.into_iter().chain(wakes.try_iter().take(WAKE_LIMIT)) {
            match wake {
                Wake::Signal(number) => {
                    ui.context.scheduler.shut_down();
                    screen.exit_by_signal(number)
                }
                Wake::Input(event) if input::is_relevant(&event) => {
                    input::handle(&mut ui, &event);
                    timer.draw_within(Duration::ZERO);
                    // Keys act on what is drawn, so a key that was typed ahead waits for this one's screen.
                    break;
                }
                Wake::Input(_) => {}
                Wake::Work => timer.draw_within(REDRAW_INTERVAL),
            }
        }
        ui.update();
        if timer.time_left().is_zero() {
            screen.draw(|frame| draw::screen(&mut ui, frame))?;
            timer.restart(ui.context.scheduler.take_next_draw());
        }
    }
    drop(screen);
    ui.context.scheduler.shut_down();
    Ok(())
}

struct DrawTimer {
    last_draw: Instant,
    /// `None` while the screen is up to date.
    due: Option<Instant>,
}

impl DrawTimer {
    fn due_now() -> Self {
        let now = Instant::now();
        Self { last_draw: now, due: Some(now) }
    }

    /// `delay` counts from the last draw.
    fn draw_within(&mut self, delay: Duration) {
        let latest = self.last_draw + delay;
        self.due = Some(self.due.map_or(latest, |due| due.min(latest)));
    }

    fn time_left(&self) -> Duration {
        self.due.map_or(Duration::MAX, |due| due.saturating_duration_since(Instant::now()))
    }

    fn restart(&mut self, next_draw: Option<Duration>) {
        self.last_draw = Instant::now();
        self.due = next_draw.map(|delay| self.last_draw + delay);
    }
}
