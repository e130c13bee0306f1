//! Reads the JSON Lines logs of the Go mcpsnoop, and lists the sessions in them.

use crate::json::string;
use anyhow::{Result, anyhow, bail, ensure};
use chrono::DateTime;
use indexmap::IndexMap;
use mcpcap::{MESSAGE_LIMIT, Start, Transport};
use memchr::memmem;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::cmp::Reverse;
use std::io::{BufRead, BufReader, Read};

/// How far into a file its first line's `session_id` is looked for.
pub const SNIFF_LEN: usize = 64 << 10;
const READ_BUFFER_LEN: usize = 256 << 10;
const SESSION_LIMIT: usize = 10_000;
/// How many of a session's first lines may be the one that holds its command.
const OPENING_LINES: u64 = 8;
/// The last 256 code points of Unicode, which no text uses.
const ESCAPED_BYTES: u32 = 0x10_ff00;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    C2s,
    S2c,
    Stderr,
    Meta,
}

#[derive(Deserialize)]
pub struct Line {
    pub session_id: String,
    pub server_label: Option<String>,
    pub seq: u64,
    /// Microseconds since the Unix epoch.
    #[serde(rename = "ts", deserialize_with = "microseconds")]
    pub wall: i64,
    pub direction: Direction,
    pub transport: Option<String>,
    pub raw: Option<Box<RawValue>>,
    pub text: Option<String>,
    #[serde(default)]
    pub truncated: bool,
    #[serde(default)]
    pub redacted: bool,
    pub conn_id: Option<String>,
    pub status: Option<u16>,
    pub auth_challenge: Option<String>,
    pub mcp_method: Option<String>,
    pub mcp_name: Option<String>,
    pub mcp_protocol_version: Option<String>,
    pub mcp_param_headers: Option<Vec<Parameter>>,
    /// It is one member of an HTTP batch, each of which has a line.
    #[serde(default)]
    pub batch: bool,
    pub transport_headers: Option<TransportHeaders>,
    pub trace_context: Option<TraceContext>,
    /// Shared by an HTTP request and all of its response.
    pub exchange: Option<u64>,
    /// The proxy made this 502 itself, since it could not connect.
    #[serde(default)]
    pub undelivered: bool,
    /// The client left `exchange`. Such a line has no message.
    #[serde(default)]
    pub abandoned: bool,
    /// Its bytes that were not UTF-8 stand as characters from [`ESCAPED_BYTES`] on.
    #[serde(skip)]
    has_escaped_bytes: bool,
}

#[derive(Deserialize)]
pub struct TransportHeaders {
    pub accept: Option<String>,
    pub content_type: Option<String>,
    pub origin: Option<String>,
}

#[derive(Deserialize)]
pub struct TraceContext {
    pub traceparent: Option<String>,
    pub tracestate: Option<String>,
}

/// What the lines of one batch have in common.
#[derive(PartialEq)]
pub struct BatchKey {
    direction: Direction,
    exchange: Option<u64>,
    connection: Option<String>,
}

#[derive(Deserialize)]
pub struct Parameter {
    pub name: String,
    pub value: String,
}

/// The content of the `meta` line that says how the server was started, or where it is.
#[derive(Deserialize)]
struct Launch {
    command: Option<Vec<String>>,
    cwd: Option<String>,
    target: Option<String>,
}

fn microseconds<'de, D: Deserializer<'de>>(input: D) -> Result<i64, D::Error> {
    let text = String::deserialize(input)?;
    match DateTime::parse_from_rfc3339(&text) {
        Ok(time) => Ok(time.timestamp_micros()),
        Err(_) => Err(D::Error::custom("`ts` is not an RFC 3339 time")),
    }
}

impl Line {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        ensure!(bytes.len() < MESSAGE_LIMIT, "it is longer than {} MiB", MESSAGE_LIMIT >> 20);
        let json = match str::from_utf8(bytes) {
            Ok(text) => Cow::Borrowed(text),
            Err(_) => Cow::Owned(escape_invalid_bytes(bytes)),
        };
        // serde_json sees only this line, so its line number would mislead.
        let mut line: Self =
            serde_json::from_str(&json).map_err(|error| anyhow!(error.to_string().replace("line 1 ", "")))?;
        line.has_escaped_bytes = matches!(json, Cow::Owned(_));
        Ok(line)
    }

    pub fn batch_key(&self) -> Option<BatchKey> {
        if !self.batch {
            return None;
        }
        Some(BatchKey {
            direction: self.direction,
            exchange: self.exchange,
            connection: self.conn_id.clone(),
        })
    }

    /// The content as it was on the wire.
    pub fn bytes(&self) -> Vec<u8> {
        if !self.has_escaped_bytes {
            return self.content().into();
        }
        let mut bytes = Vec::new();
        for character in self.content().chars() {
            match u32::from(character).checked_sub(ESCAPED_BYTES) {
                Some(byte) => bytes.push(byte as u8),
                None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
            }
        }
        bytes
    }

    pub fn content(&self) -> &str {
        match &self.raw {
            Some(raw) => raw.get(),
            None => self.text.as_deref().unwrap_or_default(),
        }
    }
}

/// The log copies a message into its line unchecked, and serde_json reads only UTF-8.
fn escape_invalid_bytes(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        for &byte in chunk.invalid() {
            text.extend(char::from_u32(ESCAPED_BYTES + u32::from(byte)));
        }
    }
    text
}

/// True if a file that begins with these bytes looks like a log.
pub fn is_log(beginning: &[u8]) -> bool {
    memmem::find(beginning, b"\"session_id\"").is_some()
}

/// A stricter [`is_log`], for a file that the user has not named. Its first line may be cut off.
pub fn has_first_line(beginning: &[u8]) -> bool {
    let line = beginning.trim_ascii_start().split(|&byte| byte == b'\n').next().unwrap_or_default();
    is_log(line) && memmem::find(line, b"\"seq\"").is_some() && memmem::find(line, b"\"direction\"").is_some()
}

/// Visits each line that is not blank, with its number and whether it has its line end.
pub fn each_line(log: impl Read, mut visit: impl FnMut(u64, &[u8], bool) -> Result<()>) -> Result<()> {
    let mut log = BufReader::with_capacity(READ_BUFFER_LEN, log);
    let mut line = Vec::new();
    for number in 1.. {
        line.clear();
        if log.by_ref().take(MESSAGE_LIMIT as u64).read_until(b'\n', &mut line)? == 0 {
            break;
        }
        // This also skips the rest of a line that is over the limit.
        let has_end = line.ends_with(b"\n") || log.skip_until(b'\n')? > 0;
        let trimmed = line.trim_ascii();
        if trimmed.is_empty() {
            continue;
        }
        // Such a line keeps its length, so that `Line::parse` refuses it.
        let is_too_long = line.len() >= MESSAGE_LIMIT;
        visit(number, if is_too_long { &line } else { trimmed }, has_end)?;
    }
    Ok(())
}

/// One session of a log.
#[derive(Clone, Debug)]
pub struct Logged {
    pub start: Start,
    pub frames: u64,
}

impl Logged {
    fn new(first_line: &Line) -> Self {
        let mut start = Start::default();
        start.id = first_line.session_id.clone();
        start.label = first_line.server_label.as_ref().unwrap_or(&first_line.session_id).clone();
        start.wall = first_line.wall;
        start.transport = match first_line.transport.as_deref() {
            Some("http") => Transport::Http,
            _ => Transport::Stdio,
        };
        start.recorder = "the Go mcpsnoop".to_owned();
        Self { start, frames: 0 }
    }

    fn add(&mut self, line: &Line, continues_batch: bool) {
        self.start.wall = self.start.wall.min(line.wall);
        if line.direction != Direction::Meta {
            self.frames += u64::from(!continues_batch);
        } else if let Ok(launch) = serde_json::from_str::<Launch>(line.content()) {
            self.start.command = launch.command.unwrap_or_default();
            self.start.directory = launch.cwd;
            self.start.target = launch.target;
        }
    }
}

/// A log's sessions, newest first.
pub fn sessions(log: impl Read) -> Result<Vec<Logged>> {
    let mut scan = SessionScan::default();
    each_line(log, |number, bytes, _| scan.add_line(number, bytes))?;
    if scan.sessions.is_empty() {
        bail!("not a capture, nor a log of the Go mcpsnoop ({})", scan.first_error.unwrap_or_default());
    }
    // Of two that began at the same time, the later in the log comes first.
    let mut sessions: Vec<Logged> = scan.sessions.into_values().rev().collect();
    sessions.sort_by_key(|logged| Reverse(logged.start.wall));
    Ok(sessions)
}

#[derive(Default)]
struct SessionScan {
    sessions: IndexMap<String, Logged>,
    current: Option<CurrentSession>,
    first_error: Option<String>,
    /// Of the previous line.
    batch: Option<BatchKey>,
}

/// Most lines are of the same session as the one before. Their first bytes show that, so they are
/// counted without being parsed.
struct CurrentSession {
    index: usize,
    line_prefix: String,
}

impl SessionScan {
    fn add_line(&mut self, number: u64, bytes: &[u8]) -> Result<()> {
        if let Some(current) = &self.current
            && bytes.starts_with(current.line_prefix.as_bytes())
            && bytes.ends_with(b"}")
            && memmem::find(bytes, b"\"batch\"").is_none()
        {
            self.batch = None;
            self.sessions[current.index].frames += 1;
            return Ok(());
        }
        match Line::parse(bytes) {
            Ok(line) => self.add_parsed(&line)?,
            Err(error) => {
                self.first_error.get_or_insert_with(|| format!("line {number}: {error}"));
            }
        }
        Ok(())
    }

    fn add_parsed(&mut self, line: &Line) -> Result<()> {
        ensure!(self.sessions.len() <= SESSION_LIMIT, "the log holds more than {SESSION_LIMIT} sessions");
        let entry = self.sessions.entry(line.session_id.clone());
        let index = entry.index();
        let logged = entry.or_insert_with(|| Logged::new(line));
        let batch = line.batch_key();
        logged.add(line, batch.is_some() && batch == self.batch);
        self.batch = batch;

        self.current = None;
        if logged.frames > OPENING_LINES {
            let line_prefix = format!("{{\"session_id\":{},", string::quote(&line.session_id));
            self.current = Some(CurrentSession { index, line_prefix });
        }
        Ok(())
    }
}
