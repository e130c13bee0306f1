//! Puts a response into the form of the live client's revision.

use super::recorded::RecordedServer;
use crate::json::{Json, JsonBuf};
use crate::protocol::{Revision, code, message, meta};

const MODERN_MEMBERS: [&str; 3] = ["resultType", "ttlMs", "cacheScope"];

/// For a response that the mock made up, or that was recorded in the other era.
pub fn adapt(response: JsonBuf, live: Json<'_>, recorded: &RecordedServer) -> JsonBuf {
    let is_modern = message::is_modern(live);
    let Some(result) = response.json().get("result") else {
        let is_retired = response.json().get("error").and_then(code::of) == Some(code::RESOURCE_NOT_FOUND);
        return if is_modern && is_retired {
            response.set(&["error", "code"], code::INVALID_PARAMS)
        } else {
            response
        };
    };
    if !is_modern {
        return response.set(&["result"], result.without(&MODERN_MEMBERS));
    }

    let mut result = result.set(&["_meta", meta::SERVER_INFO], recorded.info());
    if result.json().get("resultType").is_none() {
        result = result.set(&["resultType"], "complete");
    }
    let method = live.str_at(&["method"]).unwrap_or_default();
    if method.ends_with("/list") || method == "server/discover" || method == "resources/read" {
        result = result.set(&["ttlMs"], 0).set(&["cacheScope"], "private");
    }
    response.set(&["result"], result)
}

/// The revision with which to answer `initialize`. A client would refuse a later one than it asked for.
pub fn agree(live: Json<'_>, recorded: Option<&str>) -> String {
    let asked = live.str_at(&["params", "protocolVersion"]).and_then(|name| Revision::parse(&name));
    let latest = asked.unwrap_or(Revision::Nov2025).min(Revision::Nov2025);
    match recorded {
        Some(recorded) if Revision::parse(recorded).is_none_or(|recorded| recorded <= latest) => {
            recorded.to_owned()
        }
        _ => latest.name().to_owned(),
    }
}
