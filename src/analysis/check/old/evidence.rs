//! What rules get to look at.

use super::Expectations;
use super::contract::Contract;
use crate::json::{Cursor, Json, JsonBuf};
use crate::protocol::{Revision, Symbol, header};
use crate::session::MessageRef;
use crate::session::{
    Call, CallId, Conversation, Exchange, FrameFlags, FrameId, ItemKind, Kind, Message, Session, Side,
    Timing, summary,
};
use crate::text::{self, units};
use anyhow::Result;
use indexmap::IndexMap;
use mcpcap::{Body, RequestHead, ResponseHead};
use std::cell::OnceCell;
use std::rc::Rc;

pub struct Definition {
    pub json: JsonBuf,
    /// For its input and its output.
    contracts: [OnceCell<Option<Contract>>; 2],
}

impl Definition {
    pub fn input(&self) -> Option<&Contract> {
        self.contracts[0].get_or_init(|| Contract::of(self.json.json().get("inputSchema")?).ok()).as_ref()
    }

    pub fn output(&self) -> Option<&Contract> {
        self.contracts[1].get_or_init(|| Contract::of(self.json.json().get("outputSchema")?).ok()).as_ref()
    }
}

pub struct Tool<'a> {
    pub name: &'a str,
    pub definition: Json<'a>,
}

pub struct Evidence<'a> {
    pub session: &'a Session,
    pub timing: Timing,
    pub expectations: &'a Expectations,
    /// Nothing was lost, so what is absent did not happen.
    pub is_whole: bool,
    /// The request of the last call that succeeded.
    pub last_success: Option<FrameId>,
    /// Each time that a tool was listed.
    pub listings: IndexMap<String, Vec<(FrameId, Rc<Definition>)>>,
    changes: Vec<FrameId>,
}

/// One message, with its members.
pub struct Seen<'a> {
    pub evidence: &'a Evidence<'a>,
    pub frame: FrameId,
    pub from: Side,
    pub message: Message,
    pub call: Option<&'a Call>,
    pub conversation: &'a Conversation,
    pub revision: Option<Revision>,
    pub text: &'a str,
    pub id: Option<Json<'a>>,
    pub params: Option<Json<'a>>,
    pub result: Option<Json<'a>>,
    pub error: Option<Json<'a>>,
}

/// One HTTP exchange.
pub struct Heads<'a> {
    pub evidence: &'a Evidence<'a>,
    pub exchange: &'a Exchange,
    pub request: &'a RequestHead,
    pub response: Option<&'a ResponseHead>,
    pub frames: &'a [FrameId],
    /// The request's body, if that is one message.
    pub body: Option<(FrameId, Json<'a>)>,
    pub revision: Option<Revision>,
}

impl<'a> Evidence<'a> {
    pub fn new(session: &'a Session, timing: Timing, expectations: &'a Expectations) -> Result<Self> {
        let has_gap = session.events().any(|(_, event)| matches!(event, Body::Gap(_)));
        let mut evidence = Self {
            session,
            timing,
            expectations,
            is_whole: !has_gap
                && session.damage.iter().all(|damage| damage.frames.unwrap_or(0) == 0)
                && session.cut_frames.is_empty(),
            last_success: session
                .calls()
                .rfind(|(_, call)| call.outcome() == crate::session::Outcome::Ok)
                .map(|(_, call)| call.request),
            listings: IndexMap::new(),
            changes: session
                .frame_ids()
                .filter(|&frame| session[frame].method == Some(Symbol::TOOLS_CHANGED))
                .collect(),
        };
        for (id, _) in session.calls().filter(|(_, call)| call.method == Symbol::TOOLS_LIST) {
            let Some((frame, response)) = evidence.response(id)? else { continue };
            for (name, json) in ItemKind::Tool.items_in(response.json().get("result").unwrap_or(Json::NULL)) {
                let listings = evidence.listings.entry(name).or_default();
                let known =
                    listings.last().map(|last| Rc::clone(&last.1)).filter(|known| known.json.json() == json);
                listings.push((
                    frame,
                    known.unwrap_or_else(|| {
                        Definition { json: json.to_buf(), contracts: Default::default() }.into()
                    }),
                ));
            }
        }
        evidence.listings.values_mut().for_each(|listings| listings.sort_by_key(|listing| listing.0));
        Ok(evidence)
    }

    /// Each distinct definition, with the frame that first listed it.
    pub fn tools(&self) -> impl Iterator<Item = (FrameId, Tool<'_>)> {
        self.listings.iter().flat_map(|(name, listings)| {
            let distinct = listings.chunk_by(|one, next| Rc::ptr_eq(&one.1, &next.1));
            distinct.map(move |run| (run[0].0, Tool { name, definition: run[0].1.json.json() }))
        })
    }

    /// The definition of a call's tool, unless the server had announced a change since listing it.
    pub fn definition(&self, call: &Call) -> Option<&Definition> {
        let listings = self.listings.get(self.session.text(call.tool?))?;
        let (listed, definition) =
            listings[..listings.partition_point(|listing| listing.0 < call.request)].last()?;
        let next_change = self.changes.get(self.changes.partition_point(|change| change < listed));
        next_change.is_none_or(|change| *change > call.request).then_some(definition)
    }

    pub fn bytes(&self, frame: FrameId) -> Result<Vec<u8>> {
        Ok(self.session.payloads().bytes(frame)?.into_owned())
    }

    /// With its wrapping, if the frame is an event.
    pub fn event_block(&self, frame: FrameId) -> Option<Vec<u8>> {
        let mut payloads = self.session.payloads();
        let payload = payloads.payload(frame).ok()?;
        payload.flags.contains(mcpcap::PayloadFlags::SSE).then(|| payload.bytes.into_owned())
    }

    pub fn json(&self, frame: FrameId) -> Result<Option<JsonBuf>> {
        Ok(if self.session[frame].kind.is_message() {
            Json::from_bytes(&self.bytes(frame)?).map(Json::to_buf)
        } else {
            None
        })
    }

    pub fn json_of(&self, message: MessageRef) -> Result<Option<JsonBuf>> {
        self.session.payloads().json(message)
    }

    pub fn response(&self, call: CallId) -> Result<Option<(FrameId, JsonBuf)>> {
        let Some(answer) = self.session.answer(call) else { return Ok(None) };
        Ok(self.json_of(answer)?.map(|json| (answer.frame, json)))
    }

    pub fn summary(&self, frame: FrameId) -> String {
        summary::of_frame(&mut self.session.payloads(), frame).unwrap_or_default()
    }

    /// Every message, from the index alone.
    pub fn messages(&self) -> impl Iterator<Item = (FrameId, Side, Message)> + use<'a> {
        let session = self.session;
        let frames =
            session.frame_ids().filter(|&frame| !session[frame].flags.contains(FrameFlags::REPEATED));
        frames.flat_map(move |frame| {
            session.messages(frame).filter_map(move |message| Some((frame, session[frame].from?, message)))
        })
    }

    pub fn conversation(&self, frame: FrameId) -> &'a Conversation {
        &self.session[self.session.conversation_of(frame)]
    }

    /// `get_tide (id 2)`.
    pub fn name(&self, call: &Call) -> String {
        let id = self.session.request_id(call).json(&self.session.symbols).unwrap_or_default();
        format!("{} (id {})", text::excerpt(self.session.call_name(call), 100), text::excerpt(&id, 60))
    }

    pub fn between(&self, earlier: FrameId, later: FrameId) -> String {
        units::duration(self.session[later].time.since(self.session[earlier].time))
    }

    pub fn each_message(&self, mut look: impl FnMut(&Seen<'_>)) -> Result<()> {
        let (session, mut payloads) = (self.session, self.session.payloads());
        let unreadable = FrameFlags::REPEATED | FrameFlags::CUT | FrameFlags::UNFINISHED;
        for frame in session
            .frame_ids()
            .filter(|&frame| session[frame].kind.is_message() && !session[frame].flags.intersects(unreadable))
        {
            let bytes = payloads.bytes(frame)?;
            let (Ok(text), Some(from)) = (str::from_utf8(&bytes), session[frame].from) else { continue };
            let batch =
                session[frame].flags.contains(FrameFlags::BATCH).then(|| Json::parse(text).ok()).flatten();
            let texts = batch.into_iter().flat_map(Json::elements).map(Json::text).chain([text]);
            for (message, text) in
                session.messages(frame).zip(texts).filter(|(message, _)| message.kind.is_message())
            {
                let (call, conversation) =
                    (message.call.map(|call| &session[call]), self.conversation(frame));
                let (revision, [id, params, result, error]) = (conversation.revision(), members(text));
                look(&Seen {
                    evidence: self,
                    frame,
                    from,
                    message,
                    call,
                    conversation,
                    revision,
                    text,
                    id,
                    params,
                    result,
                    error,
                });
            }
        }
        Ok(())
    }

    pub fn each_exchange(&self, mut look: impl FnMut(&Heads<'_>)) -> Result<()> {
        let (session, mut payloads) = (self.session, self.session.payloads());
        for frames in session
            .frames_by_exchange()
            .chunk_by(|&one, &next| session.exchange_id(one) == session.exchange_id(next))
        {
            let Some(exchange) = session.exchange_of(frames[0]) else { continue };
            let request = payloads.request_head(exchange)?.head;
            let response = payloads.response_head(exchange)?.map(|response| response.head);
            let sent = frames.iter().copied().find(|&frame| {
                session[frame].from == Some(Side::Client) && !session[frame].flags.contains(FrameFlags::BATCH)
            });
            let json = sent.map(|frame| self.json(frame)).transpose()?.flatten();
            let (body, revision) =
                (sent.zip(json.as_ref().map(JsonBuf::json)), session[exchange.conversation].revision());
            look(&Heads {
                evidence: self,
                exchange,
                request: &request,
                response: response.as_ref(),
                frames,
                body,
                revision,
            });
        }
        Ok(())
    }
}

/// The id, params, result and error, in one pass.
fn members(text: &str) -> [Option<Json<'_>>; 4] {
    let mut found = [None; 4];
    let _ = Cursor::new(text).members(|cursor, key| {
        let value = cursor.value()?;
        ["id", "params", "result", "error"]
            .iter()
            .position(|name| *name == key)
            .into_iter()
            .for_each(|index| found[index] = Some(value));
        Ok(())
    });
    found
}

impl<'a> Seen<'a> {
    pub fn is_modern(&self) -> bool {
        self.revision == Some(Revision::Jul2026)
    }

    pub fn method(&self) -> &'a str {
        self.message.method.map_or("", |method| self.evidence.session.text(method))
    }

    pub fn request(&self, method: Symbol) -> Option<Json<'a>> {
        (self.message.kind == Kind::Request && self.message.method == Some(method))
            .then(|| self.params.unwrap_or(Json::EMPTY_OBJECT))
    }

    pub fn result_of(&self, method: Symbol) -> Option<Json<'a>> {
        self.result
            .filter(|_| self.message.method == Some(method) && self.error.and_then(Json::present).is_none())
    }

    /// The final result of a tool, wherever its task put that.
    pub fn tool_result(&self) -> Option<(&'a Call, Json<'a>)> {
        let call = self.call.filter(|call| call.tool.is_some() && self.message.kind == Kind::Response)?;
        let is_final = self.evidence.session.answer(self.message.call?) == Some(self.message.at);
        let result = self.result.filter(|_| is_final)?;
        match self.message.method? {
            Symbol::TASKS_RESULT => Some((call, result)),
            Symbol::TOOLS_CALL if !call.flags.contains(crate::session::CallFlags::TASK) => {
                Some((call, result))
            }
            _ => Some((call, result.get("result")?)),
        }
    }

    /// Its own frame, and the request of its call.
    pub fn frames(&self) -> impl Iterator<Item = FrameId> + use<> {
        self.call.map(|call| call.request).into_iter().chain([self.frame])
    }

    pub fn name(&self) -> String {
        self.call
            .map_or_else(|| text::excerpt(self.method(), 100).into_owned(), |call| self.evidence.name(call))
    }
}

impl Heads<'_> {
    pub fn sent(&self, name: &str) -> Option<&str> {
        header(&self.request.headers, name)
    }

    /// An imported log keeps only a few.
    pub fn has_all_headers(&self) -> bool {
        self.sent("host").is_some()
    }

    pub fn received(&self, name: &str) -> Option<&str> {
        header(&self.response?.headers, name)
    }

    /// To the endpoint of streamable HTTP.
    pub fn is_streamable_post(&self) -> bool {
        self.exchange.method == Some(Symbol::POST)
            && self.request.to_endpoint
            && !self.exchange.is_legacy_sse
            && self.body.is_some()
    }

    pub fn all_frames(&self) -> impl Iterator<Item = FrameId> {
        self.frames.iter().copied().take(8)
    }

    pub fn answer(&self) -> Option<FrameId> {
        self.frames.iter().copied().find(|&frame| self.evidence.session[frame].from == Some(Side::Server))
    }

    /// `POST /mcp (tools/call)`.
    pub fn name(&self) -> String {
        let method = self
            .body
            .and_then(|body| body.1.str_at(&["method"]))
            .map(|method| format!(" ({})", text::excerpt(&method, 60)));
        format!(
            "{} {}{}",
            self.request.method,
            text::excerpt(&self.request.url, 100),
            method.unwrap_or_default()
        )
    }
}
