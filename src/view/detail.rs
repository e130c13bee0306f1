//! One frame in full: what is known about it, then its content.

use super::row::{self, Row};
use super::{Line, Page, Tone, readable};
use crate::json::{Json, Type};
use crate::protocol::sse;
use crate::session::{CallFlags, CallId, FrameFlags, FrameId, Kind, Payloads, Round, Session, Side, ending};
use crate::text::{self, units};
use anyhow::Result;
use mcpcap::{Header, MESSAGE_LIMIT};

/// How many of a batch's calls are described, besides the one that its row shows.
const CALL_LIMIT: usize = 8;
/// How many rounds of a call are listed.
const ROUND_LIMIT: usize = 8;
const MEBIBYTE: usize = 1 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    /// Indented JSON.
    #[default]
    Pretty,
    /// See [`readable`].
    Readable,
    /// The bytes as they passed, with their line ends spelled out.
    Exact,
}

/// A frame's content as lines of text, not yet escaped.
pub struct Content {
    pub text: String,
    pub is_json: bool,
}

impl Content {
    fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_json: false }
    }

    pub fn pretty(json: Json<'_>) -> Self {
        Self { text: json.pretty(), is_json: true }
    }

    /// Pretty, except for an invalid frame, whose exact bytes show what is wrong with it.
    pub fn in_full(payloads: &mut Payloads<'_>, id: FrameId) -> Result<Self> {
        let frame = &payloads.session()[id];
        let was_sent_invalid = frame.kind == Kind::Invalid && !frame.flags.contains(FrameFlags::CUT);
        let form = if was_sent_invalid { Form::Exact } else { Form::Pretty };
        Self::of_frame(payloads, id, form)
    }

    pub fn of_frame(payloads: &mut Payloads<'_>, frame: FrameId, form: Form) -> Result<Self> {
        if let Some(event) = payloads.session().event(frame) {
            return Ok(Self::plain(ending::of_event(event)));
        }
        let payload = payloads.payload(frame)?;
        if form == Form::Exact {
            return Ok(Self::plain(text::of_bytes(&payload.bytes).replace('\n', "\\n\n")));
        }
        let message = sse::message_of(payload);
        let Some(json) = Json::from_bytes(&message) else {
            return Ok(Self::plain(text::of_bytes(text::without_line_end(&message))));
        };
        if form == Form::Readable && matches!(json.kind(), Type::Object | Type::Array) {
            return Ok(Self::plain(readable::of(json)));
        }
        Ok(Self::pretty(json))
    }

    pub fn lines(&self) -> impl Iterator<Item = Line> {
        let lines = self.text.split_terminator('\n');
        lines.map(|line| if self.is_json { Line::of_json(line) } else { Line::from(line) })
    }
}

/// All that comes before a frame's content: its title, calls, notes and HTTP heads.
pub fn head(row: Row<'_>, payloads: &mut Payloads<'_>, page: &mut Page) -> Result<()> {
    page.line(title(row));
    for call in calls(row) {
        describe_call(row, call, page);
    }
    describe_flags(row, page);
    describe_exchange(row, payloads, page)
}

/// `Frame 3  request from the client  14:05:09.123, 80 bytes`.
fn title(row: Row<'_>) -> Line {
    let Row { session, frame, .. } = row;
    let kind = match row.message().kind {
        Kind::Request => "request",
        Kind::Response => "response",
        Kind::Notification => "notification",
        Kind::Invalid => "not a JSON-RPC message",
        kind => kind.name(),
    };
    let title = Line::of(Tone::Strong, format!("Frame {}", session.number(frame)));
    let time = row.time();
    let Some(sender) = session[frame].from else {
        return title.and(row.tone(), format!("  {kind}")).and(Tone::Dim, format!("  {time}"));
    };
    let size = units::count(session.size(frame), "byte");
    title
        .and(row.tone(), format!("  {kind} from the {}", sender.name()))
        .and(Tone::Dim, format!("  {time}, {size}"))
}

/// The first calls of a frame, and always the one that its row shows.
fn calls(row: Row<'_>) -> Vec<CallId> {
    let members = row.session.messages(row.frame);
    let mut calls: Vec<CallId> = members.filter_map(|member| member.call).take(CALL_LIMIT).collect();
    if let Some(lead) = row.message().call
        && !calls.contains(&lead)
    {
        calls.push(lead);
    }
    calls
}

fn describe_call(row: Row<'_>, id: CallId, page: &mut Page) {
    let Row { session, timing, .. } = row;
    let call = &session[id];
    let mut name = Line::from(session.text(call.method));
    if let Some(tool) = call.tool {
        name = name.spaces(1).and(Tone::Plain, session.text(tool));
    }
    let status = row::call_status(session, call, timing);
    let duration = units::duration(session.duration(call, timing));
    page.field("call", name.spaces(2).then(&status).spaces(2).and(Tone::Plain, duration));

    let rounds = session.rounds(id);
    let frames = rounds.iter().map(|&round| round_frames(session, round));
    page.field("frames", text::some_of(frames, ROUND_LIMIT));
    if let Some(task) = session.details(id).and_then(|details| details.task) {
        page.field("task", session.text(task));
    }
    if call.flags.contains(CallFlags::UNCERTAIN) {
        note(page, "the pairing is uncertain: another call fits its messages as well");
    }
}

/// `3 → 4`.
fn round_frames(session: &Session, round: Round) -> String {
    let request = session.number(round.request.frame);
    match round.response {
        Some(response) => format!("{request} → {}", session.number(response.frame)),
        None => format!("{request} → no answer"),
    }
}

fn note(page: &mut Page, text: &str) {
    page.field("note", Line::of(Tone::Warning, text));
}

fn describe_flags(row: Row<'_>, page: &mut Page) {
    let flags = row.session[row.frame].flags;
    if flags.contains(FrameFlags::UNFINISHED) {
        note(page, "its end has not come");
    }
    if flags.contains(FrameFlags::CUT) {
        if row.session.size(row.frame) > MESSAGE_LIMIT as u64 {
            let limit = MESSAGE_LIMIT / MEBIBYTE;
            note(page, &format!("only its start was recorded; a capture holds {limit} MiB of a message"));
        } else {
            note(page, "the capture has only its start");
        }
    }
    if flags.contains(FrameFlags::REDACTED) {
        note(page, "parts of it were redacted");
    }
    if flags.contains(FrameFlags::REPEATED) {
        note(page, "a resumed stream delivered this event again; it counts once");
    }
}

fn describe_exchange(row: Row<'_>, payloads: &mut Payloads<'_>, page: &mut Page) -> Result<()> {
    let Some(exchange) = row.session.exchange_of(row.frame) else { return Ok(()) };
    let frame = &row.session[row.frame];
    // A message shows the headers that came with it. For plain HTTP, both sides' are of interest.
    let shows_headers_of = |side: Side| frame.from == Some(side) || frame.kind == Kind::Http;

    let request = payloads.request_head(exchange)?.head;
    let request_line = Line::from(format!("{} {}", request.method, request.url));
    page.field("http", request_line.and(Tone::Dim, format!("  from {}", request.peer)));
    if shows_headers_of(Side::Client) {
        describe_headers(&request.headers, page);
    }

    let Some(response) = payloads.response_head(exchange)? else { return Ok(()) };
    let tone = if exchange.has_failed() { Tone::Error } else { Tone::Plain };
    let mut status = Line::of(tone, response.head.status.to_string());
    if response.head.from_proxy {
        status.push(Tone::Dim, "  from mcpsnoop, not the server");
    }
    page.field("status", status);
    if shows_headers_of(Side::Server) {
        describe_headers(&response.head.headers, page);
    }
    Ok(())
}

fn describe_headers(headers: &[Header], page: &mut Page) {
    for (name, value) in headers {
        page.field("", Line::of(Tone::Key, format!("{name}: ")).and(Tone::Plain, value));
    }
}
