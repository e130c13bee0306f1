//! The few lines that a recorder may add to its server's stderr.

use crate::text;
use std::fmt::Display;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

/// How long a warning that is still being printed may delay the end of the process.
const PRINT_TIMEOUT: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Warning {
    is_raised: AtomicBool,
    /// A channel for each line, which disconnects once that has been printed.
    printed: Mutex<Vec<mpsc::Receiver<()>>>,
}

impl Warning {
    /// Prints the first problem only.
    pub fn raise(&self, problem: impl Display) {
        if !self.is_raised.swap(true, Ordering::Relaxed) {
            self.notify(problem);
        }
    }

    /// Prints a line that hides no later problem. That takes a thread of its own, since stderr may be a
    /// full pipe.
    pub fn notify(&self, notice: impl Display) {
        let notice = notice.to_string();
        let line = format!("mcpsnoop: warning: {}; traffic is not affected\n", text::safe(&notice));
        let (sender, receiver) = mpsc::channel::<()>();
        let _ = thread::Builder::new().spawn(move || {
            let _ = io::stderr().write_all(line.as_bytes());
            drop(sender);
        });
        self.lock().push(receiver);
    }

    /// Waits a moment for the lines to be printed.
    pub fn flush(&self) {
        for printed in self.lock().iter() {
            let _ = printed.recv_timeout(PRINT_TIMEOUT);
        }
    }

    fn lock(&self) -> MutexGuard<'_, Vec<mpsc::Receiver<()>>> {
        self.printed.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
