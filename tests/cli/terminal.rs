//! The real binary in a pseudo-terminal.

use crate::support::{Home, wait_for, wait_until};
use crate::system;
use portable_pty::Child;
use std::io::{Read, Write};
use std::sync::{Arc, Mutex};
use std::thread;

pub const ROWS: u16 = 24;
pub const COLUMNS: u16 = 120;

/// What the program has written, as a screen and as it came.
struct Seen {
    screen: vt100::Parser,
    bytes: Vec<u8>,
}

/// A program, and the other end of its terminal.
pub struct Attached {
    pub child: Box<dyn Child + Send + Sync>,
    pub keys: Box<dyn Write + Send>,
    pub output: Box<dyn Read + Send>,
}

pub struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    keys: Box<dyn Write + Send>,
    seen: Arc<Mutex<Seen>>,
}

impl Terminal {
    pub fn start(home: &Home, line: &str) -> Self {
        Self::with_variables(home, line, &[])
    }

    pub fn with_variables(home: &Home, line: &str, variables: &[(&str, &str)]) -> Self {
        let mut command = home.command(line);
        // With the second, a copy never lands on the clipboard of whoever runs the tests.
        command.env("TERM", "xterm-256color").env("SSH_CONNECTION", "test");
        command.envs(variables.iter().copied());
        let Attached { child, keys, output } = system::start_in_terminal(&command);
        Self { child, keys, seen: watch_output(output) }
    }

    pub fn process(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keys.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn screen(&self) -> String {
        self.seen.lock().unwrap().screen.screen().contents()
    }

    /// All that was written to the terminal, control codes included.
    #[cfg(unix)]
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&self.seen.lock().unwrap().bytes).into_owned()
    }

    #[cfg(unix)]
    pub fn is_taken_over(&self) -> bool {
        self.seen.lock().unwrap().screen.screen().alternate_screen()
    }

    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        wait_until(text, || self.screen().contains(text));
        self
    }

    pub fn exit_code(&mut self) -> u32 {
        wait_for("the process to end", || self.child.try_wait().unwrap()).exit_code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("{}", self.screen());
        }
        if let Ok(None) = self.child.try_wait() {
            system::kill(self.process());
            let _ = self.child.wait();
        }
    }
}

fn watch_output(mut output: Box<dyn Read + Send>) -> Arc<Mutex<Seen>> {
    let screen = vt100::Parser::new(ROWS.try_into().unwrap(), COLUMNS.try_into().unwrap(), 0);
    let seen = Arc::new(Mutex::new(Seen { screen, bytes: Vec::new() }));
    let shared = Arc::clone(&seen);
    thread::spawn(move || {
        let mut buffer = [0; 4096];
        while let Ok(length @ 1..) = output.read(&mut buffer) {
            let mut seen = shared.lock().unwrap();
            seen.screen.process(&buffer[..length]);
            seen.bytes.extend_from_slice(&buffer[..length]);
        }
    });
    seen
}
