//! The one line that a recorder may add to its server's stderr.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

/// How long a warning that is still being printed may delay the end of the process.
const PRINT_TIMEOUT: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Warning {
    /// `None` until a warning is raised. The channel disconnects once it has been printed.
    printed: Mutex<Option<mpsc::Receiver<()>>>,
}

impl Warning {
    /// Prints the first problem only. That takes a thread of its own, since stderr may be a full pipe.
    pub fn raise(&self, problem: impl Display) {
        let mut printed = self.lock();
        if printed.is_some() {
            return;
        }
        let line = format!("mcpsnoop: warning: {problem}; traffic is not affected\n");
        let (sender, receiver) = mpsc::channel::<()>();
        let _ = thread::Builder::new().spawn(move || {
            let _ = io::stderr().write_all(line.as_bytes());
            drop(sender);
        });
        *printed = Some(receiver);
    }

    /// Waits a moment for a raised warning to be printed.
    pub fn flush(&self) {
        if let Some(printed) = self.lock().as_ref() {
            let _ = printed.recv_timeout(PRINT_TIMEOUT);
        }
    }

    fn lock(&self) -> MutexGuard<'_, Option<mpsc::Receiver<()>>> {
        self.printed.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
