//! The handle through which the recorder thread is started, fed and ended.

use super::queue::{Admission, Batch, Queue, STALL_LIMIT};
use super::recording::Recording;
use super::tap::Taps;
use super::worker::Worker;
use mcpcap::{Body, Start};
use std::fs::File;
use std::sync::{Arc, mpsc};
use std::time::Duration;

pub struct Recorder {
    queue: Arc<Queue>,
    /// Gives the capture's file once it is closed.
    finished: mpsc::Receiver<File>,
}

impl Recorder {
    /// Returns at once. Even `describe` and opening the file are left to the recorder's thread,
    /// where they cannot delay the server.
    pub fn start(recording: Recording, describe: impl FnOnce() -> Start + Send + 'static) -> Self {
        let queue = Arc::new(Queue::new());
        let wall = chrono::Utc::now().timestamp_micros();
        let (done, finished) = mpsc::channel();
        let shared = Arc::clone(&queue);
        let spawned = std::thread::Builder::new().name("recorder".into()).spawn(move || {
            let mut start = describe();
            start.wall = wall;
            match Worker::open(&shared, recording, start).and_then(Worker::run) {
                Ok(file) => _ = done.send(file),
                Err(error) => {
                    shared.warning.raise(format_args!("not recording: {error:#}"));
                    discard(&shared);
                }
            }
        });
        if let Err(error) = spawned {
            queue.warning.raise(format_args!("not recording: {error}"));
            queue.set_admission(Admission::Refused(""));
        }
        Self { queue, finished }
    }

    pub fn taps(&self) -> Taps {
        Taps::new(Arc::clone(&self.queue))
    }

    /// Streams that end from now on do so because we are stopping, and not by a peer's doing.
    pub fn stop_streams(&self) {
        self.queue.stop_streams();
    }

    /// Records an event as a frame.
    pub fn event(&self, body: Body<'static>) {
        self.queue.note(true, body);
    }

    /// Closes the capture and gives its file, waiting only as long as the disk makes progress.
    pub fn finish(self) -> Option<File> {
        self.queue.close();
        let mut heartbeat = self.queue.heartbeat();
        // Longer than traffic would wait, since a busy machine should not cost a capture its end.
        let file = loop {
            match self.finished.recv_timeout(4 * STALL_LIMIT) {
                Err(mpsc::RecvTimeoutError::Timeout) => {}
                ended => break ended.ok(),
            }
            if std::mem::replace(&mut heartbeat, self.queue.heartbeat()) == heartbeat {
                self.queue.warning.raise("writing the capture has stalled, so its end is missing");
                break None;
            }
        };
        self.queue.warning.settle();
        file
    }
}

/// Keeps the queue empty for a recorder that has nowhere to write.
fn discard(queue: &Queue) {
    queue.set_admission(Admission::Refused(""));
    while !queue.take(&mut Batch::default()) {
        queue.wait_for_anything(Duration::MAX);
    }
}
