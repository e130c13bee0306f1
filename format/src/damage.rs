//! What a reader reports about the parts of a capture that it cannot trust.

/// A stretch of the capture that is damaged or cut off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Damage {
    /// The offset of the chunk or index in which it begins.
    pub offset: u64,
    /// The number of the first frame that it may have cost.
    pub first_frame: u64,
    /// How many frames it cost, or `None` if nothing follows to tell.
    pub frames: Option<u64>,
}
