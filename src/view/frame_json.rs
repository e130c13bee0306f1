//! A frame as the JSON that scripts depend on. Fields may be added, never renamed.

use super::row::Row;
use crate::json::{Json, JsonBuf};
use crate::session::{
    CallFlags, FrameFlags, Kind, Message, Outcome, Payloads, Session, Side, Status, ending,
};
use crate::text::{self, units};
use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;
use std::borrow::Cow;
use std::ops::Not;
use std::time::Duration;

const FLAG_NAMES: [(FrameFlags, &str); 4] = [
    (FrameFlags::UNFINISHED, "unfinished"),
    (FrameFlags::CUT, "cut"),
    (FrameFlags::REDACTED, "redacted"),
    (FrameFlags::REPEATED, "repeated"),
];

#[derive(Serialize)]
struct FrameJson<'a> {
    n: u64,
    ts: String,
    dir: Option<&'static str>,
    size: u64,
    /// For a batch, the fields of the member that its row shows, with the JSON of the whole batch.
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
    #[serde(rename = "duration_ms", serialize_with = "units::serialize_optional_milliseconds")]
    duration: Option<Duration>,
    #[serde(skip_serializing_if = "Not::not")]
    uncertain: bool,
    #[serde(skip_serializing_if = "Not::not")]
    declined: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<Json<'a>>,
}

impl<'a> MessageJson<'a> {
    fn new(row: Row<'a>, message: Message, json: Option<Json<'a>>) -> Self {
        let Row { session, timing, .. } = row;
        let call = session.call_of(&message);
        Self {
            kind: message.kind.name(),
            id: id_json(session, &message),
            method: message.method.map(|method| session.text(method)),
            tool: call.and_then(|call| call.tool).map(|tool| session.text(tool)),
            call: message.call.map(|call| session.number(session[call].request)),
            task: session.task_of(&message).map(|task| session.text(task)),
            status: session.status(&message),
            slow: call.map(|call| session.is_slow(call, timing)),
            duration: call.map(|call| session.duration(call, timing)),
            uncertain: call.is_some_and(|call| call.flags.contains(CallFlags::UNCERTAIN)),
            declined: call.is_some_and(|call| call.outcome() == Outcome::Declined),
            message: json,
        }
    }
}

fn id_json(session: &Session, message: &Message) -> Option<JsonBuf> {
    let text = message.id.json(&session.symbols)?;
    Json::parse(&text).ok().map(Json::to_buf)
}

/// Appends the frame as one object, without a line end.
pub fn write(row: Row<'_>, payloads: &mut Payloads<'_>, out: &mut Vec<u8>) -> Result<()> {
    let Row { session, frame: id, .. } = row;
    let frame = &session[id];
    let bytes = if frame.kind == Kind::Event { Cow::default() } else { payloads.bytes(id)? };
    let json = if frame.kind.is_message() { Json::from_bytes(&bytes) } else { None };
    let url = session.exchange_of(id).and_then(|exchange| exchange.url);
    let mut object = FrameJson {
        n: session.number(id),
        ts: units::rfc3339(session.wall_time(frame.time)),
        dir: frame.from.map(Side::direction),
        size: session.size(id),
        message: MessageJson::new(row, row.message(), json),
        http_status: row.http_status(),
        http_method: row.http_method(),
        url: url.map(|url| session.text(url)),
        flags: flag_names(frame.flags),
        members: Vec::new(),
        event: None,
        text: None,
        base64: None,
    };
    if let Some(event) = session.event(id) {
        object.event = Some(ending::event_name(event));
        object.text = Some(Cow::Owned(ending::of_event(event)));
    } else if let Some(json) = json {
        object.members = members(row, json);
    } else {
        let text = String::from_utf8_lossy(text::without_line_end(&bytes));
        let has_replacements = matches!(text, Cow::Owned(_));
        if has_replacements {
            object.base64 = Some(BASE64_STANDARD.encode(&bytes));
        }
        object.text = Some(text);
    }
    Ok(serde_json::to_writer(out, &object)?)
}

fn flag_names(flags: FrameFlags) -> Vec<&'static str> {
    let set = FLAG_NAMES.into_iter().filter(|&(flag, _)| flags.contains(flag));
    set.map(|(_, name)| name).collect()
}

/// Empty unless the frame is a batch.
fn members<'a>(row: Row<'a>, json: Json<'a>) -> Vec<MessageJson<'a>> {
    if row.session.sole_message(row.frame).is_some() {
        return Vec::new();
    }
    let members = row.session.messages(row.frame).zip(json.elements());
    members.map(|(member, json)| MessageJson::new(row, member, Some(json))).collect()
}
