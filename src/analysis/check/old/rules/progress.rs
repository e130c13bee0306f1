use super::prelude::*;
use crate::protocol::Id;

pub const RULES: &[Rule] = &[
    Rule {
        name: "progress-token-unknown",
        signal: Signal::Warn,
        about: "Progress quotes a token that no request gave, or comes after its call has ended.",
        fix: "Report progress only while a request with `_meta.progressToken` is open, and quote that token exactly.",
        check: Check::Message(|seen, sink| {
            let (evidence, session) = (seen.evidence, seen.evidence.session);
            let params =
                seen.params.filter(|_| seen.message.method == Some(Symbol::PROGRESS) && evidence.is_whole)?;
            let Some(call) = seen.call else {
                let token = params.get("progressToken").map_or("(none)".to_owned(), short);
                let saw_requests =
                    session.exchange_id(seen.frame).is_none() || seen.conversation.opening.is_some();
                return saw_requests.then(|| {
                    sink.add(seen.from, "unknown", [seen.frame], || {
                        format!("Progress quotes the token {token}, which no request gave.")
                    })
                })?;
            };
            // Two streams keep no order between them.
            let is_after = |&end: &FrameId| {
                end < seen.frame && session.exchange_id(end) == session.exchange_id(seen.frame)
            };
            let end = call
                .end
                .filter(|_| call.outcome().is_answered() && !call.flags.contains(CallFlags::TASK))
                .filter(is_after)?;
            sink.add(seen.from, "late", [end, seen.frame], || {
                format!(
                    "Progress for {} came {} after its response.",
                    seen.name(),
                    evidence.between(end, seen.frame)
                )
            })
        }),
    },
    Rule {
        name: "progress-token-shared",
        signal: Signal::Warn,
        about: "Two open requests have one progress token.",
        fix: "Give each request a token of its own, such as its id.",
        check: Check::Session(shared_tokens),
    },
    Rule {
        name: "progress-not-increasing",
        signal: Signal::Warn,
        about: "A call's progress stands still or goes back.",
        fix: "Raise `progress` with each notification, even if the total is unknown.",
        check: Check::Session(|evidence, sink| {
            let (session, mut latest) = (evidence.session, HashMap::default());
            for (frame, side, message) in
                evidence.messages().filter(|(.., message)| message.method == Some(Symbol::PROGRESS))
            {
                let Some(call) = message.call.filter(|&call| !sink.is_explained(session[call].request))
                else {
                    continue;
                };
                let Some(value) = evidence
                    .json_of(message.at)?
                    .and_then(|json| json.json().at(&["params", "progress"])?.as_f64())
                else {
                    continue;
                };
                // Each round starts over.
                let round = session
                    .details(call)
                    .map_or(0, |details| details.rounds.partition_point(|round| round.request < message.at));
                if let Some((earlier, before)) =
                    latest.insert((call, round), (frame, value)).filter(|earlier| earlier.1 >= value)
                {
                    sink.add(side, session[call].tool, [earlier, frame], || {
                        format!(
                            "The progress of {} went from {before} to {value}.",
                            evidence.name(&session[call])
                        )
                    });
                }
            }
            Ok(())
        }),
    },
    Rule {
        name: "cancel-unknown",
        signal: Signal::Warn,
        about: "A cancellation names a request that its sender never made.",
        fix: "Put the request's own id, in its own type, in `requestId`.",
        check: Check::Session(|evidence, sink| {
            let mut issued = None;
            let is_stray = |frame, message: &crate::session::Message| {
                message.method == Some(Symbol::CANCELLED)
                    && message.call.is_none()
                    && evidence.conversation(frame).opening.is_some()
            };
            for (frame, side, _) in evidence
                .messages()
                .filter(|(frame, _, message)| evidence.is_whole && is_stray(*frame, message))
            {
                let Some(id) = evidence
                    .json(frame)?
                    .and_then(|json| Some(json.json().at(&["params", "requestId"])?.canonical()))
                else {
                    continue;
                };
                let requests = || {
                    evidence
                        .messages()
                        .filter(|(.., message)| message.kind == Kind::Request)
                        .map(|(.., message)| message.id)
                };
                let issued = issued.get_or_insert_with(|| foldhash::HashSet::from_iter(requests()));
                if Id::known(&id, &evidence.session.symbols).is_none_or(|id| !issued.contains(&id)) {
                    sink.add(side, (), [frame], || {
                        format!(
                            "The {} cancelled the id {}, which no request had.",
                            side.name(),
                            text::excerpt(&id, 60)
                        )
                    });
                }
            }
            Ok(())
        }),
    },
];

fn shared_tokens(evidence: &Evidence<'_>, sink: &mut Sink) -> Result<()> {
    let session = evidence.session;
    for &(earlier, later) in session.shared_progress_tokens().iter().filter(|_| evidence.is_whole) {
        let (earlier, later) = (&session[earlier], &session[later]);
        if !sink.is_explained(later.request) && earlier.is_counted() {
            sink.explain(later.from, (), [earlier.request, later.request], || {
                format!(
                    "{} has the progress token of {}, which was still open.",
                    evidence.name(later),
                    evidence.name(earlier)
                )
            });
        }
    }
    Ok(())
}
