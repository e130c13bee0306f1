//! The headers in which a request of 2026-07-28 mirrors its body.

use super::{message, meta};
use crate::json::Json;
use base64::prelude::{BASE64_STANDARD, Engine};
use std::borrow::Cow;

/// How deep in a tool's arguments a mirrored one is looked for.
const DEPTH_LIMIT: usize = 8;

/// Each header's name in lower case, and its value before encoding.
pub fn expected(request: Json<'_>, input_schema: Option<Json<'_>>) -> Vec<(String, String)> {
    let (params, method) = (message::params(request), request.str_at(&["method"]).unwrap_or_default());
    let name = match &*method {
        "tools/call" | "prompts/get" => params.str_at(&["name"]),
        "resources/read" => params.str_at(&["uri"]),
        method if method.starts_with("tasks/") => params.str_at(&["taskId"]),
        _ => None,
    };
    let fixed = [
        ("mcp-protocol-version", params.str_at(&["_meta", meta::PROTOCOL_VERSION])),
        ("mcp-method", Some(method).filter(|method| !method.is_empty())),
        ("mcp-name", name),
    ];
    let mut headers: Vec<_> =
        fixed.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?.into_owned()))).collect();
    if let Some((schema, arguments)) = input_schema.zip(params.get("arguments")) {
        add_parameters(schema, arguments, 0, &mut headers);
    }
    headers
}

fn add_parameters(schema: Json<'_>, value: Json<'_>, depth: usize, headers: &mut Vec<(String, String)>) {
    if let Some(name) = schema.str_at(&["x-mcp-header"]) {
        let text = value.as_str().map_or_else(|| value.canonical(), Cow::into_owned);
        headers.push((format!("mcp-param-{}", name.to_lowercase()), text));
    }
    for (key, property) in
        schema.get("properties").filter(|_| depth < DEPTH_LIMIT).into_iter().flat_map(Json::members)
    {
        if let Some(member) = value.get(&key).and_then(Json::present) {
            add_parameters(property, member, depth + 1, headers);
        }
    }
}

fn encoded_part(value: &str) -> Option<&str> {
    value.strip_prefix("=?base64?")?.strip_suffix("?=")
}

pub fn encode(value: &str) -> Cow<'_, str> {
    let is_plain = value.bytes().all(|byte| (b' '..=b'~').contains(&byte)) && value.trim() == value;
    match is_plain && encoded_part(value).is_none() {
        true => value.into(),
        false => format!("=?base64?{}?=", BASE64_STANDARD.encode(value)).into(),
    }
}

pub fn decode(value: &str) -> Cow<'_, str> {
    let decoded =
        encoded_part(value).and_then(|part| String::from_utf8(BASE64_STANDARD.decode(part).ok()?).ok());
    decoded.map_or(value.into(), Cow::Owned)
}
