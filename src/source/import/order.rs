//! Puts a log's lines in the order in which they happened. The log's writer numbers a message after
//! forwarding it, so a response can stand just before its request.

use crate::go_log::{Direction, Line};
use crate::protocol::handle::Handle;
use crate::protocol::peek::Peek;
use crate::protocol::{Envelope, Symbols};
use foldhash::HashMap;
use std::collections::VecDeque;
use std::time::Duration;

const WINDOW_LINES: usize = 256;
const WINDOW_BYTES: usize = 64 << 20;
/// How much later than its response a request can have been logged.
const LAG_LIMIT: Duration = Duration::from_secs(1);

pub struct OrderedLine {
    pub line: Line,
    pub envelope: Envelope,
    /// How many sequence numbers are missing before it.
    pub lost_before: u64,
}

/// Holds back a window of lines, in which a request can move ahead of its response.
#[derive(Default)]
pub struct Order {
    /// Sorted by sequence number.
    window: VecDeque<OrderedLine>,
    window_bytes: usize,
    symbols: Symbols,
    /// The highest sequence number that has left the window in its turn.
    last_seq: u64,
    /// The sequence numbers of the requests that were moved ahead, which must not count as lost.
    moved_ahead: Vec<u64>,
    /// How many requests have left the window and have no response yet, by sender and handle.
    pending: HashMap<(Direction, Handle), usize>,
}

impl Order {
    pub fn push(&mut self, line: Line) {
        let envelope = match Peek::of(line.content().as_bytes(), &mut self.symbols) {
            Peek::One(envelope) if line.direction != Direction::Stderr => envelope,
            _ => Envelope::default(),
        };
        self.window_bytes += line.content().len();
        let index = self.window.partition_point(|held| held.line.seq <= line.seq);
        self.window.insert(index, OrderedLine { line, envelope, lost_before: 0 });
    }

    /// The next line, if enough lines have followed it to be sure of its place.
    pub fn pop_if_full(&mut self) -> Option<OrderedLine> {
        let has_many_lines = self.window.len() > WINDOW_LINES;
        // However long they are, a response and its request must both fit.
        let has_many_bytes = self.window_bytes > WINDOW_BYTES && self.window.len() > 2;
        if has_many_lines || has_many_bytes { self.pop() } else { None }
    }

    /// The next line, judging by those that have been pushed so far.
    pub fn pop(&mut self) -> Option<OrderedLine> {
        let next = match self.find_late_request() {
            Some(index) => self.take_ahead(index)?,
            None => self.take_first()?,
        };
        self.window_bytes -= next.line.content().len();
        self.track_pending(&next);
        Some(next)
    }

    /// The index of the request that the first line refers to, if that was logged after it.
    fn find_late_request(&self) -> Option<usize> {
        let first = self.window.front()?;
        let handle = Handle::used_by(&first.envelope)?;
        let requester = other_side(first.line.direction);
        if self.pending.contains_key(&(requester, handle)) {
            return None;
        }
        self.window.iter().position(|held| {
            held.line.direction == requester
                && time_between(first.line.wall, held.line.wall) < LAG_LIMIT
                && handle.refers_to(&held.envelope)
        })
    }

    fn take_ahead(&mut self, index: usize) -> Option<OrderedLine> {
        let response_wall = self.window.front()?.line.wall;
        let mut request = self.window.remove(index)?;
        request.line.wall = request.line.wall.min(response_wall);
        self.moved_ahead.push(request.line.seq);
        Some(request)
    }

    fn take_first(&mut self) -> Option<OrderedLine> {
        let mut first = self.window.pop_front()?;
        let seq = first.line.seq;
        let skipped = seq.saturating_sub(self.last_seq).saturating_sub(1);
        let moved = self.moved_ahead.extract_if(.., |moved| *moved < seq).count();
        first.lost_before = skipped.saturating_sub(moved as u64);
        self.last_seq = self.last_seq.max(seq);
        Some(first)
    }

    fn track_pending(&mut self, message: &OrderedLine) {
        let sender = message.line.direction;
        for handle in Handle::of_request(&message.envelope) {
            *self.pending.entry((sender, handle)).or_default() += 1;
        }
        if let Some(id @ Handle::Id(_)) = Handle::used_by(&message.envelope) {
            let answered = (other_side(sender), id);
            if let Some(count) = self.pending.remove(&answered)
                && count > 1
            {
                self.pending.insert(answered, count - 1);
            }
        }
    }
}

fn other_side(direction: Direction) -> Direction {
    if direction == Direction::C2s { Direction::S2c } else { Direction::C2s }
}

/// The time from one wall clock reading, in microseconds, to another. It is zero if the clock went back.
pub fn time_between(earlier: i64, later: i64) -> Duration {
    let micros = later.saturating_sub(earlier).max(0);
    Duration::from_micros(micros as u64)
}
