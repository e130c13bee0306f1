//! Writes a capture together with its columns.

use super::columns;
use super::entry::Entry;
use mcpcap::{Body, Error, Payload, PayloadFlags, Record};
use std::io::Write;

/// The most bytes of traffic in one record.
pub const FRAGMENT_LIMIT: usize = 4 << 20;

pub struct CaptureWriter<W> {
    writer: mcpcap::Writer<W>,
    columns: columns::Encoder,
}

impl<W: Write> CaptureWriter<W> {
    pub fn new(output: W) -> Result<Self, Error> {
        Ok(Self { writer: mcpcap::Writer::new(output)?, columns: columns::Encoder::default() })
    }

    /// Adds a record. A payload of any length is accepted, and split into fragments if need be.
    ///
    /// Unknown fields are dropped. They cannot be redacted, and every redacted copy is written here.
    pub fn write(&mut self, record: &Record<'_>) -> Result<(), Error> {
        if !record.unknown_fields.is_empty() {
            let mut known = record.clone();
            known.unknown_fields.clear();
            return self.write(&known);
        }
        match &record.body {
            Body::Payload(payload) if payload.bytes.len() > FRAGMENT_LIMIT => {
                self.write_fragments(record, payload)
            }
            _ => self.write_one(record),
        }
    }

    fn write_fragments(&mut self, record: &Record<'_>, whole: &Payload<'_>) -> Result<(), Error> {
        let last = whole.bytes.len().div_ceil(FRAGMENT_LIMIT) - 1;
        for (index, bytes) in whole.bytes.chunks(FRAGMENT_LIMIT).enumerate() {
            let mut payload = Payload::new(whole.stream, bytes);
            if index == last {
                payload.flags = whole.flags;
                payload.original_size = whole.original_size;
                payload.tail = whole.tail.clone();
            } else {
                payload.flags = whole.flags.difference(PayloadFlags::CUT) | PayloadFlags::MORE;
            }
            let mut fragment = Record::unnumbered(record.time, Body::Payload(payload));
            fragment.numbered = record.numbered && index == 0;
            self.write_one(&fragment)?;
        }
        Ok(())
    }

    fn write_one(&mut self, record: &Record<'_>) -> Result<(), Error> {
        let position = self.writer.write(record)?;
        let entry = Entry::of(record, position, &mut self.columns.symbols);
        self.columns.push(&entry);
        // The start has a chunk to itself, so it is quick to list and survives damage to the traffic.
        if self.writer.is_full() || matches!(record.body, Body::Start(_)) {
            self.close_chunk()?;
        }
        Ok(())
    }

    pub fn close_chunk(&mut self) -> Result<(), Error> {
        self.writer.close_chunk(&self.columns.take()?)
    }

    pub fn set_level(&mut self, level: i32) {
        self.writer.set_level(level);
    }

    pub fn flush(&mut self) -> Result<(), Error> {
        self.writer.flush()
    }

    pub fn finish(&mut self) -> Result<(), Error> {
        self.close_chunk()?;
        self.writer.finish()
    }

    pub fn output(&mut self) -> &mut W {
        self.writer.get_mut()
    }
}
