//! The mock over stdio.

use super::action::{self, Action};
use super::server::Mock;
use super::state::Sink;
use crate::json::JsonBuf;
use crate::protocol::message;
use anyhow::Result;
use mcpcap::MESSAGE_LIMIT;
use std::io::{self, BufRead, Read, Write};
use std::sync::Arc;
use std::thread::{self, Scope};

impl Mock {
    /// Serves until stdin ends.
    pub fn serve_stdio(&self) -> Result<()> {
        self.state.lock().set_default_sink(Arc::new(write_line));
        thread::scope(|scope| {
            let mut stdin = io::stdin().lock();
            let mut line = Vec::new();
            while let Ok(1..) = stdin.by_ref().take(MESSAGE_LIMIT as u64).read_until(b'\n', &mut line) {
                self.handle_line(&line, scope)?;
                line.clear();
            }
            self.state.lock().close();
            Ok(())
        })
    }

    fn handle_line<'scope>(&'scope self, line: &[u8], scope: &'scope Scope<'scope, '_>) -> Result<()> {
        let messages = message::all_in(line);
        if messages.is_empty() && !line.trim_ascii().is_empty() {
            write_line(&action::parse_error());
        }
        for message in messages {
            match self.receive(message) {
                Action::Ignore => {}
                Action::Reject { error, .. } => write_line(&error),
                Action::Run(job) => {
                    let sink: Sink = Arc::new(write_line);
                    thread::Builder::new().spawn_scoped(scope, move || self.run(job, sink))?;
                }
            }
        }
        Ok(())
    }
}

fn write_line(message: &JsonBuf) {
    // One write, so that the lines of different threads do not mix.
    let line = message.json().compact() + "\n";
    let _ = io::stdout().write_all(line.as_bytes());
}
