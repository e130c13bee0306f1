//! Turns entries into frames, and hands their messages to pairing.

use super::pairing::{Arrival, Pairing};
use super::rounds::Rounds;
use super::{Frame, FrameFlags, FrameId, Kind, Message, MessageRef, Session, Side, State, Time};
use crate::index::Entry;
use crate::index::entry::{Content, Fact, PayloadFact};
use crate::json::{Json, JsonBuf};
use crate::protocol::Envelope;
use crate::protocol::peek::{MessageKind, Peek};
use crate::source::{Batch, Location, Update};
use anyhow::{Result, ensure};
use foldhash::HashMap;
use mcpcap::{Body, Channel, PayloadFlags, Record, Stream};

/// Frames are counted in 32 bits.
const FRAME_LIMIT: usize = 4_000_000_000;
/// A capture is refused once its tables take both this many bytes and this many times its own size.
const EXPANSION_LIMIT: (usize, u64) = (900 << 20, 100);

/// What a session needs only while it grows.
#[derive(Default)]
pub struct Building {
    unfinished: HashMap<Stream, FrameId>,
    closed: bool,
    /// Roughly, the bytes of the records that are kept whole.
    kept_bytes: usize,
    pub comments: Vec<String>,
    pub pairing: Pairing,
    pub rounds: Rounds,
}

impl Session {
    pub fn apply(&mut self, update: Update) -> Result<()> {
        match update {
            Update::Entries(batch) => return self.add_batch(batch),
            Update::Damage(damage) => {
                // The rest of these frames was in what is lost, which is no fault of their sender.
                for (_, frame) in self.building.unfinished.extract_if(|_, _| damage.frames != Some(0)) {
                    self.frames[frame.index()].flags |= FrameFlags::CUT;
                }
                self.damage.push(damage);
            }
            Update::Footer => self.building.closed = true,
            Update::CaughtUp | Update::Ended if self.building.closed => self.state = State::Closed,
            Update::CaughtUp => self.state = State::Live,
            Update::Ended => self.state = State::Unclosed,
        }
        Ok(())
    }

    fn add_batch(&mut self, mut batch: Batch) -> Result<()> {
        self.ensure_room(batch.chunk_offset)?;
        self.frames.reserve(batch.entries.len());
        if self.number(FrameId::at(self.frames.len())) < batch.first_frame {
            self.numbering.push((self.frames.len(), batch.first_frame));
        }
        let translation = self.symbols.absorb(&batch.symbols);
        for entry in &mut batch.entries {
            entry.translate(&translation);
            self.add_entry(entry, Location::new(batch.chunk_offset, entry.position));
        }
        Ok(())
    }

    fn ensure_room(&self, bytes_read: u64) -> Result<()> {
        ensure!(self.frames.len() < FRAME_LIMIT, "the capture has more than {FRAME_LIMIT} frames");
        let weight = size_of_val(&*self.frames)
            + self.http.weight()
            + self.symbols.weight()
            + self.building.kept_bytes;
        let (bytes, factor) = EXPANSION_LIMIT;
        let is_plausible = weight < bytes || (weight as u64) < bytes_read.saturating_mul(factor);
        ensure!(is_plausible, "the capture expands to over {} MiB and {factor} times its size", bytes >> 20);
        Ok(())
    }

    #[inline]
    fn add_entry(&mut self, entry: &Entry, location: Location) {
        let time = Time::from_micros(entry.time);
        self.last_time = self.last_time.max(time);
        match &entry.fact {
            Fact::Payload(payload) if entry.numbered => self.begin_frame(time, location, payload),
            Fact::Payload(payload) => self.continue_frame(location, payload),
            Fact::Request(request) => self.open_exchange(request, location),
            Fact::Response(response) => self.answer_exchange(response, location),
            Fact::Sse { exchange, event_id } => _ = self.note_event_id(*exchange, *event_id, None),
            Fact::End { stream, cause } => self.end_stream(*stream, *cause, None),
            Fact::Record(record) => self.add_record(record, location),
        }
    }

    #[inline]
    fn push_frame(&mut self, frame: Frame, exchange: u64) -> FrameId {
        let id = FrameId::at(self.frames.len());
        self.frames.push(frame);
        if exchange != 0 {
            self.http.assign(id, exchange);
        }
        id
    }

    #[inline]
    fn begin_frame(&mut self, time: Time, location: Location, payload: &PayloadFact) {
        let kind = if payload.stream.channel == Channel::Stderr { Kind::Stderr } else { Kind::Invalid };
        let from = Some(Side::sending(payload.stream.channel));
        let frame = self.push_frame(Frame::new(time, location, from, kind), payload.stream.exchange);
        if payload.flags.contains(PayloadFlags::MORE) {
            self.frames[frame.index()].flags = FrameFlags::UNFINISHED | FrameFlags::FRAGMENTED;
            self.set_size(frame, payload.size);
            self.fragments.insert(frame, vec![location]);
            self.building.unfinished.insert(payload.stream, frame);
        } else {
            self.finish_frame(frame, payload);
        }
    }

    fn continue_frame(&mut self, location: Location, payload: &PayloadFact) {
        let Some(&frame) = self.building.unfinished.get(&payload.stream) else { return };
        self.fragments.entry(frame).or_default().push(location);
        if payload.flags.contains(PayloadFlags::MORE) {
            self.set_size(frame, self.size(frame).saturating_add(payload.size));
        } else {
            self.building.unfinished.remove(&payload.stream);
            self.frames[frame.index()].flags.remove(FrameFlags::UNFINISHED);
            self.finish_frame(frame, payload);
        }
    }

    #[inline]
    fn set_size(&mut self, frame: FrameId, size: u64) {
        self.frames[frame.index()].size = size.try_into().unwrap_or(u32::MAX);
        if size >= u32::MAX.into() {
            self.huge_sizes.insert(frame, size);
        }
    }

    #[inline]
    fn finish_frame(&mut self, frame: FrameId, payload: &PayloadFact) {
        self.set_size(frame, payload.size);
        if payload.flags.contains(PayloadFlags::CUT) {
            self.frames[frame.index()].flags |= FrameFlags::CUT;
            self.cut_frames.push(frame);
        }
        if payload.flags.contains(PayloadFlags::REDACTED) {
            self.frames[frame.index()].flags |= FrameFlags::REDACTED;
        }
        let exchange = payload.stream.exchange;
        if exchange != 0
            && let Some(original) = self.note_event_id(exchange, payload.event_id, Some(frame))
        {
            return self.repeat_frame(original, frame);
        }
        let from = Side::sending(payload.stream.channel);
        let arrival = Arrival { at: MessageRef::whole(frame), size: self[frame].size, from, exchange };
        let message = match &payload.content {
            Content::Peeked(Peek::One(envelope)) if envelope.kind != MessageKind::Invalid => {
                self.pair(arrival, envelope)
            }
            Content::Peeked(Peek::Batch(members)) => self.add_members(arrival, members),
            _ if exchange != 0 => self.add_plain_http(arrival, payload),
            _ => return,
        };
        self.frames[frame.index()].set_message(message);
    }

    /// A resumed stream has delivered an event again, whose messages must not pair twice.
    fn repeat_frame(&mut self, original: FrameId, frame: FrameId) {
        let message = self[original].message(frame);
        self.frames[frame.index()].set_message(message);
        self.frames[frame.index()].flags |= FrameFlags::REPEATED;
        if let Some(mut members) = self.batches.get(&original).cloned() {
            for member in &mut members {
                member.at.frame = frame;
            }
            self.frames[frame.index()].flags |= FrameFlags::BATCH;
            self.batches.insert(frame, members);
        }
    }

    /// Gives the first member that is a message.
    fn add_members(&mut self, batch: Arrival, envelopes: &[Envelope]) -> Message {
        let frame = batch.at.frame;
        let bytes = self.payloads().bytes(frame).unwrap_or_default().into_owned();
        let mut texts = Json::from_bytes(&bytes).unwrap_or(Json::NULL).elements();
        self.frames[frame.index()].flags |= FrameFlags::BATCH;
        for (member, envelope) in (0..=u16::MAX).zip(envelopes) {
            let size = texts.next().map_or(0, |json| json.text().len() as u32);
            let message = self.pair(Arrival { at: MessageRef { frame, member }, size, ..batch }, envelope);
            self.batches.entry(frame).or_default().push(message);
        }
        let first = self.messages(frame).find(|member| member.kind.is_message());
        first.unwrap_or(Message::bare(batch.at, Kind::Invalid))
    }

    /// Reads a control message. One that is cut is simply not understood.
    pub(super) fn read_json(&self, message: MessageRef) -> Option<JsonBuf> {
        self.payloads().with_any_json(message, |json| Some(json.to_buf())).ok()?
    }

    fn anchor_clock(&mut self, time: u64, wall: i64) {
        // It holds for every frame that follows, even one that was stamped a moment earlier.
        let valid_from =
            self.frames.last().map_or(Time::START, |frame| frame.time + std::time::Duration::from_micros(1));
        self.clock.set(Time::from_micros(time), wall, valid_from);
    }

    fn add_record(&mut self, record: &Record<'static>, location: Location) {
        let mut encoded = Vec::new();
        record.encode(&mut encoded);
        self.building.kept_bytes += 3 * (size_of::<Record<'_>>() + encoded.len());
        let exchange = if let Body::End(end) = &record.body { end.stream.exchange } else { 0 };
        let frame = record.numbered.then(|| {
            self.push_frame(Frame::new(Time::from_micros(record.time), location, None, Kind::Event), exchange)
        });
        self.events.extend(frame.map(|frame| (frame, record.body.clone())));
        match &record.body {
            Body::Start(start) => {
                self.start = (**start).clone();
                self.anchor_clock(record.time, start.wall);
            }
            Body::Clock(wall) => self.anchor_clock(record.time, *wall),
            Body::End(end) => self.end_stream(end.stream, end.cause, frame),
            Body::Exit(exit) => self.exit = frame.map(|frame| (frame, exit.clone())),
            Body::Comment(text) => self.building.comments.push(text.clone()),
            _ => {}
        }
    }
}
