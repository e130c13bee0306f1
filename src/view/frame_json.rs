//! A frame as the JSON that scripts depend on. Fields may be added, never renamed.

use super::row::Row;
use crate::json::{Json, JsonBuf};
use crate::session::Payloads;
use crate::session::ending;
use crate::session::{CallFlags, FrameFlags, Kind, Message, Side, Status};
use crate::text::{self, units};
use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;
use std::borrow::Cow;
use std::ops::Not;

#[derive(Serialize)]
struct FrameJson<'a> {
    n: u64,
    ts: String,
    dir: Option<&'static str>,
    size: u64,
    #[serde(flatten)]
    message: MessageJson<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    http_status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    http_method: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    flags: Vec<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    members: Vec<MessageJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    event: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<Cow<'a, str>>,
    /// The exact bytes, if they are not UTF-8.
    #[serde(skip_serializing_if = "Option::is_none")]
    base64: Option<String>,
}

#[derive(Serialize)]
struct MessageJson<'a> {
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<JsonBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    method: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool: Option<&'a str>,
    /// The number of the frame that began its call.
    #[serde(skip_serializing_if = "Option::is_none")]
    call: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    task: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status>,
    #[serde(skip_serializing_if = "Option::is_none")]
    slow: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    duration_ms: Option<f64>,
    #[serde(skip_serializing_if = "Not::not")]
    uncertain: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<Json<'a>>,
}

impl<'a> MessageJson<'a> {
    fn new(Row { session, timing, .. }: Row<'a>, message: Message, json: Option<Json<'a>>) -> Self {
        let call = session.call_of(&message);
        Self {
            kind: message.kind.name(),
            id: message.id.json(&session.symbols).and_then(|id| Some(Json::parse(&id).ok()?.to_buf())),
            method: message.method.map(|method| session.text(method)),
            tool: call.and_then(|call| call.tool).map(|tool| session.text(tool)),
            call: message.call.map(|call| session.number(session[call].request)),
            task: session.task_of(&message).map(|task| session.text(task)),
            status: session.status(&message),
            slow: call.map(|call| session.is_slow(call, timing)),
            duration_ms: call.map(|call| units::milliseconds(session.duration(call, timing))),
            uncertain: call.is_some_and(|call| call.flags.contains(CallFlags::UNCERTAIN)),
            message: json,
        }
    }
}

const FLAGS: [(FrameFlags, &str); 4] = [
    (FrameFlags::UNFINISHED, "unfinished"),
    (FrameFlags::CUT, "cut"),
    (FrameFlags::REDACTED, "redacted"),
    (FrameFlags::REPEATED, "repeated"),
];

/// Appends the frame as one object, without a line end.
pub fn write(row: Row<'_>, payloads: &mut Payloads<'_>, out: &mut Vec<u8>) -> Result<()> {
    let Row { session, frame: id, .. } = row;
    let (frame, exchange) = (&session[id], session.exchange_of(id));
    let event = session.event(id).map(ending::event_name);
    let words = session.event(id).map(ending::of_event);
    let bytes = if frame.kind == Kind::Event { Cow::default() } else { payloads.bytes(id)? };
    let json = frame.kind.is_message().then(|| Json::from_bytes(&bytes)).flatten();
    let members =
        json.into_iter().filter(|_| frame.flags.contains(FrameFlags::BATCH)).flat_map(Json::elements);
    let text = json.is_none().then(|| String::from_utf8_lossy(text::without_line_end(&bytes)));
    let object = FrameJson {
        n: session.number(id),
        ts: units::rfc3339(session.wall_time(frame.time)),
        dir: frame.from.map(Side::direction),
        size: session.size(id),
        message: MessageJson::new(row, session.lead_message(id), json),
        http_status: row.http_status(),
        http_method: exchange.and_then(|exchange| exchange.method).map(|method| session.text(method)),
        url: exchange.and_then(|exchange| exchange.url).map(|url| session.text(url)),
        flags: FLAGS.iter().filter(|flag| frame.flags.contains(flag.0)).map(|flag| flag.1).collect(),
        members: session
            .messages(id)
            .zip(members)
            .map(|(member, json)| MessageJson::new(row, member, Some(json)))
            .collect(),
        event,
        base64: matches!(text, Some(Cow::Owned(_))).then(|| BASE64_STANDARD.encode(&bytes)),
        text: words.map(Cow::Owned).or(text),
    };
    Ok(serde_json::to_writer(out, &object)?)
}
