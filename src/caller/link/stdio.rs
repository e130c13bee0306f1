//! A link to a server process that we start ourselves.

use super::{Incoming, Link, LinkOptions};
use crate::caller::address::ServerCommand;
use crate::caller::process::{self, GRACE_PERIOD};
use crate::json::JsonBuf;
use crate::protocol::message;
use crate::record::{Recorder, Tap, shim};
use anyhow::{Context, Result};
use mcpcap::{Body, Channel, EndCause, Exit, MESSAGE_LIMIT, Start, Traits};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Stdio};
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::thread;
use std::time::Duration;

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
        let mut command = process::command(server, variables)?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());

        let start = start_record(server, variables, options.traits);
        let recorder = Recorder::start(options.recording, || start);
        let (outgoing, lines) = mpsc::channel();
        let process = match command.spawn() {
            Ok(mut child) => {
                let pipes = PipeThreads::start(&mut child, &recorder, lines, incoming)?;
                Process::Running { child, pipes }
            }
            Err(error) => {
                let (code, reason) = shim::why_not_started(server.words[0].as_ref(), &error);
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

    fn send_pair(&mut self, first: &JsonBuf, second: &JsonBuf) {
        let lines = format!("{}\n{}\n", first.json().compact(), second.json().compact());
        let _ = self.outgoing.send(lines.into_bytes());
    }

    fn close(self: Box<Self>, grace_period: Duration) -> Option<File> {
        let Self { process, outgoing, recorder } = *self;
        // This closes stdin, which asks the server to exit.
        drop(outgoing);
        match process {
            Process::Running { mut child, pipes } => {
                process::stop(&mut child, grace_period, |signal| recorder.event(Body::Signal(signal)));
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
