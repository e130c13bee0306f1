//! One blocking thread for each stream: read, record, write. Plain threads are as fast as `cat`,
//! where an async runtime's stdin takes three times as long.

use super::system;
use crate::record::tap::Tap;
use mcpcap::{Channel, EndCause};
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

const READ_LEN: usize = 128 << 10;

pub struct Pump {
    thread: JoinHandle<()>,
    /// What it reads. This must not keep the pipe open once the thread has let go of it.
    source: Weak<File>,
    should_stop: Arc<AtomicBool>,
    /// Disconnects when the stream has ended.
    finished: mpsc::Receiver<()>,
}

impl Pump {
    /// Joins the server's `pipe` to our own stream of that channel.
    pub fn start(channel: Channel, pipe: File, tap: Tap) -> io::Result<Self> {
        let own_stream = system::duplicate(channel)?;
        let ends = match channel {
            Channel::ClientToServer => Ends { from: own_stream.into(), to: pipe },
            Channel::ServerToClient | Channel::Stderr => Ends { from: pipe.into(), to: own_stream },
        };
        let source = Arc::downgrade(&ends.from);
        let should_stop = Arc::new(AtomicBool::new(false));
        let thread_should_stop = Arc::clone(&should_stop);
        let (finished_sender, finished) = mpsc::channel::<()>();
        let thread = thread::Builder::new().spawn(move || {
            run(channel, ends, tap, &thread_should_stop);
            drop(finished_sender);
        })?;
        Ok(Self { thread, source, should_stop, finished })
    }

    /// True if the stream ended before the timeout.
    pub fn wait_for_end(&self, timeout: Duration) -> bool {
        self.finished.recv_timeout(timeout) == Err(mpsc::RecvTimeoutError::Disconnected)
    }

    /// Asks the pump to forward what its pipe holds at this moment, and then to end. Repeat this
    /// until it has ended, since the interrupt is lost if it comes just before a read.
    pub fn stop_when_drained(&self) {
        self.should_stop.store(true, Ordering::Relaxed);
        if let Some(source) = self.source.upgrade() {
            system::interrupt(&self.thread, &source);
        }
    }
}

struct Ends {
    from: Arc<File>,
    to: File,
}

/// Why copying stopped.
enum Outcome {
    EndOfInput,
    Stopped,
    ReadFailed(io::Error),
    WriteFailed(io::Error),
}

/// The body of a pump's thread.
fn run(channel: Channel, ends: Ends, mut tap: Tap, should_stop: &AtomicBool) {
    let (cause, detail) = match copy(&ends.from, &ends.to, &mut tap, should_stop) {
        Outcome::EndOfInput => (EndCause::Finished, String::new()),
        Outcome::Stopped => (EndCause::Stopped, String::new()),
        Outcome::ReadFailed(error) => (EndCause::Failed, error.to_string()),
        Outcome::WriteFailed(error) => (EndCause::Abandoned, error.to_string()),
    };
    let is_frame = channel != Channel::Stderr && cause != EndCause::Stopped;
    tap.end(is_frame, cause, detail);
    // Closing both ends passes on an EOF and a broken pipe alike.
    drop(ends);
    // Our stderr stays open, for a warning.
    if channel != Channel::Stderr {
        system::close(channel);
    }
}

fn copy(mut from: &File, to: &File, tap: &mut Tap, should_stop: &AtomicBool) -> Outcome {
    let mut buffer = vec![0; READ_LEN];
    // Once asked to stop, how many more bytes to forward.
    let mut remaining: Option<u64> = None;
    loop {
        if remaining.is_none() && should_stop.load(Ordering::Relaxed) {
            remaining = Some(system::unread_bytes(from));
        }
        if remaining == Some(0) {
            return Outcome::Stopped;
        }
        match from.read(&mut buffer) {
            Ok(0) => return Outcome::EndOfInput,
            Ok(length) => {
                let bytes = &buffer[..length];
                tap.record(bytes);
                if let Err(error) = write_all(to, bytes) {
                    return Outcome::WriteFailed(error);
                }
                if let Some(remaining) = &mut remaining {
                    *remaining = remaining.saturating_sub(length as u64);
                }
            }
            Err(error) if system::is_interruption(&error) => {}
            Err(error) if error.kind() == ErrorKind::WouldBlock => system::wait_readable(from),
            Err(error) => return Outcome::ReadFailed(error),
        }
    }
}

/// Like [`Write::write_all`], but also for a stream that the client has made non-blocking.
fn write_all(mut to: &File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match to.write(bytes) {
            Ok(0) => return Err(ErrorKind::WriteZero.into()),
            Ok(length) => bytes = &bytes[length..],
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) if error.kind() == ErrorKind::WouldBlock => system::wait_writable(to),
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
