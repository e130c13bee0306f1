//! Joins the fragments of frames, and hands the frames out in the order of their numbers.

use crate::frame::Frame;
use crate::limits::MESSAGE_LIMIT;
use crate::record::{Body, Payload, PayloadFlags, Record, Stream};
use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

/// The most memory that frames may take while they wait for an earlier one to end. Without a limit,
/// one line that never gets its newline would hold back the whole capture.
const WAITING_LIMIT: usize = 64 << 20;

#[derive(Default)]
pub(crate) struct Assembler {
    /// Frames that expect more fragments, by number.
    unfinished: BTreeMap<u64, Frame>,
    /// The number of each stream's unfinished frame.
    unfinished_by_stream: HashMap<Stream, u64>,
    /// Frames that will not grow any more, by number.
    waiting: BTreeMap<u64, Frame>,
    waiting_size: usize,
}

impl Assembler {
    /// Takes a numbered record.
    pub fn begin_frame(&mut self, number: u64, record: Record<'_>) {
        let time = Duration::from_micros(record.time);
        let frame = Frame { number, time, body: record.into_owned().body };
        if let Body::Payload(payload) = &frame.body {
            // If the stream's previous frame is unfinished, its end was never recorded.
            self.close_stream(payload.stream);
            if payload.flags.contains(PayloadFlags::MORE) {
                self.unfinished_by_stream.insert(payload.stream, number);
                self.unfinished.insert(number, frame);
                return;
            }
        }
        self.add_waiting(frame);
    }

    /// Takes an unnumbered payload. It is ignored if the beginning of its frame was lost.
    pub fn continue_frame(&mut self, fragment: Payload<'_>) {
        let stream = fragment.stream;
        let Some(joined) = self.unfinished_payload(stream) else { return };
        if joined.bytes.len() + fragment.bytes.len() > MESSAGE_LIMIT {
            self.close_stream(stream);
            return;
        }
        joined.bytes.to_mut().extend_from_slice(&fragment.bytes);
        joined.flags = joined.flags.difference(PayloadFlags::MORE) | fragment.flags;
        joined.original_size = fragment.original_size;
        joined.tail = fragment.tail.into_owned().into();
        if !joined.flags.contains(PayloadFlags::MORE) {
            self.close_stream(stream);
        }
    }

    /// Stops waiting for fragments. The unfinished frames keep their `MORE` flag.
    pub fn close_all(&mut self) {
        self.unfinished_by_stream.clear();
        while let Some((_, frame)) = self.unfinished.pop_first() {
            self.add_waiting(frame);
        }
    }

    /// The next frame, unless it has to wait for an earlier one.
    pub fn pop(&mut self) -> Option<Frame> {
        let next = self.waiting.first_entry()?;
        let is_behind_unfinished = self.unfinished.keys().next().is_some_and(|number| number < next.key());
        if is_behind_unfinished && self.waiting_size <= WAITING_LIMIT {
            return None;
        }
        let frame = next.remove();
        self.waiting_size -= size_in_memory(&frame);
        Some(frame)
    }

    fn unfinished_payload(&mut self, stream: Stream) -> Option<&mut Payload<'static>> {
        let number = self.unfinished_by_stream.get(&stream)?;
        match &mut self.unfinished.get_mut(number)?.body {
            Body::Payload(payload) => Some(payload),
            _ => None,
        }
    }

    /// Stops waiting for fragments of the stream's unfinished frame, if it has one.
    fn close_stream(&mut self, stream: Stream) {
        if let Some(number) = self.unfinished_by_stream.remove(&stream)
            && let Some(frame) = self.unfinished.remove(&number)
        {
            self.add_waiting(frame);
        }
    }

    fn add_waiting(&mut self, frame: Frame) {
        self.waiting_size += size_in_memory(&frame);
        self.waiting.insert(frame.number, frame);
    }
}

/// Roughly: the text of an event is not counted.
fn size_in_memory(frame: &Frame) -> usize {
    size_of::<Frame>() + frame.bytes().len()
}
