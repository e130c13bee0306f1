//! The version of the format, and the limits that `SPEC.md` sets.

/// The format version that this crate writes, and the newest that it reads.
pub const VERSION: u16 = 1;

/// The most bytes of one message that a capture holds. The rest is cut.
pub const MESSAGE_LIMIT: usize = 128 << 20;

/// The most bytes of one encoded record. A longer message is written as fragments.
pub const RECORD_LIMIT: usize = 8 << 20;

/// The most bytes that one chunk may decompress to.
pub const CHUNK_LIMIT: usize = 16 << 20;

/// The most records of one chunk, besides its own check and chunk records.
pub(crate) const CHUNK_RECORD_LIMIT: u32 = 1 << 19;

/// The most bytes of columns in one index.
pub const COLUMNS_LIMIT: usize = 16 << 20;

/// Keeps sums of frame numbers far from overflow, and exact in JSON.
pub(crate) const FRAME_NUMBER_LIMIT: u64 = 1 << 53;
