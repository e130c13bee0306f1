//! Faults in the JSON-RPC around a message's params or result.

use crate::analysis::check::evidence::{Evidence, ParsedMessage};
use crate::analysis::check::reporter::Reporter;
use crate::analysis::check::{Check, Rule, Signal};
use crate::json::Type;
use crate::protocol::{Revision, Symbol};
use crate::session::{FrameFlags, FrameId, Kind};
use anyhow::Result;

pub const RULES: &[Rule] = &[RESPONSE_SHAPE, BATCH];

const RESPONSE_SHAPE: Rule = Rule {
    name: "response-shape",
    signal: Signal::Warn,
    about: "A response has both `result` and `error`, a result that is no object, or an error without an \
            integer `code` and a `message`.",
    fix: "Send either a result object, or an error with an integer code and a message; leave the other \
          member out.",
    check: Check::Message(response_shape),
};

fn response_shape(message: &ParsedMessage<'_>, reporter: &mut Reporter<'_>) {
    if message.kind != Kind::Response {
        return;
    }
    let problem = match (message.result, message.error) {
        (Some(_), Some(_)) => "has both a result and an error",
        (Some(result), None) if result.kind() != Type::Object => "has a result that is not an object",
        (None, Some(_)) if message.error_code().is_none() => "has an error without an integer code",
        (None, Some(error)) if error.str_at(&["message"]).is_none() => "has an error without a message",
        _ => return,
    };
    reporter.add_cause(message.from, problem, message.frames_with_request(), || {
        format!("The response to {} {problem}, which the SDKs reject.", message.describe())
    });
}

const BATCH: Rule = Rule {
    name: "batch",
    signal: Signal::Warn,
    about: "A batch is sent on 2025-06-18 or later, or holds `initialize`.",
    fix: "Send each message on its own.",
    check: Check::Session(batch),
};

fn batch(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    for frame in session.frame_ids().filter(|&frame| session[frame].flags.contains(FrameFlags::BATCH)) {
        let Some(side) = session[frame].from else { continue };
        let Some(problem) = batch_problem(evidence, frame) else { continue };
        // A batch of responses only follows from the batch of requests.
        let answers_explained_call = session
            .messages(frame)
            .filter(|message| message.kind == Kind::Response)
            .filter_map(|response| response.call)
            .any(|call| reporter.is_explained(session[call].request));
        if !answers_explained_call {
            reporter.add_cause(side, (), [frame], || {
                format!("The {} sent a batch, {problem}; the SDKs silently drop batches.", side.name())
            });
        }
    }
    Ok(())
}

fn batch_problem(evidence: &Evidence<'_>, batch: FrameId) -> Option<String> {
    if let Some(revision) = evidence.conversation(batch).revision()
        && revision >= Revision::Jun2025
    {
        return Some(format!("which {} does not allow", revision.name()));
    }
    let has_initialize =
        evidence.session.messages(batch).any(|message| message.method == Some(Symbol::INITIALIZE));
    has_initialize.then(|| "with initialize in it".to_owned())
}
