//! The handshake, and lists that never end.

use crate::analysis::check::evidence::{Evidence, ParsedMessage};
use crate::analysis::check::quote::quoted;
use crate::analysis::check::reporter::{Reporter, Wording};
use crate::analysis::check::{Check, Rule, Signal};
use crate::json::Json;
use crate::protocol::{Revision, Symbol};
use crate::session::{
    Call, CallId, Conversation, ConversationId, Era, FrameId, ItemKind, MessageRef, Outcome, Session, Side,
    State,
};
use crate::text;
use anyhow::Result;
use foldhash::HashMap;
use mcpcap::{Traits, Transport};
use std::iter;

pub const RULES: &[Rule] =
    &[VERSION_REFUSED, INITIALIZE_FIRST, INITIALIZED_MISSING, INITIALIZE_CANCELLED, ENDLESS_LIST];

/// A list with more pages than this is taken not to end.
const PAGE_LIMIT: usize = 1000;

const VERSION_REFUSED: Rule = Rule {
    name: "version-refused",
    signal: Signal::Error,
    about: "Client and server found no revision in common.",
    fix: "Upgrade the older side. A server that does not support the version in `initialize` should answer \
          with a result that names its own version, not with an error, so that the client can decide.",
    check: Check::Session(version_refused),
};

fn version_refused(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    if session.was_probed_in_other_era() {
        return Ok(());
    }
    let last_success = session.calls().rfind(|(_, call)| call.outcome() == Outcome::Ok).map(|(id, _)| id);
    for (id, call) in session.calls() {
        let conversation = &session[call.conversation];
        let failed_before_agreement =
            conversation.agreed.is_none() && matches!(call.outcome(), Outcome::Err | Outcome::Declined);
        if conversation.opening != Some(id) && !failed_before_agreement {
            continue;
        }
        let Some(requested) = &conversation.requested else { continue };
        let Some(answer) = evidence.answer(id)? else { continue };
        let requested = text::excerpt(requested, 40);

        if let Some(error) = answer.json.json().get("error") {
            let Some(refusal) = describe_refusal(evidence, call, answer.at, error) else { continue };
            let has_recovered = last_success.is_some_and(|success| success > id);
            // On stdio, a client may probe in one process and go on in another.
            let may_go_on = session.is_only_discovery() && session.start.transport == Transport::Stdio;
            if has_recovered || may_go_on {
                reporter.mark_explained(call.request);
            } else {
                reporter.add_cause(Side::Server, (), [call.request, answer.at.frame], || {
                    format!("The client asked for protocol version {requested}, and the server {refusal}.")
                });
            }
        } else if session.is_from_probe() {
            check_offer_to_probe(conversation, reporter, [call.request, answer.at.frame]);
        } else if last_success == Some(id) {
            check_counteroffer(evidence, reporter, call, answer.at.frame, &requested);
        }
    }
    Ok(())
}

/// What the server said, if its error is about the protocol version.
fn describe_refusal(
    evidence: &Evidence<'_>,
    call: &Call,
    answer: MessageRef,
    error: Json<'_>,
) -> Option<String> {
    if let Some(supported) = error.at(&["data", "supported"]) {
        let versions = supported.elements().filter_map(Json::as_str);
        return Some(format!("supports only {}", text::some_of(versions, 6)));
    }
    if call.method == Symbol::INITIALIZE && error.text().to_lowercase().contains("protocol version") {
        return Some(format!("refused it: {}", quoted(&evidence.summary(answer))));
    }
    None
}

/// A probe goes on whatever the server offers, where a client would leave.
fn check_offer_to_probe(conversation: &Conversation, reporter: &mut Reporter<'_>, frames: [FrameId; 2]) {
    /// Never published, but the TypeScript SDK takes it.
    const DRAFT: &str = "2024-10-07";

    let Some(offered) = &conversation.agreed else { return };
    if conversation.revision().is_none() && offered != DRAFT {
        reporter.add_cause(Side::Server, (), frames, || {
            let offered = text::excerpt(offered, 40);
            let what =
                format!("The server offers the protocol version {offered}, which clients do not know.");
            Wording::with_fix(what, "Answer with a revision's date, such as the one asked for.".to_owned())
        });
    }
}

/// Reports a client that left because the server answered with another version.
fn check_counteroffer(
    evidence: &Evidence<'_>,
    reporter: &mut Reporter<'_>,
    call: &Call,
    answer: FrameId,
    requested: &str,
) {
    let session = evidence.session;
    let Some(offered) = &session[call.conversation].agreed else { return };
    if offered == requested || reporter.is_explained(answer) {
        return;
    }
    let has_left = session.state != State::Live && evidence.is_complete && !has_initialized(evidence);
    if !has_left {
        return;
    }
    let is_known = Revision::parse(offered).is_some();
    let side = if is_known { Side::Client } else { Side::Server };
    reporter.add_cause(side, (), [call.request, answer], || {
        let offered = text::excerpt(offered, 40);
        let remark = if is_known { "" } else { ", which is no known revision" };
        format!(
            "The client asked for protocol version {requested}, the server offered {offered}{remark}, and \
             the client then left."
        )
    });
}

fn has_initialized(evidence: &Evidence<'_>) -> bool {
    evidence.messages_with(Symbol::INITIALIZED).next().is_some()
}

const INITIALIZE_FIRST: Rule = Rule {
    name: "initialize-first",
    signal: Signal::Warn,
    about: "A request other than `ping` comes before `initialize` (up to 2025-11-25).",
    fix: "Send `initialize` first, and wait for its result.",
    check: Check::Session(initialize_first),
};

fn initialize_first(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    if !evidence.is_complete || session.start.traits.contains(Traits::FILTERED) {
        return Ok(());
    }
    if session.start.transport != Transport::Stdio {
        report_streams_without_handshake(evidence, reporter);
        return Ok(());
    }
    let handshake = session.calls().position(|(_, call)| call.method == Symbol::INITIALIZE);
    for (id, call) in session.calls().take(handshake.unwrap_or(usize::MAX)) {
        let may_come_first = matches!(call.method, Symbol::PING | Symbol::DISCOVER);
        if call.conversation != ConversationId::UNKNOWN || may_come_first {
            continue;
        }
        // Without any handshake the revision is unknown, so only the server's complaint shows that it wants
        // one.
        if handshake.is_some() || is_refused_as_early(evidence, id) {
            reporter.add_cause(call.from, (), [call.request], || {
                format!("{} was sent before initialize.", evidence.describe_call(call))
            });
        }
    }
    Ok(())
}

/// On HTTP+SSE each stream is a session, so the capture shows all that was sent in it.
fn report_streams_without_handshake(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) {
    let session = evidence.session;
    for (_, call) in session.calls() {
        let has_failed = call.from == Side::Client && call.outcome() == Outcome::Err;
        let is_on_stream = session
            .exchange_of(call.request)
            .is_some_and(|exchange| exchange.is_legacy_sse && exchange.was_accepted());
        if has_failed && is_on_stream && session[call.conversation].opening.is_none() {
            reporter.add_cause(Side::Client, (), [call.request], || {
                format!(
                    "{} was sent without initialize. Each SSE stream is a new session, which needs its own \
                     handshake.",
                    evidence.describe_call(call)
                )
            });
        }
    }
}

fn is_refused_as_early(evidence: &Evidence<'_>, call: CallId) -> bool {
    if evidence.session[call].outcome() != Outcome::Err || !evidence.has_error(call).unwrap_or(false) {
        return false;
    }
    let Ok(Some(answer)) = evidence.answer(call) else { return false };
    let complaint = answer.json.json().str_at(&["error", "message"]).unwrap_or_default();
    // The Python SDK gives no more reason than this.
    complaint.to_lowercase().contains("initializ") || complaint == "Invalid request parameters"
}

const INITIALIZED_MISSING: Rule = Rule {
    name: "initialized-missing",
    signal: Signal::Warn,
    about: "The client makes calls without ever sending `notifications/initialized` (up to 2025-11-25).",
    fix: "Send `notifications/initialized` after the result of `initialize`.",
    check: Check::Session(initialized_missing),
};

fn initialized_missing(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    if !evidence.is_complete || has_initialized(evidence) {
        return Ok(());
    }
    let mut calls = session.calls().filter(|(_, call)| needs_initialized(session, call));
    let Some((_, first)) = calls.next() else { return Ok(()) };
    let mut frames = vec![first.request];
    frames.extend(calls.filter(|&(id, _)| is_refused_as_early(evidence, id)).map(|(_, call)| call.request));
    reporter.add_cause(Side::Client, (), frames, || {
        let name = evidence.describe_call(first);
        format!("The client sent {name} without having sent notifications/initialized.")
    });
    Ok(())
}

fn needs_initialized(session: &Session, call: &Call) -> bool {
    let conversation = &session[call.conversation];
    let had_handshake =
        conversation.era == Era::Legacy && conversation.opening.is_some() && conversation.agreed.is_some();
    had_handshake && call.from == Side::Client && !matches!(call.method, Symbol::INITIALIZE | Symbol::PING)
}

const INITIALIZE_CANCELLED: Rule = Rule {
    name: "initialize-cancelled",
    signal: Signal::Warn,
    about: "The client cancels `initialize`, other than for a timeout (up to 2025-11-25).",
    fix: "Close the connection in place of cancelling `initialize`.",
    check: Check::Message(initialize_cancelled),
};

fn initialize_cancelled(message: &ParsedMessage<'_>, reporter: &mut Reporter<'_>) {
    if message.method != Some(Symbol::CANCELLED) {
        return;
    }
    let Some(call) = message.call else { return };
    if call.method == Symbol::INITIALIZE && call.outcome() != Outcome::TimedOut {
        reporter.add_cause(
            message.from,
            (),
            message.frames_with_request(),
            || "The client cancelled initialize, which must never be cancelled.",
        );
    }
}

const ENDLESS_LIST: Rule = Rule {
    name: "endless-list",
    signal: Signal::Warn,
    about: "A list gives the same cursor again, or has more than 1,000 pages.",
    fix: "Advance the cursor with each page, and leave `nextCursor` out of the last; an empty string still \
          means more.",
    check: Check::Session(endless_list),
};

fn endless_list(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    let mut lists = HashMap::<(ConversationId, Symbol), Pages>::default();
    for (id, call) in session.calls() {
        let Some(kind) = ItemKind::listed_by(call.method) else { continue };
        let Some(request) = evidence.json(call.request_ref())? else { continue };
        let Some(answer) = evidence.answer(id)? else { continue };

        let pages = lists.entry((call.conversation, call.method)).or_default();
        let Some(cursor) = request.json().str_at(&["params", "cursor"]) else {
            pages.clear();
            continue;
        };
        let Some(next_cursor) = answer.json.json().str_at(&["result", "nextCursor"]) else { continue };
        pages.insert(cursor.to_string(), next_cursor.to_string());

        let has_ended = session.catalog.listing(kind).is_some_and(|listing| listing.finished);
        let problem = if leads_back(pages, &cursor) {
            format!("gave the cursor {} again", quoted(&next_cursor))
        } else if pages.len() > PAGE_LIMIT && !has_ended {
            format!("has gone on for over {PAGE_LIMIT} pages")
        } else {
            continue;
        };
        reporter.add(Side::Server, call.method, [answer.at.frame], || {
            format!("{} {problem}, so a client that follows it never finishes.", evidence.describe_call(call))
        });
    }
    Ok(())
}

/// The cursor that each page since the first pointed to, by the page's own cursor.
type Pages = HashMap<String, String>;

/// A client may fetch a page twice, so only a circle is proof.
fn leads_back(pages: &Pages, start: &str) -> bool {
    let chain = iter::successors(pages.get(start), |&cursor| pages.get(cursor));
    chain.take(pages.len().min(PAGE_LIMIT)).any(|cursor| cursor == start)
}
