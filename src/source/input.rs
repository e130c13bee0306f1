//! An open capture: a file on disk, or a temporary file that a stream is copied to.

use crate::files;
use anyhow::{Context, Result, ensure};
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

/// An open capture. Clones share the file, which stays readable even if it is deleted.
#[derive(Clone)]
pub struct CaptureFile(Arc<Shared>);

struct Shared {
    file: File,
    writer: WrittenBy,
}

enum WrittenBy {
    /// Another process, which may have exited long ago.
    Recorder(PathBuf),
    /// A [`Spool`] or a recorder of this process.
    ThisProcess(Growth),
}

/// Says whether a file that this process writes is still growing. Clones share the answer.
#[derive(Clone, Default)]
pub struct Growth {
    has_ended: Arc<AtomicBool>,
}

impl Growth {
    pub fn end(&self) {
        self.has_ended.store(true, Ordering::Release);
    }
}

impl CaptureFile {
    fn new(file: File, writer: WrittenBy) -> Self {
        Self(Arc::new(Shared { file, writer }))
    }

    /// Opens a file. A pipe, or standard input for `-`, is spooled in the background.
    pub fn open(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            return Self::of_stream(io::stdin());
        }
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        ensure!(!metadata.is_dir(), "it is a folder, not a capture");
        if !metadata.is_file() {
            return Self::of_stream(file);
        }
        Ok(Self::on_disk(file, path.to_owned()))
    }

    pub fn on_disk(file: File, path: PathBuf) -> Self {
        Self::new(file, WrittenBy::Recorder(path))
    }

    /// A capture that nobody writes to any more.
    pub fn finished(file: File) -> Self {
        let growth = Growth::default();
        growth.end();
        Self::written_here(file, growth)
    }

    /// A capture that grows until `growth` is ended.
    pub fn written_here(file: File, growth: Growth) -> Self {
        Self::new(file, WrittenBy::ThisProcess(growth))
    }

    fn of_stream(mut stream: impl Read + Send + 'static) -> Result<Self> {
        let mut spool = Spool::new()?;
        let capture = spool.capture();
        // A failure leaves a capture that is cut off, which its reader reports.
        thread::spawn(move || io::copy(&mut stream, &mut spool));
        Ok(capture)
    }

    pub fn handle(&self) -> &File {
        &self.0.file
    }

    /// Reads from the first byte, whatever other readers of the file do.
    pub fn sequential(&self) -> impl Read {
        Sequential { file: self.handle(), offset: 0 }
    }

    pub fn is_growing(&self) -> bool {
        match &self.0.writer {
            WrittenBy::Recorder(path) => files::is_being_recorded(&self.0.file, path),
            WrittenBy::ThisProcess(growth) => !growth.has_ended.load(Ordering::Acquire),
        }
    }

    /// True if it arrives through a pipe, whose end a command should wait for.
    pub fn is_spooled(&self) -> bool {
        matches!(self.0.writer, WrittenBy::ThisProcess(_))
    }
}

struct Sequential<'a> {
    file: &'a File,
    offset: u64,
}

impl Read for Sequential<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = files::read_at(self.file, buffer, self.offset)?;
        self.offset += length as u64;
        Ok(length)
    }
}

/// Writes a capture to a temporary file, which counts as growing until this is dropped.
pub struct Spool {
    capture: CaptureFile,
    growth: Growth,
    length: u64,
}

impl Spool {
    pub fn new() -> Result<Self> {
        let file = tempfile::tempfile().context("cannot create a temporary file")?;
        let growth = Growth::default();
        Ok(Self { capture: CaptureFile::written_here(file, growth.clone()), growth, length: 0 })
    }

    pub fn capture(&self) -> CaptureFile {
        self.capture.clone()
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let length = files::write_at(self.capture.handle(), bytes, self.length)?;
        self.length += length as u64;
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Spool {
    fn drop(&mut self) {
        self.growth.end();
    }
}
