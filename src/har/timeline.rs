//! When each part of a response came. A HAR says only when a response began and ended, and that not
//! exactly. So each message is put where it could have been, given the requests around it.

use super::entry::{Entry, Response};
use super::servers::Exchange;
use crate::json::hash_of;
use crate::protocol::handle::Handle;
use crate::protocol::peek::{MessageKind, Peek};
use crate::protocol::{Envelope, Symbol, Symbols, header, sse};
use chrono::{DateTime, Utc};
use std::collections::HashMap;
use std::time::Duration;

/// Chromium cuts the start of a request to whole milliseconds.
const PRECISION: Duration = Duration::from_millis(1);

/// At equal times, the parts of an earlier exchange come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment {
    pub time: DateTime<Utc>,
    exchange: usize,
}

/// Stands for an MCP session, or for the URL that a stream of HTTP+SSE announced. Each has ids of its own.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Connection(u64);

impl Connection {
    fn of(entry: &Entry) -> Self {
        if let Some(session) = entry.header("mcp-session-id") {
            return Self(hash_of(session));
        }
        Self(hash_of(entry.announced_endpoint().as_ref().unwrap_or(&entry.address)))
    }
}

pub struct Timeline<'a> {
    exchanges: &'a [Exchange],
    /// When each exchange ended.
    ends: Vec<DateTime<Utc>>,
    symbols: Symbols,
    /// The exchanges in which the client sent a request with this handle, in order.
    requests: HashMap<(Connection, Handle), Vec<usize>>,
    /// And those in which it answered one of the server's.
    answers: HashMap<(Connection, Handle), Vec<usize>>,
}

impl<'a> Timeline<'a> {
    pub fn new(exchanges: &'a [Exchange]) -> Self {
        let mut timeline = Self {
            exchanges,
            ends: Vec::new(),
            symbols: Symbols::default(),
            requests: HashMap::new(),
            answers: HashMap::new(),
        };
        for (index, exchange) in exchanges.iter().enumerate() {
            let sent = timeline.envelope_of(exchange.entry.body.as_deref().unwrap_or_default());
            let connection = Connection::of(&exchange.entry);
            for handle in Handle::of_request(&sent) {
                timeline.requests.entry((connection, handle)).or_default().push(index);
            }
            if let Some(handle) = Handle::used_by(&sent) {
                timeline.answers.entry((connection, handle)).or_default().push(index);
            }
            timeline.ends.push(end_of(&exchange.entry, &sent, &exchanges[index + 1..]));
        }
        timeline
    }

    fn envelope_of(&mut self, message: &[u8]) -> Envelope {
        match Peek::of(message, &mut self.symbols) {
            Peek::One(envelope) => envelope,
            _ => Envelope::default(),
        }
    }

    pub fn sent(&self, exchange: usize) -> Moment {
        Moment { time: self.exchanges[exchange].entry.times.sent, exchange }
    }

    pub fn answered(&self, exchange: usize) -> Moment {
        Moment { time: self.exchanges[exchange].entry.times.answered.min(self.ends[exchange]), exchange }
    }

    pub fn ended(&self, exchange: usize) -> Moment {
        Moment { time: self.ends[exchange], exchange }
    }

    /// After all exchanges.
    pub fn end(&self) -> Moment {
        Moment { time: self.ends.iter().copied().max().unwrap_or_default(), exchange: usize::MAX }
    }

    /// The blocks of an event stream, in order, each with its moment.
    pub fn events(&mut self, exchange: usize, response: &'a Response) -> Vec<(Moment, &'a [u8])> {
        let mut events = Vec::new();
        let mut moment = self.answered(exchange);
        let connection = Connection::of(&self.exchanges[exchange].entry);
        let mut boundaries = sse::Boundaries::default();
        let mut rest = response.body.as_deref().unwrap_or_default();
        while !rest.is_empty() {
            let (block, after) = rest.split_at(boundaries.find(rest).unwrap_or(rest.len()));
            let message = self.envelope_of(&sse::Event::parse(block).data);
            if let Some(earliest) = self.place_of(&message, exchange, connection) {
                moment = moment.max(earliest);
            }
            // Keep-alives at the end of a stream show that it was not silent.
            if after.is_empty() && block.starts_with(b":") {
                moment = moment.max(self.ended(exchange));
            }
            if let Some(&time) = response.event_times.get(events.len()) {
                moment = moment.max(Moment { time: time.min(self.ends[exchange]), exchange });
            }
            events.push((moment, block));
            rest = after;
        }
        events
    }

    /// `None` if nothing shows when the message came.
    fn place_of(&self, message: &Envelope, stream: usize, connection: Connection) -> Option<Moment> {
        if message.kind == MessageKind::Request {
            let answer = first_after(self.answers.get(&(connection, Handle::Id(message.id)))?, stream)?;
            let just_before = Moment { time: self.sent(answer).time, exchange: answer - 1 };
            return Some(just_before);
        }
        let handle = Handle::used_by(message)?;
        let entry = &self.exchanges[stream].entry;
        if entry.method != "GET" || entry.header("last-event-id").is_some() {
            return matches!(handle, Handle::Id(_)).then(|| self.ended(stream));
        }
        Some(self.ended(first_after(self.requests.get(&(connection, handle))?, stream)?))
    }
}

fn first_after(exchanges: &[usize], stream: usize) -> Option<usize> {
    exchanges.get(exchanges.partition_point(|&exchange| exchange <= stream)).copied()
}

/// A client goes on once it has its answer, which may be well before the response ends.
fn end_of(entry: &Entry, request: &Envelope, later: &[Exchange]) -> DateTime<Utc> {
    let times = entry.times;
    let Some(response) = entry.response.as_ref().filter(|_| !entry.is_long_lived()) else {
        return times.ended;
    };
    if let Some(next) = later.first()
        && let Some(session) = header(&response.headers, "mcp-session-id")
        && entry.header("mcp-session-id").is_none()
        && next.entry.header("mcp-session-id") == Some(session)
    {
        return times.ended.min(next.entry.times.sent);
    }
    // A tool may well run while the client sends other requests.
    let is_awaited = request.method.is_some_and(|method| method.is_opening() || method == Symbol::TOOLS_LIST);
    let earliest = if is_awaited { times.answered } else { times.ended } - PRECISION;
    let next = later.partition_point(|other| other.entry.times.sent < earliest);
    later.get(next).map_or(times.ended, |next| times.ended.min(next.entry.times.sent))
}
