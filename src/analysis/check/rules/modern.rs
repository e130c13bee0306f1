//! What only the 2026-07-28 revision requires.

use crate::analysis::check::evidence::{Evidence, ListedTool, ParsedMessage};
use crate::analysis::check::reporter::Reporter;
use crate::analysis::check::{Check, Rule, Signal, shape};
use crate::json::Json;
use crate::protocol::{Revision, Symbol, code, header_annotations, meta};
use crate::session::{Call, CallFlags, CallId, Era, ItemKind, Kind, Side};
use anyhow::Result;
use std::ops::RangeInclusive;

pub const RULES: &[Rule] = &[
    METADATA_MISSING,
    RESULT_TYPE_MISSING,
    CACHE_HINTS_MISSING,
    HEADER_ANNOTATION,
    SERVER_REQUEST,
    INPUT_REQUIRED_MISUSED,
    REQUEST_STATE_ALTERED,
    SUBSCRIPTION_MISUSED,
    LOG_UNREQUESTED,
    ERROR_CODE_RESERVED,
];

const METADATA_MISSING: Rule = Rule {
    name: "metadata-missing",
    signal: Signal::Warn,
    about: "A request lacks the revision or the client's capabilities in `_meta`.",
    fix: "Put `io.modelcontextprotocol/protocolVersion` and `io.modelcontextprotocol/clientCapabilities` in \
          each request's `_meta`.",
    check: Check::Message(metadata_missing),
};

fn metadata_missing(message: &ParsedMessage<'_>, reporter: &mut Reporter<'_>) {
    if message.from != Side::Client || message.kind != Kind::Request {
        return;
    }
    if !message.is_modern() && !is_meant_as_modern(message) {
        return;
    }
    let metadata = message.param("_meta").unwrap_or(Json::EMPTY_OBJECT);
    let required = [meta::PROTOCOL_VERSION, meta::CLIENT_CAPABILITIES];
    if let Some(key) = required.into_iter().find(|key| metadata.get(key).is_none()) {
        reporter.add_cause(Side::Client, key, [message.frame], || {
            format!("{} lacks {key} in its _meta.", message.describe())
        });
    }
}

/// For a request whose revision the server has not agreed to, by what is there of its metadata and headers.
fn is_meant_as_modern(request: &ParsedMessage<'_>) -> bool {
    let conversation = request.conversation;
    // Some older clients set the header on `initialize` too.
    if conversation.era == Era::Legacy {
        return false;
    }
    let opens_modern = conversation.era == Era::Modern && conversation.opening == request.call_id;
    let header = request.session.exchange_of(request.frame).and_then(|exchange| exchange.revision);
    opens_modern || header == Some(Revision::Jul2026) || request.meta(meta::PROTOCOL_VERSION).is_some()
}

const RESULT_TYPE_MISSING: Rule = Rule {
    name: "result-type-missing",
    signal: Signal::Warn,
    about: "A result lacks `resultType`.",
    fix: "Add `\"resultType\":\"complete\"` to results.",
    check: Check::Message(result_type_missing),
};

fn result_type_missing(message: &ParsedMessage<'_>, reporter: &mut Reporter<'_>) {
    if !message.is_modern() || message.from != Side::Server || message.call.is_none() {
        return;
    }
    let Some(result) = message.result else { return };
    if result.get("resultType").is_none() && !reporter.is_explained(message.frame) {
        reporter.add(Side::Server, (), [message.frame], || {
            format!("The result of {} lacks resultType.", message.describe())
        });
    }
}

const CACHE_HINTS_MISSING: Rule = Rule {
    name: "cache-hints-missing",
    signal: Signal::Warn,
    about: "A complete result of discovery, a list or a read lacks a valid `ttlMs` or `cacheScope`.",
    fix: "Add `ttlMs` and `cacheScope`; 0 and `\"private\"` are always safe.",
    check: Check::Message(cache_hints_missing),
};

fn cache_hints_missing(message: &ParsedMessage<'_>, reporter: &mut Reporter<'_>) {
    let Some(method) = message.method else { return };
    if !message.is_modern() || !is_cacheable(method) {
        return;
    }
    let Some(result) = message.result_of(method) else { return };
    if !has_result_type(result, "complete") {
        return;
    }
    let problems = shape::problems("", result, &shape::CACHE_HINTS, Revision::Jul2026);
    if let Some(first) = problems.first() {
        reporter.add(Side::Server, &first.pattern, [message.frame], || {
            format!("The result of {} {}.", message.describe(), shape::describe(&problems))
        });
    }
}

fn is_cacheable(method: Symbol) -> bool {
    matches!(method, Symbol::DISCOVER | Symbol::RESOURCES_READ) || ItemKind::listed_by(method).is_some()
}

fn has_result_type(result: Json<'_>, result_type: &str) -> bool {
    result.str_at(&["resultType"]).as_deref() == Some(result_type)
}

const HEADER_ANNOTATION: Rule = Rule {
    name: "header-annotation",
    signal: Signal::Warn,
    about: "An `x-mcp-header` in a tool's `inputSchema` is no valid header name, is used twice, or is not \
            on a plain string, integer or boolean property.",
    fix: "Give each `x-mcp-header` a name of its own in letters, digits and hyphens, and put it directly on \
          a property whose `type` is string, integer or boolean.",
    check: Check::Tool(header_annotation),
};

fn header_annotation(tool: &ListedTool<'_>, reporter: &mut Reporter<'_>) {
    if tool.revision != Some(Revision::Jul2026) {
        return;
    }
    let Some(schema) = tool.definition.get("inputSchema") else { return };
    let Some(problem) = header_annotations::problem(schema) else { return };
    let message = format!("{} has {problem}, so a client on HTTP must drop the tool.", tool.name);
    tool.report(reporter, problem, message);
}

const SERVER_REQUEST: Rule = Rule {
    name: "server-request",
    signal: Signal::Warn,
    about: "The server sends a request, or cancels something other than a subscription.",
    fix: "Ask for input with a result of type `input_required`.",
    check: Check::Message(server_request),
};

fn server_request(message: &ParsedMessage<'_>, reporter: &mut Reporter<'_>) {
    if !message.is_modern() || message.from != Side::Server {
        return;
    }
    let cancels_call = message.method == Some(Symbol::CANCELLED)
        && message.call.is_some_and(|call| call.method != Symbol::LISTEN);
    if message.kind == Kind::Request || cancels_call {
        reporter.add_cause(Side::Server, (), [message.frame], || {
            format!("The server sent {}, which on 2026-07-28 only a client may send.", message.method_name())
        });
    }
}

const INPUT_REQUIRED_MISUSED: Rule = Rule {
    name: "input-required-misused",
    signal: Signal::Warn,
    about: "`input_required` answers a method that does not allow it, or has neither `inputRequests` nor \
            `requestState`.",
    fix: "Use `input_required` only for `tools/call`, `prompts/get` and `resources/read`, with \
          `inputRequests` or `requestState`.",
    check: Check::Message(input_required_misused),
};

fn input_required_misused(message: &ParsedMessage<'_>, reporter: &mut Reporter<'_>) {
    let Some(method) = message.method else { return };
    let Some(result) = message.result else { return };
    if !message.is_modern() || !has_result_type(result, "input_required") {
        return;
    }
    let problem = if result.get("inputRequests").is_none() && result.get("requestState").is_none() {
        "with neither inputRequests nor requestState"
    } else if !matches!(method, Symbol::TOOLS_CALL | Symbol::PROMPTS_GET | Symbol::RESOURCES_READ) {
        "which that method does not allow"
    } else {
        return;
    };
    reporter.add(Side::Server, problem, message.frames_with_request(), || {
        format!("{} got input_required, {problem}.", message.describe())
    });
}

const REQUEST_STATE_ALTERED: Rule = Rule {
    name: "request-state-altered",
    signal: Signal::Warn,
    about: "A retry carries a `requestState` that the server did not give for that call, or drops the one \
            it gave.",
    fix: "Repeat the call with the same params, and echo `requestState` exactly.",
    check: Check::Message(request_state_altered),
};

fn request_state_altered(message: &ParsedMessage<'_>, reporter: &mut Reporter<'_>) {
    if !message.is_modern() || !message.evidence.is_complete {
        return;
    }
    // A faithful retry would have become the next round of its call, and not started a new one.
    let Some(call) = message.started_call() else { return };
    let is_retry = message.param("requestState").is_some() || message.param("inputResponses").is_some();
    if !is_retry || message.method_name().starts_with("tasks/") {
        return;
    }
    let Some(waiting) = call_awaiting_input(message, call) else { return };
    reporter.add_cause(Side::Client, call.tool, [waiting.request, message.frame], || {
        let retry = message.describe();
        let original = message.evidence.describe_call(waiting);
        format!("{retry} retries {original}, but not with its params and its exact requestState.")
    });
}

/// The latest call before `retry` that has the same method and tool, and still waits for its next round.
fn call_awaiting_input<'a>(message: &ParsedMessage<'a>, retry: &Call) -> Option<&'a Call> {
    const CALLS_SEARCHED: usize = 1000;
    let session = message.session;
    let earlier = (0..message.call_id?.index()).rev().take(CALLS_SEARCHED);
    earlier.map(|index| &session[CallId::at(index)]).find(|call| {
        call.flags.contains(CallFlags::AWAITING_INPUT)
            && call.method == retry.method
            && call.tool == retry.tool
    })
}

const SUBSCRIPTION_MISUSED: Rule = Rule {
    name: "subscription-misused",
    signal: Signal::Warn,
    about: "A subscription's event comes before the acknowledgement, lacks the subscription's id, or is of \
            a kind that was not asked for.",
    fix: "Acknowledge first, tag each event with `io.modelcontextprotocol/subscriptionId`, and send only \
          the kinds in the filter.",
    check: Check::Message(subscription_misused),
};

fn subscription_misused(message: &ParsedMessage<'_>, reporter: &mut Reporter<'_>) {
    if !message.is_modern() || !message.evidence.is_complete {
        return;
    }
    let filter_key = match message.method {
        Some(Symbol::TOOLS_CHANGED) => "toolsListChanged",
        Some(Symbol::PROMPTS_CHANGED) => "promptsListChanged",
        Some(Symbol::RESOURCES_CHANGED) => "resourcesListChanged",
        Some(Symbol::RESOURCE_UPDATED) => "resourceSubscriptions",
        _ => return,
    };
    let Some(problem) = subscription_problem(message, filter_key) else { return };
    reporter.add(Side::Server, problem, message.frames_with_request(), || {
        format!("{} {problem}.", message.method_name())
    });
}

/// `filter_key` is the member with which `subscriptions/listen` asks for this kind of event.
fn subscription_problem(event: &ParsedMessage<'_>, filter_key: &str) -> Option<&'static str> {
    let Some(subscription) = event.call else {
        // A tagged event may have crossed the end of its subscription, which is nobody's fault.
        let is_tagged = event.meta(meta::SUBSCRIPTION_ID).is_some();
        return if is_tagged { None } else { Some("names no subscription") };
    };
    // The acknowledgement is what settles a subscription's call.
    let was_acknowledged = subscription.end.is_some_and(|end| end <= event.frame);
    if !was_acknowledged {
        return Some("came before its subscription was acknowledged");
    }
    let Ok(Some(request)) = event.evidence.json(subscription.request_ref()) else { return None };
    let filter = request.json().at(&["params", "notifications", filter_key]);
    let was_asked_for = filter.is_some_and(|filter| filter.text() != "false");
    if was_asked_for { None } else { Some("was not asked for") }
}

const LOG_UNREQUESTED: Rule = Rule {
    name: "log-unrequested",
    signal: Signal::Warn,
    about: "The server logs to a client whose requests set no log level.",
    fix: "Send `notifications/message` only for a request with `io.modelcontextprotocol/logLevel`; log to \
          stderr otherwise.",
    check: Check::Session(log_unrequested),
};

fn log_unrequested(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    if !evidence.is_complete {
        return Ok(());
    }
    let logs: Vec<_> = evidence
        .messages_with(Symbol::LOG_MESSAGE)
        .filter(|log| evidence.conversation(log.frame).revision() == Some(Revision::Jul2026))
        .map(|log| log.frame)
        .collect();
    if logs.is_empty() || any_request_sets_log_level(evidence)? {
        return Ok(());
    }
    for frame in logs {
        reporter.add(
            Side::Server,
            (),
            [frame],
            || "The server sent a log message, though no request set a log level.",
        );
    }
    Ok(())
}

fn any_request_sets_log_level(evidence: &Evidence<'_>) -> Result<bool> {
    for (_, call) in evidence.session.calls() {
        let Some(request) = evidence.json(call.request_ref())? else { continue };
        if request.json().at(&["params", "_meta", meta::LOG_LEVEL]).is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

const ERROR_CODE_RESERVED: Rule = Rule {
    name: "error-code-reserved",
    signal: Signal::Warn,
    about: "An error has a code that this revision retired, or reserves and does not define.",
    fix: "Use -32602 for a missing resource, and codes of your own outside -32768 to -32000.",
    check: Check::Message(error_code_reserved),
};

fn error_code_reserved(message: &ParsedMessage<'_>, reporter: &mut Reporter<'_>) {
    /// Earlier revisions use this for a resource that is not found.
    const RETIRED: i64 = code::RESOURCE_NOT_FOUND;
    const RESERVED: RangeInclusive<i64> = -32099..=-32023;

    if !message.is_modern() {
        return;
    }
    let Some(code) = message.error_code() else { return };
    if code == RETIRED || RESERVED.contains(&code) {
        reporter.add(message.from, code, [message.frame], || {
            format!("The error for {} has the code {code}, which 2026-07-28 forbids.", message.describe())
        });
    }
}
