use super::prelude::*;
use crate::analysis::check::flaws::Wrapping;
use crate::transport::{EVENT_STREAM, JSON};

pub const RULES: &[Rule] = &[
    Rule {
        name: "content-type",
        signal: Signal::Invalid,
        about: "A request is answered with 200, but as neither JSON nor an event stream.",
        fix: "Answer with `Content-Type: application/json` or `text/event-stream`. If a web page answers, check the URL's path.",
        check: Check::Exchange(|heads, sink| {
            let is_answered = heads.is_streamable_post()
                && heads.has_all_headers()
                && heads.exchange.status == Some(200)
                && heads.evidence.session[heads.body?.0].kind == Kind::Request;
            let given = heads.received("content-type");
            let is_known =
                |given: &str| [JSON, EVENT_STREAM].iter().any(|known| given.to_lowercase().contains(known));
            (is_answered && !given.is_some_and(is_known) && !sink.is_explained(heads.frames[0]))
                .then_some(())?;
            sink.explain(Side::Server, (), heads.all_frames(), || {
                let given = given.map_or("no Content-Type".to_owned(), |given| {
                    format!("the Content-Type {}", quoted(given))
                });
                format!(
                    "{} was answered with {given}, so the SDK clients do not read its body.",
                    heads.name()
                )
            })
        }),
    },
    Rule {
        name: "event-framing",
        signal: Signal::Invalid,
        about: "An event lacks its `data:` or the empty line after it, or events are sent as JSON.",
        fix: "Under `Content-Type: text/event-stream`, write `data: `, the message, and two newlines.",
        check: Check::Flaw(|flaw| {
            let problem = match flaw.wrapping {
                Wrapping::UnfinishedEvent => {
                    "A whole message in an event stream has no empty line after it, so it is never delivered."
                }
                Wrapping::DatalessEvent => {
                    "A line in an event stream lacks `data:` before it, so clients skip it."
                }
                Wrapping::Body if flaw.bytes.starts_with(b"data:") || flaw.bytes.starts_with(b"event:") => {
                    "A body is an event stream, but its Content-Type says JSON."
                }
                _ => return None,
            };
            Some(problem.to_owned())
        }),
    },
    Rule {
        name: "event-name",
        signal: Signal::Invalid,
        about: "A message comes in an event that is not called `message`.",
        fix: "Call the event `message`, or leave its name out.",
        check: Check::Exchange(|heads, sink| {
            let (evidence, session) = (heads.evidence, heads.evidence.session);
            for &frame in heads
                .frames
                .iter()
                .filter(|&&frame| session[frame].kind == Kind::Http && session.size(frame) > 0)
            {
                let Some(block) = evidence.event_block(frame) else { continue };
                let event = crate::protocol::sse::Event::parse(&block);
                if Json::from_bytes(&event.data).is_some_and(|json| json.get("jsonrpc").is_some()) {
                    sink.explain(
                        Side::Server,
                        (),
                        heads.body.map(|body| body.0).into_iter().chain([frame]),
                        || {
                            format!(
                                "A message came in an event called {}, which clients skip.",
                                quoted(&text::of_bytes(event.name))
                            )
                        },
                    );
                }
            }
            None
        }),
    },
];
