//! A server process of the replay's own.

use super::{Incoming, Link};
use crate::json::JsonBuf;
use crate::protocol::message;
use crate::record::{Recorder, Recording, Tap, shim};
use anyhow::{Context, Result, ensure};
use mcpcap::{Body, Channel, EndCause, Exit, MESSAGE_LIMIT, Signal, Traits};
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Sender, SyncSender};
use std::time::{Duration, Instant};

/// How long the server has for each way of being asked to end.
const GRACE: Duration = Duration::from_millis(1000);

pub struct Process {
    child: Result<Child, Exit>,
    /// Written on a thread, since the server may have stopped reading.
    lines: Sender<Vec<u8>>,
    /// Disconnects once every stream has ended.
    streams: mpsc::Receiver<()>,
    recorder: Recorder,
}

struct Tapped<R>(R, Tap);

impl<R: Read> Read for Tapped<R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0.read(buffer).inspect(|&length| self.1.record(&buffer[..length]))
    }
}

impl Process {
    pub fn start(
        words: &[String],
        (directory, path): (&Option<String>, &Option<String>),
        variables: &[(String, String)],
        recording: Recording,
        arrivals: SyncSender<Incoming>,
    ) -> Result<Self> {
        let (program, arguments) = words.split_first().context("the command is empty")?;
        let (mut command, mut start) = (shim::command(program.as_ref()), shim::describe(words));
        if let Some(directory) = directory {
            ensure!(
                std::path::Path::new(directory).is_dir(),
                "the recorded directory {directory} is gone; name the server with -- CMD"
            );
            command.current_dir(directory);
        }
        command.args(arguments).envs(path.iter().map(|path| ("PATH", path))).envs(variables.iter().cloned());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        (start.directory, start.path) = (directory.clone().or(start.directory), path.clone().or(start.path));
        start.variables.extend(variables.iter().map(|variable| variable.0.clone()));
        start.traits = Traits::REPLAY;

        let recorder = Recorder::start(recording, || start);
        let ((lines, unwritten), (running, streams)) = (mpsc::channel(), mpsc::channel());
        let mut child = command.spawn().map_err(|error| {
            let (code, reason) = shim::why_not_started(program.as_ref(), &error);
            let _ = arrivals.send(Incoming::Closed(reason.clone()));
            Exit::NotStarted { code, reason }
        });
        if let Ok(child) = &mut child {
            attend(child, &recorder, unwritten, arrivals, running).context("the server has no pipes")?;
        }
        Ok(Self { child, lines, streams, recorder })
    }
}

fn attend(
    child: &mut Child,
    recorder: &Recorder,
    lines: mpsc::Receiver<Vec<u8>>,
    arrivals: SyncSender<Incoming>,
    running: Sender<()>,
) -> Option<()> {
    let spawn = |work: Box<dyn FnOnce() + Send>| {
        let running = running.clone();
        std::thread::spawn(move || (work(), drop(running)));
    };
    let (mut stdin, mut sent) = (child.stdin.take()?, recorder.taps().stdio(Channel::ClientToServer));
    spawn(Box::new(move || {
        for line in lines {
            sent.record(&line);
            let _ = stdin.write_all(&line);
        }
        sent.end(true, EndCause::Finished, String::new());
    }));
    let mut stdout =
        BufReader::new(Tapped(child.stdout.take()?, recorder.taps().stdio(Channel::ServerToClient)));
    spawn(Box::new(move || {
        let mut line = Vec::new();
        while let Ok(1..) = stdout.by_ref().take(MESSAGE_LIMIT as u64).read_until(b'\n', &mut line) {
            message::all_in(&line)
                .into_iter()
                .for_each(|message| _ = arrivals.send(Incoming::Message(message)));
            line.clear();
        }
        stdout.into_inner().1.end(true, EndCause::Finished, String::new());
        let _ = arrivals.send(Incoming::Closed("the server closed stdout".to_owned()));
    }));
    let mut stderr = Tapped(child.stderr.take()?, recorder.taps().stdio(Channel::Stderr));
    spawn(Box::new(move || {
        let _ = std::io::copy(&mut stderr, &mut std::io::sink());
        stderr.1.end(false, EndCause::Finished, String::new());
    }));
    Some(())
}

fn ends_in_time(child: &mut Child) -> bool {
    let began = Instant::now();
    while matches!(child.try_wait(), Ok(None)) {
        if began.elapsed() > GRACE {
            return false;
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    true
}

/// As the SDKs do it, but for the whole group, so that no grandchild stays.
#[cfg(unix)]
fn stop(child: &mut Child, recorder: &Recorder) {
    use rustix::process::{Pid, Signal as Number, kill_process_group};
    let group = Pid::from_child(child);
    if !ends_in_time(child) {
        recorder.event(Body::Signal(Signal::new(libc::SIGTERM, "SIGTERM")));
        let _ = kill_process_group(group, Number::TERM);
        ends_in_time(child);
    }
    let _ = kill_process_group(group, Number::KILL);
}

/// What the server leaves behind is in our job, and ends when we do.
#[cfg(windows)]
fn stop(child: &mut Child, recorder: &Recorder) {
    if !ends_in_time(child) {
        recorder.event(Body::Signal(Signal::new(9, "SIGKILL")));
        let _ = child.kill();
    }
}

impl Link for Process {
    fn send(&mut self, message: &JsonBuf) {
        let _ = self.lines.send((message.json().compact() + "\n").into_bytes());
    }

    fn close(self: Box<Self>) -> Option<std::fs::File> {
        let Self { child, lines, streams, recorder } = *self;
        drop(lines);
        let exit = child.map_or_else(Some, |mut child| {
            stop(&mut child, &recorder);
            child.wait().ok().map(shim::exit_of)
        });
        let _ = streams.recv_timeout(GRACE);
        exit.into_iter().for_each(|exit| recorder.event(Body::Exit(exit)));
        recorder.finish()
    }
}
