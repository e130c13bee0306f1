//! A call as a span, under OpenTelemetry's conventions for MCP. It holds no arguments or results.

use super::failure::Failure;
use super::schema::{Attributes, Resource, SPAN_KIND_CLIENT, STATUS_CODE_ERROR, Span, Status};
use crate::json::{Json, JsonBuf, hash_of};
use crate::protocol::{Symbol, header, message};
use crate::redact::text::withhold;
use crate::redact::{Redactor, Rules};
use crate::session::{Call, CallId, MessageRef, Outcome, Session, Side, Timing};
use anyhow::Result;
use mcpcap::{Header, Transport};
use std::time::Duration;

const TRACE_ID_DIGITS: usize = 32;
const SPAN_ID_DIGITS: usize = 16;

pub fn resource(session: &Session) -> Resource {
    let server = &session.offer(session.main_conversation()).party;
    let mut attributes = Attributes::default();
    attributes.add("service.name", &session.start.label);
    attributes.add_optional("service.version", server.version.as_ref());
    attributes.add("mcpsnoop.session.id", &session.start.id);
    Resource { attributes }
}

pub struct SpanBuilder {
    redactor: Redactor,
}

impl SpanBuilder {
    /// Spans leave this machine, so secrets are removed whatever the rules say.
    pub fn new(rules: Rules) -> Self {
        Self { redactor: Redactor::new(Rules { secrets: true, ..rules }) }
    }

    pub fn build(&mut self, session: &Session, id: CallId, timing: Timing) -> Result<Span> {
        let call = &session[id];
        let message = self.read_redacted(session, call.request_ref())?;
        let request = Request {
            method: call.method,
            params: message::params(message.json()),
            headers: client_headers(session, call)?,
        };
        let failure = self.failure(session, id, timing)?;
        let trace = Trace::of(session, id, &request);
        let start = time_since_epoch(session, call);

        let method = session.text(call.method);
        let name = match request.tool().or(request.prompt()) {
            Some(target) => format!("{method} {target}"),
            None => method.to_owned(),
        };
        Ok(Span {
            trace_id: trace.id,
            span_id: derived_id(session, id, IdPart::Span),
            parent_span_id: trace.parent_span_id,
            trace_state: trace.state,
            name,
            kind: SPAN_KIND_CLIENT,
            start_time_unix_nano: nanoseconds(start),
            end_time_unix_nano: nanoseconds(start + session.duration(call, timing)),
            attributes: attributes(session, call, &request, failure.as_ref()),
            status: failure.map(|failure| Status { code: STATUS_CODE_ERROR, message: failure.message }),
        })
    }

    fn failure(&mut self, session: &Session, id: CallId, timing: Timing) -> Result<Option<Failure>> {
        let call = &session[id];
        let error_response = match session.answer(id) {
            Some(answer) if call.outcome() == Outcome::Err => Some(self.read_redacted(session, answer)?),
            _ => None,
        };
        Ok(Failure::of(session, call, error_response.as_ref().map(JsonBuf::json), timing))
    }

    /// An empty object stands for a message that cannot be read.
    fn read_redacted(&mut self, session: &Session, at: MessageRef) -> Result<JsonBuf> {
        let message = session.payloads().json(at)?;
        let redacted = message.and_then(|message| self.redactor.message(message.json()));
        Ok(redacted.unwrap_or_else(|| Json::EMPTY_OBJECT.to_buf()))
    }
}

/// What a span takes from the first request of its call.
struct Request<'a> {
    method: Symbol,
    params: Json<'a>,
    headers: Vec<Header>,
}

impl Request<'_> {
    fn tool(&self) -> Option<String> {
        if self.method == Symbol::TOOLS_CALL { self.param(&["name"]) } else { None }
    }

    fn prompt(&self) -> Option<String> {
        if self.method == Symbol::PROMPTS_GET { self.param(&["name"]) } else { None }
    }

    fn resource_uri(&self) -> Option<String> {
        match self.method {
            Symbol::RESOURCES_READ | Symbol::SUBSCRIBE | Symbol::UNSUBSCRIBE => self.param(&["uri"]),
            _ => None,
        }
    }

    /// A field of the W3C trace context, which travels in `_meta` or in a header.
    fn trace_context(&self, name: &str) -> Option<String> {
        self.param(&["_meta", name]).or_else(|| header(&self.headers, name).map(str::to_owned))
    }

    fn param(&self, path: &[&str]) -> Option<String> {
        self.params.str_at(path).map(String::from)
    }
}

/// A request from the server has none: it travels in the response to one of the client's.
fn client_headers(session: &Session, call: &Call) -> Result<Vec<Header>> {
    match session.exchange_of(call.request) {
        Some(exchange) if call.from == Side::Client => {
            Ok(session.payloads().request_head(exchange)?.head.headers)
        }
        _ => Ok(Vec::new()),
    }
}

fn attributes(
    session: &Session,
    call: &Call,
    request: &Request<'_>,
    failure: Option<&Failure>,
) -> Attributes {
    let request_id = session.request_id(call).plain(&session.symbols);
    let transport = if session.start.transport == Transport::Http { "tcp" } else { "pipe" };

    let mut attributes = Attributes::default();
    attributes.add("mcp.method.name", session.text(call.method));
    attributes.add_optional("jsonrpc.request.id", request_id.map(|id| withhold(&id)));
    if let Some(tool) = request.tool() {
        attributes.add("gen_ai.operation.name", "execute_tool");
        attributes.add("gen_ai.tool.name", tool);
    }
    attributes.add_optional("gen_ai.prompt.name", request.prompt());
    attributes.add_optional("mcp.resource.uri", request.resource_uri());
    attributes.add_optional("mcp.protocol.version", session[call.conversation].agreed.as_ref());
    attributes.add_optional("mcp.session.id", header(&request.headers, "mcp-session-id"));
    attributes.add("network.transport", transport);
    if let Some(failure) = failure {
        attributes.add("error.type", &failure.error_type);
        attributes.add_optional("rpc.response.status_code", failure.code.as_ref());
    }
    attributes.add("mcpsnoop.requester", call.from.name());
    attributes.add("mcpsnoop.status", call.status().name());
    attributes.add("mcpsnoop.frame", session.number(call.request).to_string());
    attributes
}

/// The trace that a span belongs to.
struct Trace {
    id: String,
    parent_span_id: Option<String>,
    state: Option<String>,
}

impl Trace {
    /// The caller's trace, or else a new one for this call alone.
    fn of(session: &Session, call: CallId, request: &Request<'_>) -> Self {
        if let Some(trace) = Self::of_caller(request) {
            return trace;
        }
        let high = derived_id(session, call, IdPart::TraceHigh);
        let low = derived_id(session, call, IdPart::TraceLow);
        Self { id: format!("{high}{low}"), parent_span_id: None, state: None }
    }

    fn of_caller(request: &Request<'_>) -> Option<Self> {
        let traceparent = request.trace_context("traceparent")?;
        let fields: Vec<_> = traceparent.trim().split('-').collect();
        let [_version, trace_id, span_id, _flags, ..] = fields[..] else { return None };
        if !is_valid_id(trace_id, TRACE_ID_DIGITS) || !is_valid_id(span_id, SPAN_ID_DIGITS) {
            return None;
        }
        Some(Self {
            id: trace_id.to_lowercase(),
            parent_span_id: Some(span_id.to_lowercase()),
            state: request.trace_context("tracestate"),
        })
    }
}

fn is_valid_id(id: &str, digits: usize) -> bool {
    let is_hex = id.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_zero = id.bytes().all(|byte| byte == b'0');
    id.len() == digits && is_hex && !is_zero
}

#[derive(Clone, Copy)]
enum IdPart {
    TraceHigh = 0,
    TraceLow = 1,
    Span = 2,
}

/// 16 hex digits. They are a hash, so that exporting twice gives the same spans.
fn derived_id(session: &Session, call: CallId, part: IdPart) -> String {
    let frame = session.number(session[call].request);
    let hash = hash_of((&session.start.id, session.start.wall, frame, call.index(), part as u8));
    // An id of zero is invalid.
    format!("{:016x}", hash | 1)
}

fn time_since_epoch(session: &Session, call: &Call) -> Duration {
    let micros = session.wall_time(session[call.request].time).timestamp_micros();
    Duration::from_micros(u64::try_from(micros).unwrap_or(0))
}

fn nanoseconds(duration: Duration) -> String {
    u64::try_from(duration.as_nanos()).unwrap_or(u64::MAX).to_string()
}
