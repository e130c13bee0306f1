//! The stdio shim. It runs the server, and passes its three streams, its signals and its exit through.

mod launch;
mod parent;
mod pipes;
mod pump;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;
#[cfg(all(unix, any(not(target_os = "linux"), test)))]
mod watchdog;

use super::label;
use super::recorder::Recorder;
use super::recording::Recording;
use crate::redact;
use anyhow::{Context, Result};
use mcpcap::{Body, Channel, Exit, Start, Transport};
use pump::Pump;
use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

pub use launch::{Launch, Origin};
pub use system::{Supervisor, client_command, command, exit_like, exit_of};

/// How long the server's pipes may stay open after its exit. Beyond that a grandchild holds them.
const PIPE_CLOSE_TIMEOUT: Duration = Duration::from_millis(100);
/// How long a client that has asked us to end may leave the server's last output unread.
const OUTPUT_TIMEOUT_AFTER_SIGNAL: Duration = Duration::from_millis(500);
/// How often those two timeouts are checked.
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// The statuses that a shell gives a command which it cannot start.
const STATUS_NOT_EXECUTABLE: i32 = 126;
const STATUS_NOT_FOUND: i32 = 127;

/// Runs `program` to its end, and returns how it ended.
pub fn run(program: OsString, arguments: Vec<OsString>, recording: Recording) -> Result<Exit> {
    let mut supervisor = Supervisor::install()?;
    let mut server = command(&Launch::here(&program, &arguments, Origin::Config));
    server.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    supervisor.prepare(&mut server);
    // The server starts first, so that the recorder does not delay it.
    let spawned = server.spawn();

    let mut words = vec![to_text(&program)];
    words.extend(arguments.iter().map(to_text));
    let recorder = Recorder::start(recording, move || {
        let mut start = describe(&words);
        start.client = parent::find();
        start
    });
    let exit = match spawned {
        Ok(child) => relay(child, &mut supervisor, &recorder)?,
        Err(error) => {
            let (code, reason) = why_not_started(&program, &error);
            let _ = writeln!(io::stderr(), "mcpsnoop: {reason}");
            Exit::NotStarted { code, reason }
        }
    };
    recorder.event(Body::Exit(exit.clone()));
    recorder.finish();
    Ok(exit)
}

/// The status that a shell would give for `error`, and the cause in words.
pub fn why_not_started(program: &OsStr, error: &io::Error) -> (i32, String) {
    if error.kind() != io::ErrorKind::NotFound {
        return (STATUS_NOT_EXECUTABLE, format!("cannot start {program:?}: {error}"));
    }
    let path = Path::new(program);
    let is_bare_name = path.components().count() == 1;
    let cause = if is_bare_name {
        "command not found on PATH"
    } else if path.exists() {
        "the interpreter that it names was not found"
    } else {
        "no such file"
    };
    (STATUS_NOT_FOUND, format!("cannot start {program:?}: {cause}"))
}

/// The start of a stdio session that runs `command` in this folder and environment. Of the
/// variables other than `PATH`, only the names are kept.
pub fn describe(command: &[String]) -> Start {
    let mut start = Start::default();
    start.transport = Transport::Stdio;
    start.command = redact::command::withhold(command);
    start.label = label::of_command(&start.command);
    start.directory = env::current_dir().ok().map(to_text);
    start.path = env::var_os("PATH").map(to_text);
    let names = env::vars_os().map(|(name, _)| to_text(name));
    start.variables = names.filter(|name| !name.eq_ignore_ascii_case("PATH")).collect();
    start.variables.sort();
    start
}

fn to_text(text: impl AsRef<OsStr>) -> String {
    text.as_ref().to_string_lossy().into_owned()
}

/// Forwards streams and signals until the server has exited and its output has been passed on.
fn relay(mut child: Child, supervisor: &mut Supervisor, recorder: &Recorder) -> Result<Exit> {
    let pipes = system::take_pipes(&mut child).context("the server has no pipes")?;
    let start_pump = |channel, pipe| Pump::start(channel, pipe, recorder.taps().stdio(channel));
    // Nothing waits for this one, since a client may keep our stdin open for ever.
    start_pump(Channel::ClientToServer, pipes.stdin)?;
    let stdout = start_pump(Channel::ServerToClient, pipes.stdout)?;
    let stderr = start_pump(Channel::Stderr, pipes.stderr)?;

    let status = supervisor.wait(&mut child, |signal| recorder.event(Body::Signal(signal)))?;
    let exited_at = Instant::now();
    finish_output(stdout, supervisor, exited_at);
    finish_output(stderr, supervisor, exited_at);
    Ok(exit_of(status))
}

/// Waits for what a server that has exited left in one of its pipes.
fn finish_output(pump: Pump, supervisor: &mut Supervisor, exited_at: Instant) {
    while !pump.wait_for_end(POLL_INTERVAL) {
        if supervisor.was_asked_to_end() && exited_at.elapsed() > OUTPUT_TIMEOUT_AFTER_SIGNAL {
            return;
        }
        if exited_at.elapsed() > PIPE_CLOSE_TIMEOUT {
            pump.stop_when_drained();
        }
    }
}
