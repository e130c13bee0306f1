//! The capture's file. What cannot be written is kept and tried again, so that a disk that fills
//! and recovers leaves no hole in the file.

use super::live::Sender;
use crate::files;
use crate::store::Store;
use std::fs::File;
use std::io::{self, Write};

/// Small enough that a slow disk still shows progress between two writes.
const WRITE_LEN: usize = 256 << 10;

pub struct Disk {
    file: File,
    is_regular: bool,
    length: u64,
    live: Option<Sender>,
}

impl Disk {
    pub fn new(file: File, store: Option<&Store>) -> Self {
        let is_regular = file.metadata().is_ok_and(|metadata| metadata.is_file());
        let store = store.filter(|_| is_regular).cloned();
        let live = store.and_then(|store| Sender::start(store, file.try_clone().ok()?).ok());
        Self { is_regular, file, length: 0, live }
    }

    /// Lets a viewer have the rest, and marks the file as no longer live.
    pub fn close(self, progress: impl Fn()) -> File {
        self.live.into_iter().for_each(|live| live.finish(&progress));
        let _ = self.file.unlock();
        self.file
    }

    /// Writes `backlog` and leaves in it what could not be written.
    pub fn drain(&mut self, backlog: &mut Vec<u8>, progress: impl Fn()) -> io::Result<()> {
        let mut written = 0;
        let outcome = loop {
            let bytes = &backlog[written..backlog.len().min(written + WRITE_LEN)];
            if bytes.is_empty() {
                break Ok(());
            }
            match if self.is_regular {
                files::write_at(&self.file, bytes, self.length)
            } else {
                self.file.write(bytes)
            } {
                Ok(0) => break Err(io::ErrorKind::WriteZero.into()),
                Ok(length) => {
                    written += length;
                    self.length += length as u64;
                    progress();
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => break Err(error),
            }
        };
        backlog.drain(..written);
        self.live.iter().filter(|_| written > 0).for_each(Sender::file_has_grown);
        outcome
    }
}
