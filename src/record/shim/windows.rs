//! Processes and pipes on Windows.

use super::pipes::Pipes;
use mcpcap::{Channel, Exit, Signal};
use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::windows::io::{AsHandle, AsRawHandle, OwnedHandle};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::ptr::null_mut;
use std::sync::Once;
use std::thread::JoinHandle;
use std::time::Duration;
use windows_sys::Win32::Foundation::CloseHandle;
use windows_sys::Win32::System::Console::{self, SetConsoleCtrlHandler, SetStdHandle};
use windows_sys::Win32::System::IO::CancelSynchronousIo;
use windows_sys::Win32::System::Pipes::PeekNamedPipe;

/// The extensions of programs. `PATHEXT` is of no use, since the TypeScript SDK does not pass it on.
const EXTENSIONS: [&str; 4] = ["exe", "com", "cmd", "bat"];
/// A shell reports death by a signal as this plus the signal's number.
const SIGNAL_STATUS_BASE: i32 = 128;
/// Pipes cannot be polled here, so a stream that would block is tried again after this long.
const RETRY_INTERVAL: Duration = Duration::from_millis(1);

/// The command for a server whose whole tree of processes ends when this process does.
pub fn command(program: &OsStr) -> Command {
    static JOB: Once = Once::new();
    JOB.call_once(join_kill_on_close_job);
    client_command(program)
}

/// The command for a client. What that starts, such as a browser, may outlive it.
pub fn client_command(program: &OsStr) -> Command {
    match find_program(Path::new(program)) {
        Some(path) => Command::new(path),
        None => Command::new(program),
    }
}

/// Puts this process in the job, and not the server. Children are born into their parent's job, so
/// none can slip out before it is assigned.
fn join_kill_on_close_job() {
    let mut limits = win32job::ExtendedLimitInfo::new();
    limits.limit_kill_on_job_close();
    if let Ok(job) = win32job::Job::create_with_limit_info(&limits)
        && job.assign_current_process().is_ok()
    {
        // The handle stays open until this process ends.
        job.into_handle();
    }
}

/// The standard library only tries `.exe`, and `npx` is `npx.cmd`.
fn find_program(program: &Path) -> Option<PathBuf> {
    let is_bare_name = program.components().count() == 1;
    if !is_bare_name {
        return find_with_extension(program);
    }
    let search_path = std::env::var_os("PATH")?;
    std::env::split_paths(&search_path).find_map(|folder| find_with_extension(&folder.join(program)))
}

fn find_with_extension(path: &Path) -> Option<PathBuf> {
    for extension in EXTENSIONS {
        let candidate = path.with_added_extension(extension);
        if candidate.is_file() {
            return Some(candidate);
        }
    }
    None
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

/// Makes the thread's blocking read or write fail.
pub fn interrupt(thread: &JoinHandle<()>) {
    // SAFETY: the handle is open while `thread` lives.
    unsafe { CancelSynchronousIo(thread.as_raw_handle()) };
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
