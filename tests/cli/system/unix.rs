//! What the tests need of Linux and macOS.

use crate::terminal::{Attached, COLUMNS, ROWS};
use portable_pty::{CommandBuilder, PtySize, native_pty_system};
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

pub use std::os::unix::fs::symlink;

/// The bare environment that SDK clients give a server.
pub fn environment(home: &Path) -> Vec<(&'static str, OsString)> {
    vec![("HOME", home.into()), ("PATH", std::env::var_os("PATH").unwrap()), ("TZ", "UTC".into())]
}

pub fn prepare(command: &mut Command) {
    // SAFETY: `reset_signals` makes only async-signal-safe calls.
    unsafe { command.pre_exec(reset_signals) };
}

pub fn start_in_terminal(command: &Command) -> Attached {
    let mut builder = CommandBuilder::new(command.get_program());
    builder.args(command.get_args());
    builder.cwd(command.get_current_dir().unwrap());
    builder.env_clear();
    for (name, value) in command.get_envs() {
        builder.env(name, value.unwrap());
    }
    let size = PtySize { rows: ROWS, cols: COLUMNS, ..PtySize::default() };
    let pty = native_pty_system().openpty(size).unwrap();
    let output = pty.master.try_clone_reader().unwrap();
    let child = pty.slave.spawn_command(builder).unwrap();
    Attached { child, keys: pty.master.take_writer().unwrap(), output }
}

/// As Ctrl-C would.
pub fn interrupt(process: u32) {
    signal(process, libc::SIGINT);
}

pub fn kill(process: u32) {
    signal(process, libc::SIGKILL);
}

pub fn signal(process: u32, signal: libc::c_int) {
    // SAFETY: `kill` takes no pointers, and the id is that of a process which the test started.
    let result = unsafe { libc::kill(process as libc::pid_t, signal) };
    assert_eq!(result, 0);
}

/// Gives every signal its default action, and unblocks it. A child would otherwise inherit what
/// the test runner ignores, such as `SIGHUP` under `nohup` or `SIGINT` in a background job.
fn reset_signals() -> std::io::Result<()> {
    const STANDARD_SIGNALS: std::ops::Range<libc::c_int> = 1..32;
    // SAFETY: `SIG_DFL` is a valid handler, and the set is initialised before it is used.
    unsafe {
        for signal in STANDARD_SIGNALS {
            // This fails for SIGKILL and SIGSTOP, which cannot be ignored anyway.
            libc::signal(signal, libc::SIG_DFL);
        }
        let mut blocked: libc::sigset_t = std::mem::zeroed();
        libc::sigemptyset(&raw mut blocked);
        libc::sigprocmask(libc::SIG_SETMASK, &raw const blocked, std::ptr::null_mut());
    }
    Ok(())
}

pub fn has_ended(process: u32) -> bool {
    let output = Command::new("ps").args(["-o", "stat=", "-p", &process.to_string()]).output().unwrap();
    let state = output.stdout.trim_ascii();
    let is_zombie = state.starts_with(b"Z");
    state.is_empty() || is_zombie
}
