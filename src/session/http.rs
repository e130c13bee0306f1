//! HTTP exchanges: which of them share a numbering of ids, and what their ends mean for calls.
//! TCP connections play no part, since they do not identify clients.

use super::frame::table_index;
use super::pairing::{Arrival, Key, Open};
use super::{CallId, ConversationId, Era, FrameId, Kind, Message, MessageRef, Outcome, Session, Side};
use crate::index::entry::{Content, PayloadFact, RequestFact, ResponseFact};
use crate::protocol::{Envelope, Id, Symbol};
use crate::source::Location;
use foldhash::HashMap;
use mcpcap::{Channel, EndCause, PayloadFlags, Stream};
use std::ops::Index;

table_index! { ExchangeId }

/// The traffic within which a requester's ids are its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scope(pub u32);

impl Scope {
    /// All of stdio. Over HTTP, what must pair across exchanges that no session joins.
    pub const SHARED: Self = Self(0);
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exchange {
    pub request_head: Location,
    pub response_head: Option<Location>,
    pub method: Option<Symbol>,
    pub url: Option<Symbol>,
    pub status: Option<u16>,
    pub conversation: ConversationId,
    pub to_endpoint: bool,
    /// It names or mints a session, or is part of HTTP+SSE.
    pub in_session: bool,
    /// The stream of HTTP+SSE, or a POST to what that announced.
    pub is_legacy_sse: bool,
}

impl Exchange {
    /// Servers may refuse GET and DELETE, and clients try several paths for OAuth metadata.
    pub fn has_failed(&self) -> bool {
        match self.status {
            Some(405) => self.method == Some(Symbol::POST),
            Some(404) => self.to_endpoint,
            status => status >= Some(400),
        }
    }

    pub fn is_declined(&self) -> bool {
        self.status >= Some(400) && !self.has_failed()
    }
}

struct InFlight {
    id: ExchangeId,
    scope: Scope,
    /// Whether the scope reaches beyond this exchange.
    has_session: bool,
    /// Whether its responses come on another stream, as with HTTP+SSE.
    answered_elsewhere: bool,
    resumes: bool,
    resumable: bool,
    is_json: bool,
    requests: Vec<(Key, CallId)>,
    last_frame: Option<FrameId>,
}

#[derive(Default)]
pub struct Exchanges {
    all: Vec<Exchange>,
    /// Parallel to the session's frames, and empty on stdio.
    of_frame: Vec<Option<ExchangeId>>,
    in_flight: HashMap<u64, InFlight>,
    sessions: HashMap<Symbol, Scope>,
    endpoints: HashMap<Symbol, Scope>,
    /// By session and event id: the scope that an event was sent in, and its frame.
    events: HashMap<(Scope, Symbol), (Scope, Option<FrameId>)>,
    redirected: HashMap<(Id, Symbol, Option<Symbol>), CallId>,
}

impl Exchanges {
    /// Its bytes in memory, roughly.
    pub fn weight(&self) -> usize {
        size_of_val(&*self.all) + 4 * self.in_flight.len() * size_of::<InFlight>()
    }

    pub fn assign(&mut self, frame: FrameId, exchange: u64) {
        let Some(flight) = self.in_flight.get_mut(&exchange) else { return };
        flight.last_frame = Some(frame);
        self.of_frame.resize(frame.index(), None);
        self.of_frame.push(Some(flight.id));
    }

    /// Without a session, the answer to a server's request comes on a POST of its own.
    pub fn scope_of(&self, exchange: u64, requester: Side) -> Scope {
        let flight =
            self.in_flight.get(&exchange).filter(|flight| flight.has_session || requester == Side::Client);
        flight.map_or(Scope::SHARED, |flight| flight.scope)
    }

    pub fn session_of(&self, exchange: u64) -> Scope {
        self.scope_of(exchange, Side::Server)
    }

    pub fn note_request(&mut self, exchange: u64, key: Key, call: CallId) {
        if let Some(flight) = self.in_flight.get_mut(&exchange) {
            flight.requests.push((key, call));
        }
    }

    /// Gives an exchange's conversation, after setting it to what a request has said.
    pub fn join_conversation(
        &mut self,
        exchange: u64,
        stated: Option<ConversationId>,
        by_scope: &HashMap<Scope, ConversationId>,
    ) -> ConversationId {
        let Some(flight) = self.in_flight.get(&exchange) else {
            return stated.unwrap_or(ConversationId::UNKNOWN);
        };
        let conversation = &mut self.all[flight.id.index()].conversation;
        *conversation = stated.or_else(|| by_scope.get(&flight.scope).copied()).unwrap_or(*conversation);
        *conversation
    }
}

impl Index<ExchangeId> for Session {
    type Output = Exchange;

    fn index(&self, id: ExchangeId) -> &Exchange {
        &self.http.all[id.index()]
    }
}

impl Session {
    pub fn exchange_id(&self, frame: FrameId) -> Option<ExchangeId> {
        *self.http.of_frame.get(frame.index())?
    }

    pub fn exchange_of(&self, frame: FrameId) -> Option<&Exchange> {
        Some(&self[self.exchange_id(frame)?])
    }

    /// The frames of each exchange, in the order of the exchanges.
    pub fn frames_by_exchange(&self) -> Vec<FrameId> {
        let mut frames: Vec<_> =
            self.frame_ids().filter(|&frame| self.exchange_id(frame).is_some()).collect();
        frames.sort_by_key(|&frame| self.exchange_id(frame));
        frames
    }

    pub(super) fn open_exchange(&mut self, request: &RequestFact, request_head: Location) {
        let http = &mut self.http;
        let (id, fresh) = (ExchangeId::at(http.all.len()), Scope(http.all.len() as u32 + 1));
        let announced = |url: Symbol| {
            // One that was relative is resolved against a path that the proxy may have changed.
            let last_segment = || self.symbols.find(last_segment(self.symbols.text(url)));
            http.endpoints.get(&url).or_else(|| http.endpoints.get(&last_segment()?)).copied()
        };
        let endpoint = request.url.filter(|_| !http.endpoints.is_empty()).and_then(announced);
        let session =
            request.session.map(|session| *http.sessions.entry(session).or_insert(fresh)).or(endpoint);
        let resumed =
            request.last_event_id.and_then(|event| Some(http.events.get(&(Scope::SHARED, event))?.0));
        let scope = session.or(resumed).unwrap_or(fresh);
        let version = request.version.map(|version| (version, self.symbols.text(version)));
        let RequestFact { method, url, to_endpoint, .. } = *request;
        let conversation = self.conversations.of_head(scope, version);
        let to_endpoint = to_endpoint || endpoint.is_some();
        http.all.push(Exchange {
            request_head,
            response_head: None,
            method,
            url,
            status: None,
            conversation,
            to_endpoint,
            in_session: session.is_some(),
            is_legacy_sse: endpoint.is_some(),
        });
        let flight = InFlight {
            id,
            scope,
            has_session: session.is_some(),
            answered_elsewhere: endpoint.is_some(),
            resumes: request.last_event_id.is_some(),
            resumable: false,
            is_json: false,
            requests: Vec::new(),
            last_frame: None,
        };
        http.in_flight.insert(request.exchange, flight);
    }

    pub(super) fn answer_exchange(&mut self, response: &ResponseFact, response_head: Location) {
        let Some(flight) = self.http.in_flight.get_mut(&response.exchange) else { return };
        let exchange = &mut self.http.all[flight.id.index()];
        (exchange.status, exchange.response_head) = (Some(response.status), Some(response_head));
        flight.is_json = response.is_json;
        if let Some(minted) = response.session.filter(|_| !flight.has_session) {
            self.http.sessions.insert(minted, flight.scope);
            (flight.has_session, exchange.in_session) = (true, true);
        }
    }

    /// Gives the earlier frame if a resumed stream is delivering this event again.
    pub(super) fn note_event_id(
        &mut self,
        exchange: u64,
        event: Option<Symbol>,
        frame: Option<FrameId>,
    ) -> Option<FrameId> {
        let key = (self.http.session_of(exchange), event?);
        let flight = self.http.in_flight.get_mut(&exchange)?;
        flight.resumable = true;
        let earlier = self.http.events.get(&key).and_then(|event| event.1).filter(|_| flight.resumes);
        self.http.events.insert(key, (flight.scope, earlier.or(frame)));
        earlier
    }

    /// A body or event that is not JSON-RPC.
    pub(super) fn add_plain_http(&mut self, arrival: Arrival, payload: &PayloadFact) -> Message {
        let mut message = Message::bare(arrival.at, Kind::Http);
        let Some(flight) = self.http.in_flight.get_mut(&arrival.exchange) else { return message };
        let exchange = &mut self.http.all[flight.id.index()];
        let status = exchange.status.unwrap_or(0);
        let should_be_message = match (&payload.content, arrival.from) {
            (Content::Endpoint(url), _) => {
                (flight.has_session, exchange.in_session, exchange.is_legacy_sse) = (true, true, true);
                let path = crate::protocol::sse::endpoint_path(
                    self.symbols.text(*url),
                    exchange.url.map_or("/", |url| self.symbols.text(url)),
                );
                self.http.endpoints.insert(self.symbols.intern(&path), flight.scope);
                self.http.endpoints.insert(*url, flight.scope);
                return message;
            }
            (Content::Opaque, _) => false,
            (_, Side::Client) => exchange.to_endpoint && payload.size > 0,
            _ if payload.flags.contains(PayloadFlags::SSE) => true,
            _ => status == 200 && flight.is_json && !flight.requests.is_empty() && !flight.answered_elsewhere,
        };
        if should_be_message {
            message.kind = Kind::Invalid;
        }
        if arrival.from == Side::Server && !payload.flags.contains(PayloadFlags::SSE) {
            message.failed = exchange.has_failed();
            if status >= 300 || status != 202 && !flight.answered_elsewhere {
                let ended = self.end_requests(arrival.exchange, Outcome::Err, arrival.at);
                (message.call, message.method) = (ended.map(|open| open.call), ended.map(|open| open.method));
            }
        }
        message
    }

    /// An error that names no open request belongs to the POST that it answers.
    pub(super) fn refuse_exchange(&mut self, arrival: Arrival) -> Option<Open> {
        let key = self.open_requests(arrival.exchange).first()?.0;
        let first = self.building.pairing.close(&key);
        self.end_requests(arrival.exchange, Outcome::Err, arrival.at);
        first
    }

    fn open_requests(&self, exchange: u64) -> Vec<(Key, Open)> {
        let requests = self.http.in_flight.get(&exchange).into_iter().flat_map(|flight| &flight.requests);
        let still_open = |&(key, call): &(Key, CallId)| {
            Some((key, self.building.pairing.get(&key).filter(|open| open.call == call)?))
        };
        requests.filter_map(still_open).collect()
    }

    /// Ends what an exchange has left unanswered, and gives the first of it.
    fn end_requests(&mut self, exchange: u64, outcome: Outcome, end: MessageRef) -> Option<Open> {
        let requests = self.open_requests(exchange);
        let status = self.http.in_flight.get(&exchange).and_then(|flight| self[flight.id].status);
        for &(key, open) in &requests {
            self.building.pairing.close(&key);
            let is_redirect = matches!(status, Some(307 | 308));
            if is_redirect || open.request != self[open.call].request_ref() {
                self.close_round(open, end);
            }
            if open.method == self[open.call].method {
                self.settle(open.call, outcome, end);
                if is_redirect {
                    self.http.redirected.insert((key.id, open.method, self[open.call].tool), open.call);
                }
            }
        }
        requests.first().map(|request| request.1)
    }

    /// The call that a client takes up again by following a redirect.
    #[inline]
    pub(super) fn redirected_call(&mut self, request: &Envelope) -> Option<CallId> {
        if self.http.redirected.is_empty() {
            return None;
        }
        let id = self.http.redirected.remove(&(request.id, request.method?, request.tool))?;
        let call = &mut self.calls[id.index()];
        call.ending = None;
        call.end = None;
        Some(id)
    }

    /// Without a session a cancellation comes on a POST of its own, and counts if one request fits.
    pub(super) fn sessionless_request(&self, arrival: Arrival, id: Id) -> Option<Open> {
        self.http
            .in_flight
            .get(&arrival.exchange)
            .filter(|flight| !flight.has_session && arrival.from == Side::Client)?;
        let flights = self.http.in_flight.values().filter(|flight| !flight.has_session);
        let mut fitting = flights.filter_map(|flight| {
            self.building.pairing.get(&Key { scope: flight.scope, requester: Side::Client, id })
        });
        fitting.next().filter(|_| fitting.next().is_none())
    }

    /// `event` is the end's own frame, if it has one.
    pub(super) fn end_stream(&mut self, stream: Stream, cause: EndCause, event: Option<FrameId>) {
        let Some(flight) =
            self.http.in_flight.get(&stream.exchange).filter(|_| stream.channel == Channel::ServerToClient)
        else {
            return;
        };
        let exchange = &self[flight.id];
        let is_modern = self[exchange.conversation].era == Era::Modern;
        let may_yet_come = flight.answered_elsewhere || flight.resumable || exchange.status == Some(202);
        let outcome = match cause {
            EndCause::Abandoned => is_modern.then_some(Outcome::Cancelled),
            EndCause::Stopped => None,
            _ => (!may_yet_come).then_some(Outcome::Err),
        };
        if let Some((outcome, frame)) = outcome.zip(event.or(flight.last_frame)) {
            let ended = self.end_requests(stream.exchange, outcome, MessageRef::whole(frame));
            if let Some(event) = event {
                self.frames[event.index()].call = ended.map(|open| open.call);
            }
        }
        if let Some(event) = event {
            self.frames[event.index()].failed = cause == EndCause::Failed;
        }
        self.http.in_flight.remove(&stream.exchange);
    }
}

fn last_segment(url: &str) -> &str {
    &url[url.split('?').next().and_then(|path| path.rfind('/')).map_or(0, |slash| slash + 1)..]
}
