//! Which values of a message survive when only its structure is kept.

use crate::protocol::meta;

/// Members of `params` or `result` that describe the two sides, the catalog, or the call's course.
#[rustfmt::skip]
const KEPT_IN_BODY: &[&str] = &[
    "name", "protocolVersion", "supportedVersions", "capabilities", "clientInfo", "serverInfo",
    "instructions", "tools", "prompts", "resourceTemplates", "cursor", "nextCursor", "requestId", "reason",
    "progress", "total", "ttlMs", "cacheScope", "level", "code",
];
/// Members that steer the protocol wherever they are, outside the user's own data.
#[rustfmt::skip]
const KEPT_ANYWHERE: &[&str] = &[
    "type", "mimeType", "role", "method", "mode", "action", "isError", "resultType", "progressToken",
    "taskId", "status", "ttl", "pollInterval", "toolsListChanged", "promptsListChanged",
    "resourcesListChanged",
];
/// Members that hold the user's own data, in which no key means anything to the protocol.
pub const USER_DATA: &[&str] =
    &["arguments", "structuredContent", "input", "inputResponses", "data", "metadata"];

/// The part of a message that a value lies in.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Zone {
    /// A part that is kept whole.
    #[default]
    Kept,
    /// Around a message, or in its batch.
    Outside,
    /// The message's own members.
    Envelope,
    /// The members of `params`, `result` or `error`.
    Body,
    /// Deeper in the body, where the keys are still the protocol's.
    Protocol,
    /// The user's own data.
    Data,
}

impl Zone {
    pub fn keeps(self, key: &str) -> bool {
        match self {
            Self::Kept => true,
            Self::Envelope => matches!(key, "jsonrpc" | "id" | "method"),
            Self::Body => KEPT_IN_BODY.contains(&key) || steers_protocol(key),
            Self::Protocol => steers_protocol(key),
            Self::Outside | Self::Data => false,
        }
    }

    /// The zone inside an object that lies under `key`.
    pub fn in_object(self, key: &str) -> Self {
        match self {
            Self::Outside => Self::Envelope,
            Self::Envelope if matches!(key, "params" | "result" | "error") => Self::Body,
            _ => self.in_member(key),
        }
    }

    /// The zone inside an array that lies under `key`.
    pub fn in_array(self, key: &str) -> Self {
        match self {
            Self::Outside => Self::Outside,
            _ => self.in_member(key),
        }
    }

    fn in_member(self, key: &str) -> Self {
        if self.keeps(key) {
            Self::Kept
        } else if matches!(self, Self::Body | Self::Protocol) && !USER_DATA.contains(&key) {
            Self::Protocol
        } else {
            Self::Data
        }
    }
}

fn steers_protocol(key: &str) -> bool {
    KEPT_ANYWHERE.contains(&key) || key.starts_with(meta::PREFIX)
}
