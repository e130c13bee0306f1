//! Who is talking, with which capabilities and on which revision.
//!
//! A session can hold several conversations, as when many clients use one proxy. An `initialize`
//! handshake opens a legacy conversation. A modern one (2026-07-28) has no handshake: it is all the
//! requests that describe their client alike.

use super::{CallId, ConversationId, ExchangeId, FrameId, Session};
use crate::json::{Json, JsonBuf};
use crate::protocol::Revision;
use std::ops::Index;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Era {
    #[default]
    Unknown,
    Legacy,
    Modern,
}

/// A client or a server.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Party {
    pub name: Option<String>,
    pub version: Option<String>,
    /// `None` if they were never seen, which is not the same as empty.
    pub capabilities: Option<JsonBuf>,
}

impl Party {
    /// `info` is a `clientInfo` or a `serverInfo`.
    pub(super) fn new(info: Option<Json<'_>>, capabilities: Option<Json<'_>>) -> Self {
        let info = info.unwrap_or(Json::NULL);
        Self {
            name: info.str_at(&["name"]).map(String::from),
            version: info.str_at(&["version"]).map(String::from),
            capabilities: capabilities.and_then(Json::present).map(Json::to_buf),
        }
    }

    /// Its name and version.
    pub fn title(&self) -> Option<String> {
        let name = self.name.as_ref()?;
        match &self.version {
            Some(version) => Some(format!("{name} {version}")),
            None => Some(name.clone()),
        }
    }
}

/// What a server says of itself.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Offer {
    pub party: Party,
    pub instructions: Option<String>,
    pub supported_versions: Vec<String>,
}

impl Offer {
    /// From the result of `initialize` or `server/discover`.
    pub(super) fn of(result: Json<'_>) -> Self {
        let versions = result.get("supportedVersions").unwrap_or(Json::NULL).elements();
        Self {
            party: Party::new(result.get("serverInfo"), result.get("capabilities")),
            instructions: result.str_at(&["instructions"]).map(String::from),
            supported_versions: versions.filter_map(Json::as_str).map(String::from).collect(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Conversation {
    pub era: Era,
    pub client: Party,
    /// The revision that the client asked for.
    pub requested: Option<String>,
    /// The revision that the server answered with, or accepted a request under.
    pub agreed: Option<String>,
    /// The `initialize` call, or the first modern one.
    pub opening: Option<CallId>,
    /// The request with which the client ended it.
    pub deletion: Option<ExchangeId>,
    pub(super) legacy_offer: Offer,
}

impl Conversation {
    pub fn revision(&self) -> Option<Revision> {
        Revision::parse(self.agreed.as_deref()?)
    }
}

pub(super) struct Conversations {
    /// The first is [`ConversationId::UNKNOWN`].
    pub all: Vec<Conversation>,
    /// Discovery describes the server to every modern client alike.
    pub modern_offer: Offer,
    /// On stdio, each request with which another conversation took over.
    pub turns: Vec<(FrameId, ConversationId)>,
}

impl Default for Conversations {
    fn default() -> Self {
        Self { all: vec![Conversation::default()], modern_offer: Offer::default(), turns: Vec::new() }
    }
}

impl Conversations {
    pub fn add(&mut self, conversation: Conversation) -> ConversationId {
        self.all.push(conversation);
        ConversationId::at(self.all.len() - 1)
    }

    /// The one that was going on at this frame. What a server prints as it starts counts to the first.
    fn at(&self, frame: FrameId) -> ConversationId {
        let begun = self.turns.partition_point(|&(first_frame, _)| first_frame <= frame);
        match self.turns.get(begun.saturating_sub(1)) {
            Some(&(_, conversation)) => conversation,
            None => ConversationId::UNKNOWN,
        }
    }
}

impl Index<ConversationId> for Session {
    type Output = Conversation;

    fn index(&self, id: ConversationId) -> &Conversation {
        &self.conversations.all[id.index()]
    }
}

impl Session {
    /// Those that got under way, so that a refused probe is left out. If none did, those that were tried.
    pub fn conversations(&self) -> Vec<&Conversation> {
        let tried = &self.conversations.all[1..];
        let agreed: Vec<_> = tried.iter().filter(|conversation| conversation.agreed.is_some()).collect();
        if agreed.is_empty() { tried.iter().collect() } else { agreed }
    }

    /// The conversation to describe the session by: the last that was opened with success.
    pub fn main_conversation(&self) -> &Conversation {
        let all = &self.conversations.all;
        let opened =
            all.iter().rfind(|conversation| conversation.agreed.is_some() && conversation.opening.is_some());
        opened.unwrap_or(&all[all.len() - 1])
    }

    pub fn offer<'a>(&'a self, conversation: &'a Conversation) -> &'a Offer {
        if conversation.era == Era::Modern {
            &self.conversations.modern_offer
        } else {
            &conversation.legacy_offer
        }
    }

    pub fn conversation_of(&self, frame: FrameId) -> ConversationId {
        if let Some(call) = self.messages(frame).find_map(|message| message.call) {
            return self[call].conversation;
        }
        match self.exchange_of(frame) {
            Some(exchange) => exchange.conversation,
            None => self.conversations.at(frame),
        }
    }
}
