//! What a frame says, in one line.

mod message;

pub use message::{of_binary, of_message, of_progress};

use super::{
    CallId, Exchange, FrameFlags, FrameId, Kind, MessageRef, Outcome, Payloads, Session, Side, ending,
};
use crate::json::Json;
use crate::protocol::Symbol;
use crate::text;
use anyhow::Result;
use message::{LENGTH, on_one_line};

/// A longer message is summed up by its first bytes, so that a row costs little whatever it holds.
const PARSE_LIMIT: u64 = 512 << 10;
/// How many members of a batch are named.
const MEMBER_LIMIT: usize = 8;

pub fn of_frame(payloads: &mut Payloads<'_>, id: FrameId) -> Result<String> {
    let session = payloads.session();
    if let Some(event) = session.event(id) {
        return Ok(ending::of_event(event));
    }
    let mut summary = of_content(payloads, id)?;
    if session[id].kind == Kind::Http
        && let Some(exchange) = session.exchange_of(id)
    {
        summary = of_http_body(session, id, exchange, &summary);
    } else if session[id].flags.contains(FrameFlags::REPEATED) {
        summary = format!("(repeated) {summary}");
    }
    Ok(text::excerpt(summary.trim_end(), LENGTH).into_owned())
}

/// Like [`of_frame`], but of a batch only this member.
pub fn of_member(payloads: &mut Payloads<'_>, at: MessageRef) -> Result<String> {
    let method = payloads.session().message(at).method;
    match payloads.with_json(at, |message| Some(of_message(message, method)))? {
        Some(summary) => Ok(summary),
        None => of_frame(payloads, at.frame),
    }
}

/// What ended a call that failed.
pub fn of_failure(payloads: &mut Payloads<'_>, call: CallId) -> Result<Option<String>> {
    let session = payloads.session();
    if session[call].outcome() != Outcome::Err {
        return Ok(None);
    }
    let Some(end) = session.answer(call).or(session[call].end_ref()) else { return Ok(None) };
    // The exchange's last frame says why only if it is no JSON-RPC, such as an error page.
    if end.is_after_frame() && session[end.frame].kind.is_message() {
        return Ok(Some("its HTTP exchange ended without an answer".to_owned()));
    }
    of_member(payloads, end).map(Some)
}

fn of_content(payloads: &mut Payloads<'_>, frame: FrameId) -> Result<String> {
    let session = payloads.session();
    if session.size(frame) > PARSE_LIMIT {
        return Ok(of_text(&payloads.first_bytes(frame)?));
    }
    let bytes = payloads.bytes(frame)?;
    if session[frame].kind.is_message()
        && let Some(json) = Json::from_bytes(&bytes)
    {
        return Ok(match session.sole_message(frame) {
            Some(message) => of_message(json, message.method),
            None => of_batch(session, frame),
        });
    }
    Ok(of_text(&bytes))
}

fn of_text(bytes: &[u8]) -> String {
    let line = text::without_line_end(bytes);
    text::of_bytes(&line[..line.len().min(2 * LENGTH)]).into_owned()
}

fn of_batch(session: &Session, frame: FrameId) -> String {
    let names = session.messages(frame).map(|member| match member.method {
        Some(method) => session.text(method),
        None => member.kind.name(),
    });
    text::some_of(names, MEMBER_LIMIT)
}

/// The URL, then the body or why there is none.
fn of_http_body(session: &Session, id: FrameId, exchange: &Exchange, body: &str) -> String {
    let frame = &session[id];
    let url = exchange.url.map_or("", |url| session.text(url));
    let opens_stream = frame.from == Some(Side::Server)
        && exchange.method == Some(Symbol::GET)
        && exchange.status == Some(200)
        && exchange.to_endpoint;
    if body.is_empty() && frame.flags.contains(FrameFlags::REDACTED) {
        format!("{url} (body withheld)")
    } else if body.is_empty() && opens_stream {
        format!("{url} (stream opened)")
    } else {
        format!("{url} {}", on_one_line(body))
    }
}
