//! The skippable zstd frames around the chunks: the header, the indexes and the footer.

use crate::error::Error;
use crate::limits::{COLUMNS_LIMIT, FRAME_NUMBER_LIMIT, VERSION};
use memchr::memmem;

/// Random bytes that tell the chunks and indexes of one capture from those of another.
pub(crate) type SyncMarker = [u8; 16];

pub(crate) const CHUNK_MAGIC: [u8; 4] = 0xFD2F_B528_u32.to_le_bytes();
pub(crate) const INDEX_MAGIC: [u8; 4] = 0x184D_2A5D_u32.to_le_bytes();
pub(crate) const HEADER_LEN: usize = 38;
/// The start of the header: the skippable frame's magic and length, then the format's name.
const SIGNATURE: &[u8; 16] = b"\x5c\x2a\x4d\x18\x1e\0\0\0MCPCAP\r\n";

/// The magic and length that begin a skippable frame, which that length does not count.
const SKIPPABLE_PREFIX_LEN: usize = 8;

/// True if `bytes` and `expected` agree for as far as both go.
pub(crate) fn matches_so_far(bytes: &[u8], expected: &[u8]) -> bool {
    bytes.starts_with(expected) || expected.starts_with(bytes)
}

fn append_crc(bytes: &mut Vec<u8>) {
    let crc = crc32fast::hash(bytes);
    bytes.extend(crc.to_le_bytes());
}

/// `bytes` without the CRC at their end, if it matches.
fn strip_crc(bytes: &[u8]) -> Option<&[u8]> {
    let (covered, crc) = bytes.split_last_chunk()?;
    if crc32fast::hash(covered) != u32::from_le_bytes(*crc) {
        return None;
    }
    Some(covered)
}

pub(crate) fn encode_header(marker: &SyncMarker) -> Vec<u8> {
    let mut header = [SIGNATURE.as_slice(), &VERSION.to_le_bytes(), marker].concat();
    append_crc(&mut header);
    header
}

/// Checks as much of a header as has arrived.
pub(crate) fn check_header(bytes: &[u8]) -> Result<(), Error> {
    if !matches_so_far(bytes, SIGNATURE) {
        return Err(Error::NotACapture);
    }
    let mut rest = bytes.get(SIGNATURE.len()..).unwrap_or_default();
    match take(&mut rest).map(u16::from_le_bytes) {
        Some(version) if version > VERSION => Err(Error::NewerVersion(version)),
        _ => Ok(()),
    }
}

/// The marker of a whole header, unless the header is damaged.
pub(crate) fn header_marker(header: &[u8; HEADER_LEN]) -> Option<SyncMarker> {
    strip_crc(header)?.last_chunk().copied()
}

/// Removes the first `N` bytes from `bytes`, and returns them.
fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let (field, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(*field)
}

/// An application's own summary of a chunk's records: a cache that this crate stores and checks
/// but does not look into.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Columns {
    /// The application's version of the layout. 0 means that there are none.
    pub version: u32,
    /// The summary.
    pub bytes: Vec<u8>,
}

/// Where a chunk lies and which frames it holds. The footer is the locator of an empty chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Locator {
    /// The chunk's offset in the file.
    pub offset: u64,
    /// Its compressed length. Its index follows at once.
    pub length: u32,
    /// The number of its first frame, counted from 1 over the capture.
    pub first_frame: u64,
    /// How many frames begin in it.
    pub frames: u32,
    /// The time of its first record.
    pub base_time: u64,
    /// The offset of the index before this one, or 0.
    pub previous: u64,
    pub(crate) marker: SyncMarker,
    pub(crate) chunk_crc: u32,
    pub(crate) columns_version: u32,
    pub(crate) columns_length: u32,
    pub(crate) columns_crc: u32,
}

impl Locator {
    /// The bytes from the start of an index to its columns.
    pub const LEN: usize = 80;

    /// What the length field of an index without columns holds.
    const BASE_FRAME_LENGTH: u32 = (Self::LEN - SKIPPABLE_PREFIX_LEN) as u32;

    pub(crate) fn encode(&self) -> Vec<u8> {
        let frame_length = Self::BASE_FRAME_LENGTH + self.columns_length;
        let mut bytes = [
            INDEX_MAGIC.as_slice(),
            &frame_length.to_le_bytes(),
            &self.marker,
            &self.offset.to_le_bytes(),
            &self.first_frame.to_le_bytes(),
            &self.base_time.to_le_bytes(),
            &self.previous.to_le_bytes(),
            &self.length.to_le_bytes(),
            &self.frames.to_le_bytes(),
            &self.chunk_crc.to_le_bytes(),
            &self.columns_version.to_le_bytes(),
            &self.columns_crc.to_le_bytes(),
        ]
        .concat();
        append_crc(&mut bytes);
        bytes
    }

    /// The locator at the start of `bytes`, if there is a valid one.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        if !bytes.starts_with(&INDEX_MAGIC) {
            return None;
        }
        let covered = strip_crc(bytes.get(..Self::LEN)?)?;
        let mut rest = &covered[INDEX_MAGIC.len()..];
        let frame_length = u32::from_le_bytes(take(&mut rest)?);
        let locator = Self {
            marker: take(&mut rest)?,
            offset: u64::from_le_bytes(take(&mut rest)?),
            first_frame: u64::from_le_bytes(take(&mut rest)?),
            base_time: u64::from_le_bytes(take(&mut rest)?),
            previous: u64::from_le_bytes(take(&mut rest)?),
            length: u32::from_le_bytes(take(&mut rest)?),
            frames: u32::from_le_bytes(take(&mut rest)?),
            chunk_crc: u32::from_le_bytes(take(&mut rest)?),
            columns_version: u32::from_le_bytes(take(&mut rest)?),
            columns_crc: u32::from_le_bytes(take(&mut rest)?),
            columns_length: frame_length.checked_sub(Self::BASE_FRAME_LENGTH)?,
        };
        let is_within_limits = locator.columns_length as usize <= COLUMNS_LIMIT
            && (1..FRAME_NUMBER_LIMIT).contains(&locator.first_frame);
        is_within_limits.then_some(locator)
    }

    /// The last valid locator in `bytes`, which are the end of a capture from offset `base` on.
    pub fn find_last(bytes: &[u8], base: u64) -> Option<Self> {
        for at in memmem::rfind_iter(bytes, &INDEX_MAGIC) {
            let Some(locator) = Self::parse(&bytes[at..]) else { continue };
            // The locator of a capture inside a payload does not sit at the end of its own chunk.
            let chunk_end = locator.offset.checked_add(locator.length.into());
            if chunk_end == Some(base + at as u64) {
                return Some(locator);
            }
        }
        None
    }

    /// Whether this is the footer, which a writer adds when it finishes.
    pub fn is_footer(&self) -> bool {
        self.length == 0
    }

    /// The number of the first frame after this chunk.
    pub fn next_frame(&self) -> u64 {
        self.first_frame + u64::from(self.frames)
    }

    /// The offset just past this index, where the next chunk begins.
    pub fn end(&self) -> u64 {
        self.offset.saturating_add(u64::from(self.length) + self.index_len() as u64)
    }

    pub(crate) fn index_len(&self) -> usize {
        Self::LEN + self.columns_length as usize
    }
}
