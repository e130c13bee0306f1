//! Sessions that never got past their opening, though nothing failed.

use crate::analysis::check::causes::http::{self, cors};
use crate::analysis::check::causes::{logs, timer, wait};
use crate::analysis::check::diagnosis::Diagnosis;
use crate::analysis::check::evidence::{Evidence, HttpExchange};
use crate::analysis::check::mechanisms::{rhythm, story};
use crate::analysis::check::quote::quoted;
use crate::analysis::check::reporter::{Reporter, Wording};
use crate::analysis::check::{Check, Rule, Signal};
use crate::json::Json;
use crate::protocol::{EVENT_STREAM, Symbol, url};
use crate::session::{Call, CallId, FrameId, Kind, Outcome, Side, State, ending};
use crate::text::{self, units};
use anyhow::Result;
use indexmap::IndexSet;
use mcpcap::EndCause;

pub const RULES: &[Rule] = &[HANDSHAKE_ABANDONED, NOTHING_WORKED];

const HANDSHAKE_ABANDONED: Rule = Rule {
    name: "handshake-abandoned",
    signal: Signal::Suspect,
    about: "The server answers `initialize` soundly, and the client sends nothing more (up to 2025-11-25).",
    fix: "Look in the client's log for why it rejected or never read the result.",
    check: Check::Session(handshake_abandoned),
};

fn handshake_abandoned(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    let abandoned = abandoned_handshakes(evidence);
    let Some(&id) = abandoned.first() else { return Ok(()) };
    let Some(answer) = session.answer_frame(id) else { return Ok(()) };
    let is_repeated = abandoned.len() > 1;
    if reporter.has_faults() || !evidence.has_had_time(answer) {
        return Ok(());
    }
    let exchange = evidence.exchange_of(answer)?;
    let diagnosis = match &exchange {
        Some(exchange) => {
            of_unread_response(exchange).or_else(|| of_priming(exchange).filter(|_| is_repeated))
        }
        None => of_slow_start(evidence, id),
    };
    if diagnosis.is_some() || !is_probing(evidence, answer, exchange.as_ref()) {
        reporter.add_cause(Side::Client, (), [session[id].request, answer], || {
            let what = "The server answered initialize, and the client never went on with \
                        notifications/initialized.";
            match diagnosis {
                Some(diagnosis) => Wording::diagnosed(what, &diagnosis),
                None => Wording::from(format!("{what} {}", describe_oddities(evidence, id))).into_symptom(),
            }
        });
    }
    Ok(())
}

/// To send only `initialize` is also how people see whether a server is up: with curl, or from a pipe.
fn is_probing(evidence: &Evidence<'_>, answer: FrameId, exchange: Option<&HttpExchange<'_>>) -> bool {
    let Some(exchange) = exchange else {
        return ending::client_departure(evidence.session).is_some_and(|departure| departure < answer);
    };
    let is_by_hand = exchange.request_header("user-agent").is_some_and(|agent| agent.starts_with("curl"));
    is_by_hand || evidence.session.calls().any(|(_, call)| !call.method.is_opening())
}

/// A sentence on what a strict client may have disliked in a sound result of `initialize`.
fn describe_oddities(evidence: &Evidence<'_>, id: CallId) -> String {
    /// The members that every revision has, by the path of their object.
    const OLDEST: [(&[&str], &[&str]); 3] = [
        (&["result"], &["protocolVersion", "capabilities", "serverInfo", "instructions"]),
        (&["result", "capabilities"], &["tools", "prompts", "resources", "logging"]),
        (&["result", "serverInfo"], &["name", "version"]),
    ];

    let mut newer = Vec::new();
    if let Ok(Some(answer)) = evidence.answer(id) {
        for (path, known) in OLDEST {
            let members = answer.json.json().at(path).unwrap_or(Json::NULL).members();
            for (key, _) in members.filter(|(key, _)| !known.contains(&key.as_ref())) {
                newer.push(format!("`{}`", text::excerpt(&key, 40)));
            }
        }
    }
    if newer.is_empty() {
        return "The result is sound, so the client failed to read or parse it, or was only probing."
            .to_owned();
    }
    format!(
        "The result is sound, but has the newer or unknown field {}, which a strict parser rejects.",
        text::some_of(newer, 4)
    )
}

/// The `initialize` calls that succeeded, and were the last that the client sent in their conversations.
fn abandoned_handshakes(evidence: &Evidence<'_>) -> Vec<CallId> {
    let session = evidence.session;
    let conversations = session.conversations();
    let mut abandoned: IndexSet<_> =
        conversations.iter().filter_map(|conversation| conversation.opening).collect();
    abandoned.retain(|&id| session[id].method == Symbol::INITIALIZE && session[id].outcome() == Outcome::Ok);
    for message in evidence.messages().filter(|message| message.from == Side::Client) {
        if abandoned.is_empty() {
            break;
        }
        if let Some(opening) = evidence.conversation(message.frame).opening
            && !message.method.is_some_and(Symbol::is_opening)
        {
            abandoned.swap_remove(&opening);
        }
    }
    abandoned.sort();
    abandoned.into_iter().collect()
}

fn of_priming(exchange: &HttpExchange<'_>) -> Option<Diagnosis> {
    let why = "The response begins with an empty priming event, which is legal from 2025-11-25 and which \
               some clients fail to parse.";
    exchange.session[exchange.id]
        .is_primed
        .then(|| Diagnosis::client(why, "Skip events whose data is empty, or upgrade the client's SDK."))
}

fn of_unread_response(exchange: &HttpExchange<'_>) -> Option<Diagnosis> {
    if let Some(diagnosis) = cors::of_blocked(exchange) {
        return Some(diagnosis);
    }
    let session = exchange.session;
    if exchange.is_legacy_sse && exchange.method == Some(Symbol::POST) {
        let why = "The server puts the result in the body of the POST's response, and on HTTP+SSE a client \
                   expects it only on the stream.";
        return Some(Diagnosis::server(
            why,
            "Answer the POST with an empty 202, and send the result as an event.",
        ));
    }
    let was_finished = session[exchange.id].end.is_some_and(|end| end.cause == EndCause::Finished);
    if was_finished || exchange.is_legacy_sse || !exchange.is_answered_with(EVENT_STREAM) {
        return None;
    }
    let why = "The server keeps the response's event stream open after the answer, and the client waits for \
               it to end.";
    Some(Diagnosis::server(
        why,
        "Close a POST's stream once its answer is sent, and have the client read events as they come.",
    ))
}

/// The client had left by the time that the answer came.
fn of_slow_start(evidence: &Evidence<'_>, id: CallId) -> Option<Diagnosis> {
    let session = evidence.session;
    let call = &session[id];
    let left = ending::client_departure(session)?;
    let wait = session[left].time.since(session[call.request].time);
    if Some(left) > call.end || wait < 2 * rhythm::AT_ONCE {
        return None;
    }
    let diagnosis = logs::of_errors(evidence, call).unwrap_or_else(|| timer::of(session, call));
    let why = format!(
        "It had given up after {}, while the server was still starting. {}",
        units::duration(wait),
        diagnosis.why
    );
    Some(Diagnosis { why, ..diagnosis })
}

const NOTHING_WORKED: Rule = Rule {
    name: "nothing-worked",
    signal: Signal::Error,
    about: "The session is over, the client never got one answer, and no other rule says why.",
    fix: "Start from the step that was due, and the log of the side that owed it.",
    check: Check::Session(nothing_worked),
};

fn nothing_worked(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    let is_whole = session.state != State::Live && evidence.has_all_calls() && !session.is_only_discovery();
    // A request that HTTP refused has had no answer from the MCP server.
    let was_refused =
        |call: &Call| session.exchange_of(call.request).is_some_and(|exchange| exchange.status >= Some(400));
    let was_answered = session.calls().any(|(id, call)| {
        !was_refused(call) && (call.outcome() != Outcome::Pending || session.answer(id).is_some())
    });
    if !is_whole || was_answered || reporter.has_faults() {
        return Ok(());
    }
    if session.was_probed_in_other_era() || http::has_only_found_sign_in(evidence) {
        return Ok(());
    }
    if http::has_only_signed_in(evidence) {
        reporter.skip("whether the new token works".to_owned(), "the client only signed in, and then ended");
        return Ok(());
    }
    let is_request = |&frame: &FrameId| {
        session[frame].from == Some(Side::Client) && matches!(session[frame].kind, Kind::Request | Kind::Http)
    };
    let Some(last) = session.frame_ids().rfind(is_request) else { return Ok(()) };
    let next = story::next_step(evidence);
    reporter.add(next.as_ref().map_or(Side::Client, |next| next.from), (), [last], || {
        let due = next.map(|next| format!(" It stopped before {}.", next.what)).unwrap_or_default();
        Wording::of_failure(format!("Nothing worked in this session.{due}"), of_nothing(evidence, last))
    });
    Ok(())
}

/// `last` is the client's last request.
fn of_nothing(evidence: &Evidence<'_>, last: FrameId) -> Option<Diagnosis> {
    let session = evidence.session;
    if let Some((id, _)) = session.calls().next_back().filter(|(_, call)| call.outcome() == Outcome::Pending)
    {
        return wait::of(evidence, &[id]);
    }
    let exchange = evidence.exchange_of(last).ok()??;
    if exchange.status.is_none() {
        let why = "The GET never got the head of its response: the server does not flush it, or a gateway \
                   buffers the event stream.";
        return Some(Diagnosis::server(
            why,
            "Flush the headers at once, and turn off buffering for text/event-stream.",
        ));
    }
    cors::of_blocked(&exchange)
        .or_else(|| http::of_sign_in(evidence, None))
        .or_else(|| of_unused_stream(&exchange))
}

fn of_unused_stream(exchange: &HttpExchange<'_>) -> Option<Diagnosis> {
    if exchange.method != Some(Symbol::GET) || !exchange.to_endpoint {
        return None;
    }
    if exchange.is_answered_with("text/html") {
        return Some(http::of_web_page(exchange));
    }
    if !exchange.is_legacy_sse {
        let why = "The client waits for the `endpoint` event of the older HTTP+SSE transport, and got none.";
        let other_transport =
            Diagnosis::client(why, "Set the client's transport type to Streamable HTTP (often `http`).");
        return http::streams::of_buffering(exchange)
            .filter(|_| exchange.path().contains("sse"))
            .or(Some(other_transport));
    }
    let endpoint = exchange.response_text();
    let target = url::origin(exchange.session.start.target.as_deref()?);
    let Some(origin) = url::origin(endpoint.trim()).filter(|&origin| Some(origin) != target) else {
        let why = "The stream announced its `endpoint`, and the client never posted to it: it mishandles \
                   that event, or never saw it.";
        return Some(Diagnosis::client(
            why,
            "Set the client's transport type to SSE or upgrade it, or use the server's Streamable HTTP URL.",
        ));
    };
    let why = format!(
        "The `endpoint` event names {}, another origin than the stream's, and clients refuse that.",
        quoted(origin)
    );
    Some(Diagnosis::server(why, "Announce a relative URL, or give the server its public base URL."))
}
