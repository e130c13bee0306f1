use super::prelude::*;
use crate::session::ItemKind;

pub const RULES: &[Rule] = &[
    Rule {
        name: "metadata-missing",
        signal: Signal::Warn,
        about: "A request lacks the revision or the client's capabilities in `_meta`.",
        fix: "Put `io.modelcontextprotocol/protocolVersion` and `io.modelcontextprotocol/clientCapabilities` in each request's `_meta`.",
        check: Check::Message(|seen, sink| {
            let is_own = seen.is_modern()
                || seen.conversation.era == Era::Modern && seen.conversation.opening == seen.message.call;
            (is_own && seen.from == Side::Client && seen.message.kind == Kind::Request).then_some(())?;
            let fields = seen.params.and_then(|params| params.get("_meta")).unwrap_or(Json::NULL);
            let lacking = [meta::PROTOCOL_VERSION, meta::CLIENT_CAPABILITIES]
                .into_iter()
                .find(|key| fields.get(key).is_none())?;
            sink.explain(Side::Client, lacking, [seen.frame], || {
                format!("{} lacks {lacking} in its _meta.", seen.name())
            })
        }),
    },
    Rule {
        name: "result-type-missing",
        signal: Signal::Warn,
        about: "A result lacks `resultType`.",
        fix: "Add `\"resultType\":\"complete\"` to results.",
        check: Check::Message(|seen, sink| {
            seen.result.filter(|result| {
                seen.is_modern()
                    && seen.from == Side::Server
                    && seen.call.is_some()
                    && result.get("resultType").is_none()
            })?;
            sink.add(Side::Server, (), [seen.frame], || {
                format!("The result of {} lacks resultType.", seen.name())
            })
        }),
    },
    Rule {
        name: "cache-hints-missing",
        signal: Signal::Warn,
        about: "A complete result of discovery, a list or a read lacks `ttlMs` or `cacheScope`.",
        fix: "Add `ttlMs` and `cacheScope`; 0 and `\"private\"` are always safe.",
        check: Check::Message(|seen, sink| {
            let is_cached = |&method: &Symbol| {
                matches!(method, Symbol::DISCOVER | Symbol::RESOURCES_READ)
                    || ItemKind::listed_by(method).is_some()
            };
            let result =
                seen.result_of(seen.message.method.filter(is_cached).filter(|_| seen.is_modern())?)?;
            let has_hints = result.get("ttlMs").and_then(Json::as_f64) >= Some(0.0)
                && result.str_at(&["cacheScope"]).is_some();
            result.str_at(&["resultType"]).filter(|kind| kind == "complete" && !has_hints)?;
            sink.add(Side::Server, (), [seen.frame], || {
                format!("The result of {} lacks a ttlMs of 0 or more, or a cacheScope.", seen.name())
            })
        }),
    },
    Rule {
        name: "server-request",
        signal: Signal::Warn,
        about: "The server sends a request, or cancels something other than a subscription.",
        fix: "Ask for input with a result of type `input_required`.",
        check: Check::Message(|seen, sink| {
            let cancels = seen.message.method == Some(Symbol::CANCELLED)
                && seen.call.is_some_and(|call| call.method != Symbol::LISTEN);
            (seen.is_modern()
                && seen.from == Side::Server
                && (seen.message.kind == Kind::Request || cancels))
                .then_some(())?;
            sink.explain(Side::Server, (), [seen.frame], || {
                format!("The server sent {}, which on 2026-07-28 only a client may.", seen.method())
            })
        }),
    },
    Rule {
        name: "input-required-misused",
        signal: Signal::Warn,
        about: "`input_required` answers a method that has no rounds, or asks for nothing.",
        fix: "Use `input_required` only for `tools/call`, `prompts/get` and `resources/read`, with `inputRequests` or `requestState`.",
        check: Check::Message(|seen, sink| {
            let result = seen.result.filter(|result| {
                seen.is_modern()
                    && result.str_at(&["resultType"]).is_some_and(|kind| kind == "input_required")
            })?;
            let problem = match seen.message.method? {
                _ if result.get("inputRequests").or(result.get("requestState")).is_none() => {
                    "with neither inputRequests nor requestState"
                }
                Symbol::TOOLS_CALL | Symbol::PROMPTS_GET | Symbol::RESOURCES_READ => return None,
                _ => "which that method does not allow",
            };
            sink.add(Side::Server, problem, seen.frames(), || {
                format!("{} got input_required, {problem}.", seen.name())
            })
        }),
    },
    Rule {
        name: "request-state-altered",
        signal: Signal::Warn,
        about: "A retry carries a `requestState` that the server did not give for that call, or drops the one it gave.",
        fix: "Repeat the call with the same params, and echo `requestState` exactly.",
        check: Check::Message(|seen, sink| {
            let session = seen.evidence.session;
            let call = seen
                .call
                .filter(|call| seen.is_modern() && call.request == seen.frame && seen.evidence.is_whole)?;
            seen.params?
                .get("requestState")
                .or(seen.params?.get("inputResponses"))
                .filter(|_| !seen.method().starts_with("tasks/"))?;
            let mut earlier = (0..seen.message.call?.index())
                .rev()
                .take(1000)
                .map(|index| &session[crate::session::CallId::at(index)]);
            let waiting = earlier.find(|other| {
                other.flags.contains(CallFlags::AWAITING_INPUT)
                    && (other.method, other.tool) == (call.method, call.tool)
            })?;
            sink.explain(Side::Client, call.tool, [waiting.request, seen.frame], || {
                format!(
                    "{} retries {}, but not with its params and its exact requestState.",
                    seen.name(),
                    seen.evidence.name(waiting)
                )
            })
        }),
    },
    Rule {
        name: "subscription-misused",
        signal: Signal::Warn,
        about: "A subscription's event comes before the acknowledgement, lacks the subscription's id, or is of a kind that was not asked for.",
        fix: "Acknowledge first, tag each event with `io.modelcontextprotocol/subscriptionId`, and send only the kinds in the filter.",
        check: Check::Message(subscription),
    },
    Rule {
        name: "log-unrequested",
        signal: Signal::Warn,
        about: "The server logs to a client whose requests set no log level.",
        fix: "Send `notifications/message` only for a request with `io.modelcontextprotocol/logLevel`; log to stderr otherwise.",
        check: Check::Session(|evidence, sink| {
            let session = evidence.session;
            let is_log = |frame, method| {
                method == Some(Symbol::LOG_MESSAGE)
                    && evidence.conversation(frame).revision() == Some(Revision::Jul2026)
            };
            let logs: Vec<_> = evidence
                .messages()
                .filter(|(frame, _, message)| evidence.is_whole && is_log(*frame, message.method))
                .collect();
            for (_, call) in session.calls().take_while(|_| !logs.is_empty()) {
                if evidence.json_of(call.request_ref())?.is_some_and(|request| {
                    request.json().at(&["params", "_meta", "io.modelcontextprotocol/logLevel"]).is_some()
                }) {
                    return Ok(());
                }
            }
            logs.iter().for_each(|(frame, ..)| {
                _ = sink.add(Side::Server, (), [*frame], || {
                    "The server sent a log message, though no request set a log level.".to_owned()
                })
            });
            Ok(())
        }),
    },
    Rule {
        name: "error-code-reserved",
        signal: Signal::Warn,
        about: "An error has a code that this revision retired, or reserves and does not define.",
        fix: "Use -32602 for a missing resource, and codes of your own outside -32768 to -32000.",
        check: Check::Message(|seen, sink| {
            let code: i64 = seen.error.filter(|_| seen.is_modern())?.get("code")?.text().parse().ok()?;
            (code == -32002 || (-32099..=-32023).contains(&code)).then_some(())?;
            sink.add(seen.from, code, [seen.frame], || {
                format!("The error for {} has the code {code}, which 2026-07-28 forbids.", seen.name())
            })
        }),
    },
];

fn subscription(seen: &Seen<'_>, sink: &mut Sink) -> Option<()> {
    let kind = match seen.message.method.filter(|_| seen.is_modern() && seen.evidence.is_whole)? {
        Symbol::TOOLS_CHANGED => "toolsListChanged",
        Symbol::PROMPTS_CHANGED => "promptsListChanged",
        Symbol::RESOURCES_CHANGED => "resourcesListChanged",
        Symbol::RESOURCE_UPDATED => "resourceSubscriptions",
        _ => return None,
    };
    let problem = match seen.call {
        // A tagged event that crosses the end of its subscription is a race.
        None if seen.params.and_then(|params| params.at(&["_meta", meta::SUBSCRIPTION_ID])).is_some() => {
            return None;
        }
        None => "names no subscription",
        Some(call) if call.end.is_none_or(|end| end > seen.frame) => {
            "came before its subscription was acknowledged"
        }
        Some(call) => {
            let request = seen.evidence.json_of(call.request_ref()).ok()??;
            let asked = request.json().at(&["params", "notifications", kind]);
            asked.is_none_or(|asked| asked.text() == "false").then_some("was not asked for")?
        }
    };
    sink.add(Side::Server, problem, seen.frames(), || format!("{} {problem}.", seen.method()))
}
