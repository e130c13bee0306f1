//! Builds JSON-RPC messages, and takes them apart.

use super::meta;
use crate::json::{Json, JsonBuf};
use serde::Serialize;

fn envelope() -> JsonBuf {
    Json::NULL.set(&["jsonrpc"], "2.0")
}

pub fn notification(method: &str, params: impl Serialize) -> JsonBuf {
    envelope().set(&["method"], method).set(&["params"], params)
}

pub fn request(id: u64, method: &str, params: impl Serialize) -> JsonBuf {
    envelope().set(&["id"], id).set(&["method"], method).set(&["params"], params)
}

pub fn result(id: Json<'_>, result: impl Serialize) -> JsonBuf {
    envelope().set(&["id"], id).set(&["result"], result)
}

pub fn error(id: Json<'_>, code: i64, message: &str) -> JsonBuf {
    envelope().set(&["id"], id).set(&["error", "code"], code).set(&["error", "message"], message)
}

/// The messages in a line or a body, which may be a batch.
pub fn all_in(bytes: &[u8]) -> Vec<JsonBuf> {
    let Some(json) = Json::from_bytes(bytes) else { return Vec::new() };
    let is_message = |value: &Json<'_>| value.get("jsonrpc").is_some();
    if is_message(&json) {
        return vec![json.to_buf()];
    }
    json.elements().filter(is_message).map(Json::to_buf).collect()
}

/// True for a request that names its revision, as all do from 2026-07-28 on.
pub fn is_modern(request: Json<'_>) -> bool {
    request.at(&["params", "_meta", meta::PROTOCOL_VERSION]).is_some()
}

/// A message's `params`, or `{}` if they are absent or null.
pub fn params(message: Json<'_>) -> Json<'_> {
    message.get("params").and_then(Json::present).unwrap_or(Json::EMPTY_OBJECT)
}
