//! Records HTTP traffic that has already happened. It is split into frames and loses its credentials just
//! as live traffic does.

use super::clock::Timestamp;
use super::framer::{Emit, Framing};
use super::track::{BodyShape, Track};
use crate::index::capture::CaptureWriter;
use crate::protocol::header;
use crate::redact::http::Withholder;
use crate::text::units;
use anyhow::Result;
use chrono::{DateTime, Utc};
use mcpcap::{
    Body, Channel, End, EndCause, Gap, Header, PayloadFlags, Record, RequestHead, ResponseHead, Start, Stream,
};
use std::collections::HashMap;
use std::io::Write;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ResponseKind {
    /// One frame.
    Whole,
    /// One frame with only its outline.
    Withheld,
    Stream,
    /// An event stream that was opened with GET.
    LongLivedStream,
}

/// Takes the parts of exchanges in the order of their times, with their bodies already decompressed.
pub struct Transcript<W: Write> {
    output: Output<W>,
    /// The responses that are open, by exchange.
    responses: HashMap<u64, Track>,
}

struct Output<W: Write> {
    capture: CaptureWriter<W>,
    withholder: Withholder,
    started: DateTime<Utc>,
    /// The first error, kept for [`Transcript::finish`].
    error: Option<mcpcap::Error>,
}

impl<W: Write> Transcript<W> {
    pub fn new(output: W, start: Start) -> Result<Self> {
        let started = units::wall(start.wall);
        let mut capture = CaptureWriter::new(output)?;
        capture.write(&Record::unnumbered(0, Body::Start(start.into())))?;
        let output = Output { capture, withholder: Withholder::default(), started, error: None };
        Ok(Self { output, responses: HashMap::new() })
    }

    /// `body` is `None` if it is not known.
    pub fn request(
        &mut self,
        time: DateTime<Utc>,
        head: RequestHead,
        body: Option<&[u8]>,
        is_withheld: bool,
    ) {
        let stamp = self.output.stamp(time);
        let emit = &mut self.output.emitter(time);
        let stream = Stream { channel: Channel::ClientToServer, exchange: head.exchange };
        let flags = flags_for(&head.headers);
        emit(Record::unnumbered(stamp.as_micros(), Body::RequestHead(head.into())));
        let Some(body) = body else { return };

        let mut track = Track::http(stamp, stream, BodyShape { is_withheld, ..BodyShape::default() }, emit);
        track.framer.flags |= flags;
        track.push(stamp, body, emit);
        track.end(stamp, EndCause::Finished, emit);
        emit(Record::unnumbered(stamp.as_micros(), Body::End(End::new(stream, EndCause::Finished))));
    }

    pub fn response(&mut self, time: DateTime<Utc>, head: ResponseHead, kind: ResponseKind) {
        let stamp = self.output.stamp(time);
        let emit = &mut self.output.emitter(time);
        let stream = Stream { channel: Channel::ServerToClient, exchange: head.exchange };
        let flags = flags_for(&head.headers);
        emit(Record::unnumbered(stamp.as_micros(), Body::ResponseHead(head.into())));

        let is_stream = matches!(kind, ResponseKind::Stream | ResponseKind::LongLivedStream);
        let shape = BodyShape {
            framing: if is_stream { Framing::events() } else { Framing::Body },
            encoding: None,
            is_withheld: kind == ResponseKind::Withheld,
            is_long_lived: kind == ResponseKind::LongLivedStream,
        };
        let mut track = Track::http(stamp, stream, shape, emit);
        track.framer.flags |= flags;
        self.responses.insert(stream.exchange, track);
    }

    pub fn response_bytes(&mut self, time: DateTime<Utc>, exchange: u64, bytes: &[u8]) {
        if let Some(track) = self.responses.get_mut(&exchange) {
            track.push(self.output.stamp(time), bytes, &mut self.output.emitter(time));
        }
    }

    /// Ends an exchange, whether or not it has had a response.
    pub fn end(&mut self, time: DateTime<Utc>, exchange: u64, cause: EndCause, detail: String) {
        let stamp = self.output.stamp(time);
        let emit = &mut self.output.emitter(time);
        if let Some(track) = self.responses.remove(&exchange) {
            track.end(stamp, cause, emit);
        }
        let is_frame = !matches!(cause, EndCause::Finished | EndCause::Stopped) || !detail.is_empty();
        let mut end = End::new(Stream { channel: Channel::ServerToClient, exchange }, cause);
        end.detail = detail;
        let mut record = Record::frame(stamp.as_micros(), Body::End(end));
        record.numbered = is_frame;
        emit(record);
    }

    pub fn gap(&mut self, time: DateTime<Utc>, reason: String) {
        let record = Record::frame(self.output.stamp(time).as_micros(), Body::Gap(Gap::new(0, 0, reason)));
        self.output.emitter(time)(record);
    }

    pub fn finish(mut self) -> Result<()> {
        if let Some(error) = self.output.error {
            return Err(error.into());
        }
        Ok(self.output.capture.finish()?)
    }
}

impl<W: Write> Output<W> {
    fn stamp(&self, time: DateTime<Utc>) -> Timestamp {
        let since_start = (time - self.started).to_std().unwrap_or_default();
        Timestamp::from_micros(since_start.as_micros() as u64)
    }

    fn emitter(&mut self, time: DateTime<Utc>) -> impl Emit {
        move |mut record: Record<'_>| {
            self.withholder.withhold(&mut record, || time);
            if let Err(error) = self.capture.write(&record) {
                self.error.get_or_insert(error);
            }
        }
    }
}

fn flags_for(headers: &[Header]) -> PayloadFlags {
    match header(headers, "content-encoding") {
        None | Some("identity") => PayloadFlags::empty(),
        Some(_) => PayloadFlags::DECODED,
    }
}
