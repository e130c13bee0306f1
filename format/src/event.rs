//! What a decoder is told about its input, and what it yields.

use crate::chunk::{ChunkDecoder, Records};
use crate::container::{Columns, Locator};
use crate::damage::Damage;
use crate::error::Error;

/// What the caller knows about the bytes that it has not fed yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// More are available, so the decoder waits for a chunk's index before it decompresses anything.
    Flowing,
    /// None for now. The decoder yields what the open chunk holds.
    Paused,
    /// None will come.
    Ended,
}

/// What a [`Decoder`](crate::Decoder) found. Every record is in exactly one event.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event {
    /// A whole chunk that matches its checksum.
    Chunk(Chunk),
    /// Records of an open chunk, or those that survive in a damaged one.
    Records(Records),
    /// Bytes that could not be trusted.
    Damage(Damage),
    /// The writer finished the capture.
    Footer,
}

/// A closed chunk whose checksum matches.
#[derive(Debug)]
#[non_exhaustive]
pub struct Chunk {
    /// Where it lies and which frames it holds.
    pub locator: Locator,
    /// Its columns, of version 0 if they are absent or damaged.
    pub columns: Columns,
    pub(crate) compressed: Vec<u8>,
}

impl Chunk {
    /// Decompresses the chunk.
    ///
    /// # Errors
    /// [`Error::DamagedChunk`] if it was already wrong when its checksum was made.
    pub fn records(&self) -> Result<Records, Error> {
        let mut decoder = ChunkDecoder::new()?;
        decoder.push(&self.compressed)?;
        if decoder.verified_frames() != u64::from(self.locator.frames) {
            return Err(Error::DamagedChunk);
        }
        Ok(Records {
            chunk_offset: self.locator.offset,
            first_frame: self.locator.first_frame,
            position: 0,
            bytes: decoder.verified().to_vec(),
        })
    }
}
