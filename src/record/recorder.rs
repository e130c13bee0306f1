//! The handle through which the recorder thread is started, fed and ended.

use super::batch::Batch;
use super::clock::WallTime;
use super::queue::{Admission, Queue, STALL_LIMIT};
use super::recording::Recording;
use super::tap::Taps;
use super::worker::Worker;
use mcpcap::{Body, Start};
use std::fs::File;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

/// How long the end of a capture waits for a recorder that makes no progress. It is longer than
/// traffic waits, since a busy machine should not cost a capture its end.
const FINISH_TIMEOUT: Duration = STALL_LIMIT.saturating_mul(4);
/// Needs no reason, since there is no capture to write one in.
const NOT_RECORDING: Admission = Admission::Refused("");

pub struct Recorder {
    queue: Arc<Queue>,
    /// Receives the capture's file once it is closed.
    finished: mpsc::Receiver<File>,
}

impl Recorder {
    /// Returns at once. Even `describe` and opening the file are left to the recorder thread,
    /// where they cannot delay the server.
    pub fn start(recording: Recording, describe: impl FnOnce() -> Start + Send + 'static) -> Self {
        let queue = Arc::new(Queue::new());
        let started_at = WallTime::now();
        let (finished_sender, finished) = mpsc::channel();
        let worker_queue = Arc::clone(&queue);
        let spawned = thread::Builder::new().name("recorder".into()).spawn(move || {
            let mut start = describe();
            start.wall = started_at.unix_micros;
            if let Some(file) = record(&worker_queue, recording, start) {
                let _ = finished_sender.send(file);
            }
        });
        if let Err(error) = spawned {
            queue.warning.raise(format_args!("not recording: {error}"));
            queue.set_admission(NOT_RECORDING);
        }
        Self { queue, finished }
    }

    pub fn taps(&self) -> Taps {
        Taps::new(Arc::clone(&self.queue))
    }

    /// Streams that end after this call are recorded as stopped by mcpsnoop, and not by a peer.
    pub fn stop_streams(&self) {
        self.queue.set_stopping();
    }

    /// Records an event as a frame.
    pub fn event(&self, body: Body<'static>) {
        self.queue.push_frame(body);
    }

    /// Closes the capture and returns its file. Waits only as long as the recorder makes progress.
    pub fn finish(self) -> Option<File> {
        self.queue.close();
        let file = self.wait_for_file();
        self.queue.warning.flush();
        file
    }

    fn wait_for_file(&self) -> Option<File> {
        let mut progress_before = self.queue.progress();
        loop {
            match self.finished.recv_timeout(FINISH_TIMEOUT) {
                Ok(file) => return Some(file),
                Err(RecvTimeoutError::Disconnected) => return None,
                Err(RecvTimeoutError::Timeout) => {}
            }
            let progress = self.queue.progress();
            if progress == progress_before {
                self.queue.warning.raise("writing the capture has stalled, so its end is missing");
                return None;
            }
            progress_before = progress;
        }
    }
}

/// The body of the recorder thread. Returns once the queue has closed, even if recording fails.
fn record(queue: &Queue, recording: Recording, start: Start) -> Option<File> {
    match Worker::open(queue, recording, start).and_then(Worker::run) {
        Ok(file) => Some(file),
        Err(error) => {
            queue.warning.raise(format_args!("not recording: {error:#}"));
            discard_until_closed(queue);
            None
        }
    }
}

/// Keeps the queue empty for a recorder that has nowhere to write.
fn discard_until_closed(queue: &Queue) {
    queue.set_admission(NOT_RECORDING);
    loop {
        let is_last = queue.swap_batch(&mut Batch::default());
        if is_last {
            return;
        }
        queue.wait_for_item(Duration::MAX);
    }
}
