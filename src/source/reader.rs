//! Fetches records by location, through a few cached chunks.

use super::CaptureFile;
use crate::files;
use crate::protocol::sse;
use anyhow::{Result, bail, ensure};
use mcpcap::{Body, CHUNK_LIMIT, ChunkDecoder, MESSAGE_LIMIT, Payload, PayloadFlags, Record};
use std::borrow::Cow;

const CACHED_CHUNKS: usize = 4;
/// Small, since a chunk is decompressed only as far as the record that is wanted.
const READ_LEN: usize = 16 << 10;

/// A record's chunk and its position there, in eight bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location(u64);

impl Location {
    const POSITION_BITS: u32 = CHUNK_LIMIT.ilog2();

    #[inline]
    pub fn new(chunk_offset: u64, position: u32) -> Self {
        Self(chunk_offset << Self::POSITION_BITS | u64::from(position) & (CHUNK_LIMIT as u64 - 1))
    }

    pub fn chunk_offset(self) -> u64 {
        self.0 >> Self::POSITION_BITS
    }

    fn position(self) -> usize {
        self.0 as usize & (CHUNK_LIMIT - 1)
    }
}

struct Cached {
    offset: u64,
    read_to: u64,
    decoder: ChunkDecoder,
}

/// Each thread has its own.
pub struct Reader {
    file: CaptureFile,
    /// The most recently used is last.
    cache: Vec<Cached>,
}

impl Reader {
    pub fn new(file: CaptureFile) -> Self {
        Self { file, cache: Vec::new() }
    }

    pub fn record(&mut self, location: Location) -> Result<Record<'_>> {
        let at = self.bring_to_front(location.chunk_offset())?;
        let chunk = &mut self.cache[at];
        while chunk.decoder.verified().len() <= location.position() {
            let mut buffer = [0; READ_LEN];
            let length = files::read_at(self.file.handle(), &mut buffer, chunk.read_to)?;
            ensure!(
                length > 0 && !chunk.decoder.is_closed(),
                "the capture lacks a record that its index names"
            );
            chunk.read_to += length as u64;
            // Damage further on does not matter to a record that was verified before it.
            if let Err(error) = chunk.decoder.push(&buffer[..length])
                && chunk.decoder.verified().len() <= location.position()
            {
                return Err(error.into());
            }
        }
        Ok(Record::decode(&chunk.decoder.verified()[location.position()..])?.0)
    }

    fn bring_to_front(&mut self, offset: u64) -> Result<usize> {
        match self.cache.iter().rposition(|chunk| chunk.offset == offset) {
            Some(at) if at + 1 == self.cache.len() => {}
            Some(at) => self.cache[at..].rotate_left(1),
            None => {
                let full = self.cache.len() == CACHED_CHUNKS;
                let mut decoder = if full { self.cache.remove(0).decoder } else { ChunkDecoder::new()? };
                decoder.reset()?;
                self.cache.push(Cached { offset, read_to: offset, decoder });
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
        let mut joined: Option<Payload<'static>> = None;
        for &location in fragments {
            let fragment = self.fragment(location)?;
            let joined = joined.get_or_insert_with(|| Payload::new(fragment.stream, Vec::new()));
            let within_limit = joined.bytes.len() + fragment.bytes.len() <= MESSAGE_LIMIT;
            ensure!(within_limit, "a frame is over the format's limit of {} MiB", MESSAGE_LIMIT >> 20);
            joined.bytes.to_mut().extend_from_slice(&fragment.bytes);
            joined.flags = joined.flags.difference(PayloadFlags::MORE) | fragment.flags;
            (joined.original_size, joined.tail) = (fragment.original_size, fragment.tail.into_owned().into());
        }
        joined.ok_or_else(|| anyhow::anyhow!("this frame has no bytes"))
    }

    /// A frame's message, without the wrapping of a server-sent event.
    pub fn message(&mut self, fragments: &[Location]) -> Result<Cow<'_, [u8]>> {
        self.payload(fragments).map(sse::unwrap)
    }
}
