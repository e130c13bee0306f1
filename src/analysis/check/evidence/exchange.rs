//! Each HTTP exchange of a session, with its headers.

use super::Evidence;
use crate::json::JsonBuf;
use crate::protocol::{EVENT_STREAM, Symbol, Trial, header, url};
use crate::redact::WITHHELD;
use crate::session::{
    CallId, Conversation, Exchange, ExchangeId, FrameId, Kind, Message, Outcome, Session, Side, Time,
};
use crate::text;
use anyhow::Result;
use mcpcap::{Credential, Header, RequestHead, ResponseHead};
use std::time::Duration;

/// The most frames of an exchange that a finding marks, since a stream can have any number.
const MARKED_FRAMES: usize = 8;
/// The most bytes of a body that are read as text.
const TEXT_LIMIT: usize = 64 << 10;

/// One HTTP request and its response.
pub struct HttpExchange<'a> {
    pub evidence: &'a Evidence<'a>,
    pub session: &'a Session,
    pub id: ExchangeId,
    pub request: RequestHead,
    pub response: Option<ResponseHead>,
    /// The HTTP method.
    pub method: Option<Symbol>,
    pub status: Option<u16>,
    /// Its status is an error, and not just a server's way of declining something optional.
    pub has_failed: bool,
    /// It goes to the MCP endpoint, or to the URL that HTTP+SSE announced, and not to another path on the
    /// host.
    pub to_endpoint: bool,
    /// It names or starts a session, or is part of HTTP+SSE.
    pub in_session: bool,
    /// It is the stream of HTTP+SSE, or a POST to the URL which that announced.
    pub is_legacy_sse: bool,
    pub conversation: &'a Conversation,
    /// Never empty.
    pub frames: &'a [FrameId],
    /// The request's body, if that is one message and not a batch.
    pub body: Option<RequestBody>,
}

pub struct RequestBody {
    pub message: Message,
    pub json: JsonBuf,
}

pub fn for_each_exchange(evidence: &Evidence<'_>, mut visit: impl FnMut(&HttpExchange<'_>)) -> Result<()> {
    let session = evidence.session;
    let is_same = |&one: &FrameId, &next: &FrameId| session.exchange_id(one) == session.exchange_id(next);
    for frames in evidence.frames_by_exchange.chunk_by(is_same) {
        if let Some(exchange) = HttpExchange::read(evidence, frames)?
            && !exchange.is_provocation()
        {
            visit(&exchange);
        }
    }
    Ok(())
}

impl Evidence<'_> {
    /// `None` if the capture has no frame of it.
    pub fn exchange(&self, id: ExchangeId) -> Result<Option<HttpExchange<'_>>> {
        HttpExchange::read(self, self.frames_of_exchange(id))
    }

    /// The exchange that a frame is part of.
    pub fn exchange_of(&self, frame: FrameId) -> Result<Option<HttpExchange<'_>>> {
        let Some(id) = self.session.exchange_id(frame) else { return Ok(None) };
        self.exchange(id)
    }

    pub fn last_exchange(&self) -> Result<Option<HttpExchange<'_>>> {
        let Some((id, _)) = self.session.exchanges().next_back() else { return Ok(None) };
        self.exchange(id)
    }

    pub fn frames_of_exchange(&self, id: ExchangeId) -> &[FrameId] {
        let frames = &self.frames_by_exchange;
        let start = frames.partition_point(|&frame| self.session.exchange_id(frame) < Some(id));
        let end = frames.partition_point(|&frame| self.session.exchange_id(frame) <= Some(id));
        &frames[start..end]
    }
}

fn sole_client_message(session: &Session, frames: &[FrameId]) -> Option<Message> {
    frames
        .iter()
        .filter(|&&frame| session[frame].from == Some(Side::Client))
        .find_map(|&frame| session.sole_message(frame))
}

impl<'a> HttpExchange<'a> {
    fn read(evidence: &'a Evidence<'a>, frames: &'a [FrameId]) -> Result<Option<Self>> {
        let session = evidence.session;
        let Some(id) = frames.first().and_then(|&frame| session.exchange_id(frame)) else { return Ok(None) };
        let exchange = &session[id];
        let mut payloads = session.payloads();
        let request = payloads.request_head(exchange)?.head;
        let response = payloads.response_head(exchange)?.map(|response| response.head);

        let mut body = None;
        if let Some(message) = sole_client_message(session, frames) {
            body = payloads.json(message.at)?.map(|json| RequestBody { message, json });
        }
        Ok(Some(Self {
            evidence,
            session,
            id,
            request,
            response,
            method: exchange.method,
            status: exchange.status,
            has_failed: exchange.has_failed(),
            to_endpoint: exchange.to_endpoint,
            in_session: exchange.in_session,
            is_legacy_sse: exchange.is_legacy_sse,
            conversation: &session[exchange.conversation],
            frames,
            body,
        }))
    }

    /// When its request came.
    pub fn time(&self) -> Time {
        self.session[self.frames[0]].time
    }

    /// From its request to the first frame of its response.
    pub fn wait(&self) -> Duration {
        self.response_frame().map(|frame| self.session[frame].time.since(self.time())).unwrap_or_default()
    }

    /// The path that the client asked for, without the query.
    pub fn path(&self) -> &str {
        url::path(&self.request.url)
    }

    /// The scheme, host and port that answered. Only a step of a sign-in may be elsewhere than the server.
    pub fn origin(&self) -> Option<&str> {
        url::origin(&self.request.url).or_else(|| url::origin(self.session.start.target.as_deref()?))
    }

    /// Whether the client knows the server by the URL of `mcpsnoop http`, which sees no other host.
    pub fn is_behind_reverse_proxy(&self) -> bool {
        if self.session.is_from_har() {
            return false;
        }
        let Some(host) = self.request_header("host") else { return true };
        let host = host.trim_end_matches(":443").trim_end_matches(":80").to_lowercase();
        !self.origin().is_some_and(|origin| origin.ends_with(&format!("//{host}")))
    }

    /// The start of the request's body, as text.
    pub fn request_text(&self) -> String {
        self.text_from(Side::Client)
    }

    /// The start of the response's body or of its first event, as text.
    pub fn response_text(&self) -> String {
        self.text_from(Side::Server)
    }

    fn text_from(&self, side: Side) -> String {
        let session = self.session;
        let has_text = |&&frame: &&FrameId| session[frame].from == Some(side) && session.size(frame) > 0;
        let Some(&frame) = self.frames.iter().take(MARKED_FRAMES).find(has_text) else {
            return String::new();
        };
        let mut payloads = session.payloads();
        let bytes = if session.size(frame) > TEXT_LIMIT as u64 {
            payloads.first_bytes(frame)
        } else {
            payloads.bytes(frame)
        };
        let bytes = bytes.unwrap_or_default();
        text::of_bytes(&bytes[..bytes.len().min(TEXT_LIMIT)]).into_owned()
    }

    /// What the capture kept of the request's token or key.
    pub fn credential(&self) -> Option<&Credential> {
        let credentials = &self.request.credentials;
        let token = credentials.iter().find(|credential| credential.header == "authorization");
        token.or(credentials.iter().find(|credential| credential.header != "cookie"))
    }

    /// True also if the capture has only the name of its `Authorization` header.
    pub fn has_credential(&self) -> bool {
        self.credential().is_some() || self.request_header("authorization").is_some()
    }

    /// Whether it had a key in another header than `Authorization`. One given with `--header` may be one.
    pub fn may_have_key(&self) -> bool {
        let is_key =
            |(name, value): &Header| value == WITHHELD && name != "authorization" && name != "cookie";
        match self.credential() {
            Some(credential) => credential.header != "authorization",
            None => self.request.headers.iter().any(is_key),
        }
    }

    /// False if it had one, or if the capture would not show that.
    pub fn has_no_credential(&self) -> bool {
        !self.has_credential() && self.has_all_headers() && self.evidence.shows_credentials()
    }

    /// The call that the request's body belongs to.
    pub fn call(&self) -> Option<CallId> {
        self.body.as_ref()?.message.call
    }

    /// Whether `probe` sent it to see if it would be refused. That has rules of its own.
    fn is_provocation(&self) -> bool {
        if !self.session.is_from_probe() {
            return false;
        }
        let Some(call) = self.call().map(|call| &self.session[call]) else {
            return self.request.method == "OPTIONS";
        };
        let is_other_era = call.method.is_opening() && call.outcome() == Outcome::Declined;
        is_other_era || self.session.trial(call).is_some_and(Trial::is_of_headers)
    }

    /// Whether the request's Accept header names an event stream.
    pub fn accepts_stream(&self) -> bool {
        self.request_header("accept").is_some_and(|accept| accept.contains(EVENT_STREAM))
    }

    /// The latest stream of HTTP+SSE that was opened before this exchange.
    pub fn latest_legacy_stream(&self) -> Option<(ExchangeId, &'a Exchange)> {
        let mut earlier = self.session.exchanges().take(self.id.index());
        earlier.rfind(|(_, other)| other.is_legacy_stream())
    }

    /// Whether the response has this media type.
    pub fn is_answered_with(&self, media_type: &str) -> bool {
        self.response_header("content-type").is_some_and(|given| given.to_lowercase().contains(media_type))
    }

    /// `name` is in lower case.
    pub fn request_header(&self, name: &str) -> Option<&str> {
        header(&self.request.headers, name)
    }

    /// `name` is in lower case.
    pub fn response_header(&self, name: &str) -> Option<&str> {
        header(&self.response.as_ref()?.headers, name)
    }

    /// Whether a missing header was really missing. An imported log keeps only a few, and never `Host`.
    pub fn has_all_headers(&self) -> bool {
        self.request_header("host").is_some()
    }

    /// Whether mcpsnoop's proxy answered, and not the server.
    pub fn is_answered_by_proxy(&self) -> bool {
        self.response.as_ref().is_some_and(|response| response.from_proxy)
    }

    /// Whether it posts one message to the endpoint of streamable HTTP.
    pub fn is_streamable_post(&self) -> bool {
        self.method == Some(Symbol::POST)
            && self.request.to_endpoint
            && !self.is_legacy_sse
            && self.body.is_some()
    }

    /// Whether the client had already ended the session that it names.
    pub fn follows_deletion(&self) -> bool {
        self.evidence.follows_deletion(self.frames[0])
    }

    pub fn body_frame(&self) -> Option<FrameId> {
        Some(self.body.as_ref()?.message.at.frame)
    }

    /// The JSON-RPC method of the request's body.
    pub fn body_method(&self) -> Option<Symbol> {
        self.body.as_ref()?.message.method
    }

    /// Whether the request's body is a JSON-RPC request, and not a notification or a response.
    pub fn body_is_request(&self) -> bool {
        self.body.as_ref().is_some_and(|body| body.message.kind == Kind::Request)
    }

    /// The first frame of the response.
    pub fn response_frame(&self) -> Option<FrameId> {
        self.frames.iter().copied().find(|&frame| self.session[frame].from == Some(Side::Server))
    }

    /// The frames to mark for a finding about the whole exchange.
    pub fn first_frames(&self) -> impl Iterator<Item = FrameId> {
        self.frames.iter().copied().take(MARKED_FRAMES)
    }

    /// `POST /mcp (tools/call)`.
    pub fn describe(&self) -> String {
        let request = format!("{} {}", self.request.method, text::excerpt(self.path(), 100));
        match self.body.as_ref().and_then(|body| body.json.json().str_at(&["method"])) {
            Some(method) => format!("{request} ({})", text::excerpt(&method, 60)),
            None => request,
        }
    }
}
