//! Ids that are of the wrong type, that change on the way, or that are used twice.

use crate::analysis::check::evidence::{Evidence, IndexedMessage, ParsedMessage};
use crate::analysis::check::quote::json_excerpt;
use crate::analysis::check::reporter::Reporter;
use crate::analysis::check::{Check, Rule, Signal};
use crate::json::{Json, Type};
use crate::protocol::{Id, Symbol};
use crate::session::{Call, ConversationId, Era, FrameId, Kind, MessageRef, Session, Side};
use anyhow::Result;
use foldhash::HashMap;
use std::collections::VecDeque;

pub const RULES: &[Rule] = &[ID_INVALID, ID_CHANGED, ID_UNSAFE, ID_COLLISION, ID_REUSED];

const ID_INVALID: Rule = Rule {
    name: "id-invalid",
    signal: Signal::Warn,
    about: "A request's id is neither a string nor an integer, or a notification has one.",
    fix: "Give requests a string or integer id, and notifications none.",
    check: Check::Message(id_invalid),
};

fn id_invalid(message: &ParsedMessage<'_>, reporter: &mut Reporter<'_>) {
    if message.kind != Kind::Request {
        return;
    }
    let Some(id) = message.id else { return };
    let is_notification = message.method_name().starts_with("notifications/");
    let problem = if is_notification {
        "but a notification must have none"
    } else if !is_string_or_integer(message, id) {
        "which is neither a string nor an integer"
    } else {
        return;
    };
    reporter.add_cause(message.from, is_notification, [message.frame], || {
        format!("{} has the id {}, {problem}.", message.method_name(), json_excerpt(id))
    });
}

fn is_string_or_integer(message: &ParsedMessage<'_>, id: Json<'_>) -> bool {
    match id.kind() {
        Type::String => true,
        // `1.0` is an integer too.
        Type::Number => {
            !id.text().contains('.') || message.session.message(message.at).id.as_integer().is_some()
        }
        _ => false,
    }
}

const ID_CHANGED: Rule = Rule {
    name: "id-changed",
    signal: Signal::Warn,
    about: "A response's id is that of its request, but converted to another type or rounded.",
    fix: "Echo the id exactly as it came, without converting it.",
    check: Check::Session(id_changed),
};

fn id_changed(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    if evidence.unpaired_responses().next().is_none() {
        return Ok(());
    }
    let mut unanswered = HashMap::<_, VecDeque<&Call>>::default();
    for (id, call) in session.calls() {
        if session.answer(id).is_none() {
            let key = (call.from.other(), loose_id(session, session.request_id(call)));
            unanswered.entry(key).or_default().push_back(call);
        }
    }
    for response in evidence.unpaired_responses().filter(|response| response.id.is_usable()) {
        let Some(calls) = unanswered.get_mut(&(response.from, loose_id(session, response.id))) else {
            continue;
        };
        let Some(call) = calls.pop_front_if(|call| call.request < response.frame) else { continue };
        let request_id = session.request_id(call);
        if request_id == response.id {
            continue;
        }
        reporter.add_cause(response.from, (), [call.request, response.frame], || {
            let name = evidence.describe_call(call);
            let answered = describe_with_type(evidence, response.id);
            let asked = describe_with_type(evidence, request_id);
            format!(
                "The response to {name} has {answered} for its id, but the request had {asked}; a peer that \
                 compares exactly waits until it times out."
            )
        });
    }
    Ok(())
}

/// The same for ids that differ only in their type, or by rounding to a float.
fn loose_id(session: &Session, id: Id) -> Option<String> {
    let plain = id.plain(&session.symbols)?;
    Some(match plain.parse::<f64>() {
        Ok(number) => number.to_string(),
        Err(_) => plain.into_owned(),
    })
}

/// `the number 2`, or `the string "2"`.
fn describe_with_type(evidence: &Evidence<'_>, id: Id) -> String {
    let kind = if as_number(evidence.session, id).is_some() { "number" } else { "string" };
    format!("the {kind} {}", evidence.describe_id(id))
}

fn as_number(session: &Session, id: Id) -> Option<f64> {
    match id.as_integer() {
        Some(integer) => Some(integer as f64),
        None => id.json(&session.symbols)?.parse().ok(),
    }
}

const ID_UNSAFE: Rule = Rule {
    name: "id-unsafe",
    signal: Signal::Schema,
    about: "An integer id is beyond 2^53, which JavaScript peers round.",
    fix: "Count ids up from a small number, or send them as strings.",
    check: Check::Session(id_unsafe),
};

fn id_unsafe(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    const FIRST_UNSAFE_INTEGER: f64 = (1_u64 << 53) as f64;
    for request in evidence.requests() {
        let Some(number) = as_number(evidence.session, request.id) else { continue };
        if number.abs() >= FIRST_UNSAFE_INTEGER && !reporter.is_explained(request.frame) {
            reporter.add(request.from, (), [request.frame], || {
                let id = evidence.describe_id(request.id);
                format!(
                    "The id {id} is beyond 2^53; peers written in JavaScript round it, and answer under \
                     another id."
                )
            });
        }
    }
    Ok(())
}

const ID_COLLISION: Rule = Rule {
    name: "id-collision",
    signal: Signal::Warn,
    about: "Two requests with one id are open at once.",
    fix: "Take each request's id from one counter.",
    check: Check::Session(id_collision),
};

fn id_collision(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    for Reuse { earlier, later, was_open } in reuses(evidence) {
        if !was_open {
            continue;
        }
        reporter.add_cause(later.from, (), [earlier.frame, later.frame], || {
            let side = later.from.name();
            let id = evidence.describe_id(later.id);
            format!(
                "The {side} sent a second request with id {id} while the first was open, so either response \
                 could belong to either call and the pairing is uncertain."
            )
        });
    }
    Ok(())
}

const ID_REUSED: Rule = Rule {
    name: "id-reused",
    signal: Signal::Warn,
    about: "An id is used again within a session (up to 2025-11-25), or for the next round of its call \
            (2026-07-28).",
    fix: "Take each request's id from one counter.",
    check: Check::Session(id_reused),
};

fn id_reused(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    for Reuse { earlier, later, was_open } in reuses(evidence) {
        let is_forbidden = match evidence.conversation(later.frame).era {
            Era::Legacy => true,
            // The polls of a task are part of its call, but no rounds.
            Era::Modern => {
                let is_round =
                    later.call.is_some_and(|call| Some(evidence.session[call].method) == later.method);
                is_round && evidence.session.message(earlier).call == later.call
            }
            Era::Unknown => false,
        };
        if is_forbidden && !was_open {
            reporter.add(later.from, (), [earlier.frame, later.frame], || {
                format!("The {} used the id {} again.", later.from.name(), evidence.describe_id(later.id))
            });
        }
    }
    Ok(())
}

/// Two requests of one side with the same id.
struct Reuse {
    earlier: MessageRef,
    later: IndexedMessage,
    /// The earlier one is known to have been open when the later one was sent.
    was_open: bool,
}

/// The latest request with some id.
struct LastUse {
    request: MessageRef,
    is_open: bool,
}

fn reuses(evidence: &Evidence<'_>) -> Vec<Reuse> {
    let session = evidence.session;
    let mut reuses = Vec::new();
    // The usual case, which needs no table of every id.
    if ids_count_up(evidence) {
        return reuses;
    }
    let mut last_uses = HashMap::<(ConversationId, Side, Id), LastUse>::default();
    for message in evidence.messages() {
        let Some(call) = message.call else { continue };
        let call = &session[call];
        if message.kind != Kind::Request {
            let is_cancellation = message.method == Some(Symbol::CANCELLED);
            let id = if is_cancellation { session.request_id(call) } else { message.id };
            if let Some(last_use) = last_uses.get_mut(&(call.conversation, call.from, id)) {
                last_use.is_open = false;
            }
        } else if message.id.is_usable() && must_have_unique_id(session, message.frame) {
            let key = (call.conversation, message.from, message.id);
            if let Some(earlier) = last_uses.insert(key, LastUse { request: message.at, is_open: true }) {
                let was_open = earlier.is_open && evidence.is_complete;
                reuses.push(Reuse { earlier: earlier.request, later: message, was_open });
            }
        }
    }
    reuses
}

/// Whether the ids of each side are integers that only ever rise.
fn ids_count_up(evidence: &Evidence<'_>) -> bool {
    let session = evidence.session;
    let mut latest = HashMap::<(ConversationId, Side), i64>::default();
    for request in evidence.requests().filter(|request| must_have_unique_id(session, request.frame)) {
        let Some(id) = request.id.as_integer() else { return false };
        let previous = latest.insert((session.conversation_of(request.frame), request.from), id);
        if previous.is_some_and(|previous| previous >= id) {
            return false;
        }
    }
    true
}

/// Over HTTP without a session, unrelated clients use the same ids. A refused request may be sent again.
fn must_have_unique_id(session: &Session, request: FrameId) -> bool {
    let Some(exchange) = session.exchange_of(request) else { return true };
    exchange.in_session && exchange.status.is_none_or(|status| status < 300)
}
