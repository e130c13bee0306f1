//! Calls that failed for a reason that no earlier rule has found.

use crate::analysis::check::evidence::Evidence;
use crate::analysis::check::quote::quoted;
use crate::analysis::check::reporter::{Reporter, Wording};
use crate::analysis::check::{Check, Rule, Signal};
use crate::json::Json;
use crate::protocol::Symbol;
use crate::session::{Call, CallFlags, CallId, Kind, MessageRef, Outcome, Session};
use anyhow::Result;

pub const RULES: &[Rule] = &[CALL_FAILED];

const CALL_FAILED: Rule = Rule {
    name: "call-failed",
    signal: Signal::Error,
    about: "A call ended in a JSON-RPC error, a tool error or a broken stream, and no other rule says why.",
    fix: "Start from the error's text. To see all that happened during the call, run `mcpsnoop show` on the \
          capture with the filter `call:` followed by the request's frame number.",
    check: Check::Session(call_failed),
};

fn call_failed(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    for (id, call) in session.calls().filter(|(_, call)| call.outcome() == Outcome::Err) {
        let cause = reporter.cause_of(call.request);
        // A cause with the same signal is this failure under a better name.
        let is_effect = cause.is_some_and(|cause| cause.signal != Signal::Error);
        if is_part_of_negotiation(evidence, call) || (reporter.is_explained(call.request) && !is_effect) {
            continue;
        }
        let Some(end) = session.answer(id).or(call.end_ref()) else { continue };
        let side = if is_not_found(evidence, id)? { call.from } else { call.from.other() };
        reporter.add_effect(cause, side, (call.method, call.tool), [call.request, end.frame], || {
            let capture = session.command_name();
            let request = session.number(call.request);
            let fix = format!(
                "Start from the error's text; `mcpsnoop show {capture} -f call:{request}` gives all that \
                 happened during the call."
            );
            Wording::with_fix(describe_failure(evidence, id, end), fix)
        });
    }
    Ok(())
}

/// Whether the client was only finding out what the server supports.
fn is_part_of_negotiation(evidence: &Evidence<'_>, call: &Call) -> bool {
    match call.method {
        Symbol::DISCOVER => true,
        Symbol::INITIALIZE => evidence.last_success.is_some_and(|success| success > call.request),
        _ => false,
    }
}

/// Whether the call asked for a method, resource or prompt that does not exist, which is the requester's
/// fault.
fn is_not_found(evidence: &Evidence<'_>, id: CallId) -> Result<bool> {
    const METHOD_NOT_FOUND: &str = "-32601";
    const INVALID_PARAMS: &str = "-32602";
    const RESOURCE_NOT_FOUND: &str = "-32002";

    let call = &evidence.session[id];
    // For a tool, `tool-unknown` and `arguments-rejected` decide that from the list of tools.
    if call.tool.is_some() {
        return Ok(false);
    }
    let Some(answer) = evidence.answer(id)? else { return Ok(false) };
    Ok(match answer.json.json().at(&["error", "code"]).map(Json::text) {
        Some(METHOD_NOT_FOUND) => Symbol::known(evidence.session.text(call.method)).is_none(),
        Some(INVALID_PARAMS | RESOURCE_NOT_FOUND) => {
            matches!(call.method, Symbol::RESOURCES_READ | Symbol::PROMPTS_GET)
        }
        _ => false,
    })
}

fn describe_failure(evidence: &Evidence<'_>, id: CallId, end: MessageRef) -> String {
    let call = &evidence.session[id];
    let cause = match status_without_answer(evidence.session, id, end) {
        Some(status) => format!("its HTTP exchange ended with {status} and no answer"),
        None => quoted(&evidence.summary(end)),
    };
    let mut message = format!("{} failed: {cause}.", evidence.describe_call(call));
    if call.tool.is_some() && !evidence.has_values() {
        message += " This copy has no values, so the fault may also lie in the arguments.";
    }
    message
}

/// The HTTP status, if what ended a failed call does not itself say what went wrong.
fn status_without_answer(session: &Session, call: CallId, end: MessageRef) -> Option<u16> {
    let message = session.message(end);
    if message.failed || message.kind == Kind::Event || session[call].flags.contains(CallFlags::TASK) {
        return None;
    }
    session.exchange_of(end.frame)?.status
}
