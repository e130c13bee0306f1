//! The JSON Lines logs of the Go program of the same name.

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use mcpcap::{MESSAGE_LIMIT, Start, Transport};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use std::io::{self, BufRead, Read};

/// How far into a file its first line's `session_id` is looked for.
pub const SNIFF_LEN: usize = 64 << 10;
const SESSION_LIMIT: usize = 10_000;
/// How many of a session's first lines may be the one that holds its command.
const OPENING_LINES: u64 = 8;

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
}

#[derive(Deserialize)]
pub struct Parameter {
    pub name: String,
    pub value: String,
}

#[derive(Deserialize)]
struct Launch {
    command: Option<Vec<String>>,
    cwd: Option<String>,
}

fn microseconds<'de, D: Deserializer<'de>>(input: D) -> Result<i64, D::Error> {
    let time = chrono::DateTime::parse_from_rfc3339(&String::deserialize(input)?);
    time.map(|time| time.timestamp_micros())
        .map_err(|_| serde::de::Error::custom("`ts` is not an RFC 3339 time"))
}

impl Line {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        ensure!(bytes.len() < MESSAGE_LIMIT, "it is longer than {} MiB", MESSAGE_LIMIT >> 20);
        serde_json::from_slice(bytes)
            .map_err(|error| anyhow::anyhow!("{}", error.to_string().replace("line 1 ", "")))
    }

    pub fn content(&self) -> &str {
        self.raw.as_deref().map(RawValue::get).or(self.text.as_deref()).unwrap_or_default()
    }

    fn describe(&self, start: &mut Start) {
        start.wall = start.wall.min(self.wall);
        let launch = Some(self)
            .filter(|line| line.direction == Direction::Meta)
            .and_then(|line| serde_json::from_str(line.content()).ok());
        if let Some(Launch { command, cwd }) = launch {
            (start.command, start.directory) = (command.unwrap_or_default(), cwd);
        }
    }
}

pub fn is_log(mut beginning: impl Read) -> io::Result<bool> {
    let mut bytes = Vec::new();
    beginning.read_to_end(&mut bytes)?;
    Ok(memchr::memmem::find(&bytes, b"\"session_id\"").is_some())
}

/// Visits each line that is not blank, with its number and whether it has its line end.
pub fn each_line(log: impl Read, mut visit: impl FnMut(u64, &[u8], bool) -> Result<()>) -> Result<()> {
    let (mut log, mut line) = (io::BufReader::with_capacity(256 << 10, log), Vec::new());
    for number in 1.. {
        line.clear();
        if log.by_ref().take(MESSAGE_LIMIT as u64).read_until(b'\n', &mut line)? == 0 {
            break;
        }
        let has_end = line.ends_with(b"\n") || log.skip_until(b'\n')? > 0;
        if !line.trim_ascii().is_empty() {
            visit(number, if line.len() < MESSAGE_LIMIT { line.trim_ascii() } else { &line }, has_end)?;
        }
    }
    Ok(())
}

#[derive(Clone, Debug)]
pub struct Logged {
    pub start: Start,
    pub frames: u64,
}

/// A log's sessions, newest first.
pub fn sessions(log: impl Read) -> Result<Vec<Logged>> {
    let mut sessions = IndexMap::<String, Logged>::new();
    // Most lines are of the same session as the one before, which their first bytes show.
    let (mut latest, mut first_error) = (None::<(usize, String)>, None);
    each_line(log, |number, bytes, _| {
        if let Some((index, _)) =
            latest.as_ref().filter(|latest| bytes.starts_with(latest.1.as_bytes()) && bytes.ends_with(b"}"))
        {
            sessions[*index].frames += 1;
            return Ok(());
        }
        let line = match Line::parse(bytes) {
            Ok(line) => line,
            Err(error) => {
                first_error.get_or_insert(format!("line {number}: {error}"));
                return Ok(());
            }
        };
        ensure!(sessions.len() <= SESSION_LIMIT, "the log holds more than {SESSION_LIMIT} sessions");
        let entry = sessions.entry(line.session_id.clone());
        let index = entry.index();
        let logged = entry.or_insert_with(|| Logged { start: start_of(&line), frames: 0 });
        line.describe(&mut logged.start);
        logged.frames += u64::from(line.direction != Direction::Meta);
        let opening = || format!("{{\"session_id\":{},", super::json::string::quote(&line.session_id));
        latest = (logged.frames > OPENING_LINES).then(|| (index, opening()));
        Ok(())
    })?;
    let mut sessions = Vec::from_iter(sessions.into_values().rev());
    sessions.first().with_context(|| {
        format!("not a capture, nor a log of the Go mcpsnoop ({})", first_error.unwrap_or_default())
    })?;
    sessions.sort_by_key(|logged| std::cmp::Reverse(logged.start.wall));
    Ok(sessions)
}

fn start_of(line: &Line) -> Start {
    let mut start = Start::default();
    (start.id, start.wall) = (line.session_id.clone(), line.wall);
    start.label = line.server_label.clone().unwrap_or_else(|| line.session_id.clone());
    start.transport =
        if line.transport.as_deref() == Some("http") { Transport::Http } else { Transport::Stdio };
    "the Go mcpsnoop".clone_into(&mut start.recorder);
    start
}
