//! What a reader reports about the parts of a capture that it cannot trust.

use std::fmt;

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

impl fmt::Display for Damage {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { offset, first_frame, frames } = *self;
        write!(out, "the capture is damaged or cut off from byte {offset}")?;
        match frames {
            Some(0) => write!(out, ", before frame {first_frame}"),
            Some(1) => write!(out, ": frame {first_frame} is lost"),
            Some(count) => write!(out, ": frames {first_frame} to {} are lost", first_frame + count - 1),
            None => write!(out, ": any frames from {first_frame} on are lost"),
        }
    }
}
