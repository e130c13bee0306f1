//! Tasks whose result the client could not get. The task's own call stays open, so no other rule sees them.

use crate::analysis::check::evidence::Evidence;
use crate::analysis::check::quote::quoted;
use crate::analysis::check::reporter::Reporter;
use crate::analysis::check::{Check, Rule, Signal};
use crate::protocol::Symbol;
use crate::session::{Call, CallFlags, CallId, Round, Session};
use crate::text::units;
use anyhow::Result;

pub const RULES: &[Rule] = &[POLL_FAILED, POLL_HUNG];

const POLL_FAILED: Rule = Rule {
    name: "poll-failed",
    signal: Signal::Error,
    about: "A task never ended, and the last request about it failed (from 2025-11-25).",
    fix: "Keep a task for as long as its `ttl` says, in a store that every instance of the server shares.",
    check: Check::Session(poll_failed),
};

fn poll_failed(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    for (call, poll) in last_polls(session) {
        let Some(response) = poll.response else { continue };
        if !session.message(response).failed || reporter.is_explained(poll.request.frame) {
            continue;
        }
        reporter.add(
            call.from.other(),
            call.tool,
            [call.request, poll.request.frame, response.frame],
            || {
                let name = evidence.describe_call(call);
                let error = quoted(&evidence.summary(response));
                format!(
                    "The task of {name} never gave its result, since the last request about it got {error}."
                )
            },
        );
    }
    Ok(())
}

const POLL_HUNG: Rule = Rule {
    name: "poll-hung",
    signal: Signal::Pending,
    about: "A task never ended, and the last `tasks/get` for it is slow and has no answer (from 2025-11-25).",
    fix: "Answer `tasks/get` at once with the task's state; only `tasks/result` may wait for the work.",
    check: Check::Session(poll_hung),
};

fn poll_hung(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    for (call, poll) in last_polls(session) {
        let is_unanswered =
            poll.response.is_none() && session.message(poll.request).method == Some(Symbol::TASKS_GET);
        let wait = evidence.timing.now.since(session[poll.request.frame].time);
        if is_unanswered && wait > evidence.timing.slow && !evidence.may_have_lost_answer(call) {
            reporter.add(call.from.other(), call.tool, [call.request, poll.request.frame], || {
                let name = evidence.describe_call(call);
                format!("tasks/get for the task of {name} has had no answer for {}.", units::duration(wait))
            });
        }
    }
    Ok(())
}

/// Each task that has not ended, with the last request about it.
fn last_polls(session: &Session) -> impl Iterator<Item = (&Call, Round)> {
    let last_poll = |id: CallId| session.details(id)?.rounds.last().copied();
    session
        .calls()
        .filter(|(_, call)| call.flags.contains(CallFlags::TASK) && call.end.is_none())
        .filter_map(move |(id, call)| Some((call, last_poll(id)?)))
}
