//! Calls that failed for a reason that no earlier rule has found.

use crate::analysis::check::evidence::{Evidence, Unmet, UnmetRequests, capabilities};
use crate::analysis::check::quote::quoted;
use crate::analysis::check::reporter::{Reporter, Wording};
use crate::analysis::check::{Check, Rule, Signal, shape};
use crate::json::{Json, JsonBuf};
use crate::protocol::{Symbol, code};
use crate::session::{Call, CallFlags, CallId, Kind, MessageRef, Outcome, Session, Side, summary};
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
    let mut failures: Vec<_> = session.calls().filter(|(_, call)| call.outcome() == Outcome::Err).collect();
    if failures.is_empty() {
        return Ok(());
    }
    // The server's own calls come first, since they may be why the client's failed.
    failures.sort_by_key(|(_, call)| call.from == Side::Client);
    let mut unmet = UnmetRequests::of(evidence)?;

    for (id, call) in failures {
        let Some(end) = session.answer(id).or(call.end_ref()) else { continue };
        let mut cause = reporter.cause_of(call.request);
        // A cause with the same signal is this failure under a better name.
        let is_effect = cause.is_some_and(|cause| cause.signal != Signal::Error);
        let is_explained = reporter.is_explained(call.request) || was_refused_round(session, reporter, call);
        if (is_explained && !is_effect) || was_step_on_the_way(evidence, id)? {
            continue;
        }
        match unmet.take_during(evidence, id)? {
            Some(Unmet::DeclinedByUser) => continue,
            Some(Unmet::Failed(request)) => cause = cause.or(reporter.cause_of(request)),
            None => {}
        }

        let side = if is_requesters_fault(evidence, id)? { call.from } else { call.from.other() };
        let group = (call.method, call.tool);
        let frames = [call.request, end.frame];
        let describe = || {
            let capture = session.command_name();
            let request = session.number(call.request);
            let fix = format!(
                "Start from the error's text; `mcpsnoop show {capture} -f call:{request}` gives all that \
                 happened during the call."
            );
            Wording::with_fix(describe_failure(evidence, id, end), fix)
        };
        if cause.is_none() && call.from == Side::Server {
            reporter.add_cause(side, group, frames, describe);
        } else {
            reporter.add_effect(cause, side, group, frames, describe);
        }
    }
    Ok(())
}

/// Whether a later round failed in an HTTP exchange of its own, which another rule has dealt with.
fn was_refused_round(session: &Session, reporter: &Reporter<'_>, call: &Call) -> bool {
    let Some(end) = call.end else { return false };
    session.exchange_id(end) != session.exchange_id(call.request) && reporter.is_explained(end)
}

fn error_code(evidence: &Evidence<'_>, call: CallId) -> Result<Option<i64>> {
    let Some(answer) = evidence.answer(call)? else { return Ok(None) };
    Ok(answer.json.json().get("error").and_then(code::of))
}

/// Whether the error only told the client what to do first, and the client did so with success.
fn was_step_on_the_way(evidence: &Evidence<'_>, id: CallId) -> Result<bool> {
    let call = &evidence.session[id];
    let invites_retry = matches!(
        error_code(evidence, id)?,
        Some(code::URL_ELICITATION_REQUIRED | code::CAPABILITY_MISSING | code::HEADER_MISMATCH)
    );
    Ok(evidence.was_negotiation(call) || (invites_retry && evidence.was_retried(call)))
}

/// Whether the responder was right to refuse, as when it was asked for something that does not exist.
fn is_requesters_fault(evidence: &Evidence<'_>, id: CallId) -> Result<bool> {
    let call = &evidence.session[id];
    if call.from == Side::Client && evidence.follows_deletion(call.request) {
        return Ok(true);
    }
    Ok(match error_code(evidence, id)? {
        Some(code::URL_ELICITATION_REQUIRED | code::CAPABILITY_MISSING | code::HEADER_MISMATCH) => true,
        Some(code::METHOD_NOT_FOUND) => !was_offered(evidence, call),
        // For a tool, `tool-unknown` and `arguments-rejected` decide that from the list of tools.
        Some(code::INVALID_PARAMS | code::RESOURCE_NOT_FOUND) => {
            // A request about a task is a call of its own only if nobody gave that task out.
            let names_no_task = evidence.session.text(call.method).starts_with("tasks/");
            matches!(call.method, Symbol::RESOURCES_READ | Symbol::PROMPTS_GET)
                || names_no_task
                || has_made_up_cursor(evidence, id)?
        }
        _ => false,
    })
}

/// Whether the revision has a call's method, and its responder declared the capability for it.
fn was_offered(evidence: &Evidence<'_>, call: &Call) -> bool {
    let method = evidence.session.text(call.method);
    let conversation = &evidence.session[call.conversation];
    let Some(revision) = conversation.revision() else { return Symbol::known(method).is_some() };
    if shape::method(method, revision).is_none() {
        return false;
    }
    if call.from == Side::Client {
        let needed = capabilities::of_server_method(method, revision);
        return needed.is_none_or(|needed| !evidence.server_lacks(conversation, needed));
    }
    let Some(declared) = &conversation.client.capabilities else { return true };
    capabilities::missing_on_client(declared.json(), method, Json::NULL).is_none()
}

/// Whether a call asks for a page that none of the pages shortly before it pointed to.
fn has_made_up_cursor(evidence: &Evidence<'_>, id: CallId) -> Result<bool> {
    const CALLS_SEARCHED: usize = 100;

    let session = evidence.session;
    let Some(params) = session.payloads().params(id)? else { return Ok(false) };
    let Some(cursor) = params.json().get("cursor") else { return Ok(false) };
    for earlier in (0..id.index()).rev().take(CALLS_SEARCHED).map(CallId::at) {
        if session[earlier].method == session[id].method
            && let Some(page) = evidence.answer(earlier)?
            && page.json.json().at(&["result", "nextCursor"]).map(Json::as_str) == Some(cursor.as_str())
        {
            return Ok(false);
        }
    }
    Ok(true)
}

fn describe_failure(evidence: &Evidence<'_>, id: CallId, end: MessageRef) -> String {
    let call = &evidence.session[id];
    let cause = match status_without_answer(evidence.session, id, end) {
        Some(status) => format!("its HTTP exchange ended with {status} and no answer"),
        None => quoted(&words_of_task_result(evidence, id).unwrap_or_else(|| evidence.summary(end))),
    };
    let mut message = format!("{} failed: {cause}.", evidence.describe_call(call));
    if call.tool.is_some() && !evidence.has_values() {
        message += " This copy has no values, so the fault may also lie in the arguments.";
    }
    message
}

/// A task whose tool failed may itself say only that it completed.
fn words_of_task_result(evidence: &Evidence<'_>, id: CallId) -> Option<String> {
    let call = &evidence.session[id];
    if !call.flags.contains(CallFlags::TASK) {
        return None;
    }
    let response =
        evidence.session.payloads().with_reply(id, |reply| JsonBuf::object([reply.member()])).ok()??;
    Some(summary::of_message(response.json(), Some(call.method)))
}

/// The HTTP status, if what ended a failed call does not itself say what went wrong.
fn status_without_answer(session: &Session, call: CallId, end: MessageRef) -> Option<u16> {
    let message = session.message(end);
    if message.failed || message.kind == Kind::Event || session[call].flags.contains(CallFlags::TASK) {
        return None;
    }
    session.exchange_of(end.frame)?.status
}
