use super::prelude::*;
use crate::protocol::Id;
use crate::session::{ConversationId, Message};

pub const RULES: &[Rule] = &[
    Rule {
        name: "id-invalid",
        signal: Signal::Warn,
        about: "A request's id is neither a string nor an integer, or a notification has one.",
        fix: "Give requests a string or integer id, and notifications none.",
        check: Check::Message(|seen, sink| {
            let id = seen.id.filter(|_| seen.message.kind == Kind::Request)?;
            let is_notification = seen.method().starts_with("notifications/");
            let is_sound = id.kind() == Type::String
                || id.kind() == Type::Number
                    && (seen.message.id.as_integer().is_some() || !id.text().contains('.'));
            (is_notification || !is_sound).then_some(())?;
            let wrong = if is_notification {
                "but a notification must have none"
            } else {
                "which is neither a string nor an integer"
            };
            sink.explain(seen.from, is_notification, [seen.frame], || {
                format!("{} has the id {}, {wrong}.", seen.method(), short(id))
            })
        }),
    },
    Rule {
        name: "id-changed",
        signal: Signal::Warn,
        about: "A response has its request's id in another type, or rounded.",
        fix: "Echo the id exactly as it came, without converting it.",
        check: Check::Session(changed),
    },
    Rule {
        name: "id-unsafe",
        signal: Signal::Schema,
        about: "An integer id is beyond 2^53, which JavaScript peers round.",
        fix: "Count ids up from a small number, or send them as strings.",
        check: Check::Session(|evidence, sink| {
            for (frame, side, message) in
                evidence.messages().filter(|(.., message)| message.kind == Kind::Request)
            {
                let size = message
                    .id
                    .as_integer()
                    .map(|id| id.unsigned_abs() as f64)
                    .or_else(|| number(evidence, message.id).map(f64::abs));
                if size >= Some(2_f64.powi(53)) && !sink.is_explained(frame) {
                    sink.add(side, (), [frame], || format!("The id {} is beyond 2^53; peers written in JavaScript round it, and answer under another id.", shown(evidence, message.id)));
                }
            }
            Ok(())
        }),
    },
    Rule {
        name: "id-collision",
        signal: Signal::Warn,
        about: "Two requests with one id are open at once.",
        fix: "Take each request's id from one counter.",
        check: Check::Session(|evidence, sink| {
            each_reuse(evidence, |reuse| {
                if reuse.was_open {
                    sink.explain(reuse.side, (), [reuse.earlier, reuse.frame], || {
                        format!("The {} sent a second request with id {} while the first was open, so either response could belong to either call and the pairing is uncertain.", reuse.side.name(), shown(evidence, reuse.id))
                    });
                }
            })
        }),
    },
    Rule {
        name: "id-reused",
        signal: Signal::Warn,
        about: "An id is used again within a session (up to 2025-11-25), or for the next round of its call (2026-07-28).",
        fix: "Take each request's id from one counter.",
        check: Check::Session(|evidence, sink| {
            each_reuse(evidence, |reuse| {
                let (session, era) = (evidence.session, evidence.conversation(reuse.frame).era);
                if !reuse.was_open
                    && (era == Era::Legacy
                        || era == Era::Modern && session[reuse.earlier].call == session[reuse.frame].call)
                {
                    sink.add(reuse.side, (), [reuse.earlier, reuse.frame], || {
                        format!("The {} used the id {} again.", reuse.side.name(), shown(evidence, reuse.id))
                    });
                }
            })
        }),
    },
    Rule {
        name: "reply-to-notification",
        signal: Signal::Warn,
        about: "A notification gets a response.",
        fix: "Never answer a message that has no id, even one with an unknown method.",
        check: Check::Session(replies_to_notifications),
    },
    Rule {
        name: "response-unmatched",
        signal: Signal::Warn,
        about: "A response answers no open request: it is a second one, or its id is wrong or missing.",
        fix: "Answer each request once, with its own id.",
        check: Check::Session(unmatched),
    },
];

fn shown(evidence: &Evidence<'_>, id: Id) -> String {
    text::excerpt(&id.json(&evidence.session.symbols).unwrap_or("(none)".into()), 60).into_owned()
}

fn number(evidence: &Evidence<'_>, id: Id) -> Option<f64> {
    id.json(&evidence.session.symbols)?.parse().ok()
}

/// Over HTTP an error without a request is the refusal of its exchange.
fn orphans<'a>(evidence: &Evidence<'a>) -> impl Iterator<Item = (FrameId, Side, Message)> + use<'a> {
    let session = evidence.session;
    let is_refusal = move |frame: FrameId| {
        session[frame].from == Some(Side::Server)
            && session.exchange_of(frame).is_some_and(|exchange| exchange.status >= Some(300))
    };
    evidence.messages().filter(move |(frame, _, message)| {
        message.kind == Kind::Response && message.call.is_none() && !is_refusal(*frame)
    })
}

fn changed(evidence: &Evidence<'_>, sink: &mut Sink) -> Result<()> {
    let session = evidence.session;
    if orphans(evidence).next().is_none() {
        return Ok(());
    }
    let loosely = |id: Id| {
        id.plain(&session.symbols)
            .map(|plain| plain.parse::<f64>().map_or(plain.to_string(), |number| number.to_string()))
    };
    let mut owed = HashMap::<_, std::collections::VecDeque<_>>::default();
    for (_, call) in session.calls().filter(|&(id, _)| session.answer_frame(id).is_none()) {
        owed.entry((call.from.other(), loosely(session[call.request].id))).or_default().push_back(call);
    }
    for (frame, side, message) in orphans(evidence).filter(|(.., message)| message.id.is_usable()) {
        let waiting = owed
            .get_mut(&(side, loosely(message.id)))
            .and_then(|calls| calls.pop_front_if(|call| call.request < frame));
        let Some(call) = waiting.filter(|call| session[call.request].id != message.id) else { continue };
        sink.explain(side, (), [call.request, frame], || {
            let describe = |id| format!("the {} {}", if number(evidence, id).is_some() { "number" } else { "string" }, shown(evidence, id));
            let (answered, asked) = (describe(message.id), describe(session[call.request].id));
            format!("The response to {} has {answered} for its id, but the request had {asked}; a peer that compares exactly waits until it times out.", evidence.name(call))
        });
    }
    Ok(())
}

struct Reuse {
    earlier: FrameId,
    frame: FrameId,
    side: Side,
    id: Id,
    was_open: bool,
}

fn each_reuse(evidence: &Evidence<'_>, mut found: impl FnMut(Reuse)) -> Result<()> {
    let session = evidence.session;
    let mut used = HashMap::<(ConversationId, Side, Id), (FrameId, bool)>::default();
    let mut highest = HashMap::<(ConversationId, Side), i64>::default();
    // Without a session, unrelated clients share their ids. A refused request may be sent again.
    let shares_ids = |frame| {
        session.exchange_of(frame).is_none_or(|exchange| exchange.in_session && exchange.status < Some(300))
    };
    let requests = || {
        evidence.messages().filter(|(frame, _, message)| message.kind == Kind::Request && shares_ids(*frame))
    };
    let counts_up = requests().all(|(frame, side, message)| {
        message
            .id
            .as_integer()
            .is_some_and(|id| highest.insert((session.conversation_of(frame), side), id) < Some(id))
    });
    for (frame, side, message) in evidence.messages().take_while(|_| !counts_up) {
        let Some(call) = message.call.map(|call| &session[call]) else { continue };
        let id =
            if message.method == Some(Symbol::CANCELLED) { session[call.request].id } else { message.id };
        if message.kind != Kind::Request {
            used.entry((call.conversation, call.from, id)).and_modify(|earlier| earlier.1 = false);
        } else if id.is_usable()
            && shares_ids(frame)
            && let Some((earlier, was_open)) = used.insert((call.conversation, side, id), (frame, true))
        {
            found(Reuse { earlier, frame, side, id, was_open: was_open && evidence.is_whole });
        }
    }
    Ok(())
}

fn replies_to_notifications(evidence: &Evidence<'_>, sink: &mut Sink) -> Result<()> {
    let session = evidence.session;
    for (frame, side, _) in orphans(evidence).filter(|(.., message)| !message.id.is_usable()) {
        let words = evidence.summary(frame);
        let earlier = (0..frame.index()).rev().map(FrameId::at).take(200);
        let mut theirs = earlier.filter(|&other| {
            session[other].from == Some(side.other())
                && session[other].kind != Kind::Stderr
                && session.exchange_id(other) == session.exchange_id(frame)
        });
        let is_free = |other: FrameId| session[other].kind == Kind::Notification && !sink.is_explained(other);
        let named = theirs.clone().find(|&other| {
            is_free(other) && session[other].method.is_some_and(|method| words.contains(session.text(method)))
        });
        // A request that is answered later is not what this replies to.
        let latest = theirs.find(|&other| {
            session[other].call.is_none_or(|call| {
                session[other].kind == Kind::Notification || session.answer_frame(call).is_none()
            })
        });
        match named.or(latest) {
            Some(cause) if session[cause].kind == Kind::Invalid => sink.excuse(frame),
            Some(cause) if is_free(cause) => {
                sink.explain(side, session[cause].method, [cause, frame], || {
                    let method = session[cause].method.map_or("", |method| session.text(method));
                    format!("The {} replied to {method}, a notification, with {}; validating clients show a schema error or drop the connection.", side.name(), quoted(&words))
                });
            }
            _ => {}
        }
    }
    Ok(())
}

fn unmatched(evidence: &Evidence<'_>, sink: &mut Sink) -> Result<()> {
    let session = evidence.session;
    let strays: Vec<_> =
        orphans(evidence).filter(|(frame, ..)| evidence.is_whole && !sink.is_explained(*frame)).collect();
    // A proxy may have been started in the middle of a session.
    let strays = strays.into_iter().filter(|(frame, ..)| {
        session.exchange_id(*frame).is_none() || evidence.conversation(*frame).opening.is_some()
    });
    let mut asked = None;
    for (frame, side, message) in strays {
        let requests = || evidence.messages().filter(|(.., message)| message.kind == Kind::Request);
        let asked = asked.get_or_insert_with(|| {
            HashMap::from_iter(
                requests().filter_map(|(_, side, message)| Some(((side, message.id), message.call?))),
            )
        });
        let recent = (0..frame.index()).rev().map(FrameId::at).take(200);
        let mut waiting = recent
            .filter(|&other| {
                session[other].kind == Kind::Request && session[other].from == Some(side.other())
            })
            .filter_map(|other| session[other].call);
        let waiting = waiting
            .find(|&call| session.answer_frame(call).is_none() && !sink.is_explained(session[call].request))
            .map(|call| &session[call]);
        match asked
            .get(&(side.other(), message.id))
            .map(|&call| &session[call])
            .filter(|call| call.request < frame)
        {
            Some(call) => sink.add(side, "again", call.end.into_iter().chain([frame]), || {
                format!("The {} answered {} a second time.", side.name(), evidence.name(call))
            }),
            None => sink.explain(
                side,
                "unasked",
                waiting.map(|call| call.request).into_iter().chain([frame]),
                || {
                    let meant = waiting.map(|call| {
                        format!(" It may have been meant for {}, which got no answer.", evidence.name(call))
                    });
                    format!(
                        "A response with the id {} answers no request: {}.{}",
                        shown(evidence, message.id),
                        quoted(&evidence.summary(frame)),
                        meant.unwrap_or_default()
                    )
                },
            ),
        };
    }
    Ok(())
}
