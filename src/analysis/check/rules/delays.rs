//! Long waits that may or may not be a fault of the call itself.

use super::hung::hung_calls;
use crate::analysis::check::causes::{logs, timer, wait};
use crate::analysis::check::evidence::Evidence;
use crate::analysis::check::mechanisms::rhythm::RIGHT_AFTER;
use crate::analysis::check::reporter::{Reporter, Wording};
use crate::analysis::check::{Check, Rule, Signal};
use crate::protocol::Symbol;
use crate::session::{Call, CallId, FrameId, Kind, Outcome, Session, Side, ending};
use crate::text::units;
use anyhow::Result;
use std::time::Duration;

pub const RULES: &[Rule] = &[CALL_QUEUED, ANSWER_HELD, START_SLOW, CALL_ABANDONED, TIMEOUT_FIRED];

const CALLS_SEARCHED: usize = 50;

/// The client's slow calls that succeeded, each with the frame of its answer.
fn slow_successes<'a>(evidence: &'a Evidence<'_>) -> impl Iterator<Item = (CallId, &'a Call, FrameId)> {
    let session = evidence.session;
    let slow = session.calls().filter(|(_, call)| {
        call.from == Side::Client && call.flags.is_empty() && session.is_slow(call, evidence.timing)
    });
    slow.filter_map(|(id, call)| Some((id, call, call.end.filter(|_| call.outcome() == Outcome::Ok)?)))
}

fn is_right_after(session: &Session, earlier: FrameId, later: FrameId) -> bool {
    earlier < later && session[later].time.since(session[earlier].time) < RIGHT_AFTER
}

const CALL_QUEUED: Rule = Rule {
    name: "call-queued",
    signal: Signal::Suspect,
    about: "A call that is otherwise quick is answered only when a slow call before it ends.",
    fix: "Run handlers concurrently, and keep blocking work off the server's event loop.",
    check: Check::Session(call_queued),
};

fn call_queued(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    // Whatever else is wrong may have held up both calls.
    if reporter.has_faults() {
        return Ok(());
    }
    for (id, call, answer) in slow_successes(evidence) {
        let start = id.index().saturating_sub(CALLS_SEARCHED);
        let nearby = || session.calls().skip(start).take(2 * CALLS_SEARCHED).map(|(_, other)| other);
        let blocks = |other: &&Call| {
            other.tool.is_some()
                && other.tool != call.tool
                && other.request < call.request
                && other.end.is_some_and(|end| is_right_after(session, end, answer))
        };
        let Some(blocker) = nearby().find(blocks) else { continue };
        let has_overtaken =
            |other: &Call| other.request > blocker.request && other.end.is_some() && other.end < blocker.end;
        if nearby().any(|other| other.from == Side::Client && has_overtaken(other)) {
            continue;
        }
        let is_quick = |other: &Call| {
            let is_alike =
                other.method == call.method && other.tool == call.tool && other.outcome() == Outcome::Ok;
            is_alike && session.duration(other, evidence.timing) < RIGHT_AFTER
        };
        if call.tool.is_none() || nearby().any(is_quick) {
            reporter.add(Side::Server, blocker.tool, [call.request, answer], || {
                format!(
                    "{} waited {}, and was answered just after {}: the server handles one request at a \
                     time, so a slow call blocks all others.",
                    evidence.describe_call(call),
                    evidence.time_between(call.request, answer),
                    evidence.describe_call(blocker)
                )
            });
        }
    }
    Ok(())
}

const ANSWER_HELD: Rule = Rule {
    name: "answer-held",
    signal: Signal::Suspect,
    about: "A slow call on stdio is answered the moment that the client sends something else.",
    fix: "Flush after each message, handle every line of each read, and start child processes with their own \
          stdin.",
    check: Check::Session(answer_held),
};

fn answer_held(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    for (_, call, answer) in
        slow_successes(evidence).filter(|(_, call, _)| session.exchange_id(call.request).is_none())
    {
        let between = (call.request.index() + 1..answer.index()).map(FrameId::at);
        let Some(next) = between.take(CALLS_SEARCHED).find(|&frame| session[frame].kind.is_message()) else {
            continue;
        };
        let is_unrelated = session[next].from == Some(Side::Client) && session[next].kind != Kind::Response;
        if is_unrelated && is_right_after(session, next, answer) && !reporter.is_explained(call.request) {
            reporter.add(Side::Server, (), [call.request, next, answer], || {
                format!(
                    "{} had no answer for {}, and got it right after the client's next message. It was held \
                     in a buffer, or a child process had inherited stdin and was blocked on it.",
                    evidence.describe_call(call),
                    evidence.time_between(call.request, next)
                )
            });
        }
    }
    Ok(())
}

const START_SLOW: Rule = Rule {
    name: "start-slow",
    signal: Signal::Suspect,
    about: "The server takes more than 10 s to answer its first request, which some clients do not wait for.",
    fix: "Install the server beforehand, and have it answer `initialize` before its slow setup.",
    check: Check::Session(start_slow),
};

fn start_slow(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    const SHORTEST_TIMEOUT: Duration = Duration::from_secs(10);

    let session = evidence.session;
    let Some((_, call)) = session.calls().find(|(_, call)| call.method == Symbol::INITIALIZE) else {
        return Ok(());
    };
    let wait = session.duration(call, evidence.timing);
    if call.outcome() == Outcome::Ok && wait > SHORTEST_TIMEOUT && !reporter.is_explained(call.request) {
        reporter.add(Side::Server, (), [call.request], || {
            let what = format!(
                "The server took {} to answer initialize, longer than some clients wait at start-up.",
                units::duration(wait)
            );
            match logs::of_errors(evidence, call) {
                Some(diagnosis) => Wording::diagnosed(&what, &diagnosis),
                None => Wording::with_fix(what, timer::of(session, call).fix),
            }
        });
    }
    Ok(())
}

const CALL_ABANDONED: Rule = Rule {
    name: "call-abandoned",
    signal: Signal::Suspect,
    about: "A call with no progress is cancelled after 30 s, or after 5 s if its tool is otherwise much \
            quicker.",
    fix: "Put a deadline on whatever the handler waits for, and send progress during long work.",
    check: Check::Session(call_abandoned),
};

fn call_abandoned(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    const LONG_WAIT: Duration = Duration::from_secs(5);
    const VERY_LONG_WAIT: Duration = Duration::from_secs(30);

    let session = evidence.session;
    for (id, call) in session.calls() {
        let is_cancelled =
            call.from == Side::Client && call.is_counted() && call.outcome() == Outcome::Cancelled;
        if !is_cancelled || session.is_hung(call, evidence.timing) || reporter.is_explained(call.request) {
            continue;
        }
        let wait = session.duration(call, evidence.timing);
        // A task, a request for input or progress shows that the server was at work.
        let was_silent = session.details(id).is_none() && session.answer(id).is_none();
        if !was_silent || wait < LONG_WAIT {
            continue;
        }
        // Otherwise the user may only have changed their mind.
        let mut earlier = session.calls().take(id.index()).rev().take(CALLS_SEARCHED);
        let was_quick = |other: &Call| {
            other.tool == call.tool
                && other.outcome() == Outcome::Ok
                && session.duration(other, evidence.timing) < wait / 4
        };
        if wait >= VERY_LONG_WAIT || earlier.any(|(_, other)| was_quick(other)) {
            reporter.add(Side::Server, call.tool, [call.request].into_iter().chain(call.end), || {
                let what = format!(
                    "{} had no answer and no progress for {}, until it was cancelled.",
                    evidence.describe_call(call),
                    units::duration(wait)
                );
                match wait::of_silence(evidence, &[id]) {
                    Some(diagnosis) => Wording::diagnosed(&what, &diagnosis),
                    None => format!("{what} Its handler is slow or stuck.").into(),
                }
            });
        }
    }
    Ok(())
}

const TIMEOUT_FIRED: Rule = Rule {
    name: "timeout-fired",
    signal: Signal::Suspect,
    about: "The client gave up on a call, and nothing shows whether the server was stuck or only slow.",
    fix: "Raise the client's timeout once, to see whether the answer comes.",
    check: Check::Session(timeout_fired),
};

fn timeout_fired(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    if session.is_from_probe() {
        return Ok(());
    }
    let is_open =
        |&id: &CallId| session[id].from == Side::Client && !reporter.is_explained(session[id].request);
    let Some(id) = hung_calls(evidence).into_iter().find(is_open) else { return Ok(()) };
    let call = &session[id];
    let has_left = ending::client_departure(session).is_some() && call.method.is_opening();
    if (has_left || wait::has_given_up(session, call))
        && !wait::was_at_work(evidence, id)
        && wait::of_silence(evidence, &[id]).is_none()
    {
        reporter.add(Side::Client, (), [call.request], || {
            let timer = timer::of(session, call);
            let wait = units::duration(session.duration(call, evidence.timing));
            let name = evidence.describe_call(call);
            let what = format!("{name} may only need longer than the {wait} that it got.");
            Wording::with_fix(
                format!("{what} {} A longer one shows whether it is slow or stuck.", timer.why),
                timer.fix,
            )
        });
    }
    Ok(())
}
