//! Fetches records by their location, through a cache of a few chunks.

use super::input::CaptureFile;
use crate::files;
use crate::protocol::sse;
use anyhow::{Context, Result, bail, ensure};
use mcpcap::{Body, CHUNK_LIMIT, ChunkDecoder, MESSAGE_LIMIT, Payload, PayloadFlags, Record};
use std::borrow::Cow;
use std::fs::File;

const CACHED_CHUNKS: usize = 4;
/// Small, since a chunk is decompressed only as far as the record that is wanted.
const READ_LEN: usize = 16 << 10;

/// The offset of a record's chunk in the file, and its position in that chunk, packed into eight bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location(u64);

impl Location {
    const POSITION_BITS: u32 = CHUNK_LIMIT.ilog2();
    const POSITION_MASK: u64 = CHUNK_LIMIT as u64 - 1;

    #[inline]
    pub fn new(chunk_offset: u64, position: u32) -> Self {
        Self((chunk_offset << Self::POSITION_BITS) | (u64::from(position) & Self::POSITION_MASK))
    }

    pub fn chunk_offset(self) -> u64 {
        self.0 >> Self::POSITION_BITS
    }

    fn position(self) -> usize {
        (self.0 & Self::POSITION_MASK) as usize
    }
}

/// A chunk, decompressed as far as has been needed.
struct CachedChunk {
    offset: u64,
    /// Where in the file its next bytes are.
    read_offset: u64,
    decoder: ChunkDecoder,
}

impl CachedChunk {
    fn has_decoded(&self, position: usize) -> bool {
        position < self.decoder.verified().len()
    }

    fn decode_through(&mut self, file: &File, position: usize) -> Result<()> {
        while !self.has_decoded(position) {
            let mut buffer = [0; READ_LEN];
            let length = files::read_at(file, &mut buffer, self.read_offset)?;
            let has_more = length > 0 && !self.decoder.is_closed();
            ensure!(has_more, "the capture lacks a record that its index names");
            self.read_offset += length as u64;
            // Damage further on does not matter to a record that was verified before it.
            if let Err(error) = self.decoder.push(&buffer[..length])
                && !self.has_decoded(position)
            {
                return Err(error.into());
            }
        }
        Ok(())
    }
}

/// Reads the records and payloads of one capture. Each thread needs its own.
pub struct Reader {
    file: CaptureFile,
    /// The most recently used chunk is last.
    cache: Vec<CachedChunk>,
    /// The most chunks in the cache.
    capacity: usize,
}

impl Reader {
    pub fn new(file: CaptureFile) -> Self {
        Self::with_capacity(file, CACHED_CHUNKS)
    }

    pub fn with_capacity(file: CaptureFile, capacity: usize) -> Self {
        Self { file, cache: Vec::new(), capacity }
    }

    pub fn record(&mut self, location: Location) -> Result<Record<'_>> {
        let index = self.use_chunk(location.chunk_offset())?;
        let chunk = &mut self.cache[index];
        let position = location.position();
        chunk.decode_through(self.file.handle(), position)?;
        let (record, _) = Record::decode(&chunk.decoder.verified()[position..])?;
        Ok(record)
    }

    /// Moves a chunk to the end of the cache, or adds it there, and returns its index.
    fn use_chunk(&mut self, offset: u64) -> Result<usize> {
        match self.cache.iter().rposition(|chunk| chunk.offset == offset) {
            Some(index) if index + 1 == self.cache.len() => {}
            Some(index) => self.cache[index..].rotate_left(1),
            None => {
                // The evicted chunk's decoder is reused, with its buffers.
                let is_full = self.cache.len() == self.capacity;
                let mut decoder = if is_full { self.cache.remove(0).decoder } else { ChunkDecoder::new()? };
                decoder.reset()?;
                self.cache.push(CachedChunk { offset, read_offset: offset, decoder });
            }
        }
        Ok(self.cache.len() - 1)
    }

    fn fragment(&mut self, location: Location) -> Result<Payload<'_>> {
        match self.record(location)?.body {
            Body::Payload(payload) => Ok(payload),
            _ => bail!("the capture's index does not match its records"),
        }
    }

    /// A frame's fragments, joined. It has the flag `MORE` if the frame is unfinished.
    pub fn payload(&mut self, fragments: &[Location]) -> Result<Payload<'_>> {
        if let [whole] = fragments {
            return self.fragment(*whole);
        }
        let mut joined = None;
        for &location in fragments {
            let fragment = self.fragment(location)?;
            let joined = joined.get_or_insert_with(|| Payload::new(fragment.stream, Vec::new()));
            append_fragment(joined, fragment)?;
        }
        joined.context("this frame has no bytes")
    }

    /// A frame's message, without the wrapping of a server-sent event.
    pub fn message(&mut self, fragments: &[Location]) -> Result<Cow<'_, [u8]>> {
        self.payload(fragments).map(sse::message_of)
    }
}

fn append_fragment(frame: &mut Payload<'static>, fragment: Payload<'_>) -> Result<()> {
    let length = frame.bytes.len() + fragment.bytes.len();
    ensure!(length <= MESSAGE_LIMIT, "a frame is over the format's limit of {} MiB", MESSAGE_LIMIT >> 20);
    frame.bytes.to_mut().extend_from_slice(&fragment.bytes);
    // Only the last fragment says how the frame ends.
    frame.flags.remove(PayloadFlags::MORE);
    frame.flags.insert(fragment.flags);
    frame.original_size = fragment.original_size;
    frame.tail = Cow::Owned(fragment.tail.into_owned());
    Ok(())
}
