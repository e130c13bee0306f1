//! The HTTP headers in which a request of revision 2026-07-28 repeats parts of its body.

use super::{header_annotations, message, meta};
use crate::json::Json;
use base64::prelude::{BASE64_STANDARD, Engine};
use mcpcap::Header;
use std::borrow::Cow;

/// How deep to look in a tool's arguments for those that a header repeats.
const DEPTH_LIMIT: usize = 8;
const BASE64_PREFIX: &str = "=?base64?";
const BASE64_SUFFIX: &str = "?=";

/// The headers that `request` should have, with their values before [`encode`].
pub fn expected(request: Json<'_>, input_schema: Option<Json<'_>>) -> Vec<Header> {
    let params = message::params(request);
    let method = request.str_at(&["method"]).unwrap_or_default();
    let mut headers = Vec::new();
    if let Some(version) = params.str_at(&["_meta", meta::PROTOCOL_VERSION]) {
        headers.push(("mcp-protocol-version".to_owned(), version.into_owned()));
    }
    if !method.is_empty() {
        headers.push(("mcp-method".to_owned(), method.to_string()));
    }
    if let Some(name) = target_name(&method, params) {
        headers.push(("mcp-name".to_owned(), name.into_owned()));
    }
    if let Some(schema) = input_schema
        && let Some(arguments) = params.get("arguments")
        && header_annotations::problem(schema).is_none()
    {
        add_parameters(schema, arguments, 0, &mut headers);
    }
    headers
}

/// The tool, prompt, resource or task that a request is about.
fn target_name<'a>(method: &str, params: Json<'a>) -> Option<Cow<'a, str>> {
    match method {
        "tools/call" | "prompts/get" => params.str_at(&["name"]),
        "resources/read" => params.str_at(&["uri"]),
        "tasks/get" | "tasks/update" | "tasks/cancel" => params.str_at(&["taskId"]),
        _ => None,
    }
}

/// Adds a header for each argument whose schema has `x-mcp-header`.
fn add_parameters(schema: Json<'_>, value: Json<'_>, depth: usize, headers: &mut Vec<Header>) {
    if let Some(name) = schema.str_at(&["x-mcp-header"]) {
        let text = match value.as_str() {
            Some(string) => string.into_owned(),
            None => value.canonical(),
        };
        headers.push((format!("mcp-param-{}", name.to_lowercase()), text));
    }
    if depth >= DEPTH_LIMIT {
        return;
    }
    let Some(properties) = schema.get("properties") else { return };
    for (key, property) in properties.members() {
        if let Some(member) = value.get(&key).and_then(Json::present) {
            add_parameters(property, member, depth + 1, headers);
        }
    }
}

fn base64_part(value: &str) -> Option<&str> {
    value.strip_prefix(BASE64_PREFIX)?.strip_suffix(BASE64_SUFFIX)
}

/// Wraps `value` in base64 if a header cannot carry it, or if it looks as though it were wrapped.
pub fn encode(value: &str) -> Cow<'_, str> {
    let is_printable = value.bytes().all(|byte| (b' '..=b'~').contains(&byte));
    if is_printable && value.trim() == value && base64_part(value).is_none() {
        return Cow::Borrowed(value);
    }
    Cow::Owned(format!("{BASE64_PREFIX}{}{BASE64_SUFFIX}", BASE64_STANDARD.encode(value)))
}

/// Undoes [`encode`]. A value that does not decode is returned as it is.
pub fn decode(value: &str) -> Cow<'_, str> {
    if let Some(part) = base64_part(value)
        && let Ok(bytes) = BASE64_STANDARD.decode(part)
        && let Ok(text) = String::from_utf8(bytes)
    {
        return Cow::Owned(text);
    }
    Cow::Borrowed(value)
}
