//! What the analyzer needs to know of a record, judged from that record alone.

use crate::protocol::peek::Peek;
use crate::protocol::symbols::Translation;
use crate::protocol::{Symbol, Symbols, header, sse};
use mcpcap::{
    Body, Channel, EndCause, Header, Payload, PayloadFlags, Record, RequestHead, ResponseHead, Stream,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Microseconds since the session began, as in the record.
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
        Self { time: record.time, position, numbered: record.numbered, fact: Fact::of(record, symbols) }
    }

    /// Moves the entry's symbols to the table that absorbed theirs.
    #[inline]
    pub fn translate(&mut self, translation: &Translation) {
        match &mut self.fact {
            Fact::Payload(payload) => payload.translate(translation),
            Fact::Request(request) => {
                translation.apply(&mut request.method);
                translation.apply(&mut request.url);
                translation.apply(&mut request.session);
                translation.apply(&mut request.version);
                translation.apply(&mut request.last_event_id);
            }
            Fact::Response(response) => translation.apply(&mut response.session),
            Fact::Sse { event_id, .. } => translation.apply(event_id),
            Fact::End { .. } | Fact::Record(_) => {}
        }
    }
}

impl Fact {
    #[inline]
    fn of(record: &Record<'_>, symbols: &mut Symbols) -> Self {
        match &record.body {
            Body::Payload(payload) if record.numbered => Self::Payload(PayloadFact::of(payload, symbols)),
            Body::Payload(fragment) => Self::Payload(PayloadFact::opaque(fragment)),
            _ if record.numbered => Self::whole(record),
            Body::RequestHead(head) => Self::Request(RequestFact::of(head, symbols)),
            Body::ResponseHead(head) => Self::Response(ResponseFact::of(head, symbols)),
            Body::Sse(block) => {
                let event = sse::Event::parse(&block.bytes);
                Self::Sse { exchange: block.exchange, event_id: intern_event_id(&event, symbols) }
            }
            Body::End(end) => Self::End { stream: end.stream, cause: end.cause },
            _ => Self::whole(record),
        }
    }

    fn whole(record: &Record<'_>) -> Self {
        let mut record = record.clone().into_owned();
        // Nothing reads them, and they may be large.
        record.unknown_fields.clear();
        Self::Record(Box::new(record))
    }
}

impl RequestFact {
    fn of(head: &RequestHead, symbols: &mut Symbols) -> Self {
        Self {
            exchange: head.exchange,
            method: Some(symbols.intern(&head.method)),
            url: Some(symbols.intern(&head.url)),
            session: intern_header(&head.headers, "mcp-session-id", symbols),
            version: intern_header(&head.headers, "mcp-protocol-version", symbols),
            last_event_id: intern_header(&head.headers, "last-event-id", symbols),
            to_endpoint: head.to_endpoint,
        }
    }
}

impl ResponseFact {
    fn of(head: &ResponseHead, symbols: &mut Symbols) -> Self {
        Self {
            exchange: head.exchange,
            status: head.status,
            session: intern_header(&head.headers, "mcp-session-id", symbols),
            is_json: header(&head.headers, "content-type").is_some_and(|media| media.contains("json")),
        }
    }
}

impl PayloadFact {
    /// For a payload that begins a frame: a whole one, or fragments that were joined.
    pub fn of(payload: &Payload<'_>, symbols: &mut Symbols) -> Self {
        let mut fact = Self::opaque(payload);
        if payload.stream.channel == Channel::Stderr || payload.flags.contains(PayloadFlags::MORE) {
            return fact;
        }
        if payload.flags.contains(PayloadFlags::SSE) {
            let event = sse::Event::parse(&payload.bytes);
            fact.event_id = intern_event_id(&event, symbols);
            fact.content = event_content(&event, payload, symbols);
        } else if lacks_newline(payload) {
            // Even if it is valid JSON, a peer that reads lines never received it.
            fact.content = Content::Peeked(Peek::INVALID);
        } else {
            fact.content = message_content(&payload.bytes, payload, symbols);
        }
        fact
    }

    fn opaque(payload: &Payload<'_>) -> Self {
        let size = match payload.original_size {
            Some(size_on_wire) if payload.flags.contains(PayloadFlags::CUT) => size_on_wire,
            _ => payload.bytes.len() as u64,
        };
        Self { stream: payload.stream, flags: payload.flags, size, event_id: None, content: Content::Opaque }
    }

    #[inline]
    fn translate(&mut self, translation: &Translation) {
        translation.apply(&mut self.event_id);
        match &mut self.content {
            Content::Peeked(Peek::One(envelope)) => envelope.translate(translation),
            Content::Peeked(Peek::Batch(members)) => {
                for member in members {
                    member.translate(translation);
                }
            }
            Content::Endpoint(url) => *url = translation.of(*url),
            Content::Opaque => {}
        }
    }
}

/// True for a line on stdio that was recorded in full and has no newline.
fn lacks_newline(payload: &Payload<'_>) -> bool {
    let is_stdio = payload.stream.exchange == 0;
    is_stdio && !payload.bytes.ends_with(b"\n") && !payload.flags.contains(PayloadFlags::CUT)
}

fn event_content(event: &sse::Event<'_>, payload: &Payload<'_>, symbols: &mut Symbols) -> Content {
    match event.name {
        b"endpoint" => Content::Endpoint(symbols.intern(&String::from_utf8_lossy(&event.data))),
        b"" | b"message" if !event.data.is_empty() => message_content(&event.data, payload, symbols),
        _ if sse::has_lost_data(&payload.bytes) => Content::Peeked(Peek::INVALID),
        _ => Content::Opaque,
    }
}

#[inline]
fn message_content(message: &[u8], payload: &Payload<'_>, symbols: &mut Symbols) -> Content {
    if payload.flags.contains(PayloadFlags::CUT) {
        Content::Peeked(Peek::of_cut(message, &payload.tail, symbols))
    } else {
        Content::Peeked(Peek::of(message, symbols))
    }
}

fn intern_header(headers: &[Header], name: &str, symbols: &mut Symbols) -> Option<Symbol> {
    header(headers, name).map(|value| symbols.intern(value))
}

fn intern_event_id(event: &sse::Event<'_>, symbols: &mut Symbols) -> Option<Symbol> {
    event.id.map(|id| symbols.intern(&String::from_utf8_lossy(id)))
}
