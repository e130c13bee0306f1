//! The real binary in a pseudo-terminal.

use crate::support::{Home, MCPSNOOP, signal, wait_for, wait_until};
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use std::io::{Read, Write};
use std::sync::{Arc, Mutex};
use std::{env, thread};

const ROWS: u16 = 24;
const COLUMNS: u16 = 120;

/// What the program has written, as a screen and as it came.
struct Seen {
    screen: vt100::Parser,
    bytes: Vec<u8>,
}

pub struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    keys: Box<dyn Write + Send>,
    seen: Arc<Mutex<Seen>>,
    /// Closing this would hang up on the program.
    _master: Box<dyn MasterPty + Send>,
}

impl Terminal {
    pub fn start(home: &Home, line: &str) -> Self {
        Self::with_variables(home, line, &[])
    }

    pub fn with_variables(home: &Home, line: &str, variables: &[(&str, &str)]) -> Self {
        let size = PtySize { rows: ROWS, cols: COLUMNS, ..PtySize::default() };
        let pty = native_pty_system().openpty(size).unwrap();
        let seen = watch_output(pty.master.try_clone_reader().unwrap());
        let child = pty.slave.spawn_command(command(home, line, variables)).unwrap();
        Self { child, keys: pty.master.take_writer().unwrap(), seen, _master: pty.master }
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
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&self.seen.lock().unwrap().bytes).into_owned()
    }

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
            signal(self.process(), libc::SIGKILL);
            let _ = self.child.wait();
        }
    }
}

fn command(home: &Home, line: &str, variables: &[(&str, &str)]) -> CommandBuilder {
    let mut command = CommandBuilder::new(MCPSNOOP);
    command.args(Home::words(line));
    command.cwd(home.path(""));
    command.env_clear();
    command.env("HOME", home.path(""));
    command.env("PATH", env::var_os("PATH").unwrap());
    command.env("TERM", "xterm-256color");
    // With this, a copy never lands on the clipboard of whoever runs the tests.
    command.env("SSH_CONNECTION", "test");
    for (name, value) in variables {
        command.env(name, value);
    }
    command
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
