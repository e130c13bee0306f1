//! Sends the capture to a viewer whenever there is one, from byte 0 and out of the capture's own
//! file. A viewer that is slow or frozen holds up this thread alone, and costs no memory.

use crate::files;
use crate::store::Store;
use crate::store::socket::Connection;
use interprocess::local_socket::prelude::*;
use std::fs::File;
use std::io::{self, Read, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

/// How often it looks for a viewer, or checks that its viewer is still there.
const LOOK_EVERY: Duration = Duration::from_millis(1100);
/// How long a viewer that takes nothing may delay the recorder's end.
const PATIENCE: Duration = Duration::from_millis(200);
const SEND_LEN: usize = 64 << 10;

pub struct Sender {
    growth: mpsc::SyncSender<()>,
    /// Nothing is sent on these two: they signal by being dropped.
    running: mpsc::Sender<()>,
    finished: mpsc::Receiver<()>,
    sent: Arc<AtomicU64>,
}

impl Sender {
    pub fn start(store: Store, capture: File) -> io::Result<Self> {
        let (growth, grown) = mpsc::sync_channel(1);
        let ((running, stopped), (done, finished)) = (mpsc::channel::<()>(), mpsc::channel::<()>());
        let sent = Arc::<AtomicU64>::default();
        let progress = Arc::clone(&sent);
        std::thread::Builder::new().name("live".into()).spawn(move || {
            let mut is_last_try = false;
            while store.connect().and_then(|viewer| feed(viewer, &capture, &grown, &progress)).is_err()
                && !is_last_try
            {
                is_last_try = stopped.recv_timeout(LOOK_EVERY) == Err(mpsc::RecvTimeoutError::Disconnected);
            }
            drop((capture, done));
        })?;
        Ok(Self { growth, running, finished, sent })
    }

    pub fn file_has_grown(&self) {
        let _ = self.growth.try_send(());
    }

    /// Waits for the rest to be sent, as long as the viewer takes it.
    pub fn finish(self, progress: impl Fn()) {
        drop((self.growth, self.running));
        let mut sent = self.sent.load(Ordering::Relaxed);
        while self.finished.recv_timeout(PATIENCE) == Err(mpsc::RecvTimeoutError::Timeout) {
            if std::mem::replace(&mut sent, self.sent.load(Ordering::Relaxed)) == sent {
                return;
            }
            progress();
        }
    }
}

/// Succeeds once the whole, finished capture has been sent.
fn feed(
    mut viewer: Connection,
    capture: &File,
    grown: &mpsc::Receiver<()>,
    sent: &AtomicU64,
) -> io::Result<()> {
    let (mut buffer, mut offset, mut is_finished) = (vec![0; SEND_LEN], 0, false);
    loop {
        let length = files::read_at(capture, &mut buffer, offset)?;
        viewer.write_all(&buffer[..length])?;
        offset += length as u64;
        sent.store(offset, Ordering::Relaxed);
        match length {
            1.. => {}
            0 if is_finished => return Ok(()),
            0 => match grown.recv_timeout(LOOK_EVERY) {
                Ok(()) => {}
                Err(mpsc::RecvTimeoutError::Timeout) => ensure_open(&mut viewer)?,
                Err(mpsc::RecvTimeoutError::Disconnected) => is_finished = true,
            },
        }
    }
}

/// A viewer never writes, so anything but an empty socket means that it has gone.
fn ensure_open(viewer: &mut Connection) -> io::Result<()> {
    viewer.set_nonblocking(true)?;
    match viewer.read(&mut [0]) {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => viewer.set_nonblocking(false),
        _ => Err(io::ErrorKind::BrokenPipe.into()),
    }
}
