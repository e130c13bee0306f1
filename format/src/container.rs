//! The skippable zstd frames around the chunks: the header, the indexes and the footer.

use crate::error::Error;
use crate::limits::{COLUMNS_LIMIT, FRAME_NUMBER_LIMIT, VERSION};

pub(crate) type SyncMarker = [u8; 16];

pub(crate) const CHUNK_MAGIC: [u8; 4] = 0xFD2F_B528_u32.to_le_bytes();
pub(crate) const INDEX_MAGIC: [u8; 4] = 0x184D_2A5D_u32.to_le_bytes();
pub(crate) const HEADER_LEN: usize = 38;
/// The skippable frame's magic and length, then the name.
const SIGNATURE: &[u8; 16] = b"\x5c\x2a\x4d\x18\x1e\0\0\0MCPCAP\r\n";

pub(crate) fn encode_header(marker: &SyncMarker) -> Vec<u8> {
    let mut header = [SIGNATURE.as_slice(), &VERSION.to_le_bytes(), marker].concat();
    header.extend(crc32fast::hash(&header).to_le_bytes());
    header
}

/// Checks as much of a header as has arrived.
pub(crate) fn check_header(bytes: &[u8]) -> Result<(), Error> {
    if !bytes.iter().zip(SIGNATURE).all(|(byte, expected)| byte == expected) {
        return Err(Error::NotACapture);
    }
    match bytes.get(16..18).map(|field| u16::from_le_bytes([field[0], field[1]])) {
        Some(version) if version > VERSION => Err(Error::NewerVersion(version)),
        _ => Ok(()),
    }
}

/// The marker of a whole header, unless the header is damaged.
pub(crate) fn header_marker(header: &[u8; HEADER_LEN]) -> Option<SyncMarker> {
    let (covered, crc) = header.split_last_chunk()?;
    (crc32fast::hash(covered) == u32::from_le_bytes(*crc)).then_some(*covered.last_chunk()?)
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

    pub(crate) fn encode(&self) -> Vec<u8> {
        let frame_length = self.columns_length + Self::LEN as u32 - 8;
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
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    /// The locator at the start of `bytes`, if a sound one stands there.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let bytes: &[u8; Self::LEN] = bytes.first_chunk().filter(|bytes| bytes.starts_with(&INDEX_MAGIC))?;
        let short = |at: usize| Some(u32::from_le_bytes(*bytes[at..].first_chunk()?));
        let long = |at: usize| Some(u64::from_le_bytes(*bytes[at..].first_chunk()?));
        let locator = Self {
            columns_length: short(4)?.checked_sub(Self::LEN as u32 - 8)?,
            marker: *bytes[8..].first_chunk()?,
            offset: long(24)?,
            first_frame: long(32)?,
            base_time: long(40)?,
            previous: long(48)?,
            length: short(56)?,
            frames: short(60)?,
            chunk_crc: short(64)?,
            columns_version: short(68)?,
            columns_crc: short(72)?,
        };
        let sound = crc32fast::hash(&bytes[..76]) == short(76)?
            && locator.columns_length as usize <= COLUMNS_LIMIT
            && (1..FRAME_NUMBER_LIMIT).contains(&locator.first_frame);
        sound.then_some(locator)
    }

    /// The last sound locator in `bytes`, which are the end of a capture from offset `base` on.
    pub fn find_last(bytes: &[u8], base: u64) -> Option<Self> {
        memchr::memmem::rfind_iter(bytes, &INDEX_MAGIC).find_map(|at| {
            let locator = Self::parse(&bytes[at..])?;
            (locator.offset.checked_add(locator.length.into())? == base + at as u64).then_some(locator)
        })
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
