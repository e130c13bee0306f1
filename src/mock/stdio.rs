//! The mock over stdio.

use super::action::{self, Action};
use super::fault;
use super::server::Mock;
use super::state::Sink;
use crate::protocol::message;
use anyhow::Result;
use mcpcap::MESSAGE_LIMIT;
use std::io::{self, BufRead, Read, Write};
use std::ops::ControlFlow;
use std::thread::{self, Scope};

impl Mock {
    /// Serves until stdin ends.
    pub fn serve_stdio(&self) -> Result<()> {
        let stdout = Sink::new(write_line);
        self.state.lock().set_default_sink(stdout.clone());
        // A crash waits for the scope, so that earlier requests have their answers.
        let flow = thread::scope(|scope| {
            let flow = self.read_lines(&stdout, scope);
            self.state.lock().close();
            flow
        })?;
        if flow.is_break() {
            fault::crash();
        }
        Ok(())
    }

    /// Breaks if the mock is to crash.
    fn read_lines<'scope>(
        &'scope self,
        stdout: &Sink,
        scope: &'scope Scope<'scope, '_>,
    ) -> Result<ControlFlow<()>> {
        let mut stdin = io::stdin().lock();
        let mut line = Vec::new();
        while let Ok(1..) = stdin.by_ref().take(MESSAGE_LIMIT as u64).read_until(b'\n', &mut line) {
            let messages = message::all_in(&line);
            if messages.is_empty() && !line.trim_ascii().is_empty() {
                stdout.send(&action::parse_error());
            }
            for message in messages {
                match self.receive(message) {
                    Action::Ignore => {}
                    Action::Crash => return Ok(ControlFlow::Break(())),
                    Action::Reject { error, .. } => stdout.send(&error),
                    Action::Run(job) => {
                        let sink = stdout.clone();
                        thread::Builder::new().spawn_scoped(scope, move || self.run(job, sink))?;
                    }
                }
            }
            line.clear();
        }
        Ok(ControlFlow::Continue(()))
    }
}

fn write_line(line: &str) {
    // One write, so that the lines of different threads do not mix.
    let _ = io::stdout().write_all(format!("{line}\n").as_bytes());
}
