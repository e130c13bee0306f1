//! Taps, through which the code that forwards traffic passes it to the recorder.

use super::batch::Item;

use super::framer::Framing;
use super::queue::Queue;
use super::track::BodyShape;
use mcpcap::{Body, Channel, End, EndCause, Header, Record, RequestHead, ResponseHead, Stream};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// Makes the taps of one session.
#[derive(Clone)]
pub struct Taps {
    queue: Arc<Queue>,
    exchange_count: Arc<AtomicU64>,
}

impl Taps {
    pub(super) fn new(queue: Arc<Queue>) -> Self {
        Self { queue, exchange_count: Arc::default() }
    }

    pub fn stdio(&self, channel: Channel) -> Tap {
        Tap {
            queue: Arc::clone(&self.queue),
            stream: Stream::stdio(channel),
            is_recorded: true,
            is_long_lived: false,
            loss_framing: Framing::Lines,
            is_inside_lost_frame: false,
        }
    }

    /// Numbers an HTTP exchange and records the head of its request. If the queue has no room for
    /// the head, the whole exchange is a gap.
    pub fn exchange(&self, mut head: RequestHead) -> ExchangeTap {
        let exchange = self.exchange_count.fetch_add(1, Ordering::Relaxed) + 1;
        head.exchange = exchange;
        let size = size_of_headers(&head.headers) + head.url.len();
        let mut state = self.queue.lock_for(size);
        let is_recorded = state.admits(size);
        if is_recorded {
            let time = self.queue.now();
            let record = Record::unnumbered(time.as_micros(), Body::RequestHead(head.into()));
            state.push(Item::Record(record), size);
        }
        self.queue.unlock(state);
        ExchangeTap { queue: Arc::clone(&self.queue), exchange, is_recorded }
    }
}

fn size_of_headers(headers: &[Header]) -> usize {
    headers.iter().map(|(name, value)| size_of::<Header>() + name.len() + value.len()).sum()
}

/// Records the rest of an HTTP exchange, after the head of its request.
pub struct ExchangeTap {
    queue: Arc<Queue>,
    exchange: u64,
    /// False if the head of the request was dropped.
    is_recorded: bool,
}

impl ExchangeTap {
    pub fn record_response_head(&self, mut head: ResponseHead) {
        head.exchange = self.exchange;
        if self.is_recorded {
            let size = size_of_headers(&head.headers);
            self.queue.push_unnumbered(size, Body::ResponseHead(head.into()));
        }
    }

    pub fn start_body(&self, channel: Channel, shape: BodyShape) -> Tap {
        let stream = Stream { channel, exchange: self.exchange };
        // Nothing after a hole in a compressed body can be decoded, so all of it is lost as one frame.
        let loss_framing = if shape.encoding.is_some() { Framing::Body } else { shape.framing.clone() };
        let is_long_lived = shape.is_long_lived;
        if self.is_recorded {
            self.queue.force_push(0, |time| Item::BodyStart { time, stream, shape });
        }
        Tap {
            queue: Arc::clone(&self.queue),
            stream,
            is_recorded: self.is_recorded,
            is_long_lived,
            loss_framing,
            is_inside_lost_frame: false,
        }
    }
}

/// Records one stream. Pass it each read *before* forwarding that read, or a response could be
/// recorded before its request.
pub struct Tap {
    queue: Arc<Queue>,
    stream: Stream,
    /// False if the stream belongs to an exchange that was dropped.
    is_recorded: bool,
    /// See [`BodyShape::is_long_lived`].
    is_long_lived: bool,
    /// Sees only dropped bytes, to count their frames and find where recording can resume.
    loss_framing: Framing,
    /// True if the last dropped byte did not end its frame.
    is_inside_lost_frame: bool,
}

impl Tap {
    pub fn record(&mut self, mut bytes: &[u8]) {
        let mut state = self.queue.lock_for(bytes.len());
        let is_admitted = self.is_recorded && state.admits(bytes.len());
        // The clock is read under the lock, so that times never step back within the queue.
        let time = self.queue.now();
        // Once a frame has lost its beginning, the rest of it is dropped even if there is room.
        while !bytes.is_empty() && (!is_admitted || self.is_inside_lost_frame) {
            let loss = state.current_loss(time);
            let frame_end = self.loss_framing.find_end(bytes);
            let length = frame_end.unwrap_or(bytes.len());
            loss.bytes += length as u64;
            if !self.is_inside_lost_frame {
                loss.frames += 1;
            }
            if self.is_recorded {
                loss.streams.insert(self.stream);
            }
            self.is_inside_lost_frame = frame_end.is_none();
            bytes = &bytes[length..];
        }
        if !bytes.is_empty() {
            let length = bytes.len();
            state.batch.bytes.extend_from_slice(bytes);
            state.push(Item::Bytes { time, stream: self.stream, length }, length);
        }
        self.queue.unlock(state);
    }

    /// Ends the stream. If `is_frame`, users see the end as a frame of its own.
    pub fn end(self, is_frame: bool, cause: EndCause, detail: String) {
        if !self.is_recorded {
            return;
        }
        let mut end = End::new(self.stream, cause);
        end.detail = detail;
        if is_frame {
            self.queue.push_frame(Body::End(end));
        } else {
            self.queue.push_unnumbered(0, Body::End(end));
        }
    }

    /// Ends an HTTP body. The end is a frame only if it tells the user something.
    pub fn end_body(self, mut cause: EndCause, detail: String) {
        if cause != EndCause::Finished && self.queue.is_stopping() {
            cause = EndCause::Stopped;
        }
        let is_frame = match cause {
            EndCause::Finished => self.is_long_lived,
            EndCause::Stopped => false,
            _ => true,
        };
        self.end(is_frame, cause, detail);
    }
}
