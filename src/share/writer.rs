//! Indexes and compresses a copy on a thread of its own, while the next records are being redacted.

use crate::index::capture::CaptureWriter;
use crate::source::Spool;
use anyhow::{Context, Result};
use mcpcap::{Body, Record};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::{mem, panic, thread};

/// A batch is handed over when it has this many records, or this many bytes of traffic.
const BATCH_RECORDS: usize = 1024;
const BATCH_BYTES: usize = 1 << 20;
const WAITING_BATCHES: usize = 4;

type Batch = Vec<Record<'static>>;

/// Takes records for the writing thread.
pub struct RecordQueue {
    batch: Batch,
    bytes: usize,
    sender: SyncSender<Batch>,
}

impl RecordQueue {
    pub fn push(&mut self, record: Record<'_>) -> Result<()> {
        if let Body::Payload(payload) = &record.body {
            self.bytes += payload.bytes.len();
        }
        self.batch.push(record.into_owned());
        if self.batch.len() >= BATCH_RECORDS || self.bytes >= BATCH_BYTES {
            self.send_batch()?;
        }
        Ok(())
    }

    fn send_batch(&mut self) -> Result<()> {
        self.bytes = 0;
        self.sender.send(mem::take(&mut self.batch)).ok().context("the copy could not be written")
    }
}

/// Writes the records that `produce` queues, in order.
pub fn write_all(
    writer: &mut CaptureWriter<Spool>,
    produce: impl FnOnce(&mut RecordQueue) -> Result<()>,
) -> Result<()> {
    let (sender, batches) = mpsc::sync_channel(WAITING_BATCHES);
    thread::scope(|scope| {
        let writing = thread::Builder::new().spawn_scoped(scope, || write_batches(writer, batches))?;
        let mut queue = RecordQueue { batch: Batch::new(), bytes: 0, sender };
        let produced = produce(&mut queue).and_then(|()| queue.send_batch());
        drop(queue);
        // If both have failed, the writer knows why.
        writing.join().unwrap_or_else(|payload| panic::resume_unwind(payload))?;
        produced
    })
}

fn write_batches(writer: &mut CaptureWriter<Spool>, batches: Receiver<Batch>) -> Result<()> {
    for batch in batches {
        for record in &batch {
            writer.write(record)?;
        }
    }
    Ok(())
}
