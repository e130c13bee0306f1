use super::prelude::*;
use crate::protocol::{routing, sse};
use crate::redact::PLACEHOLDER_START;

pub const RULES: &[Rule] = &[
    Rule {
        name: "accept-header",
        signal: Signal::Warn,
        about: "A POST does not accept both JSON and an event stream (from 2025-03-26).",
        fix: "Send `Accept: application/json, text/event-stream`.",
        check: Check::Exchange(|heads, sink| {
            (heads.is_streamable_post()
                && heads.has_all_headers()
                && heads.revision != Some(Revision::Nov2024))
            .then_some(())?;
            let values = heads.request.headers.iter().filter(|header| header.0 == "accept");
            let accept = values.map(|header| header.1.to_lowercase()).collect::<Vec<_>>().join(", ");
            (!accept.contains("application/json") || !accept.contains("text/event-stream")).then_some(())?;
            cause(
                heads,
                sink,
                (),
                format!(
                    "has Accept: {}, but must list both application/json and text/event-stream",
                    quoted(&accept)
                ),
            )
        }),
    },
    Rule {
        name: "session-header-missing",
        signal: Signal::Warn,
        about: "The server gave a session id, and the client does not send it back (2025-03-26 to 2025-11-25).",
        fix: "Send the `Mcp-Session-Id` of the `initialize` response with every later request.",
        check: Check::Exchange(|heads, sink| {
            let session = heads.evidence.session;
            let opening = &session[session[heads.exchange.conversation]
                .opening
                .filter(|_| heads.is_streamable_post() && heads.has_all_headers())?];
            let is_owed = opening.method == Symbol::INITIALIZE
                && opening.end? < heads.frames[0]
                && session.exchange_of(opening.request)?.in_session;
            (is_owed
                && heads.sent("mcp-session-id").is_none()
                && session[heads.body?.0].method != Some(Symbol::DISCOVER))
            .then_some(())?;
            cause(heads, sink, (), "lacks the Mcp-Session-Id that the server gave".to_owned())
        }),
    },
    Rule {
        name: "session-id-invalid",
        signal: Signal::Warn,
        about: "A session id is not visible ASCII (2025-03-26 to 2025-11-25).",
        fix: "Make session ids of the characters 0x21 to 0x7E, as a UUID is.",
        check: Check::Exchange(|heads, sink| {
            let id = heads
                .received("mcp-session-id")
                .filter(|id| id.is_empty() || !id.bytes().all(|byte| byte.is_ascii_graphic()))?;
            sink.add(Side::Server, (), heads.answer(), || {
                format!("The session id {} has characters that are not visible ASCII.", quoted(id))
            })
        }),
    },
    Rule {
        name: "session-outlives-delete",
        signal: Signal::Warn,
        about: "The server goes on serving a session that it has ended (2025-03-26 to 2025-11-25).",
        fix: "Answer 404 for a session that has ended.",
        check: Check::Session(|evidence, sink| {
            let (session, mut ended) = (evidence.session, HashMap::default());
            for (frame, exchange) in
                session.frame_ids().filter_map(|frame| Some((frame, session.exchange_of(frame)?)))
            {
                let is_served = exchange.in_session
                    && exchange.status.is_some_and(|status| status < 300)
                    && session[exchange.conversation].opening.is_some();
                if is_served
                    && exchange.method == Some(Symbol::DELETE)
                    && session[frame].from == Some(Side::Server)
                {
                    ended.insert(exchange.conversation, frame);
                } else if let Some(&end) = ended.get(&exchange.conversation).filter(|_| {
                    is_served
                        && session[frame].from == Some(Side::Client)
                        && session[frame].kind == Kind::Request
                }) {
                    sink.add(Side::Server, (), [end, frame], || {
                        "The server accepted a request in a session that DELETE had ended.".to_owned()
                    });
                }
            }
            Ok(())
        }),
    },
    Rule {
        name: "version-header",
        signal: Signal::Warn,
        about: "After `initialize`, a request lacks `MCP-Protocol-Version` or names another revision (2025-06-18 and 2025-11-25).",
        fix: "Send the agreed revision in `MCP-Protocol-Version`.",
        check: Check::Exchange(|heads, sink| {
            let agreed = heads.revision.filter(|revision| {
                matches!(revision, Revision::Jun2025 | Revision::Nov2025)
                    && heads.is_streamable_post()
                    && heads.has_all_headers()
            })?;
            let opens = heads.evidence.session[heads.body?.0].method.is_some_and(Symbol::is_opening);
            let sent = Some(heads.sent("mcp-protocol-version"))
                .filter(|sent| !opens && *sent != Some(agreed.name()))?;
            cause(
                heads,
                sink,
                (),
                format!(
                    "has {} for MCP-Protocol-Version, though {} was agreed",
                    sent.map_or("nothing".to_owned(), quoted),
                    agreed.name()
                ),
            )
        }),
    },
    Rule {
        name: "routing-header",
        signal: Signal::Mismatch,
        about: "`MCP-Protocol-Version`, `Mcp-Method`, `Mcp-Name` or an `Mcp-Param-*` header is missing or contradicts the body (2026-07-28).",
        fix: "Work the headers out from the body of each request, in base64 where the value is not plain ASCII.",
        check: Check::Exchange(routing_headers),
    },
    Rule {
        name: "token-in-url",
        signal: Signal::Warn,
        about: "An access token is in the query string (from 2025-03-26).",
        fix: "Send tokens in the `Authorization` header; URLs end up in logs.",
        check: Check::Exchange(|heads, sink| {
            let query = heads.request.url.split_once('?').filter(|_| heads.request.to_endpoint)?.1;
            query.split('&').find(|pair| pair.starts_with("access_token="))?;
            sink.add(Side::Client, (), heads.frames.first().copied(), || {
                format!("{} has an access token in its URL.", heads.name())
            })
        }),
    },
    Rule {
        name: "notification-status",
        signal: Signal::Warn,
        about: "An accepted notification or response gets something other than an empty 202 (from 2025-03-26).",
        fix: "Answer a POST that holds no request with 202 and no body.",
        check: Check::Exchange(|heads, sink| {
            let (session, status) =
                (heads.evidence.session, heads.exchange.status.filter(|status| (200..300).contains(status))?);
            (heads.is_streamable_post()
                && session[heads.body?.0].kind != Kind::Request
                && heads.has_all_headers())
            .then_some(())?;
            let answer = heads.answer().filter(|&answer| {
                session[answer].kind != Kind::Response && (status != 202 || session.size(answer) > 0)
            })?;
            sink.add(Side::Server, (), heads.all_frames(), || {
                format!(
                    "{} got {status} with {} in place of an empty 202.",
                    heads.name(),
                    units::count(session.size(answer), "byte")
                )
            })
        }),
    },
    Rule {
        name: "response-on-get",
        signal: Signal::Warn,
        about: "A GET stream that resumes nothing carries a response (2025-03-26 to 2025-11-25).",
        fix: "Send each response on the POST of its request.",
        check: Check::Exchange(|heads, sink| {
            (heads.exchange.method == Some(Symbol::GET)
                && heads.exchange.status == Some(200)
                && !heads.exchange.is_legacy_sse
                && heads.sent("last-event-id").is_none())
            .then_some(())?;
            let response = heads.frames.iter().find(|&&frame| {
                heads.evidence.session[frame].kind == Kind::Response && heads.exchange.in_session
            })?;
            sink.add(Side::Server, (), [*response], || {
                "A response came on the GET stream, though the client was not resuming.".to_owned()
            })
        }),
    },
    Rule {
        name: "event-id-repeated",
        signal: Signal::Warn,
        about: "Two events of a session have one id (2025-03-26 to 2025-11-25).",
        fix: "Number events across all streams of a session, or resuming delivers the wrong ones.",
        check: Check::Session(|evidence, sink| {
            let (session, mut payloads, mut used) =
                (evidence.session, evidence.session.payloads(), HashMap::default());
            for (frame, ..) in evidence.messages().filter(|(frame, side, _)| {
                *side == Side::Server
                    && session
                        .exchange_of(*frame)
                        .is_some_and(|exchange| exchange.in_session && !exchange.is_legacy_sse)
            }) {
                let payload = payloads.first_fragment(frame)?;
                let Some(id) = payload
                    .flags
                    .contains(mcpcap::PayloadFlags::SSE)
                    .then(|| sse::Event::parse(&payload.bytes).id)
                    .flatten()
                else {
                    continue;
                };
                let key = (session.conversation_of(frame), crate::json::hash_of(id));
                if let Some(earlier) = used
                    .insert(key, frame)
                    .filter(|&earlier| earlier != frame && evidence.conversation(frame).opening.is_some())
                {
                    sink.add(Side::Server, (), [earlier, frame], || {
                        format!("Two events have the id {}.", quoted(&text::of_bytes(id)))
                    });
                }
            }
            Ok(())
        }),
    },
    Rule {
        name: "endpoint-missing",
        signal: Signal::Warn,
        about: "A client of HTTP+SSE opens its stream, and is never told where to post.",
        fix: "Begin the stream with an `endpoint` event, or set the client to streamable HTTP.",
        check: Check::Exchange(|heads, sink| {
            let (session, exchange) = (heads.evidence.session, heads.exchange);
            let is_stream = exchange.method == Some(Symbol::GET)
                && heads.received("content-type")?.starts_with(crate::transport::EVENT_STREAM)
                && exchange.status == Some(200);
            let has_waited =
                heads.evidence.timing.now.since(session[heads.frames[0]].time) > heads.evidence.timing.slow;
            (is_stream
                && has_waited
                && !exchange.in_session
                && session.calls().next().is_none()
                && heads.evidence.is_whole)
                .then_some(())?;
            sink.add(Side::Server, (), heads.all_frames(), || {
                format!(
                    "{} opened a stream that announced no endpoint, and the client never sent a request.",
                    heads.name()
                )
            })
        }),
    },
];

/// A fault of the request, which also explains its refusal if it was refused.
fn cause(heads: &Heads<'_>, sink: &mut Sink, likeness: impl std::hash::Hash, problem: String) -> Option<()> {
    match heads.exchange.status.filter(|status| matches!(status, 400 | 406)) {
        Some(status) => sink.explain(Side::Client, likeness, heads.all_frames(), || {
            format!("{} {problem}. The server refused it with {status}.", heads.name())
        }),
        None => sink.add(Side::Client, likeness, [heads.body?.0], || format!("{} {problem}.", heads.name())),
    }
}

fn routing_headers(heads: &Heads<'_>, sink: &mut Sink) -> Option<()> {
    let (session, (frame, body)) = (heads.evidence.session, heads.body?);
    body.str_at(&["params", "_meta", meta::PROTOCOL_VERSION])
        .filter(|_| heads.is_streamable_post() && session[frame].kind == Kind::Request)?;
    let definition = heads.evidence.definition(&session[session[frame].call?]);
    let has_values = !session.start.traits.contains(mcpcap::Traits::STRUCTURE_ONLY);
    let schema =
        definition.and_then(|definition| definition.json.json().get("inputSchema")).filter(|_| has_values);
    routing::expected(body, schema).into_iter().find_map(|(name, expected)| {
        let problem = match heads.sent(&name).map(routing::decode) {
            Some(sent)
                if sent == expected
                    || sent.contains(PLACEHOLDER_START)
                    || expected.contains(PLACEHOLDER_START) =>
            {
                return None;
            }
            Some(sent)
                if name.starts_with("mcp-param-")
                    && sent.parse::<f64>().is_ok_and(|sent| expected.parse() == Ok(sent)) =>
            {
                return None;
            }
            Some(sent) => format!("has {name}: {}, but its body says {}", quoted(&sent), quoted(&expected)),
            None => format!("lacks the header {name}, which should be {}", quoted(&expected)),
        };
        cause(heads, sink, name, problem)
    })
}
