//! Packs records into compressed chunks, and writes an index after each.

use crate::codec;
use crate::container::{Columns, HEADER_LEN, Locator, SyncMarker, encode_header};
use crate::error::Error;
use crate::limits::{CHUNK_RECORD_LIMIT, COLUMNS_LIMIT, RECORD_LIMIT};
use crate::record::{Body, Record};
use std::io::{self, Write};
use zstd::stream::raw::{CParameter, Encoder, InBuffer, Operation, OutBuffer};

/// A chunk is closed once its records reach this size.
const CHUNK_TARGET: usize = 4 << 20;
/// Records are handed to zstd once they fill one of its blocks.
const BLOCK_LEN: usize = 128 << 10;
/// Higher levels use a window that readers need not accept.
const MAX_LEVEL: i32 = 19;

/// Writes a capture. Records reach the output when they are flushed or their chunk closes.
///
/// After an I/O error the capture ends where the output does. To outlast a full disk, write to a
/// `Vec<u8>` and drain it through [`get_mut`](Self::get_mut).
pub struct Writer<W> {
    output: W,
    zstd: Encoder<'static>,
    level: i32,
    marker: SyncMarker,
    /// How many bytes have been written to the output.
    offset: u64,
    previous_index: u64,
    next_frame: u64,
    /// The wall clock at time 0, repeated in each chunk so that it stands alone.
    wall_origin: Option<i64>,
    chunk: Option<OpenChunk>,
    /// Encoded records that have not been handed to zstd.
    staged: Vec<u8>,
    /// The buffer that zstd writes to.
    compressed: Vec<u8>,
}

#[derive(Default)]
struct OpenChunk {
    offset: u64,
    first_frame: u64,
    base_time: u64,
    /// The bytes of records that have left `staged`.
    length: usize,
    records: u32,
    /// True if records were added since the last check record.
    needs_check: bool,
    records_crc: crc32fast::Hasher,
    compressed_crc: crc32fast::Hasher,
}

impl OpenChunk {
    /// Adds `staged` to the chunk's checksum and length, after ending it with a check record if
    /// one is due.
    fn add_staged(&mut self, staged: &mut Vec<u8>, until: Until) {
        self.records_crc.update(staged);
        self.needs_check |= !staged.is_empty();
        if self.needs_check && until != Until::Consumed {
            let check_start = staged.len();
            codec::encode_check(staged, self.records_crc.clone().finalize());
            self.records_crc.update(&staged[check_start..]);
            self.needs_check = false;
        }
        self.length += staged.len();
    }
}

/// How far the staged records are to be pushed through zstd.
#[derive(Clone, Copy, PartialEq)]
enum Until {
    /// zstd has taken them, and may still hold them back.
    Consumed,
    /// They are all in the output.
    Flushed,
    /// They are all in the output, and the zstd frame has ended.
    Closed,
}

impl<W: Write> Writer<W> {
    /// Writes the header.
    ///
    /// # Errors
    /// If the output fails, as with every method here.
    pub fn new(mut output: W) -> Result<Self, Error> {
        let mut marker = SyncMarker::default();
        getrandom::fill(&mut marker).map_err(io::Error::other)?;
        output.write_all(&encode_header(&marker))?;
        let level = zstd::DEFAULT_COMPRESSION_LEVEL;
        let mut zstd = Encoder::new(level)?;
        zstd.set_parameter(CParameter::ChecksumFlag(true))?;
        Ok(Self {
            output,
            zstd,
            level,
            marker,
            offset: HEADER_LEN as u64,
            previous_index: 0,
            next_frame: 1,
            wall_origin: None,
            chunk: None,
            staged: Vec::new(),
            compressed: Vec::with_capacity(2 * BLOCK_LEN),
        })
    }

    /// Sets the zstd level, at most 19, of the chunks that open from now on. The default is 3.
    pub fn set_level(&mut self, level: i32) {
        self.level = level.min(MAX_LEVEL);
    }

    /// Adds a record and gives its position in the chunk. A full chunk is closed first, without
    /// columns.
    ///
    /// # Errors
    /// [`Error::RecordTooLarge`] leaves the writer usable.
    pub fn write(&mut self, record: &Record<'_>) -> Result<u32, Error> {
        if self.is_full() {
            self.close_chunk(&Columns::default())?;
        }
        if self.chunk.is_none() {
            self.open_chunk(record.time)?;
        }
        let position = self.chunk_len();
        let start = self.staged.len();
        record.encode(&mut self.staged);
        let length = self.staged.len() - start;
        if length > RECORD_LIMIT {
            self.staged.truncate(start);
            return Err(Error::RecordTooLarge(length));
        }
        self.next_frame += u64::from(record.numbered);
        if let Some(chunk) = &mut self.chunk {
            chunk.records += 1;
        }
        match &record.body {
            Body::Start(start) => self.wall_origin = start.wall.checked_sub_unsigned(record.time),
            Body::Clock(wall) => self.wall_origin = wall.checked_sub_unsigned(record.time),
            _ => {}
        }
        if self.staged.len() >= BLOCK_LEN {
            self.compress(Until::Consumed)?;
        }
        Ok(position as u32)
    }

    fn open_chunk(&mut self, base_time: u64) -> Result<(), Error> {
        self.zstd.set_parameter(CParameter::CompressionLevel(self.level))?;
        let first_frame = self.next_frame;
        self.chunk = Some(OpenChunk { offset: self.offset, first_frame, base_time, ..OpenChunk::default() });
        codec::encode_chunk_start(&mut self.staged, base_time, &self.marker, first_frame);
        if let Some(origin) = self.wall_origin {
            let wall = origin.saturating_add_unsigned(base_time);
            Record::unnumbered(base_time, Body::Clock(wall)).encode(&mut self.staged);
        }
        Ok(())
    }

    fn chunk_len(&self) -> usize {
        self.chunk.as_ref().map_or(0, |chunk| chunk.length + self.staged.len())
    }

    /// Whether the open chunk has reached its size, so that it is time to close it.
    pub fn is_full(&self) -> bool {
        let Some(chunk) = &self.chunk else { return false };
        // The clock record that opens a chunk also counts against the limit.
        self.chunk_len() >= CHUNK_TARGET || chunk.records + 1 >= CHUNK_RECORD_LIMIT
    }

    /// Makes every record so far readable, even if nothing more is ever written.
    pub fn flush(&mut self) -> Result<(), Error> {
        self.compress(Until::Flushed)?;
        Ok(self.output.flush()?)
    }

    /// Closes the open chunk, if there is one, and writes its index. Columns over
    /// [`COLUMNS_LIMIT`] are left out, since a reader can rebuild them.
    pub fn close_chunk(&mut self, columns: &Columns) -> Result<(), Error> {
        self.compress(Until::Closed)?;
        let Some(chunk) = self.chunk.take() else { return Ok(()) };
        if columns.bytes.len() > COLUMNS_LIMIT {
            return self.write_index(chunk, &Columns::default());
        }
        self.write_index(chunk, columns)
    }

    /// Closes the open chunk and writes the footer. Nothing may be written after it.
    pub fn finish(&mut self) -> Result<(), Error> {
        self.close_chunk(&Columns::default())?;
        let empty = OpenChunk { offset: self.offset, first_frame: self.next_frame, ..OpenChunk::default() };
        self.write_index(empty, &Columns::default())?;
        Ok(self.output.flush()?)
    }

    /// The output.
    pub fn get_mut(&mut self) -> &mut W {
        &mut self.output
    }

    /// Gives the output back, without flushing.
    pub fn into_inner(self) -> W {
        self.output
    }

    fn write_index(&mut self, chunk: OpenChunk, columns: &Columns) -> Result<(), Error> {
        let locator = Locator {
            offset: chunk.offset,
            length: (self.offset - chunk.offset) as u32,
            first_frame: chunk.first_frame,
            frames: (self.next_frame - chunk.first_frame) as u32,
            base_time: chunk.base_time,
            previous: self.previous_index,
            marker: self.marker,
            chunk_crc: chunk.compressed_crc.finalize(),
            columns_version: columns.version,
            columns_length: columns.bytes.len() as u32,
            columns_crc: crc32fast::hash(&columns.bytes),
        };
        self.output.write_all(&locator.encode())?;
        self.output.write_all(&columns.bytes)?;
        self.previous_index = self.offset;
        self.offset = locator.end();
        Ok(())
    }

    fn compress(&mut self, until: Until) -> Result<(), Error> {
        let Some(chunk) = &mut self.chunk else { return Ok(()) };
        chunk.add_staged(&mut self.staged, until);
        let mut input = InBuffer::around(&self.staged);
        let mut done = false;
        while !done {
            self.compressed.clear();
            let mut output = OutBuffer::around(&mut self.compressed);
            if input.pos < input.src.len() {
                self.zstd.run(&mut input, &mut output)?;
            } else {
                done = match until {
                    Until::Consumed => true,
                    Until::Flushed => self.zstd.flush(&mut output)? == 0,
                    Until::Closed => self.zstd.finish(&mut output, true)? == 0,
                };
            }
            chunk.compressed_crc.update(&self.compressed);
            self.offset += self.compressed.len() as u64;
            self.output.write_all(&self.compressed)?;
        }
        self.staged.clear();
        if until == Until::Flushed {
            // One huge record must not hold its memory for the rest of the session.
            self.staged.shrink_to(2 * BLOCK_LEN);
        }
        Ok(())
    }
}
