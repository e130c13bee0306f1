//! Sends the capture to a viewer whenever there is one, from byte 0 and out of the capture's own
//! file. A viewer that is slow or frozen holds up this thread alone, and costs no memory.

use crate::files;
use crate::store::Store;
use crate::store::socket::Connection;
use interprocess::local_socket::traits::Stream as _;
use std::fs::File;
use std::io::{self, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

/// How often the thread looks for a viewer, or checks that its viewer is still there.
const POLL_INTERVAL: Duration = Duration::from_millis(1100);
/// How long a viewer that reads nothing may delay the recorder's end.
const FINISH_TIMEOUT: Duration = Duration::from_millis(200);
const SEND_LEN: usize = 64 << 10;

/// The recorder's handle on the thread that feeds viewers.
pub struct LiveFeed {
    /// A message means that the file has grown. Dropping it means that the file is complete.
    growth: mpsc::SyncSender<()>,
    /// Dropping it tells the thread to stop looking for viewers.
    stop: mpsc::Sender<()>,
    /// Disconnects when the thread ends.
    finished: mpsc::Receiver<()>,
    bytes_sent: Arc<AtomicU64>,
}

impl LiveFeed {
    pub fn start(store: Store, capture: File) -> io::Result<Self> {
        let (growth_sender, growth) = mpsc::sync_channel(1);
        let (stop_sender, stop) = mpsc::channel();
        let (finished_sender, finished) = mpsc::channel::<()>();
        let bytes_sent = Arc::new(AtomicU64::new(0));
        let feeder = Feeder { store, capture, growth, stop, bytes_sent: Arc::clone(&bytes_sent) };
        thread::Builder::new().name("live".into()).spawn(move || {
            feeder.run();
            // The file is closed before the recorder learns that this thread is done.
            drop(feeder);
            drop(finished_sender);
        })?;
        Ok(Self { growth: growth_sender, stop: stop_sender, finished, bytes_sent })
    }

    pub fn notify_growth(&self) {
        // A full channel holds the same news already.
        let _ = self.growth.try_send(());
    }

    /// Waits for the rest to be sent, as long as the viewer keeps reading.
    pub fn finish(self, on_progress: impl Fn()) {
        drop(self.growth);
        drop(self.stop);
        let mut sent_before = self.bytes_sent.load(Ordering::Relaxed);
        while self.finished.recv_timeout(FINISH_TIMEOUT) == Err(RecvTimeoutError::Timeout) {
            let sent = self.bytes_sent.load(Ordering::Relaxed);
            if sent == sent_before {
                return;
            }
            sent_before = sent;
            on_progress();
        }
    }
}

/// The thread's side of a [`LiveFeed`].
struct Feeder {
    store: Store,
    capture: File,
    growth: mpsc::Receiver<()>,
    stop: mpsc::Receiver<()>,
    bytes_sent: Arc<AtomicU64>,
}

impl Feeder {
    fn run(&self) {
        while self.feed_viewer().is_err() {
            if self.stop.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Disconnected) {
                // One last try, for a viewer that has started since the previous one.
                let _ = self.feed_viewer();
                return;
            }
        }
    }

    /// Connects to a viewer, and succeeds once it has been sent the whole, finished capture.
    fn feed_viewer(&self) -> io::Result<()> {
        let mut viewer = self.store.connect()?;
        let mut buffer = vec![0; SEND_LEN];
        let mut offset = 0;
        let mut is_complete = false;
        loop {
            let length = files::read_at(&self.capture, &mut buffer, offset)?;
            viewer.write_all(&buffer[..length])?;
            offset += length as u64;
            self.bytes_sent.store(offset, Ordering::Relaxed);
            if length > 0 {
                continue;
            }
            if is_complete {
                return Ok(());
            }
            match self.growth.recv_timeout(POLL_INTERVAL) {
                Ok(()) => {}
                Err(RecvTimeoutError::Timeout) => ensure_connected(&mut viewer)?,
                Err(RecvTimeoutError::Disconnected) => is_complete = true,
            }
        }
    }
}

/// A viewer never writes, so a read that does not block means that it has gone.
fn ensure_connected(viewer: &mut Connection) -> io::Result<()> {
    viewer.set_nonblocking(true)?;
    match viewer.read(&mut [0]) {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => viewer.set_nonblocking(false),
        _ => Err(io::ErrorKind::BrokenPipe.into()),
    }
}
