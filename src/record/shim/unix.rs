//! Processes, signals and pipes on Linux and macOS.

use super::launch::Launch;
use super::pipes::Pipes;
#[cfg(not(target_os = "linux"))]
use super::watchdog::Watchdog;
use libc::{
    SIGCHLD, SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGTERM, SIGTSTP, SIGURG, SIGUSR1, SIGUSR2, SIGXFSZ, c_int,
};
use mcpcap::{Channel, Exit, Signal};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, Resource, Rlimit, WaitId, WaitIdOptions, setrlimit, waitid};
use signal_hook::iterator::{SignalsInfo, exfiltrator::WithRawSiginfo};
use signal_hook::low_level::{raise, signal_name};
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::os::unix::thread::JoinHandleExt;
use std::process::{Child, Command, ExitStatus};
use std::thread::JoinHandle;
use std::time::Duration;

const FORWARDED: [c_int; 6] = [SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2];
/// Caught and not forwarded. `SIGCHLD` ends the wait for the server, and `SIGXFSZ` would kill the
/// shim when the capture reaches a file size limit.
const CAUGHT: [c_int; 2] = [SIGCHLD, SIGXFSZ];
/// Interrupts a pump. It is ignored by default, so using it changes nothing for anyone else.
const INTERRUPT: c_int = SIGURG;
/// A shell reports death by a signal as this plus the signal's number.
const SIGNAL_STATUS_BASE: i32 = 128;

/// The command for a server. On Linux, the server is killed when the thread that spawned it ends.
/// It stays in our process group, since Python clients signal the group to reach grandchildren.
pub fn command(launch: &Launch<'_>) -> Command {
    let mut command = Command::new(launch.program);
    command.args(launch.arguments);
    launch.set_folder_and_path(&mut command);
    #[cfg(target_os = "linux")]
    kill_when_parent_dies(&mut command);
    command
}

/// The command for a client, which cannot work on without our proxy.
pub fn client_command(launch: &Launch<'_>) -> Command {
    command(launch)
}

#[cfg(target_os = "linux")]
fn kill_when_parent_dies(command: &mut Command) {
    use rustix::process::{Signal, getpid, getppid, set_parent_process_death_signal};
    let parent = getpid();
    let in_child = move || {
        set_parent_process_death_signal(Some(Signal::KILL))?;
        // The parent may have died before that call.
        if getppid() != Some(parent) {
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        Ok(())
    };
    // SAFETY: the closure makes two system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(in_child) };
}

/// Catches the signals that are sent to the shim, and passes them on to the server.
pub struct Supervisor {
    signals: SignalsInfo<WithRawSiginfo>,
    /// The signals that were ignored when the shim started.
    ignored: Vec<c_int>,
    was_asked_to_end: bool,
}

impl Supervisor {
    pub fn install() -> io::Result<Self> {
        let watched = FORWARDED.into_iter().chain(CAUGHT);
        // This comes first, since watching a signal replaces its handler.
        let ignored = watched.clone().filter(|&signal| is_ignored(signal)).collect();
        let signals = SignalsInfo::new(watched)?;
        Ok(Self { signals, ignored, was_asked_to_end: false })
    }

    /// Makes the server ignore the signals that it would have ignored without us, as under `nohup`.
    pub fn prepare(&self, command: &mut Command) {
        let ignored = self.ignored.clone();
        let in_child = move || {
            for &signal in &ignored {
                set_handler(signal, libc::SIG_IGN);
            }
            Ok(())
        };
        // SAFETY: `sigaction` is async-signal-safe, and the closure does nothing else.
        unsafe { command.pre_exec(in_child) };
    }

    /// Forwards signals until the server has ended, and tells `on_signal` of each.
    pub fn wait(&mut self, child: &mut Child, mut on_signal: impl FnMut(Signal)) -> io::Result<ExitStatus> {
        #[cfg(not(target_os = "linux"))]
        let _watchdog = Watchdog::start(child.id());
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
            self.forward_next_signals(child, &mut on_signal);
        }
    }

    /// Like [`Self::wait`], for a program that has our terminal. One that reads Ctrl-Z as a key stops only
    /// itself, and the shell takes the terminal back only when we stop too.
    pub fn wait_in_foreground(&mut self, child: &mut Child) -> io::Result<ExitStatus> {
        #[cfg(not(target_os = "linux"))]
        let _watchdog = Watchdog::start(child.id());
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
            if has_stopped(child) && is_in_foreground_of(&io::stdin()) {
                raise(SIGTSTP)?;
            }
            self.forward_next_signals(child, &mut drop);
        }
    }

    fn forward_next_signals(&mut self, child: &Child, on_signal: &mut impl FnMut(Signal)) {
        for info in self.signals.wait() {
            let number = info.si_signo;
            if !FORWARDED.contains(&number) {
                continue;
            }
            self.was_asked_to_end |= asks_to_end(number);
            on_signal(named_signal(number));
            if !reached_whole_group(&info) {
                // SAFETY: the child has not been reaped, so the id is still its own.
                unsafe { libc::kill(child.id() as libc::pid_t, number) };
            }
        }
    }

    /// True if a signal has asked the shim to end, before or after the server's exit.
    pub fn was_asked_to_end(&mut self) -> bool {
        self.was_asked_to_end |= self.signals.pending().any(|info| asks_to_end(info.si_signo));
        self.was_asked_to_end
    }
}

fn has_stopped(child: &Child) -> bool {
    let options = WaitIdOptions::STOPPED | WaitIdOptions::NOHANG;
    matches!(waitid(WaitId::Pid(Pid::from_child(child)), options), Ok(Some(_)))
}

fn is_in_foreground_of(terminal: &impl AsRawFd) -> bool {
    // SAFETY: both calls only read the state of this process.
    unsafe { libc::tcgetpgrp(terminal.as_raw_fd()) == libc::getpgrp() }
}

fn asks_to_end(signal: c_int) -> bool {
    matches!(signal, SIGTERM | SIGINT | SIGHUP | SIGQUIT)
}

/// True for a terminal's Ctrl-C or Ctrl-\, which the kernel has sent to the server as well.
fn reached_whole_group(info: &libc::siginfo_t) -> bool {
    matches!(info.si_signo, SIGINT | SIGQUIT) && is_from_terminal(info)
}

#[cfg(target_os = "linux")]
fn is_from_terminal(info: &libc::siginfo_t) -> bool {
    info.si_code == libc::SI_KERNEL
}

/// macOS names the terminal's program as the sender. Unlike a client, that is outside our session.
#[cfg(not(target_os = "linux"))]
fn is_from_terminal(info: &libc::siginfo_t) -> bool {
    let Ok(terminal) = File::open("/dev/tty") else { return false };
    // SAFETY: the call takes no pointers.
    let is_outside = unsafe { libc::getsid(info.si_pid) != libc::getsid(0) };
    is_in_foreground_of(&terminal) && (info.si_pid == 0 || is_outside)
}

fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeroes is a valid `sigaction`. With no new action, the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &raw mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

/// Sets a handler without `SA_RESTART`, so that the signal interrupts system calls.
fn set_handler(signal: c_int, handler: libc::sighandler_t) {
    // SAFETY: all zeroes is a valid `sigaction`, and the pointer for the old action may be null.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = handler;
        libc::sigaction(signal, &raw const action, std::ptr::null_mut());
    }
}

fn named_signal(number: c_int) -> Signal {
    match signal_name(number) {
        Some(name) => Signal::new(number, name),
        None => Signal::new(number, format!("signal {number}")),
    }
}

pub fn exit_of(status: ExitStatus) -> Exit {
    match status.signal() {
        Some(number) => Exit::Signal(named_signal(number)),
        None => Exit::Code(status.code().unwrap_or(1)),
    }
}

/// Ends this process the way the server ended.
pub fn exit_like(exit: &Exit) -> ! {
    match exit {
        Exit::Code(code) | Exit::NotStarted { code, .. } => std::process::exit(*code),
        Exit::Signal(signal) => {
            // Our core dump would overwrite the server's.
            let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
            if signal.number != SIGKILL {
                set_handler(signal.number, libc::SIG_DFL);
            }
            let _ = raise(signal.number);
            std::process::exit(SIGNAL_STATUS_BASE + signal.number)
        }
    }
}

pub fn take_pipes(child: &mut Child) -> Option<Pipes> {
    Some(Pipes {
        stdin: File::from(OwnedFd::from(child.stdin.take()?)),
        stdout: File::from(OwnedFd::from(child.stdout.take()?)),
        stderr: File::from(OwnedFd::from(child.stderr.take()?)),
    })
}

/// Our own stream of a channel, without the standard library's buffering.
pub fn duplicate(channel: Channel) -> io::Result<File> {
    let stream = match channel {
        Channel::ClientToServer => rustix::stdio::stdin(),
        Channel::ServerToClient => rustix::stdio::stdout(),
        Channel::Stderr => rustix::stdio::stderr(),
    };
    Ok(stream.try_clone_to_owned()?.into())
}

/// Closes our own stream. `/dev/null` takes its place, so that no other file gets its number.
pub fn close(channel: Channel) {
    let Ok(null) = File::options().read(true).write(true).open("/dev/null") else { return };
    let _ = match channel {
        Channel::ClientToServer => rustix::stdio::dup2_stdin(null),
        Channel::ServerToClient => rustix::stdio::dup2_stdout(null),
        Channel::Stderr => rustix::stdio::dup2_stderr(null),
    };
}

/// Makes the thread's blocking read or write fail with `Interrupted`.
pub fn interrupt(thread: &JoinHandle<()>, _: &File) {
    extern "C" fn do_nothing(_: c_int) {}
    set_handler(INTERRUPT, do_nothing as extern "C" fn(c_int) as libc::sighandler_t);
    // SAFETY: the thread is neither joined nor detached while its handle lives.
    unsafe { libc::pthread_kill(thread.as_pthread_t() as libc::pthread_t, INTERRUPT) };
}

pub fn is_interruption(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::Interrupted
}

/// How many bytes the pipe holds.
pub fn unread_bytes(pipe: &File) -> u64 {
    rustix::io::ioctl_fionread(pipe).unwrap_or(0)
}

pub fn wait_readable(stream: &File) {
    wait_for(stream, PollFlags::IN);
}

pub fn wait_writable(stream: &File) {
    wait_for(stream, PollFlags::OUT);
}

fn wait_for(stream: &File, readiness: PollFlags) {
    let mut polled = [PollFd::new(stream, readiness)];
    let _ = poll(&mut polled, None);
    // macOS cannot poll a device such as a terminal, and says so at once.
    if polled[0].revents().contains(PollFlags::NVAL) {
        std::thread::sleep(Duration::from_millis(1));
    }
}
