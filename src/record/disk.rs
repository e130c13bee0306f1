//! The capture's file. What cannot be written is kept and tried again, so that a disk that fills
//! and recovers leaves no hole in the file.

use super::live::LiveFeed;
use crate::files;
use crate::store::Store;
use std::fs::File;
use std::io::{self, Write};

/// Small enough that a slow disk still shows progress between two writes.
const WRITE_LEN: usize = 256 << 10;

pub struct Disk {
    file: File,
    /// False for a pipe or a device, which has no offsets and cannot be read back.
    is_regular_file: bool,
    length: u64,
    live_feed: Option<LiveFeed>,
}

impl Disk {
    pub fn new(file: File, store: Option<&Store>) -> Self {
        let is_regular_file = file.metadata().is_ok_and(|metadata| metadata.is_file());
        let mut live_feed = None;
        if is_regular_file
            && let Some(store) = store
            && let Ok(capture) = file.try_clone()
        {
            live_feed = LiveFeed::start(store.clone(), capture).ok();
        }
        Self { file, is_regular_file, length: 0, live_feed }
    }

    /// `None` if the capture cannot be read back.
    pub fn reader(&self) -> Option<File> {
        if self.is_regular_file { self.file.try_clone().ok() } else { None }
    }

    /// Sends the rest to the viewer, if any, and marks the file as finished by unlocking it.
    pub fn close(self, on_progress: impl Fn()) -> File {
        if let Some(live_feed) = self.live_feed {
            live_feed.finish(on_progress);
        }
        let _ = self.file.unlock();
        self.file
    }

    /// Writes `backlog`, and leaves in it what could not be written.
    pub fn write_backlog(&mut self, backlog: &mut Vec<u8>, on_progress: impl Fn()) -> io::Result<()> {
        let length_before = self.length;
        let result = self.append_all(backlog, on_progress);
        let written = (self.length - length_before) as usize;
        backlog.drain(..written);
        if written > 0
            && let Some(live_feed) = &self.live_feed
        {
            live_feed.notify_growth();
        }
        result
    }

    fn append_all(&mut self, mut bytes: &[u8], on_progress: impl Fn()) -> io::Result<()> {
        while !bytes.is_empty() {
            let piece = &bytes[..bytes.len().min(WRITE_LEN)];
            match self.write(piece) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(written) => {
                    bytes = &bytes[written..];
                    self.length += written as u64;
                    on_progress();
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.is_regular_file {
            files::write_at(&self.file, bytes, self.length)
        } else {
            self.file.write(bytes)
        }
    }
}
