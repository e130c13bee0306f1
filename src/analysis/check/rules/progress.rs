//! Notifications of progress and of cancellation that do not fit their request.

use crate::analysis::check::evidence::{Evidence, ParsedMessage};
use crate::analysis::check::quote::json_excerpt;
use crate::analysis::check::reporter::Reporter;
use crate::analysis::check::{Check, Rule, Signal};
use crate::json::Json;
use crate::protocol::{Id, Symbol};
use crate::session::{Call, CallFlags, CallId, FrameId, MessageRef, Session};
use crate::text;
use anyhow::Result;
use foldhash::{HashMap, HashSet};

pub const RULES: &[Rule] =
    &[PROGRESS_TOKEN_UNKNOWN, PROGRESS_TOKEN_SHARED, PROGRESS_NOT_INCREASING, CANCEL_UNKNOWN];

const PROGRESS_TOKEN_UNKNOWN: Rule = Rule {
    name: "progress-token-unknown",
    signal: Signal::Warn,
    about: "Progress quotes a token that no request gave, or comes after its call has ended.",
    fix: "Report progress only while a request with `_meta.progressToken` is open, and quote that token \
          exactly.",
    check: Check::Message(progress_token_unknown),
};

fn progress_token_unknown(message: &ParsedMessage<'_>, reporter: &mut Reporter<'_>) {
    let evidence = message.evidence;
    if message.method != Some(Symbol::PROGRESS)
        || message.param("progressToken").is_none()
        || !evidence.is_complete
    {
        return;
    }
    if let Some(call) = message.call {
        check_late_progress(message, reporter, call);
    } else if evidence.has_start_of_conversation(message.frame) {
        reporter.add(message.from, "unknown", [message.frame], || {
            let token = message.param("progressToken").map_or("(none)".to_owned(), json_excerpt);
            format!("Progress quotes the token {token}, which no request gave.")
        });
    }
}

fn check_late_progress(message: &ParsedMessage<'_>, reporter: &mut Reporter<'_>, call: &Call) {
    if !call.outcome().is_answered() || call.flags.contains(CallFlags::TASK) {
        return;
    }
    let Some(end) = call.end else { return };
    // Two HTTP streams keep no order between them.
    let is_same_stream = message.session.exchange_id(end) == message.session.exchange_id(message.frame);
    if end < message.frame && is_same_stream {
        reporter.add(message.from, "late", [end, message.frame], || {
            let delay = message.evidence.time_between(end, message.frame);
            format!("Progress for {} came {delay} after its response.", message.describe())
        });
    }
}

const PROGRESS_TOKEN_SHARED: Rule = Rule {
    name: "progress-token-shared",
    signal: Signal::Warn,
    about: "Two open requests have the same progress token.",
    fix: "Give each request a token of its own, such as its id.",
    check: Check::Session(progress_token_shared),
};

fn progress_token_shared(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    if !evidence.is_complete {
        return Ok(());
    }
    let session = evidence.session;
    for &(earlier, later) in session.shared_progress_tokens() {
        let earlier = &session[earlier];
        let later = &session[later];
        if reporter.is_explained(later.request) || !earlier.is_counted() {
            continue;
        }
        reporter.add_cause(later.from, (), [earlier.request, later.request], || {
            let earlier = evidence.describe_call(earlier);
            let later = evidence.describe_call(later);
            format!("{later} has the progress token of {earlier}, which was still open.")
        });
    }
    Ok(())
}

const PROGRESS_NOT_INCREASING: Rule = Rule {
    name: "progress-not-increasing",
    signal: Signal::Warn,
    about: "A call's progress stands still or goes back.",
    fix: "Raise `progress` with each notification, even if the total is unknown.",
    check: Check::Session(progress_not_increasing),
};

fn progress_not_increasing(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    // By call and round, since each round starts over.
    let mut latest = HashMap::<(CallId, usize), Progress>::default();
    for message in evidence.messages_with(Symbol::PROGRESS) {
        let Some(id) = message.call else { continue };
        let call = &session[id];
        if reporter.is_explained(call.request) {
            continue;
        }
        let Some(json) = evidence.json(message.at)? else { continue };
        let Some(value) = json.json().at(&["params", "progress"]).and_then(Json::as_f64) else { continue };

        let round = rounds_before(session, id, message.at);
        let Some(previous) = latest.insert((id, round), Progress { frame: message.frame, value }) else {
            continue;
        };
        if value <= previous.value {
            reporter.add(message.from, call.tool, [previous.frame, message.frame], || {
                let name = evidence.describe_call(call);
                format!("The progress of {name} went from {} to {value}.", previous.value)
            });
        }
    }
    Ok(())
}

struct Progress {
    frame: FrameId,
    value: f64,
}

/// How many rounds of a call had begun before a message. It is 0 throughout a call with a single request.
fn rounds_before(session: &Session, call: CallId, message: MessageRef) -> usize {
    let Some(details) = session.details(call) else { return 0 };
    details.rounds.partition_point(|round| round.request < message)
}

const CANCEL_UNKNOWN: Rule = Rule {
    name: "cancel-unknown",
    signal: Signal::Warn,
    about: "A cancellation names a request that its sender never made.",
    fix: "Put the request's id in `requestId` unchanged: a number as a number, and a string as a string.",
    check: Check::Session(cancel_unknown),
};

fn cancel_unknown(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    if !evidence.is_complete {
        return Ok(());
    }
    let cancellations: Vec<_> = evidence
        .messages_with(Symbol::CANCELLED)
        .filter(|message| message.call.is_none() && evidence.conversation(message.frame).opening.is_some())
        .collect();
    if cancellations.is_empty() {
        return Ok(());
    }
    let request_ids: HashSet<Id> = evidence.requests().map(|request| request.id).collect();
    for cancellation in cancellations {
        let Some(id) = evidence.cancelled_id(cancellation.at)? else { continue };
        let was_used = Id::known(&id, &evidence.session.symbols).is_some_and(|id| request_ids.contains(&id));
        if !was_used {
            reporter.add(cancellation.from, (), [cancellation.frame], || {
                let side = cancellation.from.name();
                format!("The {side} cancelled the id {}, which no request had.", text::excerpt(&id, 60))
            });
        }
    }
    Ok(())
}
