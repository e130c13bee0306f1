//! Reads entries from columns. Each function returns `None` if the bytes are malformed.

use super::layout::{CHANNELS, END_CAUSES, MESSAGE_KINDS, VERSION, column, message, row};
use super::varint;
use crate::index::entry::{Content, Entry, Fact, PayloadFact, RequestFact, ResponseFact};
use crate::protocol::peek::{BATCH_LIMIT, Hints, Peek};
use crate::protocol::{Envelope, Id, Symbol, Symbols};
use mcpcap::{CHUNK_LIMIT, Channel, Columns, PayloadFlags, Record, Stream};
use zstd::zstd_safe::get_frame_content_size;

/// The most records that the format allows in a chunk.
const ROW_LIMIT: u64 = 1 << 19;

/// The entries of a chunk, unless its columns are of another version or malformed.
pub fn decode(columns: &Columns) -> Option<(Vec<Entry>, Symbols)> {
    if columns.version != VERSION {
        return None;
    }
    let plain = decompress(&columns.bytes)?;
    let mut rest = plain.as_slice();
    let rows = varint::read(&mut rest)?;
    let symbol_count = varint::read(&mut rest)?;
    if rows > ROW_LIMIT {
        return None;
    }
    let mut decoder = Decoder::new(rest)?;
    let mut entries = Vec::with_capacity(rows as usize);
    for _ in 0..rows {
        entries.push(decoder.read_entry()?);
    }
    let mut symbols = Symbols::default();
    for _ in 0..symbol_count {
        symbols.intern(decoder.read_symbol_text()?);
    }
    Some((entries, symbols))
}

fn decompress(compressed: &[u8]) -> Option<Vec<u8>> {
    let Ok(Some(length)) = get_frame_content_size(compressed) else { return None };
    if length > CHUNK_LIMIT as u64 {
        return None;
    }
    zstd::bulk::decompress(compressed, length as usize).ok()
}

#[derive(Default)]
struct Decoder<'a> {
    /// The unread bytes of each column.
    columns: [&'a [u8]; column::COUNT],
    /// For each column, the value that the next difference is added to.
    previous: [u64; column::COUNT],
    /// The members of all batches so far. They count against a limit, as rows do, to bound memory.
    batch_members: u64,
}

impl<'a> Decoder<'a> {
    /// `bytes` are the length of each column, and then the columns.
    fn new(mut bytes: &'a [u8]) -> Option<Self> {
        let mut lengths = [0; column::COUNT];
        for length in &mut lengths {
            *length = varint::read(&mut bytes)? as usize;
        }
        let mut decoder = Self::default();
        for (column, length) in decoder.columns.iter_mut().zip(lengths) {
            *column = bytes.split_off(..length)?;
        }
        Some(decoder)
    }

    #[inline]
    fn read_entry(&mut self) -> Option<Entry> {
        let time = self.read_delta(column::TIME)?;
        let position = self.read_delta(column::POSITION)? as u32;
        let tag = self.read_shape()?;
        let channel_number = (tag >> row::CHANNEL_SHIFT) & row::CHANNEL_MASK;
        let channel = *CHANNELS.get(channel_number as usize)?;
        let fact = match tag & row::KIND_MASK {
            row::MESSAGE | row::BATCH | row::ENDPOINT | row::OPAQUE => {
                Fact::Payload(self.read_payload(tag, channel)?)
            }
            row::REQUEST => Fact::Request(self.read_request()?),
            row::RESPONSE => Fact::Response(self.read_response()?),
            row::SSE => {
                Fact::Sse { event_id: self.read_symbol()?, exchange: self.read_delta(column::EXCHANGE)? }
            }
            row::END => Fact::End {
                cause: *END_CAUSES.get(self.read_shape()? as usize)?,
                stream: Stream { channel, exchange: self.read_delta(column::EXCHANGE)? },
            },
            _ => Fact::Record(self.read_record()?),
        };
        let can_be_frame = matches!(fact, Fact::Payload(_) | Fact::Record(_));
        let numbered = can_be_frame && tag & row::NUMBERED != 0;
        Some(Entry { time, position, numbered, fact })
    }

    fn read_request(&mut self) -> Option<RequestFact> {
        Some(RequestFact {
            to_endpoint: self.read_shape()? != 0,
            method: self.read_symbol()?,
            url: self.read_symbol()?,
            session: self.read_symbol()?,
            version: self.read_symbol()?,
            last_event_id: self.read_symbol()?,
            exchange: self.read_delta(column::EXCHANGE)?,
        })
    }

    fn read_response(&mut self) -> Option<ResponseFact> {
        Some(ResponseFact {
            status: self.read_shape()? as u16,
            session: self.read_symbol()?,
            is_json: self.read_shape()? != 0,
            exchange: self.read_delta(column::EXCHANGE)?,
        })
    }

    fn read_record(&mut self) -> Option<Box<Record<'static>>> {
        let (record, rest) = Record::decode(self.columns[column::BYTES]).ok()?;
        self.columns[column::BYTES] = rest;
        Some(Box::new(record.into_owned()))
    }

    #[inline]
    fn read_payload(&mut self, tag: u64, channel: Channel) -> Option<PayloadFact> {
        let mut flags = PayloadFlags::empty();
        let mut event_id = None;
        let mut exchange = 0;
        if tag & row::HAS_EXTRAS != 0 {
            flags = PayloadFlags::from_bits_retain(self.read_shape()? as u32);
            event_id = self.read_symbol()?;
            exchange = self.read_delta(column::EXCHANGE)?;
        }
        let size = varint::read(&mut self.columns[column::SIZE])?;
        self.previous[column::POSITION] = self.previous[column::POSITION].wrapping_add(size);
        let content = match tag & row::KIND_MASK {
            row::MESSAGE => Content::Peeked(Peek::One(self.read_envelope()?)),
            row::BATCH => Content::Peeked(Peek::Batch(self.read_batch()?)),
            row::ENDPOINT => Content::Endpoint(self.read_symbol().flatten()?),
            _ => Content::Opaque,
        };
        Some(PayloadFact { stream: Stream { channel, exchange }, flags, size, event_id, content })
    }

    fn read_batch(&mut self) -> Option<Box<[Envelope]>> {
        let count = self.read_shape()?;
        if count == 0 || count > BATCH_LIMIT as u64 {
            return None;
        }
        self.batch_members += count;
        if self.batch_members > ROW_LIMIT {
            return None;
        }
        (0..count).map(|_| self.read_envelope()).collect()
    }

    #[inline(always)]
    fn read_envelope(&mut self) -> Option<Envelope> {
        let tag = self.read_shape()?;
        let mut envelope = Envelope {
            kind: *MESSAGE_KINDS.get((tag & message::KIND_MASK) as usize)?,
            method: self.read_symbol()?,
            tool: self.read_symbol()?,
            id: Id::from_bits(self.read_delta(column::ID)?),
            ..Envelope::default()
        };
        if tag & message::HAS_EXTRAS != 0 {
            envelope.hints = Hints::from_bits_retain(self.read_shape()? as u8);
            envelope.identity = self.read_symbol()?;
            envelope.reference = Id::from_bits(varint::read(&mut self.columns[column::ID])?);
        }
        Some(envelope)
    }

    /// The texts of the symbols follow the last row.
    fn read_symbol_text(&mut self) -> Option<&'a str> {
        let length = varint::read(&mut self.columns[column::SIZE])? as usize;
        let bytes = self.columns[column::BYTES].split_off(..length)?;
        str::from_utf8(bytes).ok()
    }

    #[inline]
    fn read_shape(&mut self) -> Option<u64> {
        varint::read(&mut self.columns[column::SHAPE])
    }

    /// `Some(None)` is a field that has no symbol.
    #[inline]
    fn read_symbol(&mut self) -> Option<Option<Symbol>> {
        Some(Symbol::from_number(self.read_shape()? as u32))
    }

    #[inline]
    fn read_delta(&mut self, column: usize) -> Option<u64> {
        let delta = varint::unzigzag(varint::read(&mut self.columns[column])?);
        self.previous[column] = self.previous[column].wrapping_add_signed(delta);
        Some(self.previous[column])
    }
}
