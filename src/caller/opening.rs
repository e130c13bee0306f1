//! How we introduce ourselves to a server: as a recorded client did, or under our own name.

use crate::json::{Json, JsonBuf};
use crate::protocol::{Revision, meta};
use crate::session::{Conversation, Era, Session};
use anyhow::Result;
use serde_json::json;

/// The keys of `_meta` with which a modern client identifies itself.
const IDENTITY_KEYS: [&str; 3] = [meta::PROTOCOL_VERSION, meta::CLIENT_INFO, meta::CLIENT_CAPABILITIES];

#[derive(Clone)]
pub enum Opening {
    /// The params of `initialize`.
    Handshake(JsonBuf),
    /// The `_meta` of every request, on a revision without a handshake.
    Metadata(JsonBuf),
}

impl Opening {
    pub fn of(session: &Session, conversation: &Conversation) -> Result<Self> {
        let params = match conversation.opening {
            Some(call) => session.payloads().params(call)?,
            None => None,
        };
        let Some(params) = params else { return Ok(Self::default_handshake(conversation)) };
        if conversation.era != Era::Modern {
            return Ok(Self::Handshake(params));
        }
        let metadata = params.json().get("_meta").unwrap_or(Json::EMPTY_OBJECT);
        let identity = metadata.members().filter(|(key, _)| IDENTITY_KEYS.contains(&key.as_ref()));
        Ok(Self::Metadata(JsonBuf::object(identity)))
    }

    /// For a capture that lacks the client's opening request.
    fn default_handshake(conversation: &Conversation) -> Self {
        let revision = conversation.agreed.as_deref().unwrap_or(Revision::Nov2025.name());
        Self::own(revision)
    }

    /// As mcpsnoop, with no capabilities.
    pub fn own(revision: &str) -> Self {
        let info = json!({"name": "mcpsnoop", "version": env!("CARGO_PKG_VERSION")});
        if revision == Revision::Jul2026.name() {
            let fields = json!({meta::PROTOCOL_VERSION: revision, meta::CLIENT_INFO: info, meta::CLIENT_CAPABILITIES: {}});
            return Self::Metadata(JsonBuf::of(fields));
        }
        Self::Handshake(JsonBuf::of(
            json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": info}),
        ))
    }

    pub fn describe(&self) -> String {
        let (method, revision) = match self {
            Self::Handshake(params) => ("initialize", params.json().str_at(&["protocolVersion"])),
            Self::Metadata(fields) => ("server/discover", fields.json().str_at(&[meta::PROTOCOL_VERSION])),
        };
        format!("with {method} on {}", revision.unwrap_or_default())
    }
}
