//! Captures for unit tests, written as scripts.
//!
//! | Line | Records |
//! |---|---|
//! | `> TEXT`, `< TEXT`, `! TEXT` | a line from the client, from the server, on stderr |
//! | `+MS`, `eof`, `signal NAME`, `exit STATUS` | a pause, and the events of a process |
//! | `req N METHOD URL NAME=VALUE…`, `res N STATUS NAME=VALUE…` | the heads of HTTP exchange N |
//! | `N> BODY`, `N< BODY`, `N<< DATA`, `N<! BLOCK`, `end N`, `drop N` | its bodies, an event, a raw one, its end, a disconnect |
//!
//! `{@` stands for `{"jsonrpc":"2.0",`. Each line takes a millisecond.

use crate::index::capture::CaptureWriter;
use crate::session::{Session, Timing};
use crate::source::{CaptureFile, Spool};
use mcpcap::{
    Body, Channel, End, EndCause, Exit, Payload, PayloadFlags, Record, RequestHead, ResponseHead, Signal,
    Start, Stream, Transport,
};
use proptest::test_runner::{Config, RngSeed};
use std::io::Write;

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
    let words: Vec<_> = rest.split(' ').collect();
    let headers = |from: usize| {
        let pairs = words[from..].iter().map(|header| header.split_once('=').unwrap());
        pairs.map(|(name, value)| (name.to_owned(), value.replace('_', " "))).collect()
    };
    let response = || Stream { channel: Channel::ServerToClient, exchange: words[0].parse().unwrap() };
    let body = match word {
        "eof" => Body::End(End::new(Stream::stdio(Channel::ClientToServer), EndCause::Finished)),
        "signal" => Body::Signal(Signal::new(15, rest)),
        "exit" => Body::Exit(Exit::Code(rest.parse().unwrap())),
        "drop" => Body::End(End::new(response(), EndCause::Abandoned)),
        "end" => return Record::unnumbered(time, Body::End(End::new(response(), EndCause::Finished))),
        "req" => {
            let mut head = RequestHead::default();
            (head.exchange, head.method, head.url) = (response().exchange, words[1].into(), words[2].into());
            (head.headers, head.to_endpoint) = (headers(3), !head.url.contains("well-known"));
            return Record::unnumbered(time, Body::RequestHead(head.into()));
        }
        "res" => {
            let mut head = ResponseHead::default();
            (head.exchange, head.status, head.headers) =
                (response().exchange, words[1].parse().unwrap(), headers(2));
            if !rest.contains("content-type=") {
                head.headers.push(("content-type".into(), "application/json".into()));
            }
            return Record::unnumbered(time, Body::ResponseHead(head.into()));
        }
        _ => {
            let exchange = word.trim_end_matches(['<', '>', '!']).parse().unwrap_or(0);
            let (channel, bytes, flags) = match word.trim_start_matches(char::is_numeric) {
                ">" => (Channel::ClientToServer, rest.to_owned(), PayloadFlags::empty()),
                "<" => (Channel::ServerToClient, rest.to_owned(), PayloadFlags::empty()),
                "<<" => (
                    Channel::ServerToClient,
                    format!("data: {}\n\n", rest.replace('¶', "\n")),
                    PayloadFlags::SSE,
                ),
                "<!" => (
                    Channel::ServerToClient,
                    rest.replace('¶', "\n"),
                    PayloadFlags::SSE
                        | if rest.ends_with("¶¶") { PayloadFlags::empty() } else { PayloadFlags::MORE },
                ),
                "!" => (Channel::Stderr, rest.to_owned(), PayloadFlags::empty()),
                _ => panic!("not a step: {line}"),
            };
            let mut payload = Payload::new(
                Stream { channel, exchange },
                (bytes + if exchange == 0 { "\n" } else { "" }).into_bytes(),
            );
            payload.flags = flags;
            Body::Payload(payload)
        }
    };
    Record::frame(time, body)
}

pub fn capture(script: &str) -> Vec<u8> {
    let script = script.replace("{@", r#"{"jsonrpc":"2.0","#).replace("META", META);
    let mut start = Start::default();
    (start.id, start.label, start.wall) = ("0123456789ab".into(), "tides".into(), 1_790_000_000_000_000);
    start.transport = if script.contains("req 1 ") { Transport::Http } else { Transport::Stdio };
    let mut writer = CaptureWriter::new(Vec::new()).unwrap();
    writer.write(&Record::unnumbered(0, Body::Start(start.into()))).unwrap();
    let mut time = 0;
    for line in script.lines().map(str::trim_start).filter(|line| !line.is_empty()) {
        match line.strip_prefix('+') {
            Some(millis) => time += millis.parse::<u64>().unwrap() * 1000,
            None => {
                time += 1000;
                writer.write(&record(line, time)).unwrap();
            }
        }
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
