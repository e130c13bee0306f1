//! What a frame says, in one line.

use crate::json::{Json, Type};
use crate::protocol::Symbol;
use crate::session::ending;
use crate::session::{CallId, FrameFlags, FrameId, ItemKind, Kind, MessageRef, Outcome, Payloads, Side};

use crate::text::{self, units};
use anyhow::Result;
use std::borrow::Cow;

/// The most bytes of a summary.
const LENGTH: usize = 300;
/// A longer message is summed up by its first bytes, so that a row costs little whatever it holds.
const PARSE_LIMIT: u64 = 512 << 10;
/// Members that every message of a revision has, and that say nothing about this one.
const BOILERPLATE: [&str; 4] = ["_meta", "resultType", "ttlMs", "cacheScope"];

pub fn of_frame(payloads: &mut Payloads<'_>, id: FrameId) -> Result<String> {
    let session = payloads.session();
    let frame = &session[id];
    if let Some(event) = session.event(id) {
        return Ok(ending::of_event(event));
    }
    let is_long = session.size(id) > PARSE_LIMIT;
    let bytes = if is_long { payloads.first_bytes(id)? } else { payloads.bytes(id)? };
    let json = (frame.kind.is_message() && !is_long).then(|| Json::from_bytes(&bytes)).flatten();
    let summary = match json {
        Some(_) if frame.flags.contains(FrameFlags::BATCH) => {
            let names = session
                .messages(id)
                .map(|member| member.method.map_or(member.kind.name(), |method| session.text(method)));
            text::some_of(names, 8)
        }
        Some(json) => of_message(json, frame.method),
        None => {
            let line = text::without_line_end(&bytes);
            text::of_bytes(&line[..line.len().min(2 * LENGTH)]).into_owned()
        }
    };
    let summary = match session.exchange_of(id).filter(|_| frame.kind == Kind::Http) {
        Some(exchange) => {
            let url = exchange.url.map_or("", |url| session.text(url));
            let withheld = frame.flags.contains(FrameFlags::REDACTED) && summary.is_empty();
            let opened = summary.is_empty()
                && frame.from == Some(Side::Server)
                && exchange.method == Some(Symbol::GET)
                && exchange.status == Some(200)
                && exchange.to_endpoint;
            let body = if withheld {
                "(body withheld)"
            } else if opened {
                "(stream opened)"
            } else {
                &summary
            };
            format!("{url} {}", body.split_whitespace().collect::<Vec<_>>().join(" "))
        }
        None if frame.flags.contains(FrameFlags::REPEATED) => format!("(repeated) {summary}"),
        None => summary,
    };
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
    of_member(payloads, end).map(Some)
}

pub fn of_message(message: Json<'_>, method: Option<Symbol>) -> String {
    let summary = if let Some(error) = message.get("error").and_then(Json::present) {
        of_error(error)
    } else if let Some(result) = message.get("result") {
        of_result(result, method).unwrap_or_else(|| pairs(result))
    } else {
        let params = message.get("params").unwrap_or(Json::EMPTY_OBJECT);
        of_params(params, method).unwrap_or_else(|| pairs(params))
    };
    text::excerpt(&summary, LENGTH).into_owned()
}

/// A string without its quotes, and any other value as it stands.
fn bare(value: Json<'_>) -> Cow<'_, str> {
    value.as_str().unwrap_or(Cow::Borrowed(value.text()))
}

/// `city="Oslo" days=3`.
pub fn pairs(object: Json<'_>) -> String {
    if object.kind() != Type::Object {
        return text::excerpt(object.text(), LENGTH).into_owned();
    }
    let members = object.members().filter(|(key, _)| !BOILERPLATE.contains(&&**key)).take(LENGTH / 4);
    let pair = |(key, value): (Cow<'_, str>, Json<'_>)| match value.as_str() {
        Some(string) => format!("{key}=\"{}\"", text::excerpt(&string, LENGTH / 2)),
        None => format!("{key}={}", text::excerpt(value.text(), LENGTH / 2)),
    };
    members.map(pair).collect::<Vec<_>>().join(" ")
}

fn of_error(error: Json<'_>) -> String {
    match error.get("code").zip(error.get("message")) {
        Some((code, message)) => format!("{} {}", code.text(), bare(message)),
        None => pairs(error),
    }
}

fn introduction(body: Json<'_>, party: &str) -> Option<String> {
    let part = |name| body.str_at(&[party, name]).unwrap_or_default();
    Some(format!("{} {} on {}", part("name"), part("version"), body.str_at(&["protocolVersion"])?))
}

/// `2/4 copying`.
pub fn of_progress(params: Json<'_>) -> Option<String> {
    let total = params.get("total").map(|total| format!("/{}", total.text())).unwrap_or_default();
    let message = params.str_at(&["message"]).map(|message| format!(" {message}")).unwrap_or_default();
    Some(format!("{}{total}{message}", params.get("progress")?.text()))
}

fn of_params(params: Json<'_>, method: Option<Symbol>) -> Option<String> {
    let arguments = || params.get("arguments").map(pairs).unwrap_or_default();
    Some(match method? {
        Symbol::TOOLS_CALL => match params.get("inputResponses") {
            Some(answers) => format!("{} (answering {})", arguments(), keys(answers)),
            None => arguments(),
        },
        Symbol::PROMPTS_GET => format!("{} {}", params.str_at(&["name"])?, arguments()),
        Symbol::INITIALIZE => introduction(params, "clientInfo")?,
        Symbol::PROGRESS => of_progress(params)?,
        Symbol::LOG_MESSAGE => format!("{}: {}", params.str_at(&["level"])?, bare(params.get("data")?)),
        Symbol::CANCELLED => format!(
            "id {} {}",
            params.get("requestId")?.text(),
            params.str_at(&["reason"]).unwrap_or_default()
        ),
        Symbol::ELICITATION => params.str_at(&["message"])?.into_owned(),
        Symbol::SAMPLING => of_block(params.get("messages")?.elements().last()?.get("content")?),
        Symbol::TASK_STATUS | Symbol::TASK_EVENT => of_task(params)?,
        _ => params.str_at(&["uri"])?.into_owned(),
    })
}

fn keys(object: Json<'_>) -> String {
    text::some_of(object.members().map(|member| member.0), 4)
}

fn of_task(task: Json<'_>) -> Option<String> {
    task.get("taskId")?;
    Some(format!(
        "task {} {}",
        task.str_at(&["status"])?,
        task.str_at(&["statusMessage"]).unwrap_or_default()
    ))
}

fn of_result(result: Json<'_>, method: Option<Symbol>) -> Option<String> {
    if let Some(kind) = method.and_then(ItemKind::listed_by) {
        let names: Vec<_> = kind.items_in(result).map(|item| item.0).collect();
        let more = if result.str_at(&["nextCursor"]).is_some() { ", and a next page" } else { "" };
        return Some(format!(
            "{}{more}: {}",
            units::count(names.len(), kind.name()),
            text::some_of(&names, 12)
        ));
    }
    if let Some(content) =
        result.get("content").or_else(|| result.get("contents")).filter(|content| content.text() != "[]")
    {
        return match content.kind() {
            Type::Array => Some(content.elements().take(8).map(of_block).collect::<Vec<_>>().join(" | ")),
            _ => content.get("type").map(|_| of_block(content)),
        };
    }
    match method {
        Some(Symbol::INITIALIZE) => introduction(result, "serverInfo"),
        _ if result.str_at(&["resultType"]).is_some_and(|kind| kind == "input_required") => {
            Some(format!("input required: {}", result.get("inputRequests").map(keys).unwrap_or_default()))
        }
        _ => of_task(result.get("task").unwrap_or(result)),
    }
}

/// `[image/png, 4.1kB]` for a block of base64.
pub fn of_binary(block: Json<'_>) -> Option<String> {
    let encoded = block.get("blob").or_else(|| block.get("mimeType").and(block.get("data")))?.as_str()?;
    let media = block.str_at(&["mimeType"]).unwrap_or(Cow::Borrowed("binary"));
    Some(format!("[{media}, {}]", units::size(encoded.trim_end_matches('=').len() as u64 * 3 / 4)))
}

fn of_block(block: Json<'_>) -> String {
    let block = block.get("resource").unwrap_or(block);
    match block.str_at(&["text"]) {
        Some(content) => text::excerpt(&content, LENGTH).split_whitespace().collect::<Vec<_>>().join(" "),
        None => of_binary(block)
            .or_else(|| Some(block.str_at(&["uri"])?.into_owned()))
            .unwrap_or_else(|| pairs(block)),
    }
}
