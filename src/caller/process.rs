//! Starts a server's process, and ends it with all its children.

use super::address::ServerCommand;
use crate::record::shim::{self, Launch, Origin};
use anyhow::{Context, Result, ensure};
use mcpcap::Signal;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::{Child, Command};
use std::thread;
use std::time::{Duration, Instant};

/// How long a server has to exit after stdin closes, and again after SIGTERM. It is just long enough for
/// `check` to count the wait as slow.
pub const GRACE_PERIOD: Duration = Duration::from_millis(1050);
const EXIT_POLL: Duration = Duration::from_millis(2);

pub fn command(server: &ServerCommand, variables: &[(String, String)]) -> Result<Command> {
    let (program, arguments) = server.words.split_first().context("the command is empty")?;
    if let Some(directory) = &server.directory {
        ensure!(
            Path::new(directory).is_dir(),
            "the recorded directory {directory} is gone; name the server with -- CMD"
        );
    }
    let arguments: Vec<OsString> = arguments.iter().map(OsString::from).collect();
    let given_path = variables.iter().rfind(|(name, _)| name == "PATH").map(|(_, value)| value);
    let mut command = shim::command(&Launch {
        program: program.as_ref(),
        arguments: &arguments,
        directory: server.directory.as_ref().map(Path::new),
        path: given_path.or(server.path.as_ref()).map(OsStr::new),
        // Only a recorded server has a folder of its own.
        origin: if server.directory.is_some() { Origin::Config } else { Origin::Typed },
    });
    command.envs(variables.iter().cloned());
    // In a group of its own, the server can be stopped together with its children.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    Ok(command)
}

/// Waits for `grace_period`, then sends SIGTERM, then SIGKILL, as the SDKs do. The signals go to the whole
/// process group, so that no child of the server stays behind. `announce` hears of the first.
#[cfg(unix)]
pub fn stop(child: &mut Child, grace_period: Duration, announce: impl FnOnce(Signal)) {
    use rustix::process::{self, Pid, kill_process_group};

    let group = Pid::from_child(child);
    if !wait_for_exit(child, grace_period) {
        announce(Signal::new(libc::SIGTERM, "SIGTERM"));
        let _ = kill_process_group(group, process::Signal::TERM);
        wait_for_exit(child, GRACE_PERIOD);
    }
    let _ = kill_process_group(group, process::Signal::KILL);
}

/// The server's children are in our job object, and end when we do.
#[cfg(windows)]
pub fn stop(child: &mut Child, grace_period: Duration, announce: impl FnOnce(Signal)) {
    const SIGKILL: i32 = 9;

    if !wait_for_exit(child, grace_period) {
        announce(Signal::new(SIGKILL, "SIGKILL"));
        let _ = child.kill();
    }
}

/// False if the server is still running.
fn wait_for_exit(child: &mut Child, grace_period: Duration) -> bool {
    let started = Instant::now();
    while matches!(child.try_wait(), Ok(None)) {
        if started.elapsed() > grace_period {
            return false;
        }
        thread::sleep(EXIT_POLL);
    }
    true
}
