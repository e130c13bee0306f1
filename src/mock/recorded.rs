//! The recorded server that the mock stands in for. Nothing here changes while the mock runs.

use super::follow_ups::FollowUps;
use crate::analysis::answers::Answers;
use crate::json::{Json, JsonBuf};
use crate::session::{Conversation, Era, ItemKind, MessageRef, Session};
use serde_json::json;
use std::sync::Arc;

pub struct RecordedServer {
    pub session: Arc<Session>,
    pub conversation: Conversation,
    pub follow_ups: FollowUps,
    pub capabilities: JsonBuf,
    /// Whether its delays and hangs are reproduced too.
    pub keeps_timing: bool,
}

impl RecordedServer {
    pub fn is_modern(&self) -> bool {
        self.conversation.era == Era::Modern
    }

    pub fn revision(&self) -> Option<&str> {
        self.conversation.agreed.as_deref().or(self.conversation.requested.as_deref())
    }

    /// As `serverInfo` has it.
    pub fn info(&self) -> JsonBuf {
        let server = &self.session.offer(&self.conversation).party;
        let name = server.name.as_ref().unwrap_or(&self.session.start.label);
        JsonBuf::of(json!({"name": name, "version": server.version.as_deref().unwrap_or("0")}))
    }

    /// `None` if the capture does not hold the whole message.
    pub fn read(&self, message: MessageRef) -> Option<JsonBuf> {
        self.session.payloads().json(message).ok().flatten()
    }
}

/// Those that the server declared, or else those that its requests and lists show it to have.
pub fn capabilities(session: &Session, conversation: &Conversation, answers: &Answers) -> JsonBuf {
    if let Some(declared) = &session.offer(conversation).party.capabilities {
        return declared.clone();
    }
    let listed = ItemKind::ALL.into_iter().filter(|&kind| session.catalog.listing(kind).is_some());
    let mut capabilities = Json::EMPTY_OBJECT.to_buf();
    for method in answers.methods().chain(listed.map(ItemKind::list_method)) {
        let Some(name) = capability_for(session.text(method)) else { continue };
        let options = match name {
            "tools" | "prompts" => json!({"listChanged": true}),
            "resources" => json!({"listChanged": true, "subscribe": true}),
            "tasks" => continue,
            _ => json!({}),
        };
        capabilities = capabilities.set(&[name], options);
    }
    capabilities
}

/// The capability with which a server declares a method.
pub fn capability_for(method: &str) -> Option<&str> {
    match method.split_once('/')?.0 {
        "completion" => Some("completions"),
        feature @ ("tools" | "prompts" | "resources" | "logging" | "tasks") => Some(feature),
        _ => None,
    }
}
