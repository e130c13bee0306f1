//! Puts a log's lines in the order in which they happened. Its writer numbers a message after
//! forwarding it, so an answer can stand just before its request.

use crate::go_log::{Direction, Line};
use crate::protocol::peek::{MessageKind, Peek};
use crate::protocol::{Envelope, Id, Symbol, Symbols};
use foldhash::HashMap;
use std::collections::VecDeque;

const WINDOW_LINES: usize = 256;
const WINDOW_BYTES: usize = 64 << 20;
/// How much later than its answer a request can have been logged, in microseconds.
const LAG_LIMIT: i64 = 1_000_000;

pub struct Step {
    pub line: Line,
    pub envelope: Envelope,
    /// How many numbers are missing before it.
    pub lost_before: u64,
}

/// How a later message names a request.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Handle {
    Id(Id),
    ProgressToken(Id),
}

impl Handle {
    pub fn of_request(envelope: &Envelope) -> impl Iterator<Item = Self> + use<> {
        let is_request = envelope.kind == MessageKind::Request;
        let token = envelope.reference.is_usable().then_some(Self::ProgressToken(envelope.reference));
        [Self::Id(envelope.id)].into_iter().chain(token).filter(move |_| is_request)
    }

    pub fn named_by(envelope: &Envelope) -> Option<Self> {
        match envelope.kind {
            MessageKind::Result | MessageKind::Error => Some(Self::Id(envelope.id)),
            _ => {
                (envelope.method == Some(Symbol::PROGRESS)).then_some(Self::ProgressToken(envelope.reference))
            }
        }
    }
}

#[derive(Default)]
pub struct Order {
    /// By number.
    window: VecDeque<Step>,
    bytes: usize,
    symbols: Symbols,
    last_number: u64,
    /// The numbers of requests that were taken out of turn.
    taken_early: Vec<u64>,
    /// How many of a side's requests are waiting under each handle.
    open: HashMap<(Direction, Handle), usize>,
}

impl Order {
    pub fn push(&mut self, line: Line) {
        let envelope = match Peek::of(line.content().as_bytes(), &mut self.symbols) {
            Peek::One(envelope) if line.direction != Direction::Stderr => envelope,
            _ => Envelope::default(),
        };
        self.bytes += line.content().len();
        let at = self.window.partition_point(|step| step.line.seq <= line.seq);
        self.window.insert(at, Step { line, envelope, lost_before: 0 });
    }

    /// The next line, once enough have followed it or the log `has_ended`.
    pub fn pop(&mut self, has_ended: bool) -> Option<Step> {
        let is_full = self.window.len() > WINDOW_LINES || self.bytes > WINDOW_BYTES && self.window.len() > 2;
        let first = self.window.front().filter(|_| has_ended || is_full)?;
        let (wall, requester) = (
            first.line.wall,
            if first.line.direction == Direction::C2s { Direction::S2c } else { Direction::C2s },
        );
        let unknown =
            Handle::named_by(&first.envelope).filter(|&handle| !self.open.contains_key(&(requester, handle)));
        let is_its_request = |step: &Step, handle| {
            step.line.direction == requester
                && step.line.wall.saturating_sub(wall) < LAG_LIMIT
                && Handle::of_request(&step.envelope).any(|own| own == handle)
        };
        let late =
            unknown.and_then(|handle| self.window.iter().position(|step| is_its_request(step, handle)));

        let mut step = self.window.remove(late.unwrap_or(0))?;
        self.bytes -= step.line.content().len();
        if late.is_some() {
            step.line.wall = step.line.wall.min(wall);
            self.taken_early.push(step.line.seq);
        } else {
            let present = self.taken_early.extract_if(.., |number| *number < step.line.seq).count() as u64;
            step.lost_before = step.line.seq.saturating_sub(self.last_number).saturating_sub(1 + present);
            self.last_number = self.last_number.max(step.line.seq);
        }
        Handle::of_request(&step.envelope)
            .for_each(|handle| *self.open.entry((step.line.direction, handle)).or_default() += 1);
        if let Some(answered @ Handle::Id(_)) = Handle::named_by(&step.envelope)
            && let Some(waiting @ 2..) = self.open.remove(&(requester, answered))
        {
            self.open.insert((requester, answered), waiting - 1);
        }
        Some(step)
    }
}
