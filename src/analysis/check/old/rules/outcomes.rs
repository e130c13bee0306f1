use super::prelude::*;
use crate::session::{Call, CallId};
use std::time::Duration;

/// How far after a request its circumstances are looked for.
const HORIZON: usize = 100_000;

/// How soon after the end of its input a server that exits has emptied its buffers.
const EXIT_FLUSH: Duration = Duration::from_millis(100);

pub const RULES: &[Rule] = &[
    Rule {
        name: "output-unflushed",
        signal: Signal::Pending,
        about: "A call hung, and its answer came out the moment that stdin closed.",
        fix: "Flush stdout after each message, and read stdin line by line; in Python, `print(…, flush=True)`.",
        check: Check::Session(unflushed),
    },
    Rule {
        name: "answer-on-stderr",
        signal: Signal::Pending,
        about: "A call hung, and its response is on stderr.",
        fix: "Write messages to stdout. If logging is redirected to stderr, keep the transport on the real stdout.",
        check: Check::Session(answers_on_stderr),
    },
    Rule {
        name: "late-result",
        signal: Signal::LateResult,
        about: "A result came after its requester had given up.",
        fix: "Give the client a longer timeout, or have it reset the timeout on progress.",
        check: Check::Session(|evidence, sink| {
            let session = evidence.session;
            for (id, call) in
                session.calls().filter(|(_, call)| call.flags.contains(CallFlags::LATE) && call.is_counted())
            {
                let Some((end, answer)) = call
                    .end
                    .zip(session.answer_frame(id))
                    .filter(|&(_, answer)| !session[answer].failed && !sink.is_explained(answer))
                else {
                    continue;
                };
                sink.explain(call.from, (call.method, call.tool), [call.request, end, answer], || {
                    let why = if call.outcome() == Outcome::TimedOut { " for a timeout" } else { "" };
                    let progress = if session.details(id).is_some_and(|details| details.latest_progress.is_some()) { ", although progress was arriving" } else { "" };
                    let (waited, more) = (evidence.between(call.request, end), evidence.between(end, answer));
                    format!("The {} cancelled {}{why} after {waited}{progress}. It succeeded {more} later, so the work was done and the result discarded.", call.from.name(), evidence.name(call))
                });
            }
            Ok(())
        }),
    },
    Rule {
        name: "call-hung",
        signal: Signal::Pending,
        about: "A call is slow and has no answer, or its requester gave up for a timeout and no result came later.",
        fix: "Answer every request, with an error if need be, and put a deadline on whatever the handler waits for.",
        check: Check::Session(hung),
    },
    Rule {
        name: "call-failed",
        signal: Signal::Error,
        about: "A call ended in a JSON-RPC error, a tool error or a broken stream, and no other rule says why.",
        fix: "Start from the error's text; `mcpsnoop show CAPTURE -f call:N`, with one of these frames for N, gives all that happened during the call.",
        check: Check::Session(|evidence, sink| {
            let session = evidence.session;
            for (id, call) in session
                .calls()
                .filter(|(_, call)| call.outcome() == Outcome::Err && call.method != Symbol::DISCOVER)
            {
                let was_retried =
                    call.method == Symbol::INITIALIZE && evidence.last_success > Some(call.request);
                let Some(end) = session
                    .answer_frame(id)
                    .or(call.end)
                    .filter(|_| !sink.is_explained(call.request) && !was_retried)
                else {
                    continue;
                };
                let side = if asks_amiss(evidence, id)? { call.from } else { call.from.other() };
                sink.add(side, (call.method, call.tool), [call.request, end], || {
                    let words =
                        match session.exchange_of(end).and_then(|exchange| exchange.status).filter(|_| {
                            session[end].kind != Kind::Event
                                && !session[end].failed
                                && !call.flags.contains(CallFlags::TASK)
                        }) {
                            Some(status) => format!("its HTTP exchange ended with {status} and no answer"),
                            None => quoted(&evidence.summary(end)),
                        };
                    let is_blind =
                        call.tool.is_some() && session.start.traits.contains(mcpcap::Traits::STRUCTURE_ONLY);
                    let doubt = if is_blind {
                        " This copy has no values, so the fault may also lie in the arguments."
                    } else {
                        ""
                    };
                    format!("{} failed: {words}.{doubt}", evidence.name(call))
                });
            }
            Ok(())
        }),
    },
];

/// Whether the error says that there is no such thing. A tool's schema decides that for a tool.
fn asks_amiss(evidence: &Evidence<'_>, id: CallId) -> Result<bool> {
    let call = &evidence.session[id];
    let Some((_, response)) = call.tool.is_none().then(|| evidence.response(id)).transpose()?.flatten()
    else {
        return Ok(false);
    };
    let method = evidence.session.text(call.method);
    Ok(match response.json().at(&["error", "code"]).map(Json::text) {
        Some("-32601") => Symbol::known(method).is_none(),
        Some("-32602" | "-32002") => matches!(call.method, Symbol::RESOURCES_READ | Symbol::PROMPTS_GET),
        _ => false,
    })
}

fn unflushed(evidence: &Evidence<'_>, sink: &mut Sink) -> Result<()> {
    let session = evidence.session;
    let closes_stdin = |event: &mcpcap::Body<'_>| matches!(event, mcpcap::Body::End(end) if end.stream == mcpcap::Stream::stdio(mcpcap::Channel::ClientToServer));
    let Some((closing, _)) = session.events().find(|(_, event)| closes_stdin(event)) else { return Ok(()) };
    let is_output =
        |frame: &FrameId| session[*frame].from == Some(Side::Server) && session[*frame].kind.is_message();
    let last_output = (0..closing.index()).rev().map(FrameId::at).find(is_output);
    let closed_at = session[closing].time;
    for (id, call) in
        session.calls().filter(|(_, call)| call.from == Side::Client && last_output < Some(call.request))
    {
        let has_waited = closed_at.since(session[call.request].time) > evidence.timing.slow;
        let came_at_once = |&answer: &FrameId| {
            answer > closing && !session[answer].failed && session[answer].time.since(closed_at) < EXIT_FLUSH
        };
        if let Some(answer) =
            session.answer_frame(id).filter(came_at_once).filter(|_| has_waited && call.is_counted())
        {
            sink.explain(Side::Server, (), [call.request, closing, answer], || {
                format!("{} had no answer for {}, and got it {} after the client closed stdin. It had most likely been waiting in a buffer.", evidence.name(call), evidence.between(call.request, closing), evidence.between(closing, answer))
            });
        }
    }
    Ok(())
}

fn answers_on_stderr(evidence: &Evidence<'_>, sink: &mut Sink) -> Result<()> {
    let session = evidence.session;
    let stderr = || session.frame_ids().filter(|&frame| session[frame].kind == Kind::Stderr);
    if stderr().next().is_none() {
        return Ok(());
    }
    let hung = session.calls().filter(|&(id, call)| {
        call.from == Side::Client
            && session.is_hung(call, evidence.timing)
            && session.answer_frame(id).is_none()
            && !sink.is_explained(call.request)
    });
    let owed: HashMap<_, _> =
        hung.filter_map(|(_, call)| Some((session[call.request].id.json(&session.symbols)?, call))).collect();
    for frame in stderr().take_while(|_| evidence.is_whole && !owed.is_empty()) {
        let line = evidence.bytes(frame)?;
        let response = Json::from_bytes(&line)
            .filter(|json| json.get("jsonrpc").is_some() && json.get("method").is_none());
        if let Some(call) =
            response.and_then(|json| owed.get(json.get("id")?.text())).filter(|call| call.request < frame)
        {
            sink.explain(Side::Server, (), [call.request, frame], || {
                format!(
                    "The response to {} was written to stderr, where no client reads it.",
                    evidence.name(call)
                )
            });
        }
    }
    Ok(())
}

fn hung(evidence: &Evidence<'_>, sink: &mut Sink) -> Result<()> {
    let session = evidence.session;
    let last_gap = session
        .events()
        .rev()
        .find(|(_, event)| matches!(event, mcpcap::Body::Gap(_)))
        .map(|gap| session.number(gap.0));
    let last_loss = session
        .damage
        .iter()
        .filter(|damage| damage.frames != Some(0))
        .map(|damage| damage.first_frame)
        .max()
        .max(last_gap);
    let is_hung = |call: &Call| {
        session.is_hung(call, evidence.timing)
            && call.method != Symbol::DISCOVER
            && last_loss < Some(session.number(call.request))
    };
    let asked_back: Vec<_> = session
        .calls()
        .filter(|(_, call)| call.from == Side::Server && call.outcome() != Outcome::Ok && is_hung(call))
        .map(|call| call.1)
        .collect();
    for (id, call) in session.calls().filter(|(_, call)| is_hung(call)) {
        let later = &asked_back[asked_back.partition_point(|other| other.request <= call.request)..];
        let awaited = later.first().filter(|other| {
            call.from == Side::Client
                && other.conversation == call.conversation
                && call.end.is_none_or(|end| other.request < end)
        });
        if sink.is_explained(call.request) || awaited.is_some_and(|other| sink.is_explained(other.request)) {
            continue;
        }
        let wait = || {
            let waited = units::duration(session.duration(call, evidence.timing));
            match call.end {
                Some(_) => format!(
                    "{} got no answer, and the {} gave up after {waited}",
                    evidence.name(call),
                    call.from.name()
                ),
                None => format!("{} has had no answer for {waited}", evidence.name(call)),
            }
        };
        let frames = call.end.into_iter().chain([call.request]);
        match awaited {
            Some(other) => {
                sink.explain(Side::Client, (call.tool, other.method), frames.chain([other.request]), || {
                    format!(
                        "{}: the server is waiting for the client to answer {}.",
                        wait(),
                        evidence.name(other)
                    )
                })
            }
            None => sink.add(call.from.other(), (call.method, call.tool), frames, || {
                format!("{}.{}", wait(), circumstances(evidence, id))
            }),
        };
    }
    Ok(())
}

fn circumstances(evidence: &Evidence<'_>, id: CallId) -> String {
    let (session, call) = (evidence.session, &evidence.session[id]);
    let since = (call.request.index()..call.end.map_or(session.frame_count(), FrameId::index))
        .take(HORIZON)
        .map(FrameId::at);
    let noted = |what: &str, frame: Option<FrameId>| {
        frame
            .map(|frame| {
                format!(
                    " {what}, {} in, was {}.",
                    evidence.between(call.request, frame),
                    quoted(&evidence.summary(frame))
                )
            })
            .unwrap_or_default()
    };
    let others = since
        .clone()
        .filter(|&frame| {
            session[frame].kind == Kind::Response && session[frame].from == Some(call.from.other())
        })
        .count();
    let alive = if others > 0 {
        format!(" The {} gave {} meanwhile.", call.from.other().name(), units::count(others, "other answer"))
    } else {
        String::new()
    };
    let progress = noted(
        "Its last progress",
        session.details(id).and_then(|details| Some(details.latest_progress?.frame)),
    );
    progress
        + &noted("The last stderr line", since.rev().find(|&frame| session[frame].kind == Kind::Stderr))
        + &alive
}
