//! The crate's error type.

use crate::damage::Damage;
use crate::limits::{RECORD_LIMIT, VERSION};

/// Why a capture, or a part of one, could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input has no bytes at all.
    #[error("the file is empty")]
    Empty,
    /// The input does not begin with the signature.
    #[error("not a capture: it lacks the .mcpcap signature")]
    NotACapture,
    /// The input ends before its header does.
    #[error("the capture is cut off inside its header")]
    CutHeader,
    /// A later release wrote the capture.
    #[error("the capture has format version {0} and this build reads up to {VERSION}; upgrade mcpsnoop")]
    NewerVersion(u16),
    /// A chunk fails to decompress or to match its checksums.
    #[error("the chunk is damaged")]
    DamagedChunk,
    /// The bytes are not the record that their kind announces.
    #[error("a record is malformed")]
    MalformedRecord,
    /// A record to be written is over [`RECORD_LIMIT`].
    #[error("a record of {0} bytes is over the limit of {RECORD_LIMIT}")]
    RecordTooLarge(usize),
    /// The underlying reader or writer failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// [`Frames`](crate::Frames) met damage, and goes on with what follows it. The other readers
    /// report damage as a value.
    #[error("{0}")]
    Damaged(Damage),
}
