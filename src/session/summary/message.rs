//! The gist of one JSON-RPC message. Each kind that is known has a short form, and any other is
//! shown as its members.

use crate::json::{Json, Type};
use crate::protocol::Symbol;
use crate::session::ItemKind;
use crate::text::{self, units};
use std::borrow::Cow;

/// The most bytes of a summary.
pub const LENGTH: usize = 300;
/// Members that every message of a revision has, and that say nothing about this one.
const BOILERPLATE: [&str; 4] = ["_meta", "resultType", "ttlMs", "cacheScope"];
/// How many of a result's content blocks, of a list's names, and of an object's keys are shown.
const BLOCK_LIMIT: usize = 8;
const NAME_LIMIT: usize = 12;
const KEY_LIMIT: usize = 4;

/// For a response, `method` is that of its request.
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

fn of_error(error: Json<'_>) -> String {
    match (error.get("code"), error.get("message")) {
        (Some(code), Some(message)) => format!("{} {}", code.text(), unquoted(message)),
        _ => pairs(error),
    }
}

fn of_params(params: Json<'_>, method: Option<Symbol>) -> Option<String> {
    let arguments = || params.get("arguments").map(pairs).unwrap_or_default();
    let summary = match method? {
        Symbol::TOOLS_CALL => match params.get("inputResponses") {
            Some(answers) => format!("{} (answering {})", arguments(), keys(answers)),
            None => arguments(),
        },
        Symbol::PROMPTS_GET => format!("{} {}", params.str_at(&["name"])?, arguments()),
        Symbol::INITIALIZE => of_handshake(params, "clientInfo")?,
        Symbol::PROGRESS => of_progress(params)?,
        Symbol::LOG_MESSAGE => format!("{}: {}", params.str_at(&["level"])?, unquoted(params.get("data")?)),
        Symbol::CANCELLED => {
            let reason = params.str_at(&["reason"]).unwrap_or_default();
            format!("id {} {reason}", params.get("requestId")?.text())
        }
        Symbol::ELICITATION => params.str_at(&["message"])?.into_owned(),
        Symbol::SAMPLING => {
            let last_message = params.get("messages")?.elements().last()?;
            of_block(last_message.get("content")?)
        }
        Symbol::TASK_STATUS | Symbol::TASK_EVENT => of_task(params)?,
        _ => params.str_at(&["uri"])?.into_owned(),
    };
    Some(summary)
}

fn of_result(result: Json<'_>, method: Option<Symbol>) -> Option<String> {
    if let Some(kind) = method.and_then(ItemKind::listed_by) {
        return Some(of_list(result, kind));
    }
    if let Some(content) = result.get("content").or_else(|| result.get("contents"))
        && content.text() != "[]"
    {
        return of_content(content);
    }
    if method == Some(Symbol::INITIALIZE) {
        return of_handshake(result, "serverInfo");
    }
    if result.str_at(&["resultType"]).as_deref() == Some("input_required") {
        let asked = result.get("inputRequests").map(keys).unwrap_or_default();
        return Some(format!("input required: {asked}"));
    }
    of_task(result.get("task").unwrap_or(result))
}

/// `tides 2.1 on 2025-11-25`.
fn of_handshake(body: Json<'_>, info_key: &str) -> Option<String> {
    let name = body.str_at(&[info_key, "name"]).unwrap_or_default();
    let version = body.str_at(&[info_key, "version"]).unwrap_or_default();
    Some(format!("{name} {version} on {}", body.str_at(&["protocolVersion"])?))
}

/// `2/4 copying`.
pub fn of_progress(params: Json<'_>) -> Option<String> {
    let mut summary = params.get("progress")?.text().to_owned();
    if let Some(total) = params.get("total") {
        summary += &format!("/{}", total.text());
    }
    if let Some(message) = params.str_at(&["message"]) {
        summary += &format!(" {message}");
    }
    Some(summary)
}

/// `None` if it is no task.
fn of_task(task: Json<'_>) -> Option<String> {
    task.get("taskId")?;
    let message = task.str_at(&["statusMessage"]).unwrap_or_default();
    Some(format!("task {} {message}", task.str_at(&["status"])?))
}

fn of_list(result: Json<'_>, kind: ItemKind) -> String {
    let names: Vec<_> = kind.items_in(result).map(|(name, _)| name).collect();
    let more = if result.str_at(&["nextCursor"]).is_some() { ", and a next page" } else { "" };
    format!("{}{more}: {}", units::count(names.len(), kind.name()), text::some_of(&names, NAME_LIMIT))
}

/// A list of blocks, or the single block of a sampling result.
fn of_content(content: Json<'_>) -> Option<String> {
    if content.kind() == Type::Array {
        let blocks: Vec<_> = content.elements().take(BLOCK_LIMIT).map(of_block).collect();
        return Some(blocks.join(" | "));
    }
    let is_block = content.get("type").is_some();
    is_block.then(|| of_block(content))
}

fn of_block(block: Json<'_>) -> String {
    let block = block.get("resource").unwrap_or(block);
    if let Some(content) = block.str_at(&["text"]) {
        return on_one_line(&text::excerpt(&content, LENGTH));
    }
    if let Some(binary) = of_binary(block) {
        return binary;
    }
    match block.str_at(&["uri"]) {
        Some(uri) => uri.into_owned(),
        None => pairs(block),
    }
}

/// `[image/png, 4.1kB]` for a block of base64.
pub fn of_binary(block: Json<'_>) -> Option<String> {
    let encoded = match block.get("blob") {
        Some(blob) => blob,
        None if block.get("mimeType").is_some() => block.get("data")?,
        None => return None,
    };
    let size = encoded.as_str()?.trim_end_matches('=').len() as u64 * 3 / 4;
    let media_type = block.str_at(&["mimeType"]).unwrap_or(Cow::Borrowed("binary"));
    Some(format!("[{media_type}, {}]", units::size(size)))
}

/// `city="Oslo" days=3`.
fn pairs(object: Json<'_>) -> String {
    if object.kind() != Type::Object {
        return text::excerpt(object.text(), LENGTH).into_owned();
    }
    let members = object.members().filter(|(key, _)| !BOILERPLATE.contains(&key.as_ref()));
    let mut pairs = Vec::new();
    // Each pair takes four bytes or more, so further ones would be cut off.
    for (key, value) in members.take(LENGTH / 4) {
        pairs.push(match value.as_str() {
            Some(string) => format!("{key}=\"{}\"", text::excerpt(&string, LENGTH / 2)),
            None => format!("{key}={}", text::excerpt(value.text(), LENGTH / 2)),
        });
    }
    pairs.join(" ")
}

fn keys(object: Json<'_>) -> String {
    text::some_of(object.members().map(|(key, _)| key), KEY_LIMIT)
}

/// A string without its quotes, and any other value as it stands.
fn unquoted(value: Json<'_>) -> Cow<'_, str> {
    value.as_str().unwrap_or(Cow::Borrowed(value.text()))
}

pub fn on_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
