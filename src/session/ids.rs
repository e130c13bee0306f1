//! Indexes into a session's tables.

use serde::{Deserialize, Serialize};
use std::num::NonZeroU32;

/// Defines an index type that takes no more room inside an `Option`.
macro_rules! table_index {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub struct $name(NonZeroU32);

        impl $name {
            #[inline]
            pub const fn at(index: usize) -> Self {
                Self(NonZeroU32::MIN.saturating_add(index as u32))
            }

            #[inline]
            pub const fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }
    };
}

table_index! {
    /// A frame's place in its session. People know a frame by its
    /// [number](super::Session::number), which differs from this once frames have been lost.
    FrameId
}
table_index! { CallId }
table_index! { ConversationId }
table_index! { ExchangeId }

impl ConversationId {
    /// For traffic that shows neither a handshake nor modern metadata.
    pub const UNKNOWN: Self = Self::at(0);
}

/// Names one message: a frame, or one member of it if that is a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct MessageRef {
    pub frame: FrameId,
    pub(super) member: u16,
}

impl MessageRef {
    /// For a frame that is no batch.
    #[inline]
    pub(super) fn whole(frame: FrameId) -> Self {
        Self { frame, member: 0 }
    }

    /// The moment after a frame, which is no message. A call ends there if its HTTP exchange simply stops.
    pub(super) fn after(frame: FrameId) -> Self {
        Self { frame, member: u16::MAX }
    }

    #[inline]
    pub(super) fn is_after_frame(self) -> bool {
        self.member == u16::MAX
    }
}
