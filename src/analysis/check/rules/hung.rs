//! Calls that got no answer in time. `call-hung` comes last, since the other may find its cause.

use crate::analysis::check::causes::{logs, timer, wait};
use crate::analysis::check::evidence::Evidence;
use crate::analysis::check::quote::quoted;
use crate::analysis::check::reporter::{Reporter, Wording};
use crate::analysis::check::{Check, Rule, Signal};
use crate::session::{Call, CallFlags, CallId, FrameId, Kind, MessageRef, Outcome, Session, Side};
use crate::text::units;
use anyhow::Result;

pub const RULES: &[Rule] = &[LATE_RESULT, CALL_HUNG];

const LATE_RESULT: Rule = Rule {
    name: "late-result",
    signal: Signal::LateResult,
    about: "A result came after its requester had given up.",
    fix: "Give the client a longer timeout, or have it reset the timeout on progress.",
    check: Check::Session(late_result),
};

fn late_result(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    for (id, call) in session.calls() {
        if !call.flags.contains(CallFlags::LATE) || !call.is_counted() || session.trial(call).is_some() {
            continue;
        }
        let Some(cancellation) = call.end else { continue };
        let Some(answer) = evidence.successful_answer(id) else { continue };
        if reporter.is_explained(answer) {
            continue;
        }
        reporter.add_cause(call.from, (call.method, call.tool), [call.request, cancellation, answer], || {
            let side = call.from.name();
            let name = evidence.describe_call(call);
            let has_timed_out = call.outcome() == Outcome::TimedOut;
            let reason = if has_timed_out { " for a timeout" } else { "" };
            let wait = evidence.time_between(call.request, cancellation);
            let had_progress = latest_progress(session, id).is_some();
            let progress = if had_progress { ", although progress was arriving" } else { "" };
            let delay = evidence.time_between(cancellation, answer);
            let what = format!(
                "The {side} cancelled {name}{reason} after {wait}{progress}. It succeeded {delay} later, so \
                 the work was done and the result discarded."
            );
            if !has_timed_out {
                return what.into();
            }
            let slow_start = logs::of_errors(evidence, call).filter(|_| call.method.is_opening());
            Wording::diagnosed(&what, &slow_start.unwrap_or_else(|| timer::of(session, call)))
        });
    }
    Ok(())
}

fn latest_progress(session: &Session, call: CallId) -> Option<MessageRef> {
    session.details(call)?.latest_progress
}

const CALL_HUNG: Rule = Rule {
    name: "call-hung",
    signal: Signal::Pending,
    about: "A call is slow and has no answer, or its requester gave up and no result came later. To give up \
            is to cancel for a timeout, or on 2026-07-28 to close the stream after a long silence.",
    fix: "Answer every request, with an error if need be, and put a deadline on whatever the handler waits \
          for.",
    check: Check::Session(call_hung),
};

fn call_hung(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    const CALLS_COMPARED: usize = 100;

    let hung = hung_calls(evidence);
    let session = evidence.session;
    let server_requests: Vec<_> =
        hung.iter().map(|&id| &session[id]).filter(|call| call.from == Side::Server).collect();
    for (index, &id) in hung.iter().enumerate() {
        let call = &session[id];
        let own_cause = reporter.cause_of(call.request);
        // A call that got its result late did not hang, and one that blocks another is reported with that.
        if own_cause.is_some_and(|cause| [LATE_RESULT.name, CALL_HUNG.name].contains(&cause.rule)) {
            continue;
        }
        let blocker = blocking_request(call, &server_requests);
        let blockers_cause = blocker.and_then(|blocker| reporter.cause_of(blocker.request));
        let cause = own_cause.or(blockers_cause).filter(|cause| cause.rule != CALL_HUNG.name);

        if let Some(blocker) = blocker
            && cause.is_none()
        {
            report_blocked_call(evidence, reporter, call, blocker);
            continue;
        }
        let frames = [Some(call.request), call.end].into_iter().flatten();
        reporter.add_effect(cause, call.from.other(), (call.method, call.tool), frames, || {
            let what = describe_wait(evidence, call) + ".";
            let is_alike =
                |&other: &CallId| session[other].method == call.method && session[other].tool == call.tool;
            let alike: Vec<_> = hung[index..].iter().copied().take(CALLS_COMPARED).filter(is_alike).collect();
            if cause.is_some() {
                return Wording::from(what).into_symptom();
            }
            match wait::of(evidence, &alike) {
                Some(diagnosis) => Wording::diagnosed(&what, &diagnosis),
                None => Wording::from(what + &describe_meanwhile(evidence, id)).into_symptom(),
            }
        });
    }
    Ok(())
}

fn report_blocked_call(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>, call: &Call, blocker: &Call) {
    let frames = [Some(call.request), call.end, Some(blocker.request)].into_iter().flatten();
    reporter.add_cause(Side::Client, (call.tool, blocker.method), frames, || {
        let wait = describe_wait(evidence, call);
        let what = format!(
            "{wait}: the server is waiting for the client to answer {}.",
            evidence.describe_call(blocker)
        );
        Wording::diagnosed(&what, &wait::of_unanswered_client(evidence, blocker))
    });
}

/// The calls that hung, except those whose answer the capture may have lost.
pub fn hung_calls(evidence: &Evidence<'_>) -> Vec<CallId> {
    let session = evidence.session;
    let mut hung = Vec::new();
    for (id, call) in session.calls() {
        if session.is_hung(call, evidence.timing) && !evidence.may_have_lost_answer(call) {
            hung.push(id);
        }
    }
    hung
}

/// The first of the server's own hung requests after a call of the client, if that was sent during the call.
fn blocking_request<'a>(call: &Call, server_requests: &[&'a Call]) -> Option<&'a Call> {
    let next = server_requests.partition_point(|request| request.request <= call.request);
    let request = *server_requests.get(next)?;
    let is_during_call = call.end.is_none_or(|end| request.request < end);
    let blocks = call.from == Side::Client && request.conversation == call.conversation && is_during_call;
    blocks.then_some(request)
}

fn describe_wait(evidence: &Evidence<'_>, call: &Call) -> String {
    let name = evidence.describe_call(call);
    let wait = units::duration(evidence.session.duration(call, evidence.timing));
    if call.outcome() == Outcome::TimedOut {
        format!("{name} got no answer, and the {} gave up after {wait}", call.from.name())
    } else if evidence.session.was_disconnected(call) {
        format!("{name} got no answer, and the client gave up after {wait} by closing its stream")
    } else if evidence.session.client_left(call).is_some() {
        format!("{name} had no answer for {wait}, and then the client left")
    } else {
        format!("{name} has had no answer for {wait}")
    }
}

/// Sentences on what happened while a call waited. Each begins with a space.
fn describe_meanwhile(evidence: &Evidence<'_>, id: CallId) -> String {
    const FRAMES_SEARCHED: usize = 100_000;

    let session = evidence.session;
    let call = &session[id];
    let end = call.end.map_or(session.frame_count(), FrameId::index);
    let frames = (call.request.index()..end).take(FRAMES_SEARCHED).map(FrameId::at);
    let mut sentences = String::new();

    if let Some(progress) = latest_progress(session, id) {
        let time = evidence.time_between(call.request, progress.frame);
        let summary = quoted(&evidence.summary(progress));
        sentences += &format!(" Its last progress, {time} into the call, was {summary}.");
    }
    if let Some(step) = logs::describe_last_step(evidence, call) {
        sentences += &format!(" {step}");
    } else if let Some(stderr) = frames.clone().rfind(|&frame| session[frame].kind == Kind::Stderr) {
        let time = evidence.time_between(call.request, stderr);
        let line = quoted(&evidence.frame_summary(stderr));
        sentences += &format!(" The last stderr line, {time} into the call, was {line}.");
    }
    let responder = call.from.other();
    let other_answers = frames
        .filter(|&frame| session[frame].from == Some(responder))
        .flat_map(|frame| session.messages(frame))
        .filter(|message| message.kind == Kind::Response)
        .count();
    if other_answers > 0 {
        let answers = units::count(other_answers, "other answer");
        sentences +=
            &format!(" The {} gave {answers} meanwhile, so only this handler is stuck.", responder.name());
    }
    if sentences.is_empty() {
        sentences += " The server sent no progress and logged nothing, so its handler is slow or blocked, \
                      as on a lock, a backend or a child process.";
    }
    if call.outcome() == Outcome::Pending && session.client_left(call).is_none() {
        sentences += " No timeout of the client has fired.";
    }
    sentences
}
