//! Processes and pipes on Windows.

use super::launch::{Launch, Origin};
use super::pipes::Pipes;
use crate::launch::windows::{Program, Search, shell_line};
use mcpcap::{Channel, Exit, Signal};
use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::windows::io::{AsHandle, AsRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::ptr::null_mut;
use std::sync::Once;
use std::thread::JoinHandle;
use std::time::Duration;
use windows_sys::Win32::Foundation::{
    CloseHandle, ERROR_OPERATION_ABORTED, HANDLE_FLAG_INHERIT, SetHandleInformation,
};
use windows_sys::Win32::System::Console::{self, SetConsoleCtrlHandler, SetStdHandle};
use windows_sys::Win32::System::IO::CancelIoEx;
use windows_sys::Win32::System::Pipes::PeekNamedPipe;

/// A shell reports death by a signal as this plus the signal's number.
const SIGNAL_STATUS_BASE: i32 = 128;
/// Pipes cannot be polled here, so a stream that would block is tried again after this long.
const RETRY_INTERVAL: Duration = Duration::from_millis(1);

/// The command for a server whose whole tree of processes ends when this process does.
pub fn command(launch: &Launch<'_>) -> Command {
    static PREPARED: Once = Once::new();
    PREPARED.call_once(|| {
        join_kill_on_close_job();
        keep_own_streams_private();
    });
    client_command(launch)
}

/// The command for a client. What that starts, such as a browser, may outlive it.
pub fn client_command(launch: &Launch<'_>) -> Command {
    let mut search = Search::new(launch.directory, launch.path);
    search.prefers_folder = launch.origin == Origin::Config;
    let Program { file, first_arguments: mut arguments } = search.resolve(launch.program);
    arguments.extend_from_slice(launch.arguments);

    let mut command;
    if is_run_by_association(&file, &arguments) {
        command = Command::new(env::var_os("COMSPEC").unwrap_or_else(|| "cmd.exe".into()));
        command.args(["/d", "/e:on", "/v:off", "/s", "/c"]).raw_arg(shell_line(&file, &arguments));
    } else {
        // For a batch file, the standard library quotes as cross-spawn does.
        command = Command::new(file);
        command.args(arguments);
    }
    launch.set_folder_and_path(&mut command);
    command
}

fn is_run_by_association(file: &Path, arguments: &[OsString]) -> bool {
    let Some(extension) = file.extension() else { return false };
    let is_program = ["exe", "com", "cmd", "bat"].iter().any(|known| extension.eq_ignore_ascii_case(known));
    // The shell would drop all that follows a line break, so such a command must fail instead.
    let has_line_break = arguments.iter().any(|argument| argument.to_string_lossy().contains(['\r', '\n']));
    file.is_file() && !is_program && !has_line_break
}

/// A child inherits every handle that allows it. If the server or a daemon of its own held the client's
/// pipes, the client would not see them close.
fn keep_own_streams_private() {
    for slot in [Console::STD_INPUT_HANDLE, Console::STD_OUTPUT_HANDLE, Console::STD_ERROR_HANDLE] {
        // SAFETY: this only changes a flag, and fails harmlessly on a handle that is not open.
        unsafe { SetHandleInformation(Console::GetStdHandle(slot), HANDLE_FLAG_INHERIT, 0) };
    }
}

/// Puts this process in the job, and not the server. Children are born into their parent's job, so
/// none can slip out before it is assigned.
fn join_kill_on_close_job() {
    let mut limits = win32job::ExtendedLimitInfo::new();
    // A child that asks to break away, such as a daemon, could not be started at all without leave.
    limits.limit_kill_on_job_close().limit_breakaway_ok();
    if let Ok(job) = win32job::Job::create_with_limit_info(&limits)
        && job.assign_current_process().is_ok()
    {
        // The handle stays open until this process ends.
        job.into_handle();
    }
}

/// There are no signals to forward on Windows, so this only waits.
pub struct Supervisor;

impl Supervisor {
    /// Ctrl-C reaches every process of the console, so the server decides what comes of it.
    pub fn install() -> io::Result<Self> {
        extern "system" fn leave_to_server(event: u32) -> windows_sys::core::BOOL {
            matches!(event, Console::CTRL_C_EVENT | Console::CTRL_BREAK_EVENT).into()
        }
        // SAFETY: the handler is a function that lives as long as the process.
        unsafe { SetConsoleCtrlHandler(Some(leave_to_server), 1) };
        Ok(Self)
    }

    pub fn prepare(&self, _: &mut Command) {}

    pub fn wait(&mut self, child: &mut Child, _: impl FnMut(Signal)) -> io::Result<ExitStatus> {
        child.wait()
    }

    pub fn wait_in_foreground(&mut self, child: &mut Child) -> io::Result<ExitStatus> {
        child.wait()
    }

    pub fn was_asked_to_end(&mut self) -> bool {
        false
    }
}

pub fn exit_of(status: ExitStatus) -> Exit {
    Exit::Code(status.code().unwrap_or(1))
}

/// Ends this process the way the server ended.
pub fn exit_like(exit: &Exit) -> ! {
    let code = match exit {
        Exit::Code(code) | Exit::NotStarted { code, .. } => *code,
        Exit::Signal(signal) => SIGNAL_STATUS_BASE + signal.number,
    };
    std::process::exit(code)
}

pub fn take_pipes(child: &mut Child) -> Option<Pipes> {
    Some(Pipes {
        stdin: File::from(OwnedHandle::from(child.stdin.take()?)),
        stdout: File::from(OwnedHandle::from(child.stdout.take()?)),
        stderr: File::from(OwnedHandle::from(child.stderr.take()?)),
    })
}

/// Our own stream of a channel, without the standard library's buffering.
pub fn duplicate(channel: Channel) -> io::Result<File> {
    let handle = match channel {
        Channel::ClientToServer => io::stdin().as_handle().try_clone_to_owned(),
        Channel::ServerToClient => io::stdout().as_handle().try_clone_to_owned(),
        Channel::Stderr => io::stderr().as_handle().try_clone_to_owned(),
    };
    Ok(handle?.into())
}

/// Closes our own stream.
pub fn close(channel: Channel) {
    let slot = match channel {
        Channel::ClientToServer => Console::STD_INPUT_HANDLE,
        Channel::ServerToClient => Console::STD_OUTPUT_HANDLE,
        Channel::Stderr => Console::STD_ERROR_HANDLE,
    };
    // SAFETY: the standard library looks the handle up at each use, and finds the slot empty.
    unsafe {
        let handle = Console::GetStdHandle(slot);
        SetStdHandle(slot, null_mut());
        CloseHandle(handle);
    }
}

/// Makes the thread's blocking read of `source` fail. A write is left alone, since one that is cancelled
/// does not say how much it has written.
pub fn interrupt(_: &JoinHandle<()>, source: &File) {
    // SAFETY: the handle is open, and a null pointer stands for all of its reads.
    unsafe { CancelIoEx(source.as_raw_handle(), null_mut()) };
}

pub fn is_interruption(error: &io::Error) -> bool {
    error.raw_os_error() == Some(ERROR_OPERATION_ABORTED as i32)
}

/// How many bytes the pipe holds.
pub fn unread_bytes(pipe: &File) -> u64 {
    let mut unread = 0;
    // SAFETY: the handle is open, and the only pointer that is not null is to a live integer.
    unsafe { PeekNamedPipe(pipe.as_raw_handle(), null_mut(), 0, null_mut(), &raw mut unread, null_mut()) };
    unread.into()
}

pub fn wait_readable(_: &File) {
    std::thread::sleep(RETRY_INTERVAL);
}

pub fn wait_writable(_: &File) {
    std::thread::sleep(RETRY_INTERVAL);
}
