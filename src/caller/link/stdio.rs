//! A link to a server process that we start ourselves.

use super::{Incoming, Link, LinkOptions};
use crate::caller::address::ServerCommand;
use crate::json::JsonBuf;
use crate::protocol::message;
use crate::record::{Recorder, Tap, shim};
use anyhow::{Context, Result, ensure};
use mcpcap::{Body, Channel, EndCause, Exit, MESSAGE_LIMIT, Signal, Start, Traits};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

/// How long the server has to exit after stdin closes, and again after SIGTERM.
const GRACE_PERIOD: Duration = Duration::from_secs(1);
const EXIT_POLL: Duration = Duration::from_millis(2);

pub struct StdioLink {
    process: Process,
    /// Lines for stdin. A thread writes them, since the server may have stopped reading.
    outgoing: Sender<Vec<u8>>,
    recorder: Recorder,
}

enum Process {
    Running { child: Child, pipes: PipeThreads },
    NotStarted(Exit),
}

impl StdioLink {
    /// A server that cannot be started is recorded too, and reported through `incoming`.
    pub fn start(
        server: &ServerCommand,
        options: LinkOptions<'_>,
        incoming: SyncSender<Incoming>,
    ) -> Result<Self> {
        let variables = &options.settings.variables;
        let (program, arguments) = server.words.split_first().context("the command is empty")?;
        let mut command = shim::command(program.as_ref());
        command.args(arguments);
        configure(&mut command, server, variables)?;

        let start = start_record(server, variables, options.traits);
        let recorder = Recorder::start(options.recording, || start);
        let (outgoing, lines) = mpsc::channel();
        let process = match command.spawn() {
            Ok(mut child) => {
                let pipes = PipeThreads::start(&mut child, &recorder, lines, incoming)?;
                Process::Running { child, pipes }
            }
            Err(error) => {
                let (code, reason) = shim::why_not_started(program.as_ref(), &error);
                let _ = incoming.send(Incoming::Closed { cause: reason.clone() });
                Process::NotStarted(Exit::NotStarted { code, reason })
            }
        };
        Ok(Self { process, outgoing, recorder })
    }
}

impl Link for StdioLink {
    fn send(&mut self, message: &JsonBuf) {
        let line = message.json().compact() + "\n";
        let _ = self.outgoing.send(line.into_bytes());
    }

    fn close(self: Box<Self>) -> Option<File> {
        let Self { process, outgoing, recorder } = *self;
        // This closes stdin, which asks the server to exit.
        drop(outgoing);
        match process {
            Process::Running { mut child, pipes } => {
                stop(&mut child, &recorder);
                let status = child.wait();
                pipes.wait(GRACE_PERIOD);
                if let Ok(status) = status {
                    recorder.event(Body::Exit(shim::exit_of(status)));
                }
            }
            Process::NotStarted(exit) => recorder.event(Body::Exit(exit)),
        }
        recorder.finish()
    }
}

fn configure(command: &mut Command, server: &ServerCommand, variables: &[(String, String)]) -> Result<()> {
    if let Some(directory) = &server.directory {
        ensure!(
            Path::new(directory).is_dir(),
            "the recorded directory {directory} is gone; name the server with -- CMD"
        );
        command.current_dir(directory);
    }
    if let Some(path) = &server.path {
        command.env("PATH", path);
    }
    command.envs(variables.iter().cloned());
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // In a group of its own, the server can be stopped together with its children.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    Ok(())
}

fn start_record(server: &ServerCommand, variables: &[(String, String)], traits: Traits) -> Start {
    let mut start = shim::describe(&server.words);
    start.directory = server.directory.clone().or(start.directory);
    start.path = server.path.clone().or(start.path);
    start.variables.extend(variables.iter().map(|(name, _)| name.clone()));
    start.traits = traits;
    start
}

/// The three threads that serve and record the server's pipes.
struct PipeThreads {
    /// Disconnects once they have all ended.
    ended: Receiver<()>,
}

impl PipeThreads {
    fn start(
        child: &mut Child,
        recorder: &Recorder,
        lines: Receiver<Vec<u8>>,
        incoming: SyncSender<Incoming>,
    ) -> Result<Self> {
        let stdin = child.stdin.take().context("the server has no stdin")?;
        let stdout = child.stdout.take().context("the server has no stdout")?;
        let stderr = child.stderr.take().context("the server has no stderr")?;
        let stdin_tap = recorder.taps().stdio(Channel::ClientToServer);
        let stdout = Tapped { reader: stdout, tap: recorder.taps().stdio(Channel::ServerToClient) };
        let stderr = Tapped { reader: stderr, tap: recorder.taps().stdio(Channel::Stderr) };

        let (running, ended) = mpsc::channel();
        spawn_holding(running.clone(), move || write_stdin(stdin, stdin_tap, lines));
        spawn_holding(running.clone(), move || read_stdout(stdout, incoming));
        spawn_holding(running, move || read_stderr(stderr));
        Ok(Self { ended })
    }

    /// Unlike a join, this gives up, since some other process may hold a pipe open.
    fn wait(self, timeout: Duration) {
        let _ = self.ended.recv_timeout(timeout);
    }
}

fn spawn_holding(running: Sender<()>, work: impl FnOnce() + Send + 'static) {
    thread::spawn(move || {
        work();
        drop(running);
    });
}

fn write_stdin(mut stdin: ChildStdin, mut tap: Tap, lines: Receiver<Vec<u8>>) {
    for line in lines {
        tap.record(&line);
        // If the server has gone, the end of its stdout reports that.
        let _ = stdin.write_all(&line);
    }
    tap.end(true, EndCause::Finished, String::new());
}

fn read_stdout(stdout: Tapped<ChildStdout>, incoming: SyncSender<Incoming>) {
    let mut stdout = BufReader::new(stdout);
    let mut line = Vec::new();
    while let Ok(1..) = stdout.by_ref().take(MESSAGE_LIMIT as u64).read_until(b'\n', &mut line) {
        for message in message::all_in(&line) {
            let _ = incoming.send(Incoming::Message(message));
        }
        line.clear();
    }
    stdout.into_inner().tap.end(true, EndCause::Finished, String::new());
    let _ = incoming.send(Incoming::Closed { cause: "the server closed stdout".to_owned() });
}

fn read_stderr(mut stderr: Tapped<ChildStderr>) {
    let _ = io::copy(&mut stderr, &mut io::sink());
    stderr.tap.end(false, EndCause::Finished, String::new());
}

/// Records all that is read through it.
struct Tapped<R> {
    reader: R,
    tap: Tap,
}

impl<R: Read> Read for Tapped<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.reader.read(buffer)?;
        self.tap.record(&buffer[..length]);
        Ok(length)
    }
}

/// Waits, then sends SIGTERM, then SIGKILL, as the SDKs do. The signals go to the whole process
/// group, so that no child of the server stays behind.
#[cfg(unix)]
fn stop(child: &mut Child, recorder: &Recorder) {
    use rustix::process::{self, Pid, kill_process_group};

    let group = Pid::from_child(child);
    if !wait_for_exit(child) {
        recorder.event(Body::Signal(Signal::new(libc::SIGTERM, "SIGTERM")));
        let _ = kill_process_group(group, process::Signal::TERM);
        wait_for_exit(child);
    }
    let _ = kill_process_group(group, process::Signal::KILL);
}

/// The server's children are in our job object, and end when we do.
#[cfg(windows)]
fn stop(child: &mut Child, recorder: &Recorder) {
    const SIGKILL: i32 = 9;

    if !wait_for_exit(child) {
        recorder.event(Body::Signal(Signal::new(SIGKILL, "SIGKILL")));
        let _ = child.kill();
    }
}

/// False if the server is still running after the grace period.
fn wait_for_exit(child: &mut Child) -> bool {
    let started = Instant::now();
    while matches!(child.try_wait(), Ok(None)) {
        if started.elapsed() > GRACE_PERIOD {
            return false;
        }
        thread::sleep(EXIT_POLL);
    }
    true
}
