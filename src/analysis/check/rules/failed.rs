//! Calls that failed for a reason that no earlier rule has found.

use super::statuses::earlier_failure;
use crate::analysis::check::causes::complaint::{Complaint, Topic};
use crate::analysis::check::causes::{failure, http};
use crate::analysis::check::evidence::{Evidence, Unmet, UnmetRequests, capabilities};
use crate::analysis::check::quote::quoted;
use crate::analysis::check::reporter::{Reporter, Wording};
use crate::analysis::check::{Check, Rule, Signal, shape};
use crate::json::{Json, JsonBuf};
use crate::protocol::{Symbol, code};
use crate::session::{Call, CallFlags, CallId, ItemKind, Kind, MessageRef, Outcome, Session, Side, summary};
use anyhow::Result;

pub const RULES: &[Rule] = &[CALL_FAILED];

const CALLS_SEARCHED: usize = 100;

const CALL_FAILED: Rule = Rule {
    name: "call-failed",
    signal: Signal::Error,
    about: "A call ended in a JSON-RPC error, a tool error or a broken stream. The finding says why, if the \
            error, stderr or the calls that worked show that.",
    fix: "Start from the error's text. To see all that happened during the call, run `mcpsnoop show` on the \
          capture with the filter `call:` followed by the request's frame number.",
    check: Check::Session(call_failed),
};

fn call_failed(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    let mut failures: Vec<_> = session.calls().filter(|(_, call)| has_failed(session, call)).collect();
    if failures.is_empty() {
        return Ok(());
    }
    // The server's own calls come first, since they may be why the client's failed.
    failures.sort_by_key(|(_, call)| call.from == Side::Client);
    let mut unmet = UnmetRequests::of(evidence)?;

    for (index, &(id, call)) in failures.iter().enumerate() {
        let Some(end) = session.answer(id).or(call.end_ref()) else { continue };
        if is_dealt_with(session, reporter, call) {
            continue;
        }
        if was_stopped_by_preflight(evidence, reporter, call)? {
            continue;
        }
        let code = evidence.error_code(id)?;
        if was_step_on_the_way(evidence, call, code) {
            continue;
        }
        let mut cause = reporter.cause_of(call.request).or(reporter.cause_of(end.frame));
        if cause.is_none()
            && session.exchange_of(end.frame).is_some_and(|exchange| exchange.status >= Some(400))
            && let Some(refused) = evidence.exchange_of(end.frame)?
        {
            cause = earlier_failure(&refused, reporter).map(|(_, cause)| cause);
        }
        match unmet.take_during(evidence, id)? {
            Some(Unmet::DeclinedByUser) => {
                let what = format!("why {} failed", evidence.describe_call(call));
                reporter.skip(what, "the user had just said no to it, which is taken to be the reason");
                continue;
            }
            Some(Unmet::Failed(request)) => cause = cause.or(reporter.cause_of(request)),
            None => {}
        }

        let side = if is_requesters_fault(evidence, id, code)? { call.from } else { call.from.other() };
        let group = (call.method, call.tool);
        let frames = [call.request, end.frame];
        let describe = || {
            let what = describe_failure(evidence, id, end);
            if cause.is_none()
                && let Some(diagnosis) = failure::of(evidence, &calls_like(session, &failures[index..]))
            {
                return Wording::diagnosed(&what, &diagnosis);
            }
            let capture = session.command_name();
            let request = session.number(call.request);
            let fix = format!(
                "Start from the error's text; `mcpsnoop show {capture} -f call:{request}` gives all that \
                 happened during the call."
            );
            if cause.is_none() && Complaint::of_call(evidence, id).is_about(Topic::Opaque) {
                let what = format!(
                    "{what} The {}'s handler threw an exception, and this generic error hides it.",
                    side.name()
                );
                let fix = "Read that side's own log for the exception, and have it pass the message on.";
                return Wording::with_fix(what, fix.to_owned()).into_symptom();
            }
            Wording::with_fix(what, fix).into_symptom()
        };
        if cause.is_none() && call.from == Side::Server {
            reporter.add_cause(side, group, frames, describe);
        } else {
            reporter.add_effect(cause, side, group, frames, describe);
        }
    }
    Ok(())
}

/// The first of these calls, and the next few with its method and tool.
fn calls_like(session: &Session, calls: &[(CallId, &Call)]) -> Vec<CallId> {
    let first = &session[calls[0].0];
    let alike = calls
        .iter()
        .take(CALLS_SEARCHED)
        .filter(|(_, call)| call.method == first.method && call.tool == first.tool);
    alike.map(|&(id, _)| id).collect()
}

/// A server that goes on to serve 2026-07-28 had to answer `server/discover`, so its refusal was no normal
/// one.
fn has_failed(session: &Session, call: &Call) -> bool {
    match call.outcome() {
        Outcome::Declined if session.trial(call).is_some() => false,
        Outcome::Declined => call.method == Symbol::DISCOVER && session[call.conversation].agreed.is_some(),
        outcome => outcome == Outcome::Err,
    }
}

/// The errors that tell a client what to do before it asks again.
const INVITES_RETRY: [i64; 3] =
    [code::URL_ELICITATION_REQUIRED, code::CAPABILITY_MISSING, code::HEADER_MISMATCH];

/// Whether another rule has found a failure harmless, or has reported it under a better name.
fn is_dealt_with(session: &Session, reporter: &Reporter<'_>, call: &Call) -> bool {
    // A later round can fail in an HTTP exchange of its own.
    let later_round = call.end.filter(|&end| session.exchange_id(end) != session.exchange_id(call.request));
    let frame = later_round.filter(|&end| reporter.is_explained(end)).unwrap_or(call.request);
    match reporter.cause_of(frame) {
        Some(cause) => cause.signal == Signal::Error,
        None => reporter.is_explained(frame),
    }
}

/// Whether a browser never sent it, because of a preflight that has a finding of its own.
fn was_stopped_by_preflight(evidence: &Evidence<'_>, reporter: &Reporter<'_>, call: &Call) -> Result<bool> {
    if evidence.session.exchange_of(call.request).is_none_or(|exchange| exchange.status.is_some()) {
        return Ok(false);
    }
    let Some(unsent) = evidence.exchange_of(call.request)? else { return Ok(false) };
    let Some(preflight) = http::network::preflight_of(&unsent) else { return Ok(false) };
    Ok(reporter.cause_of(preflight.frames[0]).is_some_and(|cause| cause.signal == Signal::Error))
}

/// Whether the error only told the client what to do first, and the client did so with success.
fn was_step_on_the_way(evidence: &Evidence<'_>, call: &Call, code: Option<i64>) -> bool {
    let invites_retry = code.is_some_and(|code| INVITES_RETRY.contains(&code));
    evidence.was_negotiation(call) || (invites_retry && evidence.was_retried(call))
}

/// Whether the responder was right to refuse, as when it was asked for something that does not exist.
fn is_requesters_fault(evidence: &Evidence<'_>, id: CallId, code: Option<i64>) -> Result<bool> {
    let call = &evidence.session[id];
    if call.from == Side::Client && evidence.follows_deletion(call.request) {
        return Ok(true);
    }
    let Some(code) = code else { return Ok(false) };
    match code {
        code::METHOD_NOT_FOUND => Ok(!was_offered(evidence, call)),
        code::INVALID_PARAMS | code::RESOURCE_NOT_FOUND => names_something_unknown(evidence, id),
        _ => Ok(INVITES_RETRY.contains(&code)),
    }
}

/// For a tool, `tool-unknown` and `arguments-rejected` decide that from the list of tools.
fn names_something_unknown(evidence: &Evidence<'_>, id: CallId) -> Result<bool> {
    let session = evidence.session;
    match session[id].method {
        // A request about a task is a call of its own only if nobody gave that task out.
        Symbol::PROMPTS_GET
        | Symbol::TASKS_GET
        | Symbol::TASKS_RESULT
        | Symbol::TASKS_UPDATE
        | Symbol::TASKS_CANCEL => Ok(true),
        Symbol::RESOURCES_READ => {
            let Some(params) = session.payloads().params(id)? else { return Ok(true) };
            let uri = params.json().str_at(&["uri"]).unwrap_or_default();
            let is_listed = session.catalog.get(ItemKind::Resource, &uri).is_some_and(|item| !item.withdrawn);
            Ok(!is_listed || session.catalog.ignored_change(ItemKind::Resource).is_some())
        }
        _ => has_made_up_cursor(evidence, id),
    }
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
