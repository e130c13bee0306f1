//! One chunk, decompressed as far as its bytes have arrived and its checks pass.

use crate::codec::Role;
use crate::container::SyncMarker;
use crate::error::Error;
use crate::limits::{CHUNK_LIMIT, CHUNK_RECORD_LIMIT, FRAME_NUMBER_LIMIT};
use crate::msgpack;
use crate::record::Record;
use zstd::stream::raw::{DParameter, InBuffer, Operation, OutBuffer};

const WINDOW_LOG_LIMIT: u32 = 23;
const BLOCK_LEN: usize = 128 << 10;
/// What zstd asks for next when it stands between two blocks.
const BLOCK_HEADER_LEN: usize = 3;

/// Decompresses one chunk, open or closed, and exposes only what a check record has verified.
pub struct ChunkDecoder {
    zstd: zstd::stream::raw::Decoder<'static>,
    bytes: Vec<u8>,
    scan: Scan,
}

#[derive(Default)]
struct Scan {
    /// Where the first record that has not been walked begins.
    walked: usize,
    walked_records: u32,
    walked_frames: u64,
    verified: usize,
    verified_frames: u64,
    /// Covers the bytes up to `verified`.
    crc: crc32fast::Hasher,
    start: Option<(SyncMarker, u64)>,
    wanted: usize,
    closed: bool,
}

impl ChunkDecoder {
    /// A decoder at the start of a chunk.
    ///
    /// # Errors
    /// If zstd cannot allocate its context.
    pub fn new() -> Result<Self, Error> {
        let mut zstd = zstd::stream::raw::Decoder::new()?;
        zstd.set_parameter(DParameter::WindowLogMax(WINDOW_LOG_LIMIT))?;
        Ok(Self { zstd, bytes: Vec::new(), scan: Scan::default() })
    }

    /// Starts on another chunk, keeping the buffers.
    ///
    /// # Errors
    /// If zstd cannot reset its context.
    pub fn reset(&mut self) -> Result<(), Error> {
        self.bytes.clear();
        self.scan = Scan::default();
        Ok(self.zstd.reinit()?)
    }

    /// Takes the next compressed bytes, and says how many of them belong to the chunk.
    ///
    /// # Errors
    /// [`Error::DamagedChunk`]. What was verified before stays valid.
    pub fn push(&mut self, compressed: &[u8]) -> Result<usize, Error> {
        let mut input = InBuffer::around(compressed);
        let mut drained = compressed.is_empty();
        while !self.scan.closed && !drained {
            self.bytes.reserve(BLOCK_LEN);
            let filled = self.bytes.len();
            // zstd withholds a call's output if the call fails, so it gets one block at a time.
            let end = compressed.len().min(input.pos + self.scan.wanted.max(1));
            let mut block = InBuffer::around(&compressed[input.pos..end]);
            let outcome = self.zstd.run(&mut block, &mut OutBuffer::around_pos(&mut self.bytes, filled));
            input.pos += block.pos;
            self.verify()?;
            self.scan.wanted = outcome.map_err(|_| Error::DamagedChunk)?;
            self.scan.closed = self.scan.wanted == 0;
            drained = input.pos == compressed.len() && self.bytes.len() < self.bytes.capacity();
        }
        if self.scan.closed && self.scan.verified != self.bytes.len() {
            return Err(Error::DamagedChunk);
        }
        Ok(input.pos)
    }

    fn verify(&mut self) -> Result<(), Error> {
        if self.bytes.len() > CHUNK_LIMIT {
            return Err(Error::DamagedChunk);
        }
        let scan = &mut self.scan;
        while let Some(length) = msgpack::value_len(&self.bytes[scan.walked..]) {
            let record = scan.walked..scan.walked + length;
            match (Role::of(&self.bytes[record.clone()]), record.start) {
                (Ok(Role::ChunkStart { marker, first_frame: first @ 1..FRAME_NUMBER_LIMIT }), 0) => {
                    scan.start = Some((marker, first));
                }
                (Ok(Role::Content { numbered }), 1..) if scan.walked_records < CHUNK_RECORD_LIMIT => {
                    scan.walked_records += 1;
                    scan.walked_frames += u64::from(numbered);
                }
                (Ok(Role::Check { crc }), 1..) => {
                    let mut running = scan.crc.clone();
                    running.update(&self.bytes[scan.verified..record.start]);
                    if u64::from(running.clone().finalize()) != crc {
                        return Err(Error::DamagedChunk);
                    }
                    running.update(&self.bytes[record.clone()]);
                    (scan.crc, scan.verified, scan.verified_frames) =
                        (running, record.end, scan.walked_frames);
                }
                _ => return Err(Error::DamagedChunk),
            }
            scan.walked = record.end;
        }
        Ok(())
    }

    /// The chunk's verified bytes so far. A record's position is its offset in them.
    pub fn verified(&self) -> &[u8] {
        &self.bytes[..self.scan.verified]
    }

    /// Whether the chunk has ended.
    pub fn is_closed(&self) -> bool {
        self.scan.closed
    }

    /// Whether all that was pushed has been verified, as it is right after a writer's flush.
    pub(crate) fn is_at_flush(&self) -> bool {
        self.scan.verified == self.bytes.len()
            && self.scan.verified > 0
            && self.scan.wanted == BLOCK_HEADER_LEN
    }

    /// The chunk's marker and first frame number, once they are verified.
    pub(crate) fn start(&self) -> Option<(SyncMarker, u64)> {
        self.scan.start.filter(|_| self.scan.verified > 0)
    }

    pub(crate) fn verified_frames(&self) -> u64 {
        self.scan.verified_frames
    }
}

/// A run of verified records of one chunk.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Records {
    /// The chunk's offset in the file.
    pub chunk_offset: u64,
    /// The number of the first frame that begins in this run.
    pub first_frame: u64,
    pub(crate) position: usize,
    pub(crate) bytes: Vec<u8>,
}

impl Records {
    /// Each record with its position in the chunk. An error ends the run.
    pub fn iter(&self) -> impl Iterator<Item = Result<(u32, Record<'_>), Error>> {
        let mut rest = self.bytes.as_slice();
        std::iter::from_fn(move || {
            while !rest.is_empty() {
                let position = (self.position + self.bytes.len() - rest.len()) as u32;
                match Record::decode(std::mem::take(&mut rest)) {
                    Ok((record, following)) => {
                        rest = following;
                        if !record.is_structural() {
                            return Some(Ok((position, record)));
                        }
                    }
                    Err(error) => return Some(Err(error)),
                }
            }
            None
        })
    }
}
