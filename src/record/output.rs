//! The last steps of a record: redaction, compression and the disk.

use super::disk::Disk;
use super::queue::{Admission, Queue};
use crate::index::capture::CaptureWriter;
use crate::redact::{self, Redactor};
use mcpcap::Record;

pub struct Output<'a> {
    pub queue: &'a Queue,
    pub capture: CaptureWriter<Vec<u8>>,
    pub redactor: Option<Redactor>,
    pub disk: Disk,
    pub failure: Option<mcpcap::Error>,
}

impl Output<'_> {
    #[inline]
    pub fn write(&mut self, mut record: Record<'_>) {
        redact::http::withhold(&mut record);
        let mut write = |record: &Record<'_>| {
            if let Err(error) = self.capture.write(record) {
                self.failure = Some(error);
            }
        };
        match &mut self.redactor {
            Some(redactor) => redactor.pass(record, write),
            None => write(&record),
        }
    }

    /// Says whether everything is on disk.
    pub fn drain(&mut self) -> bool {
        let drained = self.disk.drain(self.capture.output(), || self.queue.beat());
        if let Err(error) = &drained {
            self.queue.set_admission(Admission::Stalled);
            self.queue.warning.raise(format_args!("cannot write the capture: {error}"));
        }
        drained.is_ok()
    }
}
