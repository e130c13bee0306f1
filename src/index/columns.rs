//! A chunk's entries as the columns of its index, so that tables need no payloads.
//!
//! Values that change alike share a column of variable-length integers, mostly as differences from
//! the row before, and the whole is compressed. The layout is ours alone: after any change to it,
//! or to what an entry holds, raise [`VERSION`] and readers rebuild older columns.

use super::Entry;
use super::entry::{Content, Fact, PayloadFact, RequestFact, ResponseFact};
use crate::protocol::peek::{BATCH_LIMIT, Hints, MessageKind, Peek};
use crate::protocol::{Envelope, Id, Symbol, Symbols};
use mcpcap::{CHUNK_LIMIT, Channel, Columns, EndCause, PayloadFlags, Record, Stream};

pub const VERSION: u32 = 1;

/// More than a chunk of the smallest real records holds.
const ROW_LIMIT: u64 = 1 << 19;
const COLUMN_COUNT: usize = 7;
/// Kinds, flags and symbols.
const SHAPE: usize = 0;
const TIME: usize = 1;
const POSITION: usize = 2;
const SIZE: usize = 3;
const ID: usize = 4;
const EXCHANGE: usize = 5;
/// Whole records, then the symbols' text.
const BYTES: usize = 6;

const CHANNELS: [Channel; 3] = [Channel::ClientToServer, Channel::ServerToClient, Channel::Stderr];
const CAUSES: [EndCause; 4] = [EndCause::Finished, EndCause::Abandoned, EndCause::Failed, EndCause::Stopped];
const KINDS: [MessageKind; 5] = [
    MessageKind::Invalid,
    MessageKind::Request,
    MessageKind::Notification,
    MessageKind::Result,
    MessageKind::Error,
];

/// The low four bits of a row's first integer. The channel and whether it is numbered follow.
mod row {
    pub const MESSAGE: u64 = 0;
    pub const BATCH: u64 = 1;
    pub const ENDPOINT: u64 = 2;
    pub const OPAQUE: u64 = 3;
    pub const REQUEST: u64 = 4;
    pub const RESPONSE: u64 = 5;
    pub const SSE: u64 = 6;
    pub const END: u64 = 7;
    pub const RECORD: u64 = 8;
    /// Added to a payload's kind if it has flags, an exchange or an event id.
    pub const UNUSUAL: u64 = 1 << 7;
}

/// Set beside a message's kind if it has a reference, an identity or hints.
const ANNOTATED: u64 = 8;

#[derive(Default)]
pub struct Encoder {
    pub symbols: Symbols,
    columns: [Vec<u8>; COLUMN_COUNT],
    previous: [u64; COLUMN_COUNT],
    rows: u64,
}

#[inline]
fn put(column: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        column.push(value as u8 | 0x80);
        value >>= 7;
    }
    column.push(value as u8);
}

fn number(symbol: Option<Symbol>) -> u64 {
    symbol.map_or(0, |symbol| symbol.number().into())
}

impl Encoder {
    #[inline]
    fn shape<const N: usize>(&mut self, values: [u64; N]) {
        values.into_iter().for_each(|value| put(&mut self.columns[SHAPE], value));
    }

    #[inline]
    fn delta(&mut self, column: usize, value: u64) {
        let delta = value.wrapping_sub(std::mem::replace(&mut self.previous[column], value)) as i64;
        put(&mut self.columns[column], ((delta << 1) ^ (delta >> 63)) as u64);
    }

    /// Adds an entry whose symbols are those of `self.symbols`.
    pub fn push(&mut self, entry: &Entry) {
        self.rows += 1;
        self.delta(TIME, entry.time);
        self.delta(POSITION, entry.position.into());
        let numbered = u64::from(entry.numbered) << 6;
        match &entry.fact {
            Fact::Payload(payload) => self.push_payload(payload, numbered),
            Fact::Request(request) => {
                let RequestFact { exchange, method, url, session, version, last_event_id, to_endpoint } =
                    *request;
                self.shape([row::REQUEST, to_endpoint.into()]);
                self.shape([method, url, session, version, last_event_id].map(number));
                self.delta(EXCHANGE, exchange);
            }
            Fact::Response(response) => {
                self.shape([
                    row::RESPONSE,
                    response.status.into(),
                    number(response.session),
                    response.is_json.into(),
                ]);
                self.delta(EXCHANGE, response.exchange);
            }
            Fact::Sse { exchange, event_id } => {
                self.shape([row::SSE, number(*event_id)]);
                self.delta(EXCHANGE, *exchange);
            }
            Fact::End { stream, cause } => {
                self.shape([row::END | (stream.channel as u64) << 4, *cause as u64]);
                self.delta(EXCHANGE, stream.exchange);
            }
            Fact::Record(record) => {
                self.shape([row::RECORD | numbered]);
                record.encode(&mut self.columns[BYTES]);
            }
        }
    }

    fn push_payload(&mut self, payload: &PayloadFact, numbered: u64) {
        let kind = match payload.content {
            Content::Peeked(Peek::One(_)) => row::MESSAGE,
            Content::Peeked(Peek::Batch(_)) => row::BATCH,
            Content::Endpoint(_) => row::ENDPOINT,
            Content::Opaque => row::OPAQUE,
        };
        let first = kind | (payload.stream.channel as u64) << 4 | numbered;
        if payload.flags.is_empty() && payload.stream.exchange == 0 && payload.event_id.is_none() {
            self.shape([first]);
        } else {
            self.shape([first | row::UNUSUAL, payload.flags.bits().into(), number(payload.event_id)]);
            self.delta(EXCHANGE, payload.stream.exchange);
        }
        put(&mut self.columns[SIZE], payload.size);
        // The next record lies just past this one, which leaves only its small header to store.
        self.previous[POSITION] = self.previous[POSITION].wrapping_add(payload.size);
        match &payload.content {
            Content::Peeked(Peek::One(envelope)) => self.push_envelope(envelope),
            Content::Peeked(Peek::Batch(members)) => {
                self.shape([members.len() as u64]);
                members.iter().for_each(|member| self.push_envelope(member));
            }
            Content::Endpoint(url) => self.shape([url.number().into()]),
            Content::Opaque => {}
        }
    }

    #[inline]
    fn push_envelope(&mut self, envelope: &Envelope) {
        let annotated =
            envelope.reference != Id::ABSENT || envelope.identity.is_some() || !envelope.hints.is_empty();
        let kind = envelope.kind as u64 | if annotated { ANNOTATED } else { 0 };
        self.shape([kind, number(envelope.method), number(envelope.tool)]);
        self.delta(ID, envelope.id.bits());
        if annotated {
            self.shape([envelope.hints.bits().into(), number(envelope.identity)]);
            put(&mut self.columns[ID], envelope.reference.bits());
        }
    }

    /// The columns of all that was pushed. The encoder starts afresh.
    pub fn take(&mut self) -> std::io::Result<Columns> {
        let Self { symbols, mut columns, rows, .. } = std::mem::take(self);
        for text in symbols.own() {
            put(&mut columns[SIZE], text.len() as u64);
            columns[BYTES].extend_from_slice(text.as_bytes());
        }
        let mut plain = Vec::new();
        let lengths = columns.iter().map(|column| column.len() as u64);
        [rows, symbols.own().len() as u64]
            .into_iter()
            .chain(lengths)
            .for_each(|value| put(&mut plain, value));
        columns.iter().for_each(|column| plain.extend_from_slice(column));
        Ok(Columns { version: VERSION, bytes: zstd::bulk::compress(&plain, 1)? })
    }
}

/// The entries of a chunk, unless its columns are of another version or make no sense.
pub fn decode(columns: &Columns) -> Option<(Vec<Entry>, Symbols)> {
    if columns.version != VERSION {
        return None;
    }
    let length = zstd::zstd_safe::get_frame_content_size(&columns.bytes).ok()??;
    let length = usize::try_from(length).ok().filter(|&length| length <= CHUNK_LIMIT)?;
    let plain = zstd::bulk::decompress(&columns.bytes, length).ok()?;
    let mut rest = plain.as_slice();
    let (rows, symbol_count) = (take(&mut rest).filter(|&rows| rows <= ROW_LIMIT)?, take(&mut rest)?);
    let lengths = [(); COLUMN_COUNT].map(|()| take(&mut rest));
    let mut decoder = Decoder::default();
    for (column, length) in decoder.columns.iter_mut().zip(lengths) {
        *column = rest.split_off(..length? as usize)?;
    }
    let mut entries = Vec::with_capacity(rows as usize);
    for _ in 0..rows {
        entries.push(decoder.entry()?);
    }
    let mut symbols = Symbols::default();
    for _ in 0..symbol_count {
        let length = take(&mut decoder.columns[SIZE])? as usize;
        symbols.intern(str::from_utf8(decoder.columns[BYTES].split_off(..length)?).ok()?);
    }
    Some((entries, symbols))
}

#[inline]
fn take(column: &mut &[u8]) -> Option<u64> {
    let (mut value, mut shift) = (0, 0);
    loop {
        let byte = *column.split_off_first()?;
        value |= u64::from(byte & 0x7f).checked_shl(shift)?;
        if byte < 0x80 {
            return Some(value);
        }
        shift += 7;
    }
}

#[derive(Default)]
struct Decoder<'a> {
    columns: [&'a [u8]; COLUMN_COUNT],
    previous: [u64; COLUMN_COUNT],
    batch_members: u64,
}

impl Decoder<'_> {
    #[inline]
    fn shape(&mut self) -> Option<u64> {
        take(&mut self.columns[SHAPE])
    }

    #[inline]
    fn symbol(&mut self) -> Option<Option<Symbol>> {
        Some(Symbol::from_number(self.shape()? as u32))
    }

    #[inline]
    fn delta(&mut self, column: usize) -> Option<u64> {
        let zigzag = take(&mut self.columns[column])?;
        self.previous[column] =
            self.previous[column].wrapping_add((zigzag >> 1) ^ (zigzag & 1).wrapping_neg());
        Some(self.previous[column])
    }

    #[inline]
    fn entry(&mut self) -> Option<Entry> {
        let (time, position, first) = (self.delta(TIME)?, self.delta(POSITION)? as u32, self.shape()?);
        let channel = *CHANNELS.get(first as usize >> 4 & 3)?;
        let fact = match first & 15 {
            ..=row::OPAQUE => Fact::Payload(self.payload(first, channel)?),
            row::REQUEST => Fact::Request(RequestFact {
                to_endpoint: self.shape()? != 0,
                method: self.symbol()?,
                url: self.symbol()?,
                session: self.symbol()?,
                version: self.symbol()?,
                last_event_id: self.symbol()?,
                exchange: self.delta(EXCHANGE)?,
            }),
            row::RESPONSE => Fact::Response(ResponseFact {
                status: self.shape()? as u16,
                session: self.symbol()?,
                is_json: self.shape()? != 0,
                exchange: self.delta(EXCHANGE)?,
            }),
            row::SSE => Fact::Sse { event_id: self.symbol()?, exchange: self.delta(EXCHANGE)? },
            row::END => Fact::End {
                cause: *CAUSES.get(self.shape()? as usize)?,
                stream: Stream { channel, exchange: self.delta(EXCHANGE)? },
            },
            _ => {
                let (record, rest) = Record::decode(self.columns[BYTES]).ok()?;
                self.columns[BYTES] = rest;
                Fact::Record(Box::new(record.into_owned()))
            }
        };
        let numbered = first & 1 << 6 != 0 && matches!(fact, Fact::Payload(_) | Fact::Record(_));
        Some(Entry { time, position, numbered, fact })
    }

    #[inline]
    fn payload(&mut self, first: u64, channel: Channel) -> Option<PayloadFact> {
        let (flags, event_id, exchange) = match first & row::UNUSUAL {
            0 => (PayloadFlags::empty(), None, 0),
            _ => {
                (PayloadFlags::from_bits_retain(self.shape()? as u32), self.symbol()?, self.delta(EXCHANGE)?)
            }
        };
        let size = take(&mut self.columns[SIZE])?;
        self.previous[POSITION] = self.previous[POSITION].wrapping_add(size);
        let content = match first & 15 {
            row::MESSAGE => Content::Peeked(Peek::One(self.envelope()?)),
            row::BATCH => {
                let members = self.shape().filter(|members| (1..=BATCH_LIMIT as u64).contains(members))?;
                self.batch_members =
                    Some(self.batch_members + members).filter(|&total| total <= ROW_LIMIT)?;
                Content::Peeked(Peek::Batch((0..members).map(|_| self.envelope()).collect::<Option<_>>()?))
            }
            row::ENDPOINT => Content::Endpoint(self.symbol()??),
            _ => Content::Opaque,
        };
        Some(PayloadFact { stream: Stream { channel, exchange }, flags, size, event_id, content })
    }

    #[inline(always)]
    fn envelope(&mut self) -> Option<Envelope> {
        let kind = self.shape()?;
        let mut envelope = Envelope {
            kind: *KINDS.get(kind as usize & 7)?,
            method: self.symbol()?,
            tool: self.symbol()?,
            id: Id::from_bits(self.delta(ID)?),
            ..Envelope::default()
        };
        if kind & ANNOTATED != 0 {
            envelope.hints = Hints::from_bits_retain(self.shape()? as u8);
            envelope.identity = self.symbol()?;
            envelope.reference = Id::from_bits(take(&mut self.columns[ID])?);
        }
        Some(envelope)
    }
}
