//! Records to and from MessagePack arrays: `[kind, time, numbered, …]`.

use crate::container::SyncMarker;
use crate::error::Error;
use crate::msgpack::Fields;
use crate::record::{
    Body, Channel, End, EndCause, Exit, Gap, Payload, PayloadFlags, Record, RequestHead, ResponseHead,
    Signal, SseBlock, Start, Stream, Traits, Transport,
};
use rmp::encode::{write_array_len, write_bin, write_uint};
use serde::Serialize;

mod kind {
    pub const CHECK: u64 = 0;
    pub const CHUNK: u64 = 1;
    pub const START: u64 = 2;
    pub const PAYLOAD: u64 = 3;
    pub const REQUEST_HEAD: u64 = 4;
    pub const RESPONSE_HEAD: u64 = 5;
    pub const SSE: u64 = 6;
    pub const END: u64 = 7;
    pub const SIGNAL: u64 = 8;
    pub const EXIT: u64 = 9;
    pub const GAP: u64 = 10;
    pub const CLOCK: u64 = 11;
    pub const COMMENT: u64 = 12;
}

const CHANNELS: [Channel; 3] = [Channel::ClientToServer, Channel::ServerToClient, Channel::Stderr];
const CAUSES: [EndCause; 4] = [EndCause::Finished, EndCause::Abandoned, EndCause::Failed, EndCause::Stopped];
const IN_MEMORY: &str = "writing to a Vec cannot fail";

/// What the container needs to know of a record, read without decoding its body.
pub(crate) enum Role {
    Check { crc: u64 },
    ChunkStart(ChunkStart),
    Content { numbered: bool },
}

/// The fields of the record that begins a chunk.
#[derive(Clone, Copy)]
pub(crate) struct ChunkStart {
    pub marker: SyncMarker,
    pub first_frame: u64,
}

impl Role {
    pub fn of(record: &[u8]) -> Result<Self, Error> {
        let mut fields = Fields::open(record)?;
        let (kind, _time, numbered) = (fields.uint()?, fields.uint()?, fields.uint()? != 0);
        Ok(match kind {
            kind::CHECK => Self::Check { crc: fields.uint()? },
            kind::CHUNK => Self::ChunkStart(ChunkStart {
                marker: fields.bin()?.try_into().map_err(|_| Error::MalformedRecord)?,
                first_frame: fields.uint()?,
            }),
            _ => Self::Content { numbered },
        })
    }
}

pub(crate) fn encode_check(out: &mut Vec<u8>, crc: u32) {
    serialize(out, &(kind::CHECK, 0, 0, crc));
}

pub(crate) fn encode_chunk_start(out: &mut Vec<u8>, time: u64, marker: &SyncMarker, first_frame: u64) {
    write_integers(out, 5, &[kind::CHUNK, time, 0]);
    write_bin(out, marker).expect(IN_MEMORY);
    write_uint(out, first_frame).expect(IN_MEMORY);
}

fn serialize(out: &mut Vec<u8>, value: &impl Serialize) {
    rmp_serde::encode::write(out, value).expect(IN_MEMORY);
}

/// Opens an array of `length` fields and writes the leading ones.
fn write_integers(out: &mut Vec<u8>, length: u32, integers: &[u64]) {
    write_array_len(out, length).expect(IN_MEMORY);
    for &integer in integers {
        write_uint(out, integer).expect(IN_MEMORY);
    }
}

impl<'a> Record<'a> {
    /// Appends the record's MessagePack form to `out`.
    pub fn encode(&self, out: &mut Vec<u8>) {
        let (time, numbered) = (self.time, u64::from(self.numbered));
        macro_rules! record {
            ($kind:expr $(, $field:expr)* $(,)?) => { serialize(out, &($kind, time, numbered $(, $field)*)) };
        }
        match &self.body {
            Body::Payload(payload) => {
                let changed = payload.original_size.is_some() || !payload.tail.is_empty();
                let Stream { channel, exchange } = payload.stream;
                let leading =
                    [kind::PAYLOAD, time, numbered, channel as u64, exchange, payload.flags.bits().into()];
                write_integers(out, if changed { 9 } else { 7 }, &leading);
                write_bin(out, &payload.bytes).expect(IN_MEMORY);
                if changed {
                    serialize(out, &payload.original_size);
                    write_bin(out, &payload.tail).expect(IN_MEMORY);
                }
            }
            Body::Sse(block) => {
                write_integers(out, 5, &[kind::SSE, time, numbered, block.exchange]);
                write_bin(out, &block.bytes).expect(IN_MEMORY);
            }
            Body::Start(start) => record!(
                kind::START,
                &start.id,
                &start.label,
                match start.transport {
                    Transport::Stdio => "stdio",
                    Transport::Http => "http",
                    Transport::Unknown => "",
                },
                &start.command,
                &start.target,
                &start.directory,
                &start.path,
                &start.variables,
                start.wall,
                &start.recorder,
                &start.origin,
                start.traits.bits(),
            ),
            Body::RequestHead(head) => {
                let RequestHead { exchange, peer, method, url, headers, to_endpoint } = &**head;
                record!(kind::REQUEST_HEAD, exchange, peer, method, url, headers, to_endpoint);
            }
            Body::ResponseHead(head) => {
                record!(kind::RESPONSE_HEAD, head.exchange, head.status, &head.headers, head.from_proxy);
            }
            Body::End(end) => {
                record!(
                    kind::END,
                    end.stream.channel as u8,
                    end.stream.exchange,
                    end.cause as u8,
                    &end.detail
                );
            }
            Body::Signal(signal) => record!(kind::SIGNAL, signal.number, &signal.name),
            Body::Exit(Exit::Code(code)) => record!(kind::EXIT, 0, code, ""),
            Body::Exit(Exit::Signal(signal)) => record!(kind::EXIT, 1, signal.number, &signal.name),
            Body::Exit(Exit::NotStarted { code, reason }) => record!(kind::EXIT, 2, code, reason),
            Body::Gap(gap) => record!(kind::GAP, gap.frames, gap.bytes, &gap.reason),
            Body::Clock(wall) => record!(kind::CLOCK, wall),
            Body::Comment(text) => record!(kind::COMMENT, text),
            Body::Unknown(kind) => record!(kind),
        }
    }

    /// Decodes the record at the start of `bytes`, and gives the bytes that follow it.
    ///
    /// # Errors
    /// [`Error::MalformedRecord`] if a field is missing its end or has the wrong type.
    pub fn decode(bytes: &'a [u8]) -> Result<(Self, &'a [u8]), Error> {
        let mut fields = Fields::open(bytes)?;
        let (kind, time, numbered) = (fields.uint()?, fields.uint()?, fields.uint()? != 0);
        let body = decode_body(kind, &mut fields)?;
        Ok((Self { time, numbered, body }, fields.close()?))
    }

    /// Whether this is one of the two kinds that only hold the container together.
    pub(crate) fn is_structural(&self) -> bool {
        matches!(self.body, Body::Unknown(kind::CHECK | kind::CHUNK))
    }
}

fn decode_body<'a>(kind: u64, fields: &mut Fields<'a>) -> Result<Body<'a>, Error> {
    Ok(match kind {
        kind::PAYLOAD => Body::Payload(Payload {
            stream: decode_stream(fields)?,
            flags: PayloadFlags::from_bits_retain(fields.uint()? as u32),
            bytes: fields.bin()?.into(),
            original_size: fields.value()?,
            tail: fields.bin()?.into(),
        }),
        kind::START => Body::Start(Box::new(Start {
            id: fields.value()?,
            label: fields.value()?,
            transport: match fields.value::<String>()?.as_str() {
                "stdio" => Transport::Stdio,
                "http" => Transport::Http,
                _ => Transport::Unknown,
            },
            command: fields.value()?,
            target: fields.value()?,
            directory: fields.value()?,
            path: fields.value()?,
            variables: fields.value()?,
            wall: fields.value()?,
            recorder: fields.value()?,
            origin: fields.value()?,
            traits: Traits::from_bits_retain(fields.value()?),
        })),
        kind::REQUEST_HEAD => Body::RequestHead(Box::new(RequestHead {
            exchange: fields.uint()?,
            peer: fields.value()?,
            method: fields.value()?,
            url: fields.value()?,
            headers: fields.value()?,
            to_endpoint: fields.value()?,
        })),
        kind::RESPONSE_HEAD => Body::ResponseHead(Box::new(ResponseHead {
            exchange: fields.uint()?,
            status: fields.value()?,
            headers: fields.value()?,
            from_proxy: fields.value()?,
        })),
        kind::SSE => Body::Sse(SseBlock::new(fields.uint()?, fields.bin()?)),
        kind::END => Body::End(End {
            stream: decode_stream(fields)?,
            cause: CAUSES.get(fields.uint()? as usize).copied().unwrap_or(EndCause::Failed),
            detail: fields.value()?,
        }),
        kind::SIGNAL => Body::Signal(Signal { number: fields.value()?, name: fields.value()? }),
        kind::EXIT => Body::Exit(match (fields.uint()?, fields.value()?, fields.value()?) {
            (1, number, name) => Exit::Signal(Signal { number, name }),
            (2, code, reason) => Exit::NotStarted { code, reason },
            (_, code, _) => Exit::Code(code),
        }),
        kind::GAP => {
            Body::Gap(Gap { frames: fields.uint()?, bytes: fields.uint()?, reason: fields.value()? })
        }
        kind::CLOCK => Body::Clock(fields.value()?),
        kind::COMMENT => Body::Comment(fields.value()?),
        unknown => Body::Unknown(unknown),
    })
}

fn decode_stream(fields: &mut Fields<'_>) -> Result<Stream, Error> {
    let channel = *CHANNELS.get(fields.uint()? as usize).ok_or(Error::MalformedRecord)?;
    Ok(Stream { channel, exchange: fields.uint()? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn appended_fields_and_unknown_kinds_are_skipped() {
        let mut bytes = Vec::new();
        serialize(&mut bytes, &(kind::COMMENT, 7, 1, "note", ["later", "field"], 2.5));
        serialize(&mut bytes, &(99, 8, 1, [[1, 2], [3, 4]]));
        let (comment, rest) = Record::decode(&bytes).unwrap();
        assert_eq!(comment, Record::frame(7, Body::Comment("note".into())));
        assert_eq!(Record::decode(rest).unwrap(), (Record::frame(8, Body::Unknown(99)), &[][..]));
    }

    #[test]
    fn a_length_beyond_the_bytes_is_malformed() {
        let claims_4_gib = [0x97, 3, 0, 1, 0, 0, 0, 0xc6, 0xff, 0xff, 0xff, 0xff, b'x'];
        assert!(matches!(Record::decode(&claims_4_gib), Err(Error::MalformedRecord)));
    }
}
