//! One stream on the recorder's thread: decoded if need be, then framed.

use super::decoding::{Decoder, Encoding};
use super::framer::{Emit, Framer, Framing};
use mcpcap::{Body, EndCause, Gap, Payload, PayloadFlags, Record, Stream};

/// How an HTTP body becomes frames.
#[derive(Clone, Default)]
pub struct BodyShape {
    pub framing: Framing,
    pub encoding: Option<Encoding>,
    /// Only its size is recorded.
    pub is_withheld: bool,
    /// A stream that waits for whatever the server may send. Its opening and its end are frames.
    pub is_standing: bool,
}

enum Treatment {
    Plain,
    Decode(Decoder),
    /// Only the size is kept.
    Withhold(u64),
    /// The one frame of this body is over, whatever else comes.
    Ignore,
}

pub struct Track {
    pub framer: Framer,
    stream: Stream,
    treatment: Treatment,
    /// A body is a frame even if it is empty.
    is_body: bool,
}

impl Track {
    pub fn stdio(stream: Stream, keeps_frames_whole: bool) -> Self {
        let mut framer = Framer::new(stream, Framing::Lines);
        framer.keeps_frames_whole = keeps_frames_whole;
        Self { framer, stream, treatment: Treatment::Plain, is_body: false }
    }

    pub fn http(time: u64, stream: Stream, shape: BodyShape, emit: &mut impl Emit) -> Self {
        if shape.is_standing {
            emit(Record::frame(time, Body::Payload(Payload::new(stream, &[][..]))));
        }
        let is_body = matches!(shape.framing, Framing::Body);
        let mut framer = Framer::new(stream, shape.framing);
        let treatment = match shape.encoding.and_then(|encoding| Decoder::new(encoding).ok()) {
            _ if shape.is_withheld => Treatment::Withhold(0),
            Some(decoder) => {
                framer.flags |= PayloadFlags::DECODED;
                Treatment::Decode(decoder)
            }
            None => Treatment::Plain,
        };
        Self { framer, stream, treatment, is_body }
    }

    #[inline]
    pub fn push(&mut self, time: u64, bytes: &[u8], emit: &mut impl Emit) {
        match &mut self.treatment {
            Treatment::Plain => self.framer.push(time, bytes, emit),
            Treatment::Withhold(size) => *size += bytes.len() as u64,
            Treatment::Ignore => {}
            Treatment::Decode(decoder) => {
                let decoded = decoder.push(bytes, |bytes| {
                    self.framer.push(time, bytes, emit);
                    !self.framer.is_over_limit()
                });
                if let Err(error) = &decoded {
                    let reason = format!("a compressed body could not be decoded: {error}");
                    let unwritten = self.framer.interrupt(time, emit);
                    emit(Record::frame(time, Body::Gap(Gap::new(1, unwritten, reason))));
                }
                if decoded.is_err() || self.framer.is_over_limit() {
                    self.framer.end_frame(time, emit);
                    self.treatment = Treatment::Ignore;
                }
            }
        }
    }

    /// Some of its bytes were dropped. Gives how many unwritten ones go with them.
    pub fn interrupt(&mut self, time: u64, emit: &mut impl Emit) -> u64 {
        if self.is_body || matches!(self.treatment, Treatment::Decode(_)) {
            self.treatment = Treatment::Ignore;
        }
        self.framer.interrupt(time, emit)
    }

    pub fn end(mut self, time: u64, cause: EndCause, emit: &mut impl Emit) {
        let mut empty = Payload::new(self.stream, &[][..]);
        match self.treatment {
            Treatment::Ignore => {}
            Treatment::Withhold(size) => {
                (empty.flags, empty.original_size) = (PayloadFlags::REDACTED, Some(size));
                emit(Record::frame(time, Body::Payload(empty)));
            }
            _ if self.stream.exchange == 0 => self.framer.end_frame(time, emit),
            // Its receiver never got a body that broke off, or an event without its blank line.
            _ if cause != EndCause::Finished || !self.is_body => self.framer.leave_unfinished(emit),
            _ if self.framer.is_between_frames() => emit(Record::frame(time, Body::Payload(empty))),
            _ => self.framer.end_frame(time, emit),
        }
    }
}
