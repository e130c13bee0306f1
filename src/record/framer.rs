//! Splits one stream's bytes into frames. A frame that takes long or grows large is written in
//! fragments, and one over the message limit is cut.

use super::clock::Timestamp;
use crate::index::capture::FRAGMENT_LIMIT;
use crate::protocol::sse;
use mcpcap::{Body, MESSAGE_LIMIT, Payload, PayloadFlags, Record, SseBlock, Stream};
use std::time::Duration;

/// How long bytes wait for the end of their frame. After that they are written as a fragment, so
/// that a server that forgot its newline shows while the client hangs.
const FRAGMENT_DELAY: Duration = Duration::from_millis(25);
/// How many of the last bytes of a cut frame are kept. They often hold its id.
const TAIL_LEN: usize = 256;
/// The bytes that stay allocated while there is no traffic.
const IDLE_CAPACITY: usize = 4096;

/// What ends a frame.
#[derive(Clone, Default)]
pub enum Framing {
    /// A newline.
    Lines,
    /// The blank line after a server-sent event.
    Events(sse::Boundaries),
    /// Nothing: the whole stream is one frame.
    #[default]
    Body,
}

impl Framing {
    pub fn events() -> Self {
        Self::Events(sse::Boundaries::default())
    }

    /// How many of the stream's next bytes complete the current frame, if they do.
    #[inline]
    pub fn find_end(&mut self, bytes: &[u8]) -> Option<usize> {
        match self {
            Self::Lines => memchr::memchr(b'\n', bytes).map(|newline| newline + 1),
            Self::Events(boundaries) => boundaries.find(bytes),
            Self::Body => None,
        }
    }
}

/// A callback that takes each finished record.
pub trait Emit: FnMut(Record<'_>) {}
impl<F: FnMut(Record<'_>)> Emit for F {}

pub struct Framer {
    stream: Stream,
    framing: Framing,
    /// The flags that every payload of this stream gets.
    pub flags: PayloadFlags,
    /// Turns fragments off. Redaction needs that, since a secret could straddle two.
    pub keeps_frames_whole: bool,
    /// The bytes of the current frame that have not been written.
    pending: Vec<u8>,
    /// When the first of the pending bytes arrived.
    pending_since: Timestamp,
    /// The size of the current frame so far, including what was written or cut.
    frame_size: u64,
    /// True if a fragment of the current frame has been written.
    has_fragment: bool,
    /// The latest bytes of the current frame, once it is over the limit.
    tail: Vec<u8>,
}

impl Framer {
    pub fn new(stream: Stream, framing: Framing) -> Self {
        let flags = match framing {
            Framing::Events(_) => PayloadFlags::SSE,
            Framing::Lines | Framing::Body => PayloadFlags::empty(),
        };
        Self {
            stream,
            framing,
            flags,
            keeps_frames_whole: false,
            pending: Vec::new(),
            pending_since: Timestamp::default(),
            frame_size: 0,
            has_fragment: false,
            tail: Vec::new(),
        }
    }

    /// Takes the stream's next bytes, and writes the frames that they complete.
    pub fn push(&mut self, time: Timestamp, mut bytes: &[u8], emit: &mut impl Emit) {
        while let Some(length) = self.framing.find_end(bytes) {
            let (frame, rest) = bytes.split_at(length);
            if self.is_between_frames() && length <= MESSAGE_LIMIT {
                // The usual case, a whole frame within one read, needs no copy.
                emit(self.make_record(time, Payload::new(self.stream, frame)));
            } else {
                self.buffer(time, frame);
                self.end_frame(time, emit);
            }
            bytes = rest;
        }
        self.buffer(time, bytes);
        if self.pending.len() >= FRAGMENT_LIMIT && !self.keeps_frames_whole {
            self.write_fragment(emit);
        }
    }

    /// Adds bytes to the current frame. Beyond the message limit, only the tail is kept.
    fn buffer(&mut self, time: Timestamp, bytes: &[u8]) {
        if self.pending.is_empty() {
            self.pending_since = time;
        }
        let room = (MESSAGE_LIMIT as u64).saturating_sub(self.frame_size) as usize;
        let (kept, overflow) = bytes.split_at(room.min(bytes.len()));
        self.pending.extend_from_slice(kept);

        let tail_start = overflow.len().saturating_sub(TAIL_LEN);
        self.tail.extend_from_slice(&overflow[tail_start..]);
        let excess = self.tail.len().saturating_sub(TAIL_LEN);
        self.tail.drain(..excess);

        self.frame_size += bytes.len() as u64;
    }

    pub fn is_between_frames(&self) -> bool {
        self.frame_size == 0
    }

    pub fn is_over_limit(&self) -> bool {
        self.frame_size > MESSAGE_LIMIT as u64
    }

    /// True if `block` begins a block of an event stream and carries no message, as a keep-alive
    /// comment does. Such a block is recorded, but is not a frame.
    fn is_dataless(&self, block: &[u8]) -> bool {
        self.flags.contains(PayloadFlags::SSE)
            && !self.has_fragment
            && block.len() < FRAGMENT_LIMIT
            && !sse::fields(block).any(|(name, value)| name == b"data" && !value.is_empty())
            && !sse::has_lost_data(block)
    }

    #[inline]
    fn make_record<'a>(&self, time: Timestamp, mut payload: Payload<'a>) -> Record<'a> {
        if payload.flags.is_empty() && self.is_dataless(&payload.bytes) {
            let block = SseBlock::new(self.stream.exchange, payload.bytes);
            return Record::unnumbered(time.as_micros(), Body::Sse(block));
        }
        payload.flags |= self.flags;
        let mut record = Record::frame(time.as_micros(), Body::Payload(payload));
        // Only the first fragment of a frame takes a number.
        record.numbered = !self.has_fragment;
        record
    }

    fn pending_payload(&self) -> Payload<'_> {
        Payload::new(self.stream, self.pending.as_slice())
    }

    fn write_fragment(&mut self, emit: &mut impl Emit) {
        let mut payload = self.pending_payload();
        payload.flags = PayloadFlags::MORE;
        emit(self.make_record(self.pending_since, payload));
        self.has_fragment = true;
        self.pending.clear();
    }

    /// Writes what is left of the current frame, if there is one.
    pub fn end_frame(&mut self, time: Timestamp, emit: &mut impl Emit) {
        if !self.is_between_frames() {
            let mut payload = self.pending_payload();
            if self.is_over_limit() {
                payload.flags = PayloadFlags::CUT;
                payload.original_size = Some(self.frame_size);
                payload.tail = self.tail.as_slice().into();
            }
            emit(self.make_record(time, payload));
        }
        self.reset();
    }

    /// Writes what there is of a frame whose end will never come.
    pub fn write_unfinished(&mut self, emit: &mut impl Emit) {
        if self.is_dataless(&self.pending) {
            self.end_frame(self.pending_since, emit);
        } else if !self.pending.is_empty() {
            self.write_fragment(emit);
        }
    }

    /// Gives up on the current frame, whose rest was dropped. If part of it is in the capture, it
    /// ends there as a cut frame. Otherwise all of it is lost, and its size so far is returned.
    pub fn interrupt(&mut self, time: Timestamp, emit: &mut impl Emit) -> u64 {
        let mut lost_bytes = 0;
        if self.has_fragment {
            let mut payload = self.pending_payload();
            payload.flags = PayloadFlags::CUT;
            payload.original_size = Some(self.frame_size);
            emit(self.make_record(time, payload));
        } else {
            lost_bytes = self.frame_size;
        }
        self.reset();
        lost_bytes
    }

    fn reset(&mut self) {
        self.frame_size = 0;
        self.has_fragment = false;
        self.pending.clear();
        self.tail.clear();
    }

    /// Writes the bytes that have waited long enough. True if some wait for a later tick.
    pub fn tick(&mut self, now: Timestamp, emit: &mut impl Emit) -> bool {
        if self.pending.is_empty() {
            return false;
        }
        if now.duration_since(self.pending_since) < FRAGMENT_DELAY {
            return true;
        }
        if self.is_dataless(&self.pending) {
            // Comments may keep a stream alive without a blank line. If they stayed pending, the
            // next event would get their time.
            if is_whole_comment_lines(&self.pending) {
                self.end_frame(self.pending_since, emit);
            }
        } else if !self.keeps_frames_whole {
            self.write_fragment(emit);
        }
        false
    }

    pub fn shrink(&mut self) {
        self.pending.shrink_to(IDLE_CAPACITY);
    }
}

fn is_whole_comment_lines(block: &[u8]) -> bool {
    block.ends_with(b"\n") && sse::fields(block).all(|(name, _)| name.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;
    use mcpcap::Channel;
    use proptest::prelude::*;

    #[derive(Debug)]
    struct Read {
        bytes: Vec<u8>,
        is_followed_by_pause: bool,
    }

    fn any_read() -> impl Strategy<Value = Read> {
        let byte = prop::sample::select(&b"\n\r\xff{a"[..]);
        let bytes = prop::collection::vec(byte, 1..9);
        (bytes, any::<bool>()).prop_map(|(bytes, is_followed_by_pause)| Read { bytes, is_followed_by_pause })
    }

    /// The frames that a framer makes of `reads`, each with its fragments joined.
    fn frames_of(reads: &[Read]) -> Vec<Vec<u8>> {
        let mut frames: Vec<Vec<u8>> = Vec::new();
        let emit = &mut |record: Record<'_>| {
            let Body::Payload(payload) = record.body else { panic!("lines are payloads") };
            if record.numbered {
                frames.push(Vec::new());
            }
            frames.last_mut().unwrap().extend_from_slice(&payload.bytes);
        };
        let start = Timestamp::default();
        let after_pause = Timestamp::from_micros(FRAGMENT_DELAY.as_micros() as u64);
        let mut framer = Framer::new(Stream::stdio(Channel::Stderr), Framing::Lines);
        for read in reads {
            framer.push(start, &read.bytes, emit);
            let now = if read.is_followed_by_pause { after_pause } else { start };
            framer.tick(now, emit);
        }
        framer.end_frame(start, emit);
        frames
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(300))]

        #[test]
        fn any_bytes_in_any_reads_come_back_as_lines(reads in prop::collection::vec(any_read(), 0..20)) {
            let sent: Vec<u8> = reads.iter().flat_map(|read| read.bytes.clone()).collect();
            let lines: Vec<_> = sent.split_inclusive(|&byte| byte == b'\n').collect();
            prop_assert_eq!(frames_of(&reads), lines);
        }
    }
}
