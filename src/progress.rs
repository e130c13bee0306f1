//! A bar on stderr for work that turns out to be long, if that is a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

const QUIET_FOR: Duration = Duration::from_millis(400);

pub struct Progress {
    bar: ProgressBar,
    done: AtomicU64,
}

impl Progress {
    pub fn new(work: &'static str, total: usize) -> Self {
        let style =
            ProgressStyle::with_template("{msg} {wide_bar} {percent}%").expect("the template is sound");
        let bar = ProgressBar::new(total as u64).with_style(style).with_message(work);
        Self { bar: bar.with_finish(ProgressFinish::AndClear), done: 0.into() }
    }

    pub fn hidden() -> Self {
        Self { bar: ProgressBar::hidden(), done: 0.into() }
    }

    pub fn advance(&self, steps: usize) {
        let done = self.done.fetch_add(steps as u64, Ordering::Relaxed) + steps as u64;
        if self.bar.elapsed() > QUIET_FOR {
            self.bar.set_position(done);
        }
    }

    /// For a loop whose turns are too short to report one by one.
    pub fn turn(&self, index: usize) {
        const STRIDE: usize = 256;
        if index % STRIDE == STRIDE - 1 {
            self.advance(STRIDE);
        }
    }
}
