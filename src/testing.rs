//! Captures for unit tests, written as scripts.
//!
//! | Line | Records |
//! |---|---|
//! | `> TEXT`, `< TEXT`, `! TEXT` | a line from the client, from the server, on stderr |
//! | `+MS`, `gap` | a pause, and a frame that was not recorded |
//! | `eof`, `signal NAME` | the client closes stdin, or sends a signal |
//! | `stdout-closed`, `exit STATUS`, `killed SIGNAL` | the server ends |
//! | `chunk` | the end of a chunk |
//! | `comment TEXT` | the note of a shared copy |
//! | `req N METHOD URL NAME=VALUE…`, `res N STATUS NAME=VALUE…` | the heads of HTTP exchange N |
//! | `N> BODY`, `N< BODY`, `N<< DATA`, `N<! BLOCK`, `end N`, `close N`, `drop N` | its bodies, an event, a raw one, its end, that of a GET stream, a disconnect |
//!
//! `{@` stands for `{"jsonrpc":"2.0",`. Each line takes a millisecond. In a header's value `_` stands for
//! a space, and in an event `¶` for a line end. A script with a request that names a trial is a probe.

use crate::index::capture::CaptureWriter;
use crate::session::{Session, Time, Timing};
use crate::source::{CaptureFile, Spool};
use mcpcap::{
    Body, Channel, End, EndCause, Exit, Gap, Header, Payload, PayloadFlags, Record, RequestHead,
    ResponseHead, Signal, Start, Stream, Traits, Transport,
};
use proptest::test_runner::{Config, RngSeed};
use std::io::Write;
use std::time::Duration;

pub const HANDSHAKE: &str = r#"
> {@"id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{"roots":{}},"clientInfo":{"name":"harbor","version":"1"}}}
< {@"id":0,"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{"listChanged":true}},"serverInfo":{"name":"tides","version":"2"}}}
> {@"method":"notifications/initialized"}
"#;

/// What `META` in a script stands for.
const META: &str = r#""_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientInfo":{"name":"harbor","version":"1"},"io.modelcontextprotocol/clientCapabilities":{"elicitation":{}}}"#;

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn golden(name: &str) -> Vec<u8> {
    std::fs::read(std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata").join(name)).unwrap()
}

fn record(line: &str, time: u64) -> Record<'static> {
    let (word, rest) = line.split_once(' ').unwrap_or((line, ""));
    let end_of_response = |cause| {
        let stream = Stream { channel: Channel::ServerToClient, exchange: rest.parse().unwrap() };
        Body::End(End::new(stream, cause))
    };
    let closing = |channel| Body::End(End::new(Stream::stdio(channel), EndCause::Finished));
    match word {
        "eof" => Record::frame(time, closing(Channel::ClientToServer)),
        "stdout-closed" => Record::frame(time, closing(Channel::ServerToClient)),
        "gap" => Record::frame(time, Body::Gap(Gap::new(1, 1, "a test"))),
        "killed" => Record::frame(time, Body::Exit(Exit::Signal(Signal::new(15, rest)))),
        "signal" => Record::frame(time, Body::Signal(Signal::new(15, rest))),
        "comment" => Record::unnumbered(time, Body::Comment(rest.to_owned())),
        "exit" => Record::frame(time, Body::Exit(Exit::Code(rest.parse().unwrap()))),
        "drop" => Record::frame(time, end_of_response(EndCause::Abandoned)),
        "close" => Record::frame(time, end_of_response(EndCause::Finished)),
        "end" => Record::unnumbered(time, end_of_response(EndCause::Finished)),
        "req" => Record::unnumbered(time, Body::RequestHead(request_head(rest).into())),
        "res" => Record::unnumbered(time, Body::ResponseHead(response_head(rest).into())),
        _ => Record::frame(time, Body::Payload(payload(word, rest))),
    }
}

fn request_head(text: &str) -> RequestHead {
    let words: Vec<_> = text.split(' ').collect();
    let mut head = RequestHead::default();
    head.exchange = words[0].parse().unwrap();
    head.method = words[1].into();
    head.url = words[2].into();
    head.headers = headers(&words[3..]);
    head.to_endpoint = !head.url.contains("well-known") && !head.url.contains("oauth");
    head
}

fn response_head(text: &str) -> ResponseHead {
    let words: Vec<_> = text.split(' ').collect();
    let mut head = ResponseHead::default();
    head.exchange = words[0].parse().unwrap();
    head.status = words[1].parse().unwrap();
    head.headers = headers(&words[2..]);
    if !text.contains("content-type=") {
        head.headers.push(("content-type".into(), "application/json".into()));
    }
    head
}

fn headers(words: &[&str]) -> Vec<Header> {
    let mut headers = Vec::new();
    for word in words {
        let (name, value) = word.split_once('=').unwrap();
        headers.push((name.to_owned(), value.replace('_', " ")));
    }
    headers
}

/// `word` is an arrow, after the number of its exchange if it has one.
fn payload(word: &str, text: &str) -> Payload<'static> {
    let exchange = word.trim_end_matches(['<', '>', '!']).parse().unwrap_or(0);
    let arrow = word.trim_start_matches(char::is_numeric);
    let channel = match arrow {
        ">" => Channel::ClientToServer,
        "<" | "<<" | "<!" => Channel::ServerToClient,
        "!" => Channel::Stderr,
        _ => panic!("not a step: {word} {text}"),
    };
    let (mut bytes, flags) = match arrow {
        "<<" => (format!("data: {}\n\n", text.replace('¶', "\n")), PayloadFlags::SSE),
        "<!" if text.ends_with("¶¶") => (text.replace('¶', "\n"), PayloadFlags::SSE),
        "<!" => (text.replace('¶', "\n"), PayloadFlags::SSE | PayloadFlags::MORE),
        _ => (text.to_owned(), PayloadFlags::empty()),
    };
    if exchange == 0 {
        bytes.push('\n');
    }
    let mut payload = Payload::new(Stream { channel, exchange }, bytes.into_bytes());
    payload.flags = flags;
    payload
}

pub fn capture(script: &str) -> Vec<u8> {
    let script = script.replace("{@", r#"{"jsonrpc":"2.0","#).replace("META", META);
    let mut start = Start::default();
    start.id = "0123456789ab".into();
    start.label = "tides".into();
    start.wall = 1_790_000_000_000_000;
    start.transport = if script.contains("req 1 ") { Transport::Http } else { Transport::Stdio };
    start.traits.set(Traits::PROBE, script.contains("mcpsnoop/trial"));
    let mut writer = CaptureWriter::new(Vec::new()).unwrap();
    writer.write(&Record::unnumbered(0, Body::Start(start.into()))).unwrap();
    let mut time = Time::START;
    for line in script.lines().map(str::trim_start).filter(|line| !line.is_empty()) {
        if let Some(millis) = line.strip_prefix('+') {
            time = time + Duration::from_millis(millis.parse().unwrap());
            continue;
        }
        if line == "chunk" {
            writer.close_chunk().unwrap();
            continue;
        }
        time = time + Duration::from_millis(1);
        writer.write(&record(line, time.as_micros())).unwrap();
    }
    writer.finish().unwrap();
    std::mem::take(writer.output())
}

pub fn file(capture: &[u8]) -> CaptureFile {
    let mut spool = Spool::new().unwrap();
    spool.write_all(capture).unwrap();
    spool.capture()
}

pub fn session(script: &str) -> Session {
    Session::load(file(&capture(script))).unwrap()
}

pub fn timing(session: &Session) -> Timing {
    session.timing(Timing::DEFAULT_SLOW)
}

/// For a page of the manual that is generated from code. `UPDATE_DOCS=1 cargo test` rewrites it.
pub fn assert_page_is_current(name: &str, page: &str) {
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(name);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, page).unwrap();
    }
    let committed = std::fs::read_to_string(path).unwrap();
    assert!(committed.lines().eq(page.lines()), "{name} is out of date; run UPDATE_DOCS=1 cargo test");
}
