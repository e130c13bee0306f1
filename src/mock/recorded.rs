//! The recorded server that the mock stands in for. Nothing here changes while the mock runs.

use super::follow_ups::FollowUps;
use crate::json::JsonBuf;
use crate::session::{Conversation, Era, MessageRef, Session};
use std::sync::Arc;

pub struct RecordedServer {
    pub session: Arc<Session>,
    pub conversation: Conversation,
    pub follow_ups: FollowUps,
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

    /// `None` if the capture does not hold the whole message.
    pub fn read(&self, message: MessageRef) -> Option<JsonBuf> {
        self.session.payloads().json(message).ok().flatten()
    }
}
