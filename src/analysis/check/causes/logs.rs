//! What a server's stderr says about a call that it does not answer.

use super::complaint::{Complaint, Topic};
use super::death;
use crate::analysis::check::diagnosis::Diagnosis;
use crate::analysis::check::evidence::Evidence;
use crate::analysis::check::mechanisms::last_words::{LastWords, Occasion};
use crate::analysis::check::quote::quoted;
use crate::session::{Call, FrameId, Kind};

/// What the server wrote while it should have been answering.
pub fn of_errors(evidence: &Evidence<'_>, call: &Call) -> Option<Diagnosis> {
    let session = evidence.session;
    let is_start =
        call.method.is_opening() && evidence.last_success.is_none_or(|success| success >= call.request);
    let start = if is_start { 0 } else { call.request.index() };
    let end = call.end.map_or(session.frame_count(), FrameId::index);
    let words = LastWords::among(session, start..end).ok()?;
    let occasion = if is_start { Occasion::SilentStart } else { Occasion::Running };
    let Some(meaning) = words.meaning(occasion) else {
        if let Some(line) = words.error_line() {
            let why =
                format!("The server logged {}, and never passed that error on as an answer.", quoted(line));
            return Some(Diagnosis::server(
                why,
                "Mend what it names, and answer with an error whenever a request fails.",
            ));
        }
        return death::container_without_stdin(&session.start).filter(|_| is_start);
    };
    if meaning.is_guess {
        let line = quoted(words.error_line().unwrap_or(&meaning.line));
        let why = format!("Its handler threw {line}, and the server swallowed that in place of answering.");
        return Some(Diagnosis::server(why, "Catch errors around each handler, and answer with an error."));
    }
    let line = quoted(&meaning.line);
    if is_start {
        return Some(Diagnosis {
            why: format!("The server wrote {line}. {}", meaning.diagnosis.why),
            ..meaning.diagnosis
        });
    }
    let why = format!(
        "The server only logged {line}, and never passed that on as an error. {}",
        meaning.diagnosis.why
    );
    Some(Diagnosis::server(
        why,
        format!("{} The server must also answer a request that fails.", meaning.diagnosis.fix),
    ))
}

/// A server that said goodbye after its last answer, and is still there.
pub fn of_farewell(evidence: &Evidence<'_>, call: &Call) -> Option<Diagnosis> {
    let session = evidence.session;
    let last_answer = evidence.last_answer()?;
    if last_answer > call.request {
        return None;
    }
    let words = LastWords::among(session, last_answer.index()..call.request.index()).ok()?;
    let line = words.last_line()?;
    if !Complaint(line.to_owned()).is_about(Topic::Farewell) {
        return None;
    }
    let why = format!(
        "Before that it wrote {}: it has shut itself down, as on an idle timeout, but its process lives on, \
         so the client takes it for running.",
        quoted(line)
    );
    Some(Diagnosis::server(
        why,
        "Keep serving until stdin closes, or really exit, so that the client notices.",
    ))
}

/// A sentence on the step that the server logged last, if it then fell silent for most of the wait.
pub fn describe_last_step(evidence: &Evidence<'_>, call: &Call) -> Option<String> {
    let session = evidence.session;
    let end = call.end.map_or(session.frame_count(), FrameId::index);
    let start = if call.method.is_opening() { 0 } else { call.request.index() };
    let words = LastWords::among(session, start..end).ok()?;
    let line = words.last_line()?;
    let frame = &session[words.frame_of(line)?];
    if frame.kind != Kind::Stderr {
        return None;
    }
    let time = frame.time.since(session[call.request].time);
    if time > session.duration(call, evidence.timing) / 2 {
        return None;
    }
    let step = Complaint(line.to_owned());
    let state = if step.is_about(Topic::Connecting) {
        "it is blocked connecting to something that is unreachable or does not reply"
    } else if step.is_about(Topic::Loading) {
        "it is still loading or scanning, which blocks the answer"
    } else if call.method.is_opening() {
        return None;
    } else {
        "it is stuck in that step, or the next"
    };
    Some(format!("Its last stderr line is {}, so {state}.", quoted(line)))
}
