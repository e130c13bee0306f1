use super::prelude::*;
use crate::session::{ConversationId, ItemKind, State};
use mcpcap::{Traits, Transport};

/// A list with more pages than this is taken not to end.
const PAGE_LIMIT: usize = 1000;

pub const RULES: &[Rule] = &[
    Rule {
        name: "version-refused",
        signal: Signal::Error,
        about: "Client and server found no revision in common.",
        fix: "Upgrade the older side. To `initialize`, a server should not answer with an error but with a result that names its own version, so that the client can decide.",
        check: Check::Session(version_refused),
    },
    Rule {
        name: "initialize-first",
        signal: Signal::Warn,
        about: "A request other than `ping` comes before `initialize` (up to 2025-11-25).",
        fix: "Send `initialize` first, and wait for its result.",
        check: Check::Session(|evidence, sink| {
            let session = evidence.session;
            let saw_the_start = evidence.is_whole
                && session.start.transport == Transport::Stdio
                && !session.start.traits.contains(Traits::FILTERED);
            let opening =
                session.calls().find(|(_, call)| call.method == Symbol::INITIALIZE).filter(|_| saw_the_start);
            let earlier = session.calls().take(opening.map_or(0, |opening| opening.0.index()));
            for (_, call) in earlier.filter(|(_, call)| {
                call.conversation == ConversationId::UNKNOWN
                    && !matches!(call.method, Symbol::PING | Symbol::DISCOVER)
            }) {
                sink.explain(call.from, (), [call.request], || {
                    format!("{} was sent before initialize.", evidence.name(call))
                });
            }
            Ok(())
        }),
    },
    Rule {
        name: "initialized-missing",
        signal: Signal::Warn,
        about: "The client makes calls without ever sending `notifications/initialized` (up to 2025-11-25).",
        fix: "Send `notifications/initialized` after the result of `initialize`.",
        check: Check::Session(|evidence, sink| {
            let session = evidence.session;
            if !evidence.is_whole || has_initialized(evidence) {
                return Ok(());
            }
            let is_open = |conversation: ConversationId| {
                session[conversation].era == Era::Legacy
                    && session[conversation].agreed.is_some()
                    && session[conversation].opening.is_some()
            };
            let mut calls = session.calls().filter(|(_, call)| {
                call.from == Side::Client && !matches!(call.method, Symbol::INITIALIZE | Symbol::PING)
            });
            if let Some((_, call)) = calls.find(|(_, call)| is_open(call.conversation)) {
                sink.explain(Side::Client, (), [call.request], || {
                    format!(
                        "The client sent {} without having sent notifications/initialized.",
                        evidence.name(call)
                    )
                });
            }
            Ok(())
        }),
    },
    Rule {
        name: "initialize-cancelled",
        signal: Signal::Warn,
        about: "The client cancels `initialize`, other than for a timeout (up to 2025-11-25).",
        fix: "Close the connection in place of cancelling `initialize`.",
        check: Check::Message(|seen, sink| {
            let is_cancelled = |call: &&crate::session::Call| {
                call.method == Symbol::INITIALIZE && call.outcome() != Outcome::TimedOut
            };
            seen.call.filter(|_| seen.message.method == Some(Symbol::CANCELLED)).filter(is_cancelled)?;
            sink.explain(seen.from, (), seen.frames(), || {
                "The client cancelled initialize, which must never be cancelled.".to_owned()
            })
        }),
    },
    Rule {
        name: "endless-list",
        signal: Signal::Warn,
        about: "A list gives the same cursor again, or has more than 1,000 pages.",
        fix: "Advance the cursor with each page, and leave `nextCursor` out of the last; an empty string still means more.",
        check: Check::Session(endless_lists),
    },
];

fn has_initialized(evidence: &Evidence<'_>) -> bool {
    evidence.messages().any(|(.., message)| message.method == Some(Symbol::INITIALIZED))
}

fn version_refused(evidence: &Evidence<'_>, sink: &mut Sink) -> Result<()> {
    let session = evidence.session;
    let last_agreed = session.calls().rfind(|(_, call)| call.outcome() == Outcome::Ok).map(|(id, _)| id);
    for (id, call) in session.calls().filter(|(id, call)| {
        session[call.conversation].opening == Some(*id)
            || session[call.conversation].agreed.is_none() && call.outcome() == Outcome::Err
    }) {
        let conversation = &session[call.conversation];
        let Some(((frame, response), asked)) = evidence.response(id)?.zip(conversation.requested.as_deref())
        else {
            continue;
        };
        let (asked, response) = (text::excerpt(asked, 40), response.json());
        if let Some(error) = response.get("error") {
            let supported = error
                .at(&["data", "supported"])
                .map(|versions| text::some_of(versions.elements().filter_map(Json::as_str), 6));
            let is_about_versions = supported.is_some()
                || call.method == Symbol::INITIALIZE
                    && error.text().to_lowercase().contains("protocol version");
            if is_about_versions && (last_agreed > Some(id) || session.is_probe()) {
                sink.excuse(call.request);
            } else if is_about_versions {
                let offer = supported.map_or_else(
                    || format!("refused it: {}", quoted(&evidence.summary(frame))),
                    |versions| format!("supports only {versions}"),
                );
                sink.explain(Side::Server, (), [call.request, frame], || {
                    format!("The client asked for protocol version {asked}, and the server {offer}.")
                });
            }
        } else if let Some(offered) =
            conversation.agreed.as_deref().filter(|offered| *offered != asked && last_agreed == Some(id))
            && session.state != State::Live
            && evidence.is_whole
            && !sink.is_explained(frame)
            && !has_initialized(evidence)
        {
            let is_known = Revision::parse(offered).is_some();
            let (side, remark) =
                if is_known { (Side::Client, "") } else { (Side::Server, ", which is no known revision") };
            sink.explain(side, (), [call.request, frame], || format!("The client asked for protocol version {asked}, the server offered {}{remark}, and the client then left.", text::excerpt(offered, 40)));
        }
    }
    Ok(())
}

fn endless_lists(evidence: &Evidence<'_>, sink: &mut Sink) -> Result<()> {
    let mut chains = HashMap::<_, foldhash::HashSet<String>>::default();
    for (id, call) in evidence.session.calls().filter(|(_, call)| ItemKind::listed_by(call.method).is_some())
    {
        let Some((request, (frame, response))) =
            evidence.json_of(call.request_ref())?.zip(evidence.response(id)?)
        else {
            continue;
        };
        let (cursors, asked) = (
            chains.entry((call.conversation, call.method)).or_default(),
            request.json().str_at(&["params", "cursor"]),
        );
        match &asked {
            Some(asked) => _ = cursors.insert(asked.to_string()),
            None => cursors.clear(),
        }
        let Some(next) = response.json().str_at(&["result", "nextCursor"]) else { continue };
        // Clients that page at once share their cursors, so over HTTP only a standstill is proof.
        let repeats = if evidence.session.exchange_id(frame).is_some() {
            asked.as_ref() == Some(&next)
        } else {
            cursors.contains(&*next)
        };
        if repeats || cursors.len() > PAGE_LIMIT {
            let how = if repeats {
                format!("gave the cursor {} again", quoted(&next))
            } else {
                format!("has gone on for over {PAGE_LIMIT} pages")
            };
            sink.add(Side::Server, call.method, [frame], || {
                format!("{} {how}, so a client that follows it never finishes.", evidence.name(call))
            });
        }
    }
    Ok(())
}
