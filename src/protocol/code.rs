//! The error codes that JSON-RPC and MCP define.

use crate::json::Json;
use regex::Regex;
use std::sync::LazyLock;

pub const PARSE_ERROR: i64 = -32700;
pub const INVALID_REQUEST: i64 = -32600;
pub const METHOD_NOT_FOUND: i64 = -32601;
pub const INVALID_PARAMS: i64 = -32602;
pub const INTERNAL_ERROR: i64 = -32603;
/// Up to 2025-11-25.
pub const RESOURCE_NOT_FOUND: i64 = -32002;
pub const HEADER_MISMATCH: i64 = -32020;
pub const CAPABILITY_MISSING: i64 = -32021;
pub const VERSION_UNSUPPORTED: i64 = -32022;
/// The user must open a URL before the call can be repeated.
pub const URL_ELICITATION_REQUIRED: i64 = -32042;
/// The user said no to sampling.
const USER_REJECTED: i64 = -1;

/// The code of an error object, if it is an integer.
pub fn of(error: Json<'_>) -> Option<i64> {
    error.get("code")?.text().parse().ok()
}

/// Whether an error says that the user said no. Clients that do not use the code for that say it in words.
pub fn is_users_refusal(error: Json<'_>) -> bool {
    static WORDS: LazyLock<Regex> = LazyLock::new(|| {
        let verb = "(rejected|declined|denied|refused|cancell?ed)";
        Regex::new(&format!(r"(?i-u)\buser (has )?{verb}|{verb} by (the )?user\b"))
            .expect("the pattern is valid")
    });
    of(error) == Some(USER_REJECTED) || error.str_at(&["message"]).is_some_and(|words| WORDS.is_match(&words))
}
