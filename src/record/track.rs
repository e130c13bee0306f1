//! One stream on the recorder thread: decompressed if need be, then split into frames.

use super::clock::Timestamp;
use super::decoding::{Decoder, Encoding};
use super::framer::{Emit, Framer, Framing};
use super::withheld::WithheldBody;
use mcpcap::{Body, EndCause, Gap, Payload, PayloadFlags, Record, Stream};
use std::ops::ControlFlow;

/// How an HTTP body becomes frames.
#[derive(Clone, Default)]
pub struct BodyShape {
    pub framing: Framing,
    pub encoding: Option<Encoding>,
    /// It holds credentials, so only its outline is recorded.
    pub is_withheld: bool,
    /// An event stream that a client opens with GET, for whatever the server may send. Its opening
    /// and its end are frames.
    pub is_long_lived: bool,
}

/// What happens to the stream's bytes.
enum Mode {
    /// They go to the framer as they are.
    Plain,
    /// They are decompressed first.
    Decode(Decoder),
    /// They are kept until the body ends, if it is small, and counted.
    Withhold(WithheldBody),
    /// They are dropped, since the body has been cut or can no longer be decoded.
    Ignore,
}

pub struct Track {
    pub framer: Framer,
    stream: Stream,
    mode: Mode,
    /// True for an HTTP body that is one frame, even if it is empty.
    is_single_frame: bool,
}

impl Track {
    pub fn stdio(stream: Stream) -> Self {
        let framer = Framer::new(stream, Framing::Lines);
        Self { framer, stream, mode: Mode::Plain, is_single_frame: false }
    }

    pub fn http(time: Timestamp, stream: Stream, shape: BodyShape, emit: &mut impl Emit) -> Self {
        if shape.is_long_lived {
            emit(frame(time, empty_payload(stream)));
        }
        let is_single_frame = matches!(shape.framing, Framing::Body);
        let mut framer = Framer::new(stream, shape.framing);
        let mode = if shape.is_withheld {
            Mode::Withhold(WithheldBody::new(shape.encoding))
        } else if let Some(encoding) = shape.encoding
            && let Ok(decoder) = Decoder::new(&encoding)
        {
            framer.flags |= PayloadFlags::DECODED;
            Mode::Decode(decoder)
        } else {
            Mode::Plain
        };
        Self { framer, stream, mode, is_single_frame }
    }

    #[inline]
    pub fn push(&mut self, time: Timestamp, bytes: &[u8], emit: &mut impl Emit) {
        match &mut self.mode {
            Mode::Plain => self.framer.push(time, bytes, emit),
            Mode::Decode(decoder) => {
                if decode(decoder, &mut self.framer, time, bytes, emit).is_break() {
                    self.framer.end_frame(time, emit);
                    self.mode = Mode::Ignore;
                }
            }
            Mode::Withhold(body) => body.push(bytes),
            Mode::Ignore => {}
        }
    }

    /// Notes that some of the stream was dropped. Returns how many earlier bytes are lost with it.
    pub fn interrupt(&mut self, time: Timestamp, emit: &mut impl Emit) -> u64 {
        if self.is_single_frame || matches!(self.mode, Mode::Decode(_)) {
            self.mode = Mode::Ignore;
        }
        self.framer.interrupt(time, emit)
    }

    /// Writes what is left at the end of the stream.
    pub fn end(mut self, time: Timestamp, cause: EndCause, emit: &mut impl Emit) {
        match self.mode {
            Mode::Plain | Mode::Decode(_) => self.write_last_frame(time, cause, emit),
            Mode::Withhold(body) => emit(frame(time, body.into_payload(self.stream))),
            Mode::Ignore => {}
        }
    }

    fn write_last_frame(&mut self, time: Timestamp, cause: EndCause, emit: &mut impl Emit) {
        let is_stdio = self.stream.exchange == 0;
        let is_complete_body = self.is_single_frame && cause == EndCause::Finished;
        if is_stdio {
            self.framer.end_frame(time, emit);
        } else if !is_complete_body {
            // A body that broke off, or an event without its blank line, never reached its receiver.
            self.framer.write_unfinished(emit);
        } else if self.framer.is_between_frames() {
            emit(frame(time, empty_payload(self.stream)));
        } else {
            self.framer.end_frame(time, emit);
        }
    }
}

/// Decompresses `encoded` into the framer. Breaks if the body is corrupt or expands beyond the limit.
fn decode(
    decoder: &mut Decoder,
    framer: &mut Framer,
    time: Timestamp,
    encoded: &[u8],
    emit: &mut impl Emit,
) -> ControlFlow<()> {
    let result = decoder.push(encoded, |decoded| {
        framer.push(time, decoded, emit);
        break_if_over_limit(framer)
    });
    if let Err(error) = result {
        let reason = format!("a compressed body could not be decoded: {error}");
        let lost_bytes = framer.interrupt(time, emit);
        let gap = Gap::new(1, lost_bytes, reason);
        emit(Record::frame(time.as_micros(), Body::Gap(gap)));
        return ControlFlow::Break(());
    }
    break_if_over_limit(framer)
}

fn break_if_over_limit(framer: &Framer) -> ControlFlow<()> {
    if framer.is_over_limit() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
}

fn empty_payload(stream: Stream) -> Payload<'static> {
    Payload::new(stream, b"".as_slice())
}

fn frame(time: Timestamp, payload: Payload<'_>) -> Record<'_> {
    Record::frame(time.as_micros(), Body::Payload(payload))
}
