//! Puts each call into its conversation, and learns from results what the server offers.

use super::Builder;
use super::requests::{Arrival, OpenRequest, Scope};
use crate::json::Json;
use crate::protocol::{Envelope, Revision, Symbol, Trial};
use crate::session::conversation::Offer;
use crate::session::{CallId, Conversation, ConversationId, Era, ItemKind, Party, Session, Side};
use foldhash::HashMap;

#[derive(Default)]
pub struct ConversationIndex {
    /// By how a modern request describes its client.
    by_identity: HashMap<Symbol, ConversationId>,
    /// By a version header that came without a handshake.
    by_version: HashMap<Symbol, ConversationId>,
    by_scope: HashMap<Scope, ConversationId>,
    handshakes: Handshakes,
    /// How the latest modern result described the server.
    server_identity: Option<Symbol>,
}

/// A stateless legacy server gives out no session id. Its requests can be put into a conversation
/// only as long as one client has been seen.
#[derive(Clone, Copy, Default)]
enum Handshakes {
    #[default]
    None,
    OneClient(ConversationId),
    SeveralClients,
}

impl ConversationIndex {
    /// The conversation of an HTTP request, as far as its head tells.
    pub fn of_head(
        &mut self,
        session: &mut Session,
        scope: Scope,
        version: Option<Symbol>,
    ) -> ConversationId {
        if let Some(&known) = self.by_scope.get(&scope) {
            return known;
        }
        let revision = version.and_then(|version| Revision::parse(session.symbols.text(version)));
        // A modern request says in its body whose it is.
        if revision == Some(Revision::Jul2026) {
            return ConversationId::UNKNOWN;
        }
        if let Handshakes::OneClient(conversation) = self.handshakes {
            return conversation;
        }
        let (Some(version), Some(revision)) = (version, revision) else { return ConversationId::UNKNOWN };
        *self.by_version.entry(version).or_insert_with(|| {
            let agreed = Some(revision.name().to_owned());
            session.conversations.add(Conversation { era: Era::Legacy, agreed, ..Conversation::default() })
        })
    }

    fn open_legacy(
        &mut self,
        session: &mut Session,
        arrival: Arrival,
        scope: Scope,
        call: CallId,
    ) -> ConversationId {
        let request = session.read_json(arrival.at);
        let params = request.as_ref().and_then(|request| request.json().get("params")).unwrap_or(Json::NULL);
        let id = session.conversations.add(Conversation {
            era: Era::Legacy,
            client: Party::new(params.get("clientInfo"), params.get("capabilities")),
            requested: params.str_at(&["protocolVersion"]).map(String::from),
            opening: Some(call),
            ..Conversation::default()
        });
        self.handshakes = match self.handshakes {
            Handshakes::None => Handshakes::OneClient(id),
            Handshakes::OneClient(earlier) if is_same_client(&session[earlier], &session[id]) => {
                Handshakes::OneClient(id)
            }
            _ => Handshakes::SeveralClients,
        };
        self.by_scope.insert(scope, id);
        id
    }

    fn modern(&mut self, session: &mut Session, identity: Symbol, call: CallId) -> ConversationId {
        if let Some(&known) = self.by_identity.get(&identity) {
            return known;
        }
        let mut parts = Json::parse(session.symbols.text(identity)).unwrap_or(Json::NULL).elements();
        let version = parts.next();
        let info = parts.next();
        let capabilities = parts.next();
        let id = session.conversations.add(Conversation {
            era: Era::Modern,
            client: Party::new(info, capabilities),
            requested: version.and_then(Json::as_str).map(String::from),
            opening: Some(call),
            ..Conversation::default()
        });
        self.by_identity.insert(identity, id);
        id
    }

    fn learn_offer(&mut self, session: &mut Session, open: OpenRequest, arrival: Arrival) {
        let Some(response) = session.read_json(arrival.at) else { return };
        let Some(result) = response.json().get("result") else { return };
        if open.method == Symbol::DISCOVER {
            session.conversations.modern_offer = Offer::of(result);
            self.server_identity = None;
            return;
        }
        let id = session[open.call].conversation;
        let conversation = &mut session.conversations.all[id.index()];
        conversation.legacy_offer = Offer::of(result);
        conversation.agreed = result.str_at(&["protocolVersion"]).map(String::from);
    }

    fn learn_server(&mut self, session: &mut Session, identity: Symbol) {
        let described = Party::new(Json::parse(session.symbols.text(identity)).ok(), None);
        let server = &mut session.conversations.modern_offer.party;
        server.name = described.name;
        server.version = described.version;
        self.server_identity = Some(identity);
    }
}

/// A client that was refused may ask again for another revision.
fn is_same_client(earlier: &Conversation, later: &Conversation) -> bool {
    earlier.client == later.client && (earlier.agreed.is_none() || earlier.requested == later.requested)
}

impl Builder {
    /// The conversation of a call that is about to be added.
    #[inline]
    pub(super) fn conversation_for(
        &mut self,
        session: &mut Session,
        arrival: Arrival,
        request: &Envelope,
        call: CallId,
    ) -> ConversationId {
        let stated = self.stated_conversation(session, arrival, request, call);
        if arrival.is_http() {
            return self.join_exchange(session, arrival, stated);
        }
        // A server may speak both eras at once, and a modern request always names its revision.
        let legacy = self.conversations.by_scope.get(&Scope::SHARED).copied();
        let stated =
            stated.or(legacy.filter(|&id| arrival.from == Side::Client && session[id].agreed.is_some()));
        let turns = &mut session.conversations.turns;
        let current = turns.last().map_or(ConversationId::UNKNOWN, |&(_, conversation)| conversation);
        let Some(stated) = stated else { return current };
        if stated != current {
            turns.push((arrival.at.frame, stated));
        }
        stated
    }

    /// The conversation that a request itself opens or names.
    #[inline]
    fn stated_conversation(
        &mut self,
        session: &mut Session,
        arrival: Arrival,
        request: &Envelope,
        call: CallId,
    ) -> Option<ConversationId> {
        if arrival.from == Side::Server {
            return None;
        }
        if request.method == Some(Symbol::INITIALIZE) {
            let scope = self.http.scope_of(arrival.exchange, Side::Client);
            return Some(self.conversations.open_legacy(session, arrival, scope, call));
        }
        Some(self.conversations.modern(session, request.identity?, call))
    }

    /// Updates the conversation of a request's exchange with what is known by now, and gives it.
    fn join_exchange(
        &self,
        session: &mut Session,
        arrival: Arrival,
        stated: Option<ConversationId>,
    ) -> ConversationId {
        let Some(id) = self.http.exchange_id(arrival.exchange) else {
            return stated.unwrap_or(ConversationId::UNKNOWN);
        };
        let scope = self.http.scope_of(arrival.exchange, Side::Client);
        let exchange = &mut session.exchanges[id.index()];
        if let Some(known) = stated.or_else(|| self.conversations.by_scope.get(&scope).copied()) {
            exchange.conversation = known;
        }
        exchange.conversation
    }

    /// A call goes on in another exchange, which may be the one that receives its session id.
    pub(super) fn rejoin_conversation(
        &mut self,
        session: &mut Session,
        arrival: Arrival,
        conversation: ConversationId,
    ) {
        let scope = self.http.scope_of(arrival.exchange, Side::Client);
        self.conversations.by_scope.insert(scope, conversation);
        self.join_exchange(session, arrival, Some(conversation));
    }

    #[inline]
    pub(super) fn learn_from_result(
        &mut self,
        session: &mut Session,
        open: OpenRequest,
        arrival: Arrival,
        result: &Envelope,
    ) {
        let id = session[open.call].conversation;
        let conversation = &mut session.conversations.all[id.index()];
        // A modern server agrees to a revision by answering a request that was made under it.
        if conversation.era == Era::Modern && conversation.agreed.is_none() {
            conversation.agreed = conversation.requested.clone();
        }
        if open.method.is_opening() && arrival.from == Side::Server {
            self.conversations.learn_offer(session, open, arrival);
        } else if let Some(kind) = ItemKind::listed_by(open.method) {
            add_page(session, kind, open, arrival);
        }
        if let Some(identity) = result.identity
            && self.conversations.server_identity != Some(identity)
        {
            self.conversations.learn_server(session, identity);
        }
    }
}

fn add_page(session: &mut Session, kind: ItemKind, open: OpenRequest, arrival: Arrival) {
    let Some(request) = session.read_json(open.request) else { return };
    // A probe that only needs some request to send does not go on to the next page.
    if Trial::of(request.json()).is_some_and(|trial| trial != Trial::UndeclaredTools) {
        return;
    }
    let Some(response) = session.read_json(arrival.at) else { return };
    let Some(result) = response.json().get("result") else { return };
    let cursor = request.json().str_at(&["params", "cursor"]);
    session.catalog.add_page(kind, cursor.as_deref(), result, arrival.at.frame);
}
