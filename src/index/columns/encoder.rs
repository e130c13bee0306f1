//! Writes entries as columns.

use super::layout::{VERSION, column, message, row};
use super::varint;
use crate::index::entry::{Content, Entry, Fact, PayloadFact, RequestFact, ResponseFact};
use crate::protocol::peek::Peek;
use crate::protocol::{Envelope, Id, Symbol, Symbols};
use mcpcap::{Channel, Columns};
use std::io;

const ZSTD_LEVEL: i32 = 1;

#[derive(Default)]
pub struct Encoder {
    pub symbols: Symbols,
    columns: [Vec<u8>; column::COUNT],
    /// For each column, the value that the next difference is taken from.
    previous: [u64; column::COUNT],
    rows: u64,
}

impl Encoder {
    /// Adds an entry whose symbols are those of `self.symbols`.
    pub fn push(&mut self, entry: &Entry) {
        self.rows += 1;
        self.write_delta(column::TIME, entry.time);
        self.write_delta(column::POSITION, entry.position.into());
        let numbered_bit = if entry.numbered { row::NUMBERED } else { 0 };
        match &entry.fact {
            Fact::Payload(payload) => self.write_payload(payload, numbered_bit),
            Fact::Request(request) => self.write_request(request),
            Fact::Response(response) => self.write_response(response),
            Fact::Sse { exchange, event_id } => {
                self.write_shape(row::SSE);
                self.write_symbol(*event_id);
                self.write_delta(column::EXCHANGE, *exchange);
            }
            Fact::End { stream, cause } => {
                self.write_shape(row::END | channel_bits(stream.channel));
                self.write_shape(*cause as u64);
                self.write_delta(column::EXCHANGE, stream.exchange);
            }
            Fact::Record(record) => {
                self.write_shape(row::RECORD | numbered_bit);
                record.encode(&mut self.columns[column::BYTES]);
            }
        }
    }

    /// The columns of all that was pushed. The encoder starts again, empty.
    pub fn take(&mut self) -> io::Result<Columns> {
        let Self { symbols, mut columns, rows, .. } = std::mem::take(self);
        for text in symbols.own() {
            varint::write(&mut columns[column::SIZE], text.len() as u64);
            columns[column::BYTES].extend_from_slice(text.as_bytes());
        }
        let mut plain = Vec::new();
        varint::write(&mut plain, rows);
        varint::write(&mut plain, symbols.own().len() as u64);
        for column in &columns {
            varint::write(&mut plain, column.len() as u64);
        }
        for column in &columns {
            plain.extend_from_slice(column);
        }
        Ok(Columns { version: VERSION, bytes: zstd::bulk::compress(&plain, ZSTD_LEVEL)? })
    }

    fn write_request(&mut self, request: &RequestFact) {
        self.write_shape(row::REQUEST);
        self.write_shape(request.to_endpoint.into());
        self.write_symbol(request.method);
        self.write_symbol(request.url);
        self.write_symbol(request.session);
        self.write_symbol(request.version);
        self.write_symbol(request.last_event_id);
        self.write_delta(column::EXCHANGE, request.exchange);
    }

    fn write_response(&mut self, response: &ResponseFact) {
        self.write_shape(row::RESPONSE);
        self.write_shape(response.status.into());
        self.write_symbol(response.session);
        self.write_shape(response.is_json.into());
        self.write_delta(column::EXCHANGE, response.exchange);
    }

    fn write_payload(&mut self, payload: &PayloadFact, numbered_bit: u64) {
        let kind = match payload.content {
            Content::Peeked(Peek::One(_)) => row::MESSAGE,
            Content::Peeked(Peek::Batch(_)) => row::BATCH,
            Content::Endpoint(_) => row::ENDPOINT,
            Content::Opaque => row::OPAQUE,
        };
        let tag = kind | channel_bits(payload.stream.channel) | numbered_bit;
        let has_extras =
            !payload.flags.is_empty() || payload.stream.exchange != 0 || payload.event_id.is_some();
        if has_extras {
            self.write_shape(tag | row::HAS_EXTRAS);
            self.write_shape(payload.flags.bits().into());
            self.write_symbol(payload.event_id);
            self.write_delta(column::EXCHANGE, payload.stream.exchange);
        } else {
            self.write_shape(tag);
        }
        varint::write(&mut self.columns[column::SIZE], payload.size);
        // The next record begins just past this one, so its difference is only a header's length.
        self.previous[column::POSITION] = self.previous[column::POSITION].wrapping_add(payload.size);

        match &payload.content {
            Content::Peeked(Peek::One(envelope)) => self.write_envelope(envelope),
            Content::Peeked(Peek::Batch(members)) => {
                self.write_shape(members.len() as u64);
                for member in members {
                    self.write_envelope(member);
                }
            }
            Content::Endpoint(url) => self.write_symbol(Some(*url)),
            Content::Opaque => {}
        }
    }

    #[inline]
    fn write_envelope(&mut self, envelope: &Envelope) {
        let has_extras =
            envelope.reference != Id::ABSENT || envelope.identity.is_some() || !envelope.hints.is_empty();
        let extras_bit = if has_extras { message::HAS_EXTRAS } else { 0 };
        self.write_shape(envelope.kind as u64 | extras_bit);
        self.write_symbol(envelope.method);
        self.write_symbol(envelope.tool);
        self.write_delta(column::ID, envelope.id.bits());
        if has_extras {
            self.write_shape(envelope.hints.bits().into());
            self.write_symbol(envelope.identity);
            varint::write(&mut self.columns[column::ID], envelope.reference.bits());
        }
    }

    #[inline]
    fn write_shape(&mut self, value: u64) {
        varint::write(&mut self.columns[column::SHAPE], value);
    }

    /// No symbol has the number 0, so that stands for `None`.
    #[inline]
    fn write_symbol(&mut self, symbol: Option<Symbol>) {
        self.write_shape(symbol.map_or(0, Symbol::number).into());
    }

    /// Writes the difference from the column's previous value.
    #[inline]
    fn write_delta(&mut self, column: usize, value: u64) {
        let delta = value.wrapping_sub(self.previous[column]) as i64;
        self.previous[column] = value;
        varint::write(&mut self.columns[column], varint::zigzag(delta));
    }
}

#[inline]
fn channel_bits(channel: Channel) -> u64 {
    (channel as u64) << row::CHANNEL_SHIFT
}
