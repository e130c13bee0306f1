//! What a check could not look at, so that to have found nothing is not taken for more than it is.

use super::causes::http;
use super::evidence::{Comparison, Evidence};
use super::findings::NeededBy;
use super::rules::NO_TRAFFIC;
use super::{Findings, Signal, Unchecked};
use crate::protocol::Trial;
use crate::session::{Call, CallFlags, ItemKind, Outcome, Session, Side, State, ending};
use crate::text::{self, units};
use indexmap::IndexSet;
use mcpcap::Traits;

const NAMES_SHOWN: usize = 3;

pub fn of(evidence: &Evidence<'_>, findings: &Findings) -> Vec<Unchecked> {
    if findings.findings.iter().any(|finding| finding.rule == NO_TRAFFIC.name) {
        let traffic = Unchecked::new("the server's answers", "no client sent anything");
        return vec![traffic.needed_by(NeededBy::AllButRule(&NO_TRAFFIC))];
    }
    let mut unchecked = flags(evidence);
    let others = [
        baseline(evidence),
        old_baseline(evidence),
        missing_traffic(evidence),
        values(evidence),
        credentials(evidence),
        sign_in(evidence),
        made_up_arguments(evidence),
        event_times(evidence),
        left_out_answers(evidence),
        revision(evidence),
        tools(evidence),
        lost_answers(evidence),
        open_calls(evidence),
        open_tasks(evidence),
        durations(evidence),
        disconnects(evidence),
        end(evidence.session),
    ];
    unchecked.extend(others.into_iter().flatten());
    unchecked
}

/// These flags make a claim about every call, which a part of the calls cannot bear out.
fn flags(evidence: &Evidence<'_>) -> Vec<Unchecked> {
    let Some(why) = why_calls_may_be_missing(evidence) else { return Vec::new() };
    let expectations = evidence.expectations;
    let mut flags = Vec::new();
    for name in expectations.called.iter().filter(|name| evidence.calls_to(name).next().is_none()) {
        flags.push(format!("--expect-tool {name}"));
    }
    for name in expectations.not_called.iter().filter(|name| evidence.calls_to(name).next().is_none()) {
        flags.push(format!("--forbid-tool {name}"));
    }
    if expectations.max_duration.is_some() {
        flags.push("--max-duration".to_owned());
    }
    if expectations.max_server_duration.is_some() {
        flags.push("--max-server-duration".to_owned());
    }
    if expectations.max_round_trips.is_some() {
        flags.push("--max-round-trips".to_owned());
    }
    flags.into_iter().map(|flag| Unchecked::new(flag, why).needed_by(NeededBy::Flag)).collect()
}

fn why_calls_may_be_missing(evidence: &Evidence<'_>) -> Option<&'static str> {
    if evidence.has_all_calls() {
        None
    } else if evidence.session.start.traits.contains(Traits::FILTERED) {
        Some("this copy holds only some of the session's frames")
    } else if evidence.session.is_from_har() {
        Some("the HAR lacks part of the traffic")
    } else {
        Some("some traffic is missing from the capture")
    }
}

fn missing_traffic(evidence: &Evidence<'_>) -> Option<Unchecked> {
    let why = why_calls_may_be_missing(evidence)?;
    Some(Unchecked::new("whether any message is missing or out of place", why))
}

fn baseline(evidence: &Evidence<'_>) -> Option<Unchecked> {
    let comparison = &evidence.expectations.baseline;
    if matches!(comparison, Comparison::None) {
        return None;
    }
    let why = match evidence.session.catalog.listing(ItemKind::Tool) {
        None => "this session never listed the tools",
        Some(new) if !new.is_whole() => "this session lacks a page of the list of tools",
        Some(_) if matches!(comparison, Comparison::Missing { fails: false }) => "there was none until now",
        Some(_) if comparison.as_ref().is_some_and(|baseline| !baseline.is_whole()) => {
            "the baseline lacks a page of the list of tools"
        }
        Some(_) => return None,
    };
    Some(Unchecked::new("drift since the baseline", why).needed_by(NeededBy::Signal(Signal::Drift)))
}

fn old_baseline(evidence: &Evidence<'_>) -> Option<Unchecked> {
    if evidence.expectations.baseline.as_ref()?.has_annotations() {
        return None;
    }
    let why = "the baseline is of version 1, which lacks them; accept the tools again to renew it";
    Some(Unchecked::new("changes to titles, output schemas, annotations and icons", why))
}

fn values(evidence: &Evidence<'_>) -> Option<Unchecked> {
    if evidence.has_values() {
        return None;
    }
    Some(Unchecked::new("arguments, results and other values", "this copy keeps only their structure"))
}

fn credentials(evidence: &Evidence<'_>) -> Option<Unchecked> {
    let mut exchanges = evidence.session.exchanges();
    if evidence.shows_credentials() || !exchanges.any(|(_, it)| matches!(it.status, Some(401 | 403))) {
        return None;
    }
    let why = "the browser removes Authorization headers, unless the HAR is saved with sensitive data";
    Some(Unchecked::new("which requests had a token", why))
}

fn sign_in(evidence: &Evidence<'_>) -> Option<Unchecked> {
    if !http::has_only_found_sign_in(evidence) {
        return None;
    }
    let has_metadata = evidence.session.exchanges().any(|(_, exchange)| exchange.status == Some(200));
    let why = if has_metadata {
        "it needs a token, and probe does not sign in; give one with --header 'Authorization: Bearer TOKEN'"
    } else {
        "it needs a key, and has no OAuth metadata by which clients could sign in; give one with --header"
    };
    Some(Unchecked::new("the server", why).needed_by(NeededBy::Flag))
}

fn made_up_arguments(evidence: &Evidence<'_>) -> Option<Unchecked> {
    let session = evidence.session;
    let mut names = IndexSet::new();
    for (_, call) in session.calls().filter(|(_, call)| call.outcome() == Outcome::Declined) {
        if session.trial(call) == Some(Trial::MadeUpArguments) {
            names.insert(text::excerpt(session.call_name(call), 100));
        }
    }
    if names.is_empty() {
        return None;
    }
    let what = format!("the results of {}", text::some_of(names, NAMES_SHOWN));
    Some(Unchecked::new(what, "the server refused the arguments that probe made up"))
}

fn event_times(evidence: &Evidence<'_>) -> Option<Unchecked> {
    if !evidence.session.is_from_har() || !evidence.session.exchanges().any(|(_, it)| it.is_legacy_stream()) {
        return None;
    }
    let why = "a HAR seldom says when each event of a stream came";
    Some(Unchecked::new("how long the calls took", why))
}

fn left_out_answers(evidence: &Evidence<'_>) -> Option<Unchecked> {
    if !evidence.session.is_from_har() {
        return None;
    }
    let calls = describe_calls(evidence, |call| call.outcome() == Outcome::Unrecorded)?;
    Some(Unchecked::new(format!("the answer to {calls}"), "the HAR lacks it"))
}

fn revision(evidence: &Evidence<'_>) -> Option<Unchecked> {
    let session = evidence.session;
    let mut served = session.calls().map(|(_, call)| call).filter(|call| call.outcome() == Outcome::Ok);
    let call = served.find(|call| session[call.conversation].revision().is_none())?;
    let why = match &session[call.conversation].agreed {
        Some(agreed) => format!("mcpsnoop does not know the revision {}", text::excerpt(agreed, 40)),
        None => "the capture does not say which revision was agreed".to_owned(),
    };
    Some(Unchecked::new("what only some revisions require", why))
}

fn tools(evidence: &Evidence<'_>) -> Option<Unchecked> {
    let session = evidence.session;
    let mut tools = IndexSet::new();
    for (_, call) in session.calls() {
        if let Some(tool) = call.tool
            && !tools.contains(&tool)
            && session.trial(call).is_none()
            && evidence.tools.definition_for(session, call).is_none()
        {
            tools.insert(tool);
        }
    }
    if tools.is_empty() {
        return None;
    }
    let names = text::some_of(tools.iter().map(|&tool| text::excerpt(session.text(tool), 100)), NAMES_SHOWN);
    let what = format!("the arguments and results of {names}");
    Some(Unchecked::new(what, "no current definition had been listed"))
}

fn lost_answers(evidence: &Evidence<'_>) -> Option<Unchecked> {
    let calls = describe_calls(evidence, |call| {
        evidence.may_have_lost_answer(call) && evidence.session.is_hung(call, evidence.timing)
    })?;
    let why = "the answer may be among the frames that were lost";
    Some(Unchecked::new(format!("whether {calls} hung"), why).needed_by(NeededBy::Signal(Signal::Pending)))
}

fn open_calls(evidence: &Evidence<'_>) -> Option<Unchecked> {
    let session = evidence.session;
    let has_died = ending::is_failure(session) || ending::has_ended_unasked(session);
    if has_died {
        return None;
    }
    let calls = describe_calls(evidence, |call| {
        call.outcome() == Outcome::Pending
            && call.from == Side::Client
            && !session.is_slow(call, evidence.timing)
    })?;
    let why = format!("no answer came, but the wait was under {}", units::duration(evidence.timing.slow));
    Some(Unchecked::new(format!("whether {calls} would have hung"), why))
}

fn open_tasks(evidence: &Evidence<'_>) -> Option<Unchecked> {
    let calls = describe_calls(evidence, |call| call.flags.contains(CallFlags::TASK) && call.end.is_none())?;
    Some(Unchecked::new(format!("the result of {calls}"), "the task never ended"))
}

fn durations(evidence: &Evidence<'_>) -> Option<Unchecked> {
    let limit = evidence.expectations.max_duration?;
    let calls = describe_calls(evidence, |call| {
        call.outcome() == Outcome::Pending && evidence.session.duration(call, evidence.timing) <= limit
    })?;
    Some(Unchecked::new(
        format!("--max-duration for {calls}"),
        "the capture ends before an answer, or the limit",
    ))
}

fn disconnects(evidence: &Evidence<'_>) -> Option<Unchecked> {
    let session = evidence.session;
    let calls = describe_calls(evidence, |call| {
        call.is_counted() && session.was_disconnected(call) && !session.is_hung(call, evidence.timing)
    })?;
    let why = "the client closed the stream, which it does both to cancel and to time out; a shorter --slow \
               counts it as hung";
    Some(Unchecked::new(format!("whether {calls} timed out"), why))
}

/// `None` if no call is chosen.
fn describe_calls(evidence: &Evidence<'_>, is_chosen: impl Fn(&Call) -> bool) -> Option<String> {
    let mut calls = evidence.session.calls().map(|(_, call)| call).filter(|call| is_chosen(call));
    let first = evidence.describe_call(calls.next()?);
    Some(match calls.count() {
        0 => first,
        others => format!("{first} and {}", units::count(others, "other call")),
    })
}

fn end(session: &Session) -> Option<Unchecked> {
    if session.state == State::Live {
        return Some(Unchecked::new("the rest of the session", "it is still running"));
    }
    if session.is_only_discovery() {
        return Some(Unchecked::new("all but server/discover", "the client asked for nothing else"));
    }
    let signal = ending::direct_signal(session)?;
    let why = "it went straight to the server; some clients do that, but so could another program";
    Some(Unchecked::new(format!("who sent {signal}"), why))
}
