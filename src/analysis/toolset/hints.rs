//! The hints in a tool's `annotations`, by which clients decide whether to ask the user before a call.

use crate::json::{Json, Type};
use crate::text;

pub struct Hint {
    pub key: &'static str,
    /// What holds if it is left out. Each default is the more careful claim.
    pub default: bool,
    /// What the other value says of the tool.
    claim: &'static str,
}

pub const READ_ONLY: Hint = Hint { key: "readOnlyHint", default: false, claim: "read-only" };
pub const DESTRUCTIVE: Hint = Hint { key: "destructiveHint", default: true, claim: "not destructive" };
pub const IDEMPOTENT: Hint = Hint { key: "idempotentHint", default: false, claim: "idempotent" };
pub const OPEN_WORLD: Hint = Hint { key: "openWorldHint", default: true, claim: "closed-world" };
pub const ALL: [Hint; 4] = [READ_ONLY, DESTRUCTIVE, IDEMPOTENT, OPEN_WORLD];

impl Hint {
    /// `None` if the tool leaves it out.
    pub fn given<'a>(&self, definition: Json<'a>) -> Option<Json<'a>> {
        definition.at(&["annotations", self.key])?.present()
    }

    pub fn is_default(&self, value: Json<'_>) -> bool {
        value == Json::NULL || (value.kind() == Type::Boolean && value.is_true() == self.default)
    }
}

/// Each way in which a tool claims less risk than it did, such as `read-only (readOnlyHint is true)`.
pub fn loosened(before: Json<'_>, after: Json<'_>) -> Vec<String> {
    let mut claims = Vec::new();
    for hint in ALL {
        let Some(now) = hint.given(after) else { continue };
        if hint.is_default(now) || hint.given(before) == Some(now) {
            continue;
        }
        // A client may take any value but `false` for true.
        let claim = if now.kind() == Type::Boolean { hint.claim } else { "not a boolean" };
        claims.push(format!("{claim} ({} is {})", hint.key, text::excerpt(now.text(), 40)));
    }
    claims
}
