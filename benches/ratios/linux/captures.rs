//! Large captures, recorded by the real shim from generated traffic.

use super::awkward::{self, RoundTrip};
use super::measure::{self, Bench};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::process::Stdio;
use std::sync::mpsc;
use std::thread;

const MAX_PENDING_CALLS: usize = 2000;
const WORDS: [&str; 16] = [
    "tide", "harbor", "gauge", "north", "pier", "swell", "ebb", "flood", "chart", "buoy", "wind", "storm",
    "calm", "reef", "bay", "moon",
];

/// The traffic of a capture. All but the first two are hard on some part of the analyzer.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Varied,
    Identical,
    Unanswered,
    DistinctTools,
    StringIds,
    OneId,
    Stderr,
    Base64,
    /// It begins with a handshake and a list of tools, so each call is checked against a schema.
    Schemas,
}

impl Shape {
    pub const ALL: [Self; 9] = [
        Self::Varied,
        Self::Identical,
        Self::Unanswered,
        Self::DistinctTools,
        Self::StringIds,
        Self::OneId,
        Self::Stderr,
        Self::Base64,
        Self::Schemas,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Varied => "varied",
            Self::Identical => "identical",
            Self::Unanswered => "unanswered",
            Self::DistinctTools => "distinct-tools",
            Self::StringIds => "string-ids",
            Self::OneId => "one-id",
            Self::Stderr => "stderr",
            Self::Base64 => "base64",
            Self::Schemas => "schemas",
        }
    }

    /// A hash in the style of SplitMix64, so that client and server agree on each call.
    fn random(self, call: usize, salt: u64) -> u64 {
        let seed = if self == Self::Identical { 0 } else { call as u64 };
        let mut value = ((seed << 8) | salt).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        value = (value ^ (value >> 31)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        value ^ (value >> 29)
    }

    /// Up to 16 words, each picked by four bits of one random number.
    fn words(self, call: usize, salt: u64, count: usize) -> String {
        let bits = self.random(call, salt);
        let word = |index| WORDS[(bits >> (4 * index)) as usize % WORDS.len()];
        (0..count).map(word).collect::<Vec<_>>().join(" ")
    }

    fn id(self, call: usize) -> String {
        match self {
            Self::StringIds => format!("\"{:016x}\"", self.random(call, 0)),
            Self::OneId => "1".to_owned(),
            _ => call.to_string(),
        }
    }

    /// The round trip that takes the place of one of the first calls.
    fn setup(self, call: usize) -> Option<RoundTrip> {
        let tool =
            |name| awkward::tool(name, json!({"query": {"type": "string"}, "limit": {"type": "integer"}}));
        match (self, call) {
            (Self::Schemas, 0) => Some(awkward::opening("2025-11-25")),
            (Self::Schemas, 1) => Some(awkward::listing(WORDS.map(tool).into())),
            _ => None,
        }
    }

    pub fn request(self, call: usize) -> String {
        if let Some(setup) = self.setup(call) {
            return setup.request.to_string();
        }
        let id = self.id(call);
        let tool = if self == Self::DistinctTools { format!("tool_{call}") } else { self.words(call, 1, 1) };
        let query = self.words(call, 2, 12);
        let limit = self.random(call, 3) % 1000;
        let params = format_args!(r#"{{"name":"{tool}","arguments":{{"query":"{query}","limit":{limit}}}}}"#);
        format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{params}}}"#)
    }

    fn response(self, call: usize) -> String {
        if let Some(setup) = self.setup(call) {
            return setup.response.to_string();
        }
        let id = self.id(call);
        let text = if self == Self::Base64 {
            let bytes: Vec<u8> = (0..12).flat_map(|salt| self.random(call, salt).to_le_bytes()).collect();
            BASE64_STANDARD.encode(bytes)
        } else {
            format!("{} at {}", self.words(call, 4, 16), self.random(call, 5) % 100_000)
        };
        let failed = self.random(call, 6) % 100 == 1;
        let result = format_args!(r#"{{"content":[{{"type":"text","text":"{text}"}}],"isError":{failed}}}"#);
        format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#)
    }
}

/// Answers each line of stdin, and flushes whenever it has caught up.
pub fn serve(shape_name: &str) {
    let shape = Shape::ALL.into_iter().find(|shape| shape.name() == shape_name).unwrap();
    let mut input = BufReader::new(io::stdin());
    let mut output = BufWriter::new(io::stdout());
    let mut log = BufWriter::new(io::stderr());
    for call in 0.. {
        if input.skip_until(b'\n').unwrap() == 0 {
            return;
        }
        match shape {
            Shape::Unanswered => {}
            Shape::Stderr => writeln!(log, "{}", shape.response(call)).unwrap(),
            _ => writeln!(output, "{}", shape.response(call)).unwrap(),
        }
        if input.buffer().is_empty() {
            output.flush().unwrap();
        }
    }
}

/// Records a capture of this many frames, unless it exists, and returns its file name.
pub fn capture(bench: &Bench, shape: Shape, frames: usize) -> String {
    let name = file_name(shape, frames);
    if !bench.path(&name).exists() {
        record(bench, shape, frames);
    }
    name
}

fn file_name(shape: Shape, frames: usize) -> String {
    format!("{}-{frames}.mcpcap", shape.name())
}

/// Acts as the client of [`serve`], through the shim. Returns the shim's peak resident megabytes.
pub fn record(bench: &Bench, shape: Shape, frames: usize) -> f64 {
    let line = format!("mcpsnoop -w {} -- SELF serve calls {}", file_name(shape, frames), shape.name());
    let mut command = bench.command(&line);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().unwrap();
    let mut requests = BufWriter::new(child.stdin.take().unwrap());
    let mut responses = BufReader::new(child.stdout.take().unwrap());

    let calls = if shape == Shape::Unanswered { frames } else { frames / 2 };
    let expects_responses = !matches!(shape, Shape::Unanswered | Shape::Stderr);
    // The channel holds one item for each call that awaits its response.
    let (pending_sender, pending) = mpsc::sync_channel(MAX_PENDING_CALLS);
    thread::scope(|scope| {
        scope.spawn(|| {
            for () in pending {
                responses.skip_until(b'\n').unwrap();
            }
        });
        for call in 0..calls {
            writeln!(requests, "{}", shape.request(call)).unwrap();
            if expects_responses {
                pending_sender.send(()).unwrap();
            }
        }
        drop(requests);
        drop(pending_sender);
    });
    measure::wait(child).peak_megabytes
}

/// Writes the frames of the varied shape as lines, each request before its response.
pub fn write_flood(bench: &Bench, name: &str, frames: usize) {
    let mut file = BufWriter::new(File::create(bench.path(name)).unwrap());
    for call in 0..frames / 2 {
        writeln!(file, "{}", Shape::Varied.request(call)).unwrap();
        writeln!(file, "{}", Shape::Varied.response(call)).unwrap();
    }
}
