//! Who is talking, with which capabilities and on which revision. A handshake opens a legacy
//! conversation; a modern one is all the requests that describe their client alike.

use super::frame::table_index;
use super::http::Scope;
use super::pairing::{Arrival, Open};
use super::{CallId, FrameId, ItemKind, Session, Side};
use crate::json::{Json, JsonBuf};
use crate::protocol::{Envelope, Revision, Symbol};
use foldhash::HashMap;
use std::ops::Index;

table_index! { ConversationId }

impl ConversationId {
    /// For traffic that shows neither a handshake nor modern metadata.
    pub const UNKNOWN: Self = Self::at(0);
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Era {
    #[default]
    Unknown,
    Legacy,
    Modern,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Party {
    pub name: Option<String>,
    pub version: Option<String>,
    /// `None` if they were never seen, which is not the same as empty.
    pub capabilities: Option<JsonBuf>,
}

impl Party {
    fn new(info: Option<Json<'_>>, capabilities: Option<Json<'_>>) -> Self {
        let field = |name| Some(info?.str_at(&[name])?.into_owned());
        Self {
            name: field("name"),
            version: field("version"),
            capabilities: capabilities.and_then(Json::present).map(Json::to_buf),
        }
    }

    /// Its name and version.
    pub fn title(&self) -> Option<String> {
        let name = self.name.as_ref()?;
        Some(self.version.as_ref().map_or_else(|| name.clone(), |version| format!("{name} {version}")))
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
    fn of(result: Json<'_>) -> Self {
        let versions = result.get("supportedVersions").into_iter().flat_map(Json::elements);
        Self {
            party: Party::new(result.get("serverInfo"), result.get("capabilities")),
            instructions: result.str_at(&["instructions"]).map(Into::into),
            supported_versions: versions.filter_map(|version| Some(version.as_str()?.into())).collect(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Conversation {
    pub era: Era,
    pub client: Party,
    pub requested: Option<String>,
    /// The revision that the server answered with, or accepted a request under.
    pub agreed: Option<String>,
    /// The `initialize` call, or the first modern one.
    pub opening: Option<CallId>,
    legacy_offer: Offer,
}

impl Conversation {
    pub fn revision(&self) -> Option<Revision> {
        Revision::parse(self.agreed.as_deref()?)
    }
}

pub struct Conversations {
    all: Vec<Conversation>,
    /// Discovery describes the server to every modern client alike.
    modern_offer: Offer,
    modern_server: Option<Symbol>,
    /// By a modern request's identity, or by a version header that came without a handshake.
    by_symbol: HashMap<Symbol, ConversationId>,
    by_scope: HashMap<Scope, ConversationId>,
    latest: ConversationId,
    /// The conversation of a stateless legacy server, as long as only one client has been seen.
    sole_handshake: Option<ConversationId>,
}

impl Default for Conversations {
    fn default() -> Self {
        Self {
            all: vec![Conversation::default()],
            modern_offer: Offer::default(),
            modern_server: None,
            by_symbol: HashMap::default(),
            by_scope: HashMap::default(),
            latest: ConversationId::UNKNOWN,
            sole_handshake: None,
        }
    }
}

impl Conversations {
    fn add(&mut self, conversation: Conversation) -> ConversationId {
        self.all.push(conversation);
        ConversationId::at(self.all.len() - 1)
    }

    /// The conversation of an HTTP request, as far as its head tells.
    pub fn of_head(&mut self, scope: Scope, version: Option<(Symbol, &str)>) -> ConversationId {
        let known = self
            .by_scope
            .get(&scope)
            .copied()
            .or(self.sole_handshake.filter(|&sole| sole != ConversationId::UNKNOWN));
        let version = version
            .filter(|(_, name)| Revision::parse(name).is_some_and(|revision| revision < Revision::Jul2026));
        match (known, version) {
            (Some(known), _) => known,
            (None, Some((symbol, name))) => self.by_symbol.get(&symbol).copied().unwrap_or_else(|| {
                let id = self.add(Conversation {
                    era: Era::Legacy,
                    agreed: Some(name.to_owned()),
                    ..Conversation::default()
                });
                *self.by_symbol.entry(symbol).or_insert(id)
            }),
            (None, None) => ConversationId::UNKNOWN,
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
    /// Those that got under way, or else those that were tried, so a refused probe is left out.
    pub fn conversations(&self) -> Vec<&Conversation> {
        let tried = &self.conversations.all[1..];
        let any_agreed = tried.iter().any(|conversation| conversation.agreed.is_some());
        tried.iter().filter(|conversation| conversation.agreed.is_some() || !any_agreed).collect()
    }

    /// The conversation to describe the session by.
    pub fn main_conversation(&self) -> &Conversation {
        let all = &self.conversations.all;
        all.iter()
            .rfind(|conversation| conversation.agreed.is_some() && conversation.opening.is_some())
            .unwrap_or(&all[all.len() - 1])
    }

    pub fn offer<'a>(&'a self, conversation: &'a Conversation) -> &'a Offer {
        if conversation.era == Era::Modern {
            &self.conversations.modern_offer
        } else {
            &conversation.legacy_offer
        }
    }

    pub fn conversation_of(&self, frame: FrameId) -> ConversationId {
        let of_call = self[frame].call.map(|call| self[call].conversation);
        of_call.or_else(|| Some(self.exchange_of(frame)?.conversation)).unwrap_or(self.conversations.latest)
    }

    /// The conversation of a call that is about to be added.
    #[inline]
    pub(super) fn conversation_for(
        &mut self,
        arrival: Arrival,
        request: &Envelope,
        call: CallId,
    ) -> ConversationId {
        let conversation = match request.identity {
            _ if arrival.from == Side::Server => None,
            _ if request.method == Some(Symbol::INITIALIZE) => Some(self.open_handshake(arrival, call)),
            Some(identity) => Some(self.modern_conversation(identity, call)),
            None => None,
        };
        if arrival.exchange != 0 {
            return self.http.join_conversation(arrival.exchange, conversation, &self.conversations.by_scope);
        }
        self.conversations.latest = conversation.unwrap_or(self.conversations.latest);
        self.conversations.latest
    }

    /// A call goes on in another exchange, which may be the one that mints its session.
    pub(super) fn rejoin_conversation(&mut self, arrival: Arrival, conversation: ConversationId) {
        self.conversations.by_scope.insert(self.http.scope_of(arrival.exchange, Side::Client), conversation);
        self.http.join_conversation(arrival.exchange, Some(conversation), &self.conversations.by_scope);
    }

    fn open_handshake(&mut self, arrival: Arrival, call: CallId) -> ConversationId {
        let request = self.read_json(arrival.at);
        let params = request.as_ref().and_then(|request| request.json().get("params")).unwrap_or(Json::NULL);
        let client = Party::new(params.get("clientInfo"), params.get("capabilities"));
        let is_sole = self.conversations.sole_handshake.is_none_or(|sole| self[sole].client == client);
        let requested = params.str_at(&["protocolVersion"]).map(Into::into);
        let conversations = &mut self.conversations;
        let id = conversations.add(Conversation {
            era: Era::Legacy,
            client,
            requested,
            opening: Some(call),
            ..Conversation::default()
        });
        conversations.sole_handshake = Some(if is_sole { id } else { ConversationId::UNKNOWN });
        conversations.by_scope.insert(self.http.scope_of(arrival.exchange, Side::Client), id);
        id
    }

    fn modern_conversation(&mut self, identity: Symbol, call: CallId) -> ConversationId {
        if let Some(&known) = self.conversations.by_symbol.get(&identity) {
            return known;
        }
        let mut parts = Json::parse(self.symbols.text(identity)).unwrap_or(Json::NULL).elements();
        let requested = parts.next().and_then(Json::as_str).map(Into::into);
        let client = Party::new(parts.next(), parts.next());
        let id = self.conversations.add(Conversation {
            era: Era::Modern,
            client,
            requested,
            opening: Some(call),
            ..Conversation::default()
        });
        *self.conversations.by_symbol.entry(identity).or_insert(id)
    }

    #[inline]
    pub(super) fn learn_from_result(&mut self, open: Open, arrival: Arrival, result: &Envelope) {
        let id = self[open.call].conversation;
        let conversation = &mut self.conversations.all[id.index()];
        if conversation.era == Era::Modern && conversation.agreed.is_none() {
            conversation.agreed = conversation.requested.clone();
        }
        if open.method.is_opening() && arrival.from == Side::Server {
            self.learn_offer(id, open.method, arrival);
        } else if let Some(kind) = ItemKind::listed_by(open.method) {
            self.add_page(kind, open, arrival);
        }
        if let Some(identity) =
            result.identity.filter(|_| result.identity != self.conversations.modern_server)
        {
            let Party { name, version, .. } = Party::new(Json::parse(self.symbols.text(identity)).ok(), None);
            let party = &mut self.conversations.modern_offer.party;
            (party.name, party.version, self.conversations.modern_server) = (name, version, Some(identity));
        }
    }

    fn learn_offer(&mut self, id: ConversationId, method: Symbol, arrival: Arrival) -> Option<()> {
        let response = self.read_json(arrival.at)?;
        let result = response.json().get("result")?;
        if method == Symbol::DISCOVER {
            (self.conversations.modern_offer, self.conversations.modern_server) = (Offer::of(result), None);
        } else {
            let conversation = &mut self.conversations.all[id.index()];
            conversation.legacy_offer = Offer::of(result);
            conversation.agreed = result.str_at(&["protocolVersion"]).map(Into::into);
        }
        Some(())
    }
}
