//! What the analyzer needs to know of a record, judged from that record alone.

use crate::protocol::peek::Peek;
use crate::protocol::symbols::Translation;
use crate::protocol::{Symbol, Symbols, header, sse};
use mcpcap::{Body, Channel, EndCause, Payload, PayloadFlags, Record, Stream};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub time: u64,
    /// The record's position in its chunk.
    pub position: u32,
    pub numbered: bool,
    pub fact: Fact,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fact {
    Payload(PayloadFact),
    Request(RequestFact),
    Response(ResponseFact),
    Sse {
        exchange: u64,
        event_id: Option<Symbol>,
    },
    End {
        stream: Stream,
        cause: EndCause,
    },
    /// The rare kinds are kept whole.
    Record(Box<Record<'static>>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PayloadFact {
    pub stream: Stream,
    pub flags: PayloadFlags,
    /// The bytes in this record; for the last of a cut frame, the whole frame's size on the wire.
    pub size: u64,
    pub event_id: Option<Symbol>,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    Peeked(Peek),
    /// The URL that an HTTP+SSE stream announces.
    Endpoint(Symbol),
    /// Stderr, a fragment, or an event of a type that carries no messages.
    Opaque,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RequestFact {
    pub exchange: u64,
    pub method: Option<Symbol>,
    pub url: Option<Symbol>,
    pub session: Option<Symbol>,
    pub version: Option<Symbol>,
    pub last_event_id: Option<Symbol>,
    pub to_endpoint: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ResponseFact {
    pub exchange: u64,
    pub status: u16,
    pub session: Option<Symbol>,
    pub is_json: bool,
}

impl Entry {
    pub fn of(record: &Record<'_>, position: u32, symbols: &mut Symbols) -> Self {
        let mut intern = |text: Option<&str>| Some(symbols.intern(text?));
        let fact = match &record.body {
            Body::Payload(payload) if record.numbered => Fact::Payload(PayloadFact::of(payload, symbols)),
            Body::Payload(payload) => Fact::Payload(PayloadFact::opaque(payload)),
            Body::RequestHead(head) if !record.numbered => Fact::Request(RequestFact {
                exchange: head.exchange,
                method: intern(Some(&head.method)),
                url: intern(Some(&head.url)),
                session: intern(header(&head.headers, "mcp-session-id")),
                version: intern(header(&head.headers, "mcp-protocol-version")),
                last_event_id: intern(header(&head.headers, "last-event-id")),
                to_endpoint: head.to_endpoint,
            }),
            Body::ResponseHead(head) if !record.numbered => Fact::Response(ResponseFact {
                exchange: head.exchange,
                status: head.status,
                session: intern(header(&head.headers, "mcp-session-id")),
                is_json: header(&head.headers, "content-type").is_some_and(|media| media.contains("json")),
            }),
            Body::Sse(block) if !record.numbered => Fact::Sse {
                exchange: block.exchange,
                event_id: event_id(&sse::Event::parse(&block.bytes), symbols),
            },
            Body::End(end) if !record.numbered => Fact::End { stream: end.stream, cause: end.cause },
            _ => {
                let mut whole = record.clone().into_owned();
                // Nothing reads them, and they may be large.
                whole.unknown_fields.clear();
                Fact::Record(Box::new(whole))
            }
        };
        Self { time: record.time, position, numbered: record.numbered, fact }
    }

    #[inline]
    pub fn translate(&mut self, translation: &Translation) {
        match &mut self.fact {
            Fact::Payload(payload) => {
                translation.apply(&mut payload.event_id);
                match &mut payload.content {
                    Content::Peeked(Peek::One(envelope)) => envelope.translate(translation),
                    Content::Peeked(Peek::Batch(members)) => {
                        members.iter_mut().for_each(|member| member.translate(translation));
                    }
                    Content::Endpoint(url) => *url = translation.of(*url),
                    Content::Opaque => {}
                }
            }
            Fact::Request(RequestFact { method, url, session, version, last_event_id, .. }) => {
                for symbol in [method, url, session, version, last_event_id] {
                    translation.apply(symbol);
                }
            }
            Fact::Response(response) => translation.apply(&mut response.session),
            Fact::Sse { event_id, .. } => translation.apply(event_id),
            Fact::End { .. } | Fact::Record(_) => {}
        }
    }
}

fn event_id(event: &sse::Event<'_>, symbols: &mut Symbols) -> Option<Symbol> {
    Some(symbols.intern(&String::from_utf8_lossy(event.id?)))
}

impl PayloadFact {
    fn opaque(payload: &Payload<'_>) -> Self {
        let cut_from = payload.original_size.filter(|_| payload.flags.contains(PayloadFlags::CUT));
        let size = cut_from.unwrap_or(payload.bytes.len() as u64);
        Self { stream: payload.stream, flags: payload.flags, size, event_id: None, content: Content::Opaque }
    }

    /// Of a payload that begins a frame: a whole one, or fragments that were joined.
    pub fn of(payload: &Payload<'_>, symbols: &mut Symbols) -> Self {
        let mut fact = Self::opaque(payload);
        let Payload { stream, flags, bytes, tail, .. } = payload;
        if stream.channel == Channel::Stderr || flags.contains(PayloadFlags::MORE) {
            return fact;
        }
        let peek = |message: &[u8], symbols: &mut Symbols| match flags.contains(PayloadFlags::CUT) {
            true => Content::Peeked(Peek::of_cut(message, tail, symbols)),
            false => Content::Peeked(Peek::of(message, symbols)),
        };
        fact.content = if flags.contains(PayloadFlags::SSE) {
            let event = sse::Event::parse(bytes);
            fact.event_id = event_id(&event, symbols);
            match event.name {
                b"endpoint" => Content::Endpoint(symbols.intern(&String::from_utf8_lossy(&event.data))),
                b"" | b"message" if !event.data.is_empty() => peek(&event.data, symbols),
                _ if sse::has_lost_data(bytes) => Content::Peeked(Peek::INVALID),
                _ => Content::Opaque,
            }
        } else if stream.exchange == 0 && !bytes.ends_with(b"\n") && !flags.contains(PayloadFlags::CUT) {
            // However good its JSON, a peer that reads lines never got it.
            Content::Peeked(Peek::INVALID)
        } else {
            peek(bytes, symbols)
        };
        fact
    }
}
