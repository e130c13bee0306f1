//! A call as a span, under OpenTelemetry's conventions for MCP. It holds no arguments or results.

use crate::json::{Json, JsonBuf, hash_of};
use crate::protocol::{Symbol, header, message};
use crate::redact::{self, Redactor, Rules};
use crate::session::MessageRef;
use crate::session::{CallId, FrameId, Outcome, Reply, Session, Side, Timing, summary};
use anyhow::Result;
use mcpcap::{Header, Transport};
use serde::Serialize;
use serde_json::{Value, json};

const KIND_CLIENT: u8 = 3;
const STATUS_ERROR: u8 = 2;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Span {
    trace_id: String,
    span_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent_span_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trace_state: Option<String>,
    name: String,
    kind: u8,
    start_time_unix_nano: String,
    end_time_unix_nano: String,
    attributes: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status>,
}

#[derive(Serialize)]
struct Status {
    code: u8,
    message: String,
}

fn attributes<const N: usize>(pairs: [(&str, Option<String>); N]) -> Vec<Value> {
    pairs
        .into_iter()
        .filter_map(|(key, value)| Some(json!({"key": key, "value": {"stringValue": value?}})))
        .collect()
}

/// The trace and the span of a W3C `traceparent`.
fn parent(traceparent: &str) -> Option<(String, String)> {
    let is_id = |id: &str, length| {
        id.len() == length
            && id.bytes().all(|byte| byte.is_ascii_hexdigit())
            && id.bytes().any(|byte| byte != b'0')
    };
    match Vec::from_iter(traceparent.trim().split('-'))[..] {
        [_, trace, span, _, ..] if is_id(trace, 32) && is_id(span, 16) => {
            Some((trace.to_lowercase(), span.to_lowercase()))
        }
        _ => None,
    }
}

pub struct Spans {
    /// Spans leave this machine, so what little text they take from a message is always searched.
    redactor: Redactor,
}

impl Spans {
    pub fn new(rules: Rules) -> Self {
        Self { redactor: Redactor::new(Rules { secrets: true, ..rules }) }
    }

    pub fn resource(&self, session: &Session) -> Value {
        let start = &session.start;
        let version = session.offer(session.main_conversation()).party.version.clone();
        json!({"attributes": attributes([("service.name", Some(start.label.clone())), ("service.version", version), ("mcpsnoop.session.id", Some(start.id.clone()))])})
    }

    fn message(&mut self, session: &Session, at: MessageRef) -> Result<JsonBuf> {
        let message = session.payloads().json(at)?;
        Ok(message
            .and_then(|message| self.redactor.message(message.json()))
            .unwrap_or_else(|| Json::EMPTY_OBJECT.to_buf()))
    }

    fn headers(&mut self, session: &Session, frame: FrameId) -> Result<Vec<Header>> {
        let Some(exchange) = session.exchange_of(frame) else { return Ok(Vec::new()) };
        Ok(session.payloads().request_head(exchange)?.head.headers)
    }

    /// The type of a call's failure, its JSON-RPC code, and its words.
    fn failure(
        &mut self,
        session: &Session,
        id: CallId,
        timing: Timing,
    ) -> Result<Option<(String, Option<String>, String)>> {
        let call = &session[id];
        let plain = |kind: &str, words: &str| Some((kind.to_owned(), None, words.to_owned()));
        Ok(match (call.outcome(), session.answer(id)) {
            (Outcome::Err, Some(answer)) => {
                let response = self.message(session, answer)?;
                let words = summary::of_message(response.json(), Some(call.method));
                match Reply::of(response.json()) {
                    Some(Reply::Error(error)) => {
                        let code = error.get("code").map(|code| code.text().to_owned());
                        Some((
                            code.clone().unwrap_or("_OTHER".to_owned()),
                            code,
                            error.str_at(&["message"]).map_or(words, Into::into),
                        ))
                    }
                    _ => plain("tool_error", &words),
                }
            }
            (Outcome::Err, None) => {
                let status =
                    call.end.and_then(|end| session.exchange_of(end)?.status).filter(|status| *status >= 300);
                plain(
                    &status.map_or("_OTHER".to_owned(), |status| status.to_string()),
                    "the exchange ended without an answer",
                )
            }
            _ if call.outcome() == Outcome::TimedOut => plain("timeout", "the requester gave up"),
            _ if session.is_hung(call, timing) => plain("timeout", "no answer came"),
            _ => None,
        })
    }

    pub fn of(&mut self, session: &Session, id: CallId, timing: Timing) -> Result<Span> {
        let (call, frame) = (&session[id], session.number(session[id].request));
        let (request, headers) =
            (self.message(session, call.request_ref())?, self.headers(session, call.request)?);
        let params = message::params(request.json());
        let text = |path: &[&str], methods: &[Symbol]| {
            params.str_at(path).filter(|_| methods.contains(&call.method)).map(String::from)
        };
        let (tool, prompt) =
            (text(&["name"], &[Symbol::TOOLS_CALL]), text(&["name"], &[Symbol::PROMPTS_GET]));
        let sent = |name| header(&headers, name).filter(|_| call.from == Side::Client).map(str::to_owned);
        let context = |name| params.str_at(&["_meta", name]).map(String::from).or_else(|| sent(name));
        // Derived, so that exporting twice gives the same spans.
        let own = |part: u8| hash_of((&session.start.id, session.start.wall, frame, id.index(), part)) | 1;
        let (trace_id, parent_span_id) = context("traceparent").as_deref().and_then(parent).unzip();
        let began = session.wall_time(session[call.request].time).timestamp_micros().max(0) as u128;
        let failure = self.failure(session, id, timing)?;
        let method = session.text(call.method);

        Ok(Span {
            trace_state: context("tracestate").filter(|_| trace_id.is_some()),
            trace_id: trace_id.unwrap_or_else(|| format!("{:016x}{:016x}", own(0), own(1))),
            span_id: format!("{:016x}", own(2)),
            parent_span_id,
            name: tool
                .as_ref()
                .or(prompt.as_ref())
                .map_or_else(|| method.to_owned(), |target| format!("{method} {target}")),
            kind: KIND_CLIENT,
            start_time_unix_nano: (began * 1000).min(u64::MAX.into()).to_string(),
            end_time_unix_nano: ((began + session.duration(call, timing).as_micros()) * 1000)
                .min(u64::MAX.into())
                .to_string(),
            attributes: attributes([
                ("mcp.method.name", Some(method.to_owned())),
                (
                    "jsonrpc.request.id",
                    session.request_id(call).plain(&session.symbols).map(|id| redact::text::withhold(&id)),
                ),
                ("gen_ai.operation.name", tool.as_ref().map(|_| "execute_tool".to_owned())),
                ("gen_ai.tool.name", tool),
                ("gen_ai.prompt.name", prompt),
                (
                    "mcp.resource.uri",
                    text(&["uri"], &[Symbol::RESOURCES_READ, Symbol::SUBSCRIBE, Symbol::UNSUBSCRIBE]),
                ),
                ("mcp.protocol.version", session[call.conversation].agreed.clone()),
                ("mcp.session.id", sent("mcp-session-id")),
                (
                    "network.transport",
                    Some(if session.start.transport == Transport::Http { "tcp" } else { "pipe" }.to_owned()),
                ),
                ("error.type", failure.as_ref().map(|failure| failure.0.clone())),
                ("rpc.response.status_code", failure.as_ref().and_then(|failure| failure.1.clone())),
                ("mcpsnoop.requester", Some(call.from.name().to_owned())),
                ("mcpsnoop.status", Some(call.status().name().to_owned())),
                ("mcpsnoop.frame", Some(frame.to_string())),
            ]),
            status: failure.map(|failure| Status { code: STATUS_ERROR, message: failure.2 }),
        })
    }
}
