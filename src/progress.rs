//! A progress bar for work that turns out to be long. It shows only if stderr is a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

/// Work that ends sooner never shows a bar.
const SHOW_AFTER: Duration = Duration::from_millis(400);
const TEMPLATE: &str = "{msg} {wide_bar} {percent}%";
/// How many turns of a loop are reported together.
const TURNS_PER_REPORT: usize = 256;

pub struct Progress {
    bar: ProgressBar,
    done: AtomicU64,
}

impl Progress {
    pub fn new(work: &'static str, total: usize) -> Self {
        let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid");
        let bar = ProgressBar::new(total as u64).with_style(style).with_message(work);
        Self { bar: bar.with_finish(ProgressFinish::AndClear), done: 0.into() }
    }

    pub fn hidden() -> Self {
        Self { bar: ProgressBar::hidden(), done: 0.into() }
    }

    pub fn advance(&self, steps: usize) {
        let steps = steps as u64;
        let done = self.done.fetch_add(steps, Ordering::Relaxed) + steps;
        if self.bar.elapsed() > SHOW_AFTER {
            self.bar.set_position(done);
        }
    }

    /// Call this with the index of each turn of a loop whose turns are too short to report singly.
    pub fn tick(&self, index: usize) {
        if (index + 1).is_multiple_of(TURNS_PER_REPORT) {
            self.advance(TURNS_PER_REPORT);
        }
    }
}
