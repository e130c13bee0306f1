//! Splits one stream's bytes into frames, and frames that take long or grow large into fragments.

use crate::index::capture::FRAGMENT_LIMIT;
use crate::protocol::sse;
use mcpcap::{Body, MESSAGE_LIMIT, Payload, PayloadFlags, Record, SseBlock, Stream};

/// How long bytes wait for the end of their frame, in microseconds. After that they are written, so
/// that a server that forgot its newline shows while the client hangs.
const PATIENCE: u64 = 25_000;
const TAIL_LEN: usize = 256;

#[derive(Clone, Default)]
pub enum Framing {
    Lines,
    Events(sse::Boundaries),
    /// The whole stream is one frame.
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
            Self::Lines => memchr::memchr(b'\n', bytes).map(|at| at + 1),
            Self::Events(boundaries) => boundaries.find(bytes),
            Self::Body => None,
        }
    }
}

pub trait Emit: FnMut(Record<'_>) {}
impl<F: FnMut(Record<'_>)> Emit for F {}

pub struct Framer {
    stream: Stream,
    framing: Framing,
    /// What every payload of this stream is marked with.
    pub flags: PayloadFlags,
    /// Writes no fragments, since a secret could straddle two.
    pub keeps_frames_whole: bool,
    pending: Vec<u8>,
    pending_since: u64,
    /// The current frame's bytes on the wire so far.
    seen: u64,
    /// Whether a fragment of it has been written.
    begun: bool,
    /// Its latest bytes, once it is over the limit.
    tail: Vec<u8>,
}

impl Framer {
    pub fn new(stream: Stream, framing: Framing) -> Self {
        Self {
            stream,
            flags: if matches!(framing, Framing::Events(_)) {
                PayloadFlags::SSE
            } else {
                PayloadFlags::empty()
            },
            keeps_frames_whole: false,
            framing,
            pending: Vec::new(),
            pending_since: 0,
            seen: 0,
            begun: false,
            tail: Vec::new(),
        }
    }

    pub fn push(&mut self, time: u64, mut bytes: &[u8], emit: &mut impl Emit) {
        while let Some(length) = self.framing.find_end(bytes) {
            let frame;
            (frame, bytes) = bytes.split_at(length);
            if self.seen == 0 && length <= MESSAGE_LIMIT {
                emit(self.record(time, Payload::new(self.stream, frame)));
            } else {
                self.hold(time, frame);
                self.end_frame(time, emit);
            }
        }
        self.hold(time, bytes);
        if self.pending.len() >= FRAGMENT_LIMIT && !self.keeps_frames_whole {
            self.write_fragment(emit);
        }
    }

    fn hold(&mut self, time: u64, bytes: &[u8]) {
        if self.pending.is_empty() {
            self.pending_since = time;
        }
        let room = (MESSAGE_LIMIT as u64).saturating_sub(self.seen) as usize;
        let (kept, beyond) = bytes.split_at(room.min(bytes.len()));
        self.pending.extend_from_slice(kept);
        self.tail.extend_from_slice(&beyond[beyond.len().saturating_sub(TAIL_LEN)..]);
        self.tail.drain(..self.tail.len().saturating_sub(TAIL_LEN));
        self.seen += bytes.len() as u64;
    }

    pub fn is_between_frames(&self) -> bool {
        self.seen == 0
    }

    pub fn is_over_limit(&self) -> bool {
        self.seen > MESSAGE_LIMIT as u64
    }

    /// Whether these are the first bytes of a block of an event stream, and deliver nothing.
    fn is_dataless(&self, block: &[u8]) -> bool {
        self.flags.contains(PayloadFlags::SSE)
            && !self.begun
            && block.len() < FRAGMENT_LIMIT
            && !sse::fields(block).any(|(name, value)| name == b"data" && !value.is_empty())
            && !sse::has_lost_data(block)
    }

    #[inline]
    fn record<'a>(&self, time: u64, mut payload: Payload<'a>) -> Record<'a> {
        if payload.flags.is_empty() && self.is_dataless(&payload.bytes) {
            return Record::unnumbered(time, Body::Sse(SseBlock::new(self.stream.exchange, payload.bytes)));
        }
        payload.flags |= self.flags;
        let mut record = Record::frame(time, Body::Payload(payload));
        record.numbered = !self.begun;
        record
    }

    fn write_fragment(&mut self, emit: &mut impl Emit) {
        let mut payload = Payload::new(self.stream, self.pending.as_slice());
        payload.flags = PayloadFlags::MORE;
        emit(self.record(self.pending_since, payload));
        self.begun = true;
        self.pending.clear();
    }

    /// Writes what is left of the current frame, if there is one.
    pub fn end_frame(&mut self, time: u64, emit: &mut impl Emit) {
        if self.seen > 0 {
            let mut payload = Payload::new(self.stream, self.pending.as_slice());
            if self.is_over_limit() {
                payload.flags = PayloadFlags::CUT;
                (payload.original_size, payload.tail) = (Some(self.seen), self.tail.as_slice().into());
            }
            emit(self.record(time, payload));
        }
        self.reset();
    }

    /// Writes what there is of a frame whose end will never come.
    pub fn leave_unfinished(&mut self, emit: &mut impl Emit) {
        if self.is_dataless(&self.pending) {
            self.end_frame(self.pending_since, emit);
        } else if !self.pending.is_empty() {
            self.write_fragment(emit);
        }
    }

    /// The rest of the current frame was dropped. Gives how many unwritten bytes go with it.
    pub fn interrupt(&mut self, time: u64, emit: &mut impl Emit) -> u64 {
        let unwritten = if self.begun { 0 } else { self.seen };
        if self.begun {
            let mut payload = Payload::new(self.stream, self.pending.as_slice());
            (payload.flags, payload.original_size) = (PayloadFlags::CUT, Some(self.seen));
            emit(self.record(time, payload));
        }
        self.reset();
        unwritten
    }

    fn reset(&mut self) {
        (self.seen, self.begun) = (0, false);
        self.pending.clear();
        self.tail.clear();
    }

    /// Writes bytes that have waited long enough, and says whether any are still waiting.
    pub fn tick(&mut self, now: u64, emit: &mut impl Emit) -> bool {
        if self.pending.is_empty() || now.saturating_sub(self.pending_since) < PATIENCE {
            return !self.pending.is_empty();
        }
        if self.is_dataless(&self.pending) {
            // Comments may keep a stream alive without a blank line. They must not time the next event.
            if self.pending.ends_with(b"\n") && sse::fields(&self.pending).all(|(name, _)| name.is_empty()) {
                self.end_frame(self.pending_since, emit);
            }
        } else if !self.keeps_frames_whole {
            self.write_fragment(emit);
        }
        false
    }

    pub fn shrink(&mut self) {
        self.pending.shrink_to(4096);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(300))]

        #[test]
        fn any_bytes_in_any_reads_come_back_as_lines(
            reads in prop::collection::vec((prop::collection::vec(prop::sample::select(&b"\n\r\xff{a"[..]), 1..9), any::<bool>()), 0..20),
        ) {
            let mut frames: Vec<Vec<u8>> = Vec::new();
            let emit = &mut |record: Record<'_>| {
                let Body::Payload(payload) = record.body else { panic!() };
                frames.extend(record.numbered.then(Vec::new));
                frames.last_mut().unwrap().extend(&*payload.bytes);
            };
            let mut framer = Framer::new(Stream::stdio(mcpcap::Channel::Stderr), Framing::Lines);
            for (bytes, stalls) in &reads {
                framer.push(0, bytes, emit);
                framer.tick(if *stalls { PATIENCE } else { 0 }, emit);
            }
            framer.end_frame(0, emit);
            let sent: Vec<u8> = reads.into_iter().flat_map(|read| read.0).collect();
            prop_assert_eq!(frames, sent.split_inclusive(|&byte| byte == b'\n').collect::<Vec<_>>());
        }
    }
}
