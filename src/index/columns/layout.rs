//! The numbers that the encoder and the decoder of columns agree on.

use crate::protocol::peek::MessageKind;
use mcpcap::{Channel, EndCause};

pub const VERSION: u32 = 1;

/// The index of each column.
pub mod column {
    /// Kinds, flags and symbols.
    pub const SHAPE: usize = 0;
    pub const TIME: usize = 1;
    pub const POSITION: usize = 2;
    /// The sizes of payloads, then the lengths of the symbols.
    pub const SIZE: usize = 3;
    pub const ID: usize = 4;
    pub const EXCHANGE: usize = 5;
    /// Whole records, then the text of the symbols.
    pub const BYTES: usize = 6;
    pub const COUNT: usize = 7;
}

/// The parts of a row's tag, which is its first integer in the shape column.
pub mod row {
    pub const KIND_MASK: u64 = 0b1111;
    pub const MESSAGE: u64 = 0;
    pub const BATCH: u64 = 1;
    pub const ENDPOINT: u64 = 2;
    pub const OPAQUE: u64 = 3;
    pub const REQUEST: u64 = 4;
    pub const RESPONSE: u64 = 5;
    pub const SSE: u64 = 6;
    pub const END: u64 = 7;
    pub const RECORD: u64 = 8;

    pub const CHANNEL_SHIFT: u32 = 4;
    /// Applies after the shift.
    pub const CHANNEL_MASK: u64 = 0b11;
    pub const NUMBERED: u64 = 1 << 6;
    /// The payload's flags, event id and exchange follow. Most payloads on stdio have none.
    pub const HAS_EXTRAS: u64 = 1 << 7;
}

/// The parts of an envelope's tag, which is its first integer in the shape column.
pub mod message {
    pub const KIND_MASK: u64 = 0b111;
    /// The envelope's hints, identity and reference follow.
    pub const HAS_EXTRAS: u64 = 1 << 3;
}

// These enums are written as their discriminants, which index these tables.
pub const CHANNELS: [Channel; 3] = [Channel::ClientToServer, Channel::ServerToClient, Channel::Stderr];
pub const END_CAUSES: [EndCause; 4] =
    [EndCause::Finished, EndCause::Abandoned, EndCause::Failed, EndCause::Stopped];
pub const MESSAGE_KINDS: [MessageKind; 5] = [
    MessageKind::Invalid,
    MessageKind::Request,
    MessageKind::Notification,
    MessageKind::Result,
    MessageKind::Error,
];
