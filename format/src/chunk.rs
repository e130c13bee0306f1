//! One chunk, decompressed as far as its bytes have arrived and its checks pass.

use crate::codec::{ChunkStart, Role};

use crate::error::Error;
use crate::limits::{CHUNK_LIMIT, CHUNK_RECORD_LIMIT, FRAME_NUMBER_LIMIT};
use crate::msgpack;
use crate::record::Record;
use zstd::stream::raw::{DParameter, InBuffer, Operation, OutBuffer};

/// The format allows a window of 8 MiB.
const WINDOW_LOG_LIMIT: u32 = 23;
/// The most that one zstd block decompresses to.
const BLOCK_LEN: usize = 128 << 10;
/// What zstd asks for next when it stands between two blocks.
const BLOCK_HEADER_LEN: usize = 3;

/// Decompresses one chunk, open or closed, and exposes only what a check record has verified.
pub struct ChunkDecoder {
    zstd: zstd::stream::raw::Decoder<'static>,
    bytes: Vec<u8>,
    scan: Scan,
    /// How many compressed bytes zstd asks for next.
    wanted: usize,
    closed: bool,
}

/// How far the decompressed bytes have been split into records and verified.
#[derive(Default)]
struct Scan {
    /// Where the first record that has not been scanned begins.
    scanned: usize,
    scanned_records: u32,
    scanned_frames: u64,
    /// Where the last matching check record ends.
    verified: usize,
    verified_frames: u64,
    /// Covers the bytes up to `verified`.
    crc: crc32fast::Hasher,
    start: Option<ChunkStart>,
}

impl Scan {
    /// Scans the whole records that were added to `content` since the last call.
    fn advance(&mut self, content: &[u8]) -> Result<(), Error> {
        if content.len() > CHUNK_LIMIT {
            return Err(Error::DamagedChunk);
        }
        while let Some(length) = msgpack::value_len(&content[self.scanned..]) {
            let record = &content[self.scanned..self.scanned + length];
            let is_first = self.scanned == 0;
            match Role::of(record) {
                Ok(Role::ChunkStart(start))
                    if is_first && (1..FRAME_NUMBER_LIMIT).contains(&start.first_frame) =>
                {
                    self.start = Some(start);
                }
                Ok(Role::Content { numbered }) if !is_first && self.scanned_records < CHUNK_RECORD_LIMIT => {
                    self.scanned_records += 1;
                    self.scanned_frames += u64::from(numbered);
                }
                Ok(Role::Check { crc }) if !is_first => self.verify(content, record, crc)?,
                _ => return Err(Error::DamagedChunk),
            }
            self.scanned += length;
        }
        Ok(())
    }

    /// Compares the CRC of a check record with that of all the content before it.
    fn verify(&mut self, content: &[u8], check_record: &[u8], expected_crc: u64) -> Result<(), Error> {
        let mut crc = self.crc.clone();
        crc.update(&content[self.verified..self.scanned]);
        if u64::from(crc.clone().finalize()) != expected_crc {
            return Err(Error::DamagedChunk);
        }
        crc.update(check_record);
        self.crc = crc;
        self.verified = self.scanned + check_record.len();
        self.verified_frames = self.scanned_frames;
        Ok(())
    }
}

impl ChunkDecoder {
    /// A decoder at the start of a chunk.
    ///
    /// # Errors
    /// If zstd cannot allocate its context.
    pub fn new() -> Result<Self, Error> {
        let mut zstd = zstd::stream::raw::Decoder::new()?;
        zstd.set_parameter(DParameter::WindowLogMax(WINDOW_LOG_LIMIT))?;
        Ok(Self { zstd, bytes: Vec::new(), scan: Scan::default(), wanted: 0, closed: false })
    }

    /// Starts on another chunk, keeping the buffers.
    ///
    /// # Errors
    /// If zstd cannot reset its context.
    pub fn reset(&mut self) -> Result<(), Error> {
        self.bytes.clear();
        self.scan = Scan::default();
        self.wanted = 0;
        self.closed = false;
        Ok(self.zstd.reinit()?)
    }

    /// Takes the next compressed bytes, and says how many of them belong to the chunk.
    ///
    /// # Errors
    /// [`Error::DamagedChunk`]. What was verified before stays valid.
    pub fn push(&mut self, compressed: &[u8]) -> Result<usize, Error> {
        let mut consumed = 0;
        let mut drained = compressed.is_empty();
        while !self.closed && !drained {
            consumed += self.decompress_block(&compressed[consumed..])?;
            // If zstd filled the output, it may have more.
            let has_room = self.bytes.len() < self.bytes.capacity();
            drained = consumed == compressed.len() && has_room;
        }
        if self.closed && self.scan.verified != self.bytes.len() {
            return Err(Error::DamagedChunk);
        }
        Ok(consumed)
    }

    /// Returns how many bytes were consumed. zstd withholds a call's output if the call fails, so
    /// it gets one block at a time.
    fn decompress_block(&mut self, compressed: &[u8]) -> Result<usize, Error> {
        let length = compressed.len().min(self.wanted.max(1));
        let mut input = InBuffer::around(&compressed[..length]);
        self.bytes.reserve(BLOCK_LEN);
        let filled = self.bytes.len();
        let outcome = self.zstd.run(&mut input, &mut OutBuffer::around_pos(&mut self.bytes, filled));
        self.scan.advance(&self.bytes)?;
        self.wanted = outcome.map_err(|_| Error::DamagedChunk)?;
        self.closed = self.wanted == 0;
        Ok(input.pos)
    }

    /// The chunk's verified bytes so far. A record's position is its offset in them.
    pub fn verified(&self) -> &[u8] {
        &self.bytes[..self.scan.verified]
    }

    /// Whether the chunk has ended.
    pub fn is_closed(&self) -> bool {
        self.closed
    }

    /// Whether all that was pushed has been verified, as it is right after a writer's flush.
    pub(crate) fn is_at_flush(&self) -> bool {
        self.scan.verified == self.bytes.len() && self.scan.verified > 0 && self.wanted == BLOCK_HEADER_LEN
    }

    /// The chunk's marker and first frame number, once they are verified.
    pub(crate) fn start(&self) -> Option<ChunkStart> {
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
                let (record, following) = match Record::decode(rest) {
                    Ok(decoded) => decoded,
                    Err(error) => {
                        rest = &[];
                        return Some(Err(error));
                    }
                };
                rest = following;
                if !record.is_structural() {
                    return Some(Ok((position, record)));
                }
            }
            None
        })
    }
}
