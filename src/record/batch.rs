//! What the queue carries from the taps to the recorder thread.

use super::clock::Timestamp;
use super::track::BodyShape;
use mcpcap::{Record, Stream};
use std::collections::BTreeSet;

/// The bytes that each of a batch's buffers keeps allocated while there is no traffic.
const IDLE_CAPACITY: usize = 64 << 10;

/// Everything that was queued between two turns of the recorder thread.
#[derive(Default)]
pub struct Batch {
    /// The contents of the [`Item::Bytes`], one after another.
    pub bytes: Vec<u8>,
    pub items: Vec<Item>,
    /// Roughly how much memory the batch uses, in bytes.
    pub size: usize,
}

impl Batch {
    pub fn shrink(&mut self) {
        self.bytes.shrink_to(IDLE_CAPACITY);
        self.items.shrink_to(IDLE_CAPACITY / size_of::<Item>());
    }
}

pub enum Item {
    /// One read from a stream: the next `length` of the batch's bytes.
    Bytes { time: Timestamp, stream: Stream, length: usize },
    /// An HTTP body begins.
    BodyStart { time: Timestamp, stream: Stream, shape: BodyShape },
    /// A record that needs no framing.
    Record(Record<'static>),
    /// Traffic passed unrecorded at this point.
    Loss(Box<Loss>),
}

/// A run of traffic that the queue did not take.
#[derive(Default)]
pub struct Loss {
    /// When the first of it passed.
    pub time: Timestamp,
    pub frames: u64,
    pub bytes: u64,
    /// The streams that it leaves a hole in.
    pub streams: BTreeSet<Stream>,
    pub reason: &'static str,
}
