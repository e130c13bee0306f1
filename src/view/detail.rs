//! One frame in full: what is known about it, then its content.

use super::row::{self, Row};
use super::{Line, Page, Tone, readable};
use crate::json::Json;
use crate::protocol::sse;
use crate::session::Payloads;
use crate::session::ending;
use crate::session::{CallFlags, CallId, FrameFlags, FrameId, Kind, Side};
use crate::text::{self, units};
use anyhow::Result;
use mcpcap::{Header, MESSAGE_LIMIT};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    #[default]
    Pretty,
    Readable,
    Exact,
}

/// A frame's content as lines of text, not yet escaped.
pub struct Content {
    pub text: String,
    pub is_json: bool,
}

impl Content {
    /// Pretty, unless it is the exact bytes that are wrong with it.
    pub fn in_full(payloads: &mut Payloads<'_>, frame: FrameId) -> Result<Self> {
        let session = payloads.session();
        let is_sound = session[frame].kind != Kind::Invalid || session[frame].flags.contains(FrameFlags::CUT);
        Self::of_frame(payloads, frame, if is_sound { Form::Pretty } else { Form::Exact })
    }

    pub fn of_frame(payloads: &mut Payloads<'_>, frame: FrameId, form: Form) -> Result<Self> {
        let session = payloads.session();
        let plain = |text: String| Ok(Self { text, is_json: false });
        if let Some(event) = session.event(frame) {
            return plain(ending::of_event(event));
        }
        let payload = payloads.payload(frame)?;
        if form == Form::Exact {
            return plain(text::of_bytes(&payload.bytes).replace('\n', "\\n\n"));
        }
        let message = sse::unwrap(payload);
        match (Json::from_bytes(&message), form) {
            (Some(json), Form::Readable) if json.text().starts_with(['{', '[']) => plain(readable::of(json)),
            (Some(json), _) => Ok(Self { text: json.pretty(), is_json: true }),
            (None, _) => plain(text::of_bytes(text::without_line_end(&message)).into_owned()),
        }
    }

    pub fn lines(&self) -> impl Iterator<Item = Line> {
        self.text
            .split_terminator('\n')
            .map(|line| if self.is_json { Line::of_json(line) } else { line.into() })
    }
}

pub fn head(row: Row<'_>, payloads: &mut Payloads<'_>, page: &mut Page) -> Result<()> {
    let Row { session, frame: id, .. } = row;
    let frame = &session[id];
    let what = match frame.kind {
        Kind::Request => "request",
        Kind::Response => "response",
        Kind::Notification => "notification",
        Kind::Invalid => "not a JSON-RPC message",
        kind => kind.name(),
    };
    let sender = frame.from.map(|side| format!(" from the {}", side.name())).unwrap_or_default();
    let title = Line::of(Tone::Strong, format!("Frame {}", session.number(id)))
        .and(row.tone(), format!("  {what}{sender}"));
    let size =
        frame.from.map(|_| format!(", {}", units::count(session.size(id), "byte"))).unwrap_or_default();
    page.line(title.and(Tone::Dim, format!("  {}{size}", row.time())));
    for call in session.messages(id).filter_map(|message| message.call).take(8) {
        describe_call(row, call, page);
    }
    let notes = [
        (FrameFlags::UNFINISHED, "its end has not come".to_owned()),
        (
            FrameFlags::CUT,
            match session.size(id) > MESSAGE_LIMIT as u64 {
                true => format!(
                    "only its start was recorded; a capture holds {} MiB of a message",
                    MESSAGE_LIMIT >> 20
                ),
                false => "the capture has only its start".to_owned(),
            },
        ),
        (FrameFlags::REDACTED, "parts of it were redacted".to_owned()),
        (FrameFlags::REPEATED, "a resumed stream delivered this event again; it counts once".to_owned()),
    ];
    for (_, note) in notes.into_iter().filter(|note| frame.flags.contains(note.0)) {
        page.field("note", Line::of(Tone::Warning, note));
    }
    describe_exchange(row, payloads, page)
}

fn describe_call(Row { session, timing, .. }: Row<'_>, id: CallId, page: &mut Page) {
    let call = &session[id];
    let tool = call.tool.map(|tool| format!(" {}", session.text(tool))).unwrap_or_default();
    let outcome = Line::from(format!("{}{tool}  ", session.text(call.method)))
        .then(&row::call_status(session, call, timing));
    page.field(
        "call",
        outcome.and(Tone::Plain, format!("  {}", units::duration(session.duration(call, timing)))),
    );
    let rounds = session.rounds(id).into_iter().map(|round| match round.response {
        Some(response) => {
            format!("{} → {}", session.number(round.request.frame), session.number(response.frame))
        }
        None => format!("{} → no answer", session.number(round.request.frame)),
    });
    page.field("frames", text::some_of(rounds, 8));
    if let Some(task) = session.details(id).and_then(|details| details.task) {
        page.field("task", session.text(task));
    }
    if call.flags.contains(CallFlags::UNCERTAIN) {
        page.field(
            "note",
            Line::of(Tone::Warning, "the pairing is uncertain: another call fits its messages as well"),
        );
    }
}

fn describe_exchange(
    Row { session, frame, .. }: Row<'_>,
    payloads: &mut Payloads<'_>,
    page: &mut Page,
) -> Result<()> {
    let Some(exchange) = session.exchange_of(frame) else { return Ok(()) };
    let headers = |page: &mut Page, side: Side, headers: &[Header]| {
        for (name, value) in
            headers.iter().filter(|_| session[frame].from == Some(side) || session[frame].kind == Kind::Http)
        {
            page.field("", Line::of(Tone::Key, format!("{name}: ")).and(Tone::Plain, value));
        }
    };
    let head = payloads.request_head(exchange)?.head;
    page.field(
        "http",
        Line::from(format!("{} {}", head.method, head.url)).and(Tone::Dim, format!("  from {}", head.peer)),
    );
    headers(page, Side::Client, &head.headers);
    if let Some(response) = payloads.response_head(exchange)? {
        let head = response.head;
        let tone = if exchange.has_failed() { Tone::Error } else { Tone::Plain };
        page.field(
            "status",
            Line::of(tone, head.status.to_string())
                .and(Tone::Dim, if head.from_proxy { "  from mcpsnoop, not the server" } else { "" }),
        );
        headers(page, Side::Server, &head.headers);
    }
    Ok(())
}
