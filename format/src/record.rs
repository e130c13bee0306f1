//! The records of a capture. Every type can gain fields, so each has a constructor.

use crate::unknown::UnknownFields;
use std::borrow::Cow;

/// One thing that happened.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Record<'a> {
    /// Microseconds on the recorder's monotonic clock since the session began.
    pub time: u64,
    /// Whether this record begins a frame, and so takes the next frame number.
    pub numbered: bool,
    /// What happened.
    pub body: Body<'a>,
    /// What a later release wrote and this one cannot interpret.
    pub unknown_fields: UnknownFields,
}

impl<'a> Record<'a> {
    /// A record that begins a frame.
    pub fn frame(time: u64, body: Body<'a>) -> Self {
        Self { time, numbered: true, body, unknown_fields: UnknownFields::default() }
    }

    /// A record that takes no frame number: context, or the continuation of a frame.
    pub fn unnumbered(time: u64, body: Body<'a>) -> Self {
        Self { time, numbered: false, body, unknown_fields: UnknownFields::default() }
    }

    /// Copies what the record borrows.
    pub fn into_owned(self) -> Record<'static> {
        let body = match self.body {
            Body::Payload(payload) => Body::Payload(payload.into_owned()),
            Body::Sse(block) => Body::Sse(SseBlock::new(block.exchange, block.bytes.into_owned())),
            Body::Start(start) => Body::Start(start),
            Body::RequestHead(head) => Body::RequestHead(head),
            Body::ResponseHead(head) => Body::ResponseHead(head),
            Body::End(end) => Body::End(end),
            Body::Signal(signal) => Body::Signal(signal),
            Body::Exit(exit) => Body::Exit(exit),
            Body::Gap(gap) => Body::Gap(gap),
            Body::Clock(wall) => Body::Clock(wall),
            Body::Comment(text) => Body::Comment(text),
            Body::Unknown(kind) => Body::Unknown(kind),
        };
        Record { time: self.time, numbered: self.numbered, body, unknown_fields: self.unknown_fields }
    }
}

/// The kinds of record.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Body<'a> {
    /// What is being recorded.
    Start(Box<Start>),
    /// Bytes of traffic.
    Payload(Payload<'a>),
    /// The head of an HTTP request, which opens an exchange.
    RequestHead(Box<RequestHead>),
    /// The head of an HTTP response.
    ResponseHead(Box<ResponseHead>),
    /// Server-sent event fields or comments that carry no data.
    Sse(SseBlock<'a>),
    /// A stream ended.
    End(End),
    /// The recorder received a signal.
    Signal(Signal),
    /// The server ended, or never started.
    Exit(Exit),
    /// Traffic passed that was not recorded.
    Gap(Gap),
    /// The wall clock at this record's time, in microseconds since the Unix epoch.
    Clock(i64),
    /// A note that a person added.
    Comment(String),
    /// A kind from a later release, by its number. Its fields are in [`Record::unknown_fields`].
    Unknown(u64),
}

/// Which way bytes went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Channel {
    /// The server's stdin, or a request body.
    ClientToServer,
    /// The server's stdout, or a response body.
    ServerToClient,
    /// The server's stderr.
    Stderr,
}

/// One ordered sequence of bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Stream {
    /// Its direction.
    pub channel: Channel,
    /// The HTTP exchange, counted from 1, or 0 on stdio.
    pub exchange: u64,
}

impl Stream {
    /// One of the server process's three pipes.
    pub const fn stdio(channel: Channel) -> Self {
        Self { channel, exchange: 0 }
    }
}

/// How client and server were connected.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Transport {
    /// Pipes to a child process.
    Stdio,
    /// Streamable HTTP or HTTP+SSE.
    Http,
    /// Not recorded, or from a later release.
    #[default]
    Unknown,
}

bitflags::bitflags! {
    /// What sort of capture this is.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Traits: u32 {
        /// The client was a replay of another capture.
        const REPLAY = 1;
        /// A copy that leaves frames out.
        const FILTERED = 2;
        /// The user asked that it not be kept.
        const EPHEMERAL = 4;
        /// A copy without the values of arguments and results.
        const STRUCTURE_ONLY = 8;
        /// Converted from a HAR file, which does not say when each event of a stream came.
        const HAR = 16;
        /// Its source had lost its `Authorization` and `Cookie` headers, so their absence means nothing.
        const SANITIZED = 32;
        /// The client was `mcpsnoop probe`, which sends some wrong requests on purpose.
        const PROBE = 64;
    }
}

/// The first record of a capture.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Start {
    /// Identifies the session.
    pub id: String,
    /// What a person calls the server.
    pub label: String,
    /// How client and server were connected.
    pub transport: Transport,
    /// The server's program and arguments, on stdio.
    pub command: Vec<String>,
    /// The server's URL, over HTTP.
    pub target: Option<String>,
    /// The server's working directory.
    pub directory: Option<String>,
    /// The value of `PATH`.
    pub path: Option<String>,
    /// The names of the other environment variables.
    pub variables: Vec<String>,
    /// The wall clock at this record's time, in microseconds since the Unix epoch.
    pub wall: i64,
    /// The name and version of the program that wrote the capture.
    pub recorder: String,
    /// The random id of the state folder in which it was recorded.
    pub origin: Option<String>,
    /// What sort of capture this is.
    pub traits: Traits,
    /// The client's process: on stdio the one that started the recorder, and over HTTP one that it started.
    pub client: Option<Process>,
}

/// A process on the recording machine.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Process {
    /// Its process id.
    pub id: u32,
    /// The name of its program, without a folder. Empty if the system would not tell.
    pub name: String,
}

impl Process {
    /// A process by id and name.
    pub fn new(id: u32, name: impl Into<String>) -> Self {
        Self { id, name: name.into() }
    }
}

bitflags::bitflags! {
    /// How a payload relates to the bytes on the wire.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct PayloadFlags: u32 {
        /// The next payload of this stream continues the frame.
        const MORE = 1;
        /// The frame went on beyond what was recorded.
        const CUT = 2;
        /// A content encoding was undone.
        const DECODED = 4;
        /// Some or all of the bytes were replaced or withheld.
        const REDACTED = 8;
        /// The frame is one server-sent event, with its field names and blank line.
        const SSE = 16;
    }
}

/// A line, an HTTP body or a server-sent event, or a fragment of one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Payload<'a> {
    /// Where the bytes passed.
    pub stream: Stream,
    /// How they relate to the bytes on the wire.
    pub flags: PayloadFlags,
    /// The bytes, line end included.
    pub bytes: Cow<'a, [u8]>,
    /// On a frame's last fragment: the frame's size on the wire, if that differs.
    pub original_size: Option<u64>,
    /// On the last fragment of a cut frame: the final bytes on the wire, where an id may stand.
    pub tail: Cow<'a, [u8]>,
}

impl<'a> Payload<'a> {
    /// A whole, unchanged frame.
    pub fn new(stream: Stream, bytes: impl Into<Cow<'a, [u8]>>) -> Self {
        Self {
            stream,
            flags: PayloadFlags::empty(),
            bytes: bytes.into(),
            original_size: None,
            tail: Cow::Borrowed(&[]),
        }
    }

    pub(crate) fn into_owned(self) -> Payload<'static> {
        Payload {
            stream: self.stream,
            flags: self.flags,
            bytes: Cow::Owned(self.bytes.into_owned()),
            original_size: self.original_size,
            tail: Cow::Owned(self.tail.into_owned()),
        }
    }
}

/// An HTTP header's lower-case name and its value.
pub type Header = (String, String);

/// The head of an HTTP request, as the client sent it, without credentials.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RequestHead {
    /// The exchange that it opens, counted from 1.
    pub exchange: u64,
    /// The client's address and port.
    pub peer: String,
    /// The HTTP method.
    pub method: String,
    /// The path and query, or the whole URL of a sign-in's step on another origin than the server's.
    pub url: String,
    /// The headers, in order.
    pub headers: Vec<Header>,
    /// Whether it went to an MCP endpoint, and not to another path such as OAuth discovery.
    pub to_endpoint: bool,
    /// What is known of the credentials that were withheld from `headers`.
    pub credentials: Vec<Credential>,
}

/// What a capture keeps of a credential.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Credential {
    /// The lower-case name of its header.
    pub header: String,
    /// Equal for equal credentials within one capture. It tells nothing about their text.
    pub fingerprint: u32,
    /// Why it cannot be valid, if its form shows that.
    pub flaw: Option<Flaw>,
}

impl Credential {
    /// A credential with no flaw.
    pub fn new(header: impl Into<String>, fingerprint: u32) -> Self {
        Self { header: header.into(), fingerprint, flaw: None }
    }
}

/// What is wrong with a credential, as far as it shows without asking its issuer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Flaw {
    /// It is empty, or a word such as `undefined`.
    Empty = 1,
    /// It is the name of a variable, such as `${TOKEN}`, or another placeholder.
    Placeholder = 2,
    /// An `Authorization` header has no scheme before it.
    NoScheme = 3,
    /// It begins with its scheme a second time.
    SchemeTwice = 4,
    /// It is a JWT whose `exp` had passed.
    Expired = 5,
}

/// The head of an HTTP response, without credentials.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ResponseHead {
    /// The exchange that it answers.
    pub exchange: u64,
    /// The HTTP status.
    pub status: u16,
    /// The headers, in order.
    pub headers: Vec<Header>,
    /// Whether the proxy itself answered, and not the server.
    pub from_proxy: bool,
}

/// A part of an event stream that delivers no data: comments, or a lone `id` or `retry`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SseBlock<'a> {
    /// The exchange whose response holds it.
    pub exchange: u64,
    /// Its exact bytes.
    pub bytes: Cow<'a, [u8]>,
}

impl<'a> SseBlock<'a> {
    /// A block of an exchange's response.
    pub fn new(exchange: u64, bytes: impl Into<Cow<'a, [u8]>>) -> Self {
        Self { exchange, bytes: bytes.into() }
    }
}

/// Why a stream ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EndCause {
    /// Its sender finished it.
    Finished,
    /// Its receiver went away.
    Abandoned,
    /// Reading it failed.
    Failed,
    /// The recorder stopped first.
    Stopped,
}

/// The end of a stream. The end of a response body is the end of its exchange.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct End {
    /// The stream that ended.
    pub stream: Stream,
    /// Why.
    pub cause: EndCause,
    /// The error in words, if there was one.
    pub detail: String,
}

impl End {
    /// An end with no detail.
    pub fn new(stream: Stream, cause: EndCause) -> Self {
        Self { stream, cause, detail: String::new() }
    }
}

/// A signal. The name is recorded since numbers differ between systems.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Signal {
    /// Its number where it was recorded.
    pub number: i32,
    /// Its name, such as `SIGTERM`.
    pub name: String,
}

impl Signal {
    /// A signal by number and name.
    pub fn new(number: i32, name: impl Into<String>) -> Self {
        Self { number, name: name.into() }
    }
}

/// How the server process ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Exit {
    /// It exited with this status.
    Code(i32),
    /// A signal ended it.
    Signal(Signal),
    /// It could not be started.
    NotStarted {
        /// The status that the recorder ended with.
        code: i32,
        /// Why, in words.
        reason: String,
    },
}

/// Traffic that passed unrecorded.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gap {
    /// How many frames were lost, as far as is known.
    pub frames: u64,
    /// How many bytes were lost, as far as is known.
    pub bytes: u64,
    /// Why, in words.
    pub reason: String,
}

impl Gap {
    /// A gap of known size.
    pub fn new(frames: u64, bytes: u64, reason: impl Into<String>) -> Self {
        Self { frames, bytes, reason: reason.into() }
    }
}
