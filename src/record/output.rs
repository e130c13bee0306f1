//! The last steps of a record: redaction, compression and the disk.

use super::disk::Disk;
use super::framer::Emit;
use super::queue::{Admission, Queue};
use crate::index::capture::CaptureWriter;
use crate::redact::Redactor;
use crate::redact::http::Withholder;
use anyhow::Result;
use chrono::Utc;
use mcpcap::Record;
use std::fs::File;

/// A backlog of this size goes to disk without waiting for the end of its batch.
const LARGE_BACKLOG: usize = 1 << 20;
/// The bytes that the backlog keeps allocated while there is no traffic.
const IDLE_CAPACITY: usize = 4096;

pub struct Output<'a> {
    queue: &'a Queue,
    /// Compresses into a buffer, the backlog, which holds what is not yet on disk.
    capture: CaptureWriter<Vec<u8>>,
    withholder: Withholder,
    redactor: Option<Redactor>,
    disk: Disk,
    /// An error from [`write`](Self::write), kept for the next [`flush`](Self::flush).
    error: Option<mcpcap::Error>,
}

impl<'a> Output<'a> {
    pub fn new(queue: &'a Queue, disk: Disk, redactor: Option<Redactor>) -> Result<Self> {
        let capture = CaptureWriter::new(Vec::new())?;
        Ok(Self { queue, capture, withholder: Withholder::default(), redactor, disk, error: None })
    }

    /// True if the user asked for redaction. Known credentials are withheld in any case.
    pub fn has_redactor(&self) -> bool {
        self.redactor.is_some()
    }

    #[inline]
    pub fn write(&mut self, mut record: Record<'_>) {
        self.withholder.withhold(&mut record, Utc::now);
        let mut compress = |record: &Record<'_>| {
            if let Err(error) = self.capture.write(record) {
                self.error = Some(error);
            }
        };
        match &mut self.redactor {
            Some(redactor) => redactor.pass(record, compress),
            None => compress(&record),
        }
    }

    /// [`write`](Self::write) as a callback.
    #[inline]
    pub fn emitter(&mut self) -> impl Emit {
        move |record: Record<'_>| self.write(record)
    }

    /// Picks the zstd level for a batch. The further behind the recorder is, the more speed matters.
    pub fn adapt_compression(&mut self, batch_size: usize) {
        const BEHIND: usize = 2 << 20;
        const FAR_BEHIND: usize = 16 << 20;
        const FAST_LEVEL: i32 = -1;
        const FASTEST_LEVEL: i32 = -20;
        let level = match batch_size {
            0..BEHIND => zstd::DEFAULT_COMPRESSION_LEVEL,
            BEHIND..FAR_BEHIND => FAST_LEVEL,
            _ => FASTEST_LEVEL,
        };
        self.capture.set_level(level);
    }

    /// Moves all that was written from the compressor to the backlog.
    pub fn flush(&mut self) -> Result<()> {
        self.capture.flush()?;
        match self.error.take() {
            Some(error) => Err(error.into()),
            None => Ok(()),
        }
    }

    pub fn has_large_backlog(&mut self) -> bool {
        self.capture.output().len() >= LARGE_BACKLOG
    }

    /// Writes the backlog to disk. False if some of it is left for another try.
    pub fn write_backlog(&mut self) -> bool {
        let result = self.disk.write_backlog(self.capture.output(), || self.queue.report_progress());
        if let Err(error) = &result {
            self.queue.set_admission(Admission::Stalled);
            self.queue.warning.raise(format_args!("cannot write the capture: {error}"));
        }
        result.is_ok()
    }

    pub fn shrink(&mut self) {
        self.capture.output().shrink_to(IDLE_CAPACITY);
    }

    /// Ends the capture and returns its file.
    pub fn close(mut self) -> Result<File> {
        self.capture.finish()?;
        self.write_backlog();
        Ok(self.disk.close(|| self.queue.report_progress()))
    }
}
