//! How those who forward traffic show it to the recorder.

use super::framer::Framing;
use super::queue::{Item, Queue};
use super::track::BodyShape;
use mcpcap::{Body, Channel, End, EndCause, Header, Record, RequestHead, ResponseHead, Stream};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub struct Taps {
    queue: Arc<Queue>,
    exchanges: AtomicU64,
}

fn weight(headers: &[Header]) -> usize {
    headers.iter().map(|(name, value)| size_of::<Header>() + name.len() + value.len()).sum()
}

impl Taps {
    pub(super) fn new(queue: Arc<Queue>) -> Self {
        Self { queue, exchanges: AtomicU64::new(0) }
    }

    pub fn stdio(&self, channel: Channel) -> Tap {
        let (queue, stream) = (Arc::clone(&self.queue), Stream::stdio(channel));
        Tap {
            queue,
            stream,
            framing: Framing::Lines,
            inside_lost_frame: false,
            is_recorded: true,
            is_standing: false,
        }
    }

    /// Numbers and records a head. If the queue has no room for it, the whole exchange is a gap.
    pub fn exchange(&self, mut head: RequestHead) -> ExchangeTap {
        let (exchange, weight) =
            (self.exchanges.fetch_add(1, Ordering::Relaxed) + 1, weight(&head.headers) + head.url.len());
        head.exchange = exchange;
        let (mut state, is_recorded) = self.queue.admit(weight);
        if is_recorded {
            state.push(
                Item::Record(Record::unnumbered(self.queue.now(), Body::RequestHead(head.into()))),
                weight,
            );
        }
        self.queue.release(state);
        ExchangeTap { queue: Arc::clone(&self.queue), exchange, is_recorded }
    }
}

pub struct ExchangeTap {
    queue: Arc<Queue>,
    exchange: u64,
    is_recorded: bool,
}

impl ExchangeTap {
    pub fn respond(&self, mut head: ResponseHead) {
        head.exchange = self.exchange;
        if self.is_recorded {
            self.queue.keep(weight(&head.headers), |time| {
                Item::Record(Record::unnumbered(time, Body::ResponseHead(head.into())))
            });
        }
    }

    pub fn body(&self, channel: Channel, shape: BodyShape) -> Tap {
        let (stream, is_recorded, is_standing) =
            (Stream { channel, exchange: self.exchange }, self.is_recorded, shape.is_standing);
        // Nothing after a hole in an encoded body can be decoded.
        let framing = if shape.encoding.is_some() { Framing::Body } else { shape.framing.clone() };
        if is_recorded {
            self.queue.keep(0, |time| Item::Open { time, stream, shape });
        }
        Tap {
            queue: Arc::clone(&self.queue),
            stream,
            framing,
            inside_lost_frame: false,
            is_recorded,
            is_standing,
        }
    }
}

/// Records one stream. Show it each read *before* forwarding that read, or a response could be
/// recorded before its request.
pub struct Tap {
    queue: Arc<Queue>,
    stream: Stream,
    /// Only looks at dropped bytes: it counts their frames and finds where to take up again.
    framing: Framing,
    inside_lost_frame: bool,
    is_recorded: bool,
    is_standing: bool,
}

impl Tap {
    pub fn record(&mut self, mut bytes: &[u8]) {
        let (mut state, admitted) = self.queue.admit(bytes.len());
        // Stamped under the lock, so that times never step back within the queue.
        let time = self.queue.now();
        while !bytes.is_empty() && (!admitted || !self.is_recorded || self.inside_lost_frame) {
            let frame_end = self.framing.find_end(bytes);
            let lost = frame_end.unwrap_or(bytes.len());
            state.lose(time, self.is_recorded.then_some(self.stream), (!self.inside_lost_frame).into(), lost);
            self.inside_lost_frame = frame_end.is_none();
            bytes = &bytes[lost..];
        }
        if !bytes.is_empty() {
            state.batch.bytes.extend_from_slice(bytes);
            state.push(Item::Bytes { time, stream: self.stream, length: bytes.len() }, bytes.len());
        }
        self.queue.release(state);
    }

    /// Ends the stream. If `numbered`, the end is a frame of its own.
    pub fn end(self, numbered: bool, cause: EndCause, detail: String) {
        let mut end = End::new(self.stream, cause);
        end.detail = detail;
        if self.is_recorded {
            self.queue.note(numbered, Body::End(end));
        }
    }

    /// Ends an HTTP body, which is a frame only if it is news.
    pub fn end_body(self, cause: EndCause, detail: String) {
        let cause =
            if cause != EndCause::Finished && self.queue.is_stopping() { EndCause::Stopped } else { cause };
        let is_news = match cause {
            EndCause::Finished => self.is_standing,
            EndCause::Stopped => false,
            _ => true,
        };
        self.end(is_news, cause, detail);
    }
}
