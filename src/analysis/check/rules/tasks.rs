//! Calls that run as tasks.

use crate::analysis::check::evidence::{Evidence, IndexedMessage, ParsedMessage, capabilities};
use crate::analysis::check::reporter::{Reporter, Wording};
use crate::analysis::check::{Check, Rule, Signal};
use crate::json::Json;
use crate::protocol::meta::TASKS_EXTENSION;
use crate::protocol::{Id, Revision, Symbol, meta};
use crate::session::{
    Call, CallFlags, CallId, ConversationId, FrameId, Kind, MessageRef, Outcome, Session, Side,
};
use crate::text;
use anyhow::Result;
use foldhash::HashMap;

pub const RULES: &[Rule] =
    &[TASK_STATE_CHANGED, TASK_CANCELLED_WRONGLY, TASK_SUPPORT, TASK_UNTAGGED, TASK_UNWANTED];

const TASK_STATE_CHANGED: Rule = Rule {
    name: "task-state-changed",
    signal: Signal::Warn,
    about: "A task leaves a terminal state (from 2025-11-25).",
    fix: "Keep a task that is completed, failed or cancelled as it is.",
    check: Check::Session(task_state_changed),
};

fn task_state_changed(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    if !session.calls().any(|(_, call)| call.flags.contains(CallFlags::TASK)) {
        return Ok(());
    }
    let mut endings = HashMap::<CallId, TaskEnding>::default();
    for message in evidence.messages().filter(may_hold_task_status) {
        let Some(call) = message.call else { continue };
        if !session[call].flags.contains(CallFlags::TASK) {
            continue;
        }
        let Some(json) = evidence.json(message.at)? else { continue };
        let Some(status) = task_status(json.json()) else { continue };
        let is_terminal = matches!(status.as_str(), "completed" | "failed" | "cancelled");

        let Some(ending) = endings.get(&call) else {
            if is_terminal {
                endings.insert(call, TaskEnding { frame: message.frame, status });
            }
            continue;
        };
        if status == ending.status {
            continue;
        }
        // The answer to a poll from before the ending may still say that the task runs.
        if is_terminal || answers_poll_after(session, call, message.at, ending.frame) {
            reporter.add(message.from, (), [ending.frame, message.frame], || {
                let name = evidence.describe_call(&session[call]);
                format!("The task of {name} was {}, and then {}.", ending.status, text::excerpt(&status, 40))
            });
        }
    }
    Ok(())
}

/// The first terminal status of a task.
struct TaskEnding {
    frame: FrameId,
    status: String,
}

fn may_hold_task_status(message: &IndexedMessage) -> bool {
    const METHODS: [Symbol; 4] =
        [Symbol::TASKS_GET, Symbol::TASKS_CANCEL, Symbol::TASK_STATUS, Symbol::TASK_EVENT];
    message.kind != Kind::Request && message.method.is_some_and(|method| METHODS.contains(&method))
}

fn task_status(message: Json<'_>) -> Option<String> {
    let task = message.get("result").or(message.get("params"))?;
    Some(task.str_at(&["status"])?.into_owned())
}

/// Whether a message answers a poll that was sent after `frame`.
fn answers_poll_after(session: &Session, call: CallId, message: MessageRef, frame: FrameId) -> bool {
    session.round_with(call, message).is_some_and(|poll| poll.request.frame > frame)
}

const TASK_CANCELLED_WRONGLY: Rule = Rule {
    name: "task-cancelled-wrongly",
    signal: Signal::Warn,
    about: "A task is cancelled with `notifications/cancelled` (from 2025-11-25).",
    fix: "Cancel a task with `tasks/cancel`.",
    check: Check::Session(task_cancelled_wrongly),
};

fn task_cancelled_wrongly(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    let cancellations: Vec<_> =
        evidence.messages_with(Symbol::CANCELLED).filter(|message| message.call.is_none()).collect();
    if cancellations.is_empty() {
        return Ok(());
    }
    let mut tasks = HashMap::<(ConversationId, Side, Id), &Call>::default();
    for (_, call) in session.calls().filter(|(_, call)| call.flags.contains(CallFlags::TASK)) {
        tasks.insert((call.conversation, call.from, session.request_id(call)), call);
    }
    for IndexedMessage { frame, at, from, .. } in cancellations {
        let Some(id) = evidence.cancelled_id(at)? else { continue };
        let Some(id) = Id::known(&id, &session.symbols) else { continue };
        let Some(call) = tasks.get(&(session.conversation_of(frame), from, id)) else { continue };
        let was_running = call.request < frame && call.end.is_none_or(|end| end > frame);
        if was_running {
            reporter.add(from, (), [call.request, frame], || {
                let name = evidence.describe_call(call);
                format!("{name} had become a task, which notifications/cancelled does not stop.")
            });
        }
    }
    Ok(())
}

const TASK_SUPPORT: Rule = Rule {
    name: "task-support",
    signal: Signal::Warn,
    about: "A call goes against its tool's `execution.taskSupport`, or a tool requires tasks that its \
            server did not declare (2025-11-25).",
    fix: "Send `params.task` to tools that require it, and to no tool that forbids it.",
    check: Check::Message(task_support),
};

fn task_support(message: &ParsedMessage<'_>, reporter: &mut Reporter<'_>) {
    if !message.is_request(Symbol::TOOLS_CALL) || message.revision != Some(Revision::Nov2025) {
        return;
    }
    let Some(call) = message.call else { return };
    let Some(definition) = message.evidence.tools.definition_for(message.session, call) else { return };
    let support = definition.task_support.as_deref();
    let asks_for_task = message.param("task").and_then(Json::present).is_some();
    let is_required = support == Some("required");

    // Without the capability no client may ask for a task, whatever the tool says.
    if message.evidence.server_lacks(message.conversation, capabilities::TOOL_TASKS) {
        if is_required && !asks_for_task && call.outcome() == Outcome::Err {
            reporter.add_cause(Side::Server, (), [message.frame], || {
                let name = message.describe();
                let capability = capabilities::TOOL_TASKS;
                let problem =
                    format!("{name} runs only as a task, but the server did not declare {capability}.");
                Wording::with_fix(
                    problem,
                    "Declare the capability, or let the tool run without a task.".to_owned(),
                )
            });
        }
        return;
    }
    let problem = match support {
        Some("required") if !asks_for_task => "runs only as a task, but was called without params.task",
        Some("forbidden") | None if asks_for_task => "does not run as a task, but was called as one",
        _ => return,
    };
    reporter
        .add_cause(Side::Client, call.tool, [message.frame], || format!("{} {problem}.", message.describe()));
}

const TASK_UNTAGGED: Rule = Rule {
    name: "task-untagged",
    signal: Signal::Warn,
    about: "The result of `tasks/result` does not name its task (2025-11-25).",
    fix: "Put the task's id in `_meta[\"io.modelcontextprotocol/related-task\"]`.",
    check: Check::Message(task_untagged),
};

fn task_untagged(message: &ParsedMessage<'_>, reporter: &mut Reporter<'_>) {
    let Some(result) = message.result_of(Symbol::TASKS_RESULT) else { return };
    if result.at(&["_meta", meta::RELATED_TASK]).is_none() {
        reporter.add(message.from, (), [message.frame], || {
            format!("The task result of {} lacks the related-task tag.", message.describe())
        });
    }
}

const TASK_UNWANTED: Rule = Rule {
    name: "task-unwanted",
    signal: Signal::Warn,
    about: "A task handle goes to a client that did not declare the extension (2026-07-28).",
    fix: "Answer with a task only if the request declares the tasks extension.",
    check: Check::Message(task_unwanted),
};

fn task_unwanted(message: &ParsedMessage<'_>, reporter: &mut Reporter<'_>) {
    let is_task = message.call.is_some_and(|call| call.flags.contains(CallFlags::TASK));
    if !is_task || !message.is_modern() || message.result_of(Symbol::TOOLS_CALL).is_none() {
        return;
    }
    let Some(capabilities) = &message.conversation.client.capabilities else { return };
    if capabilities.json().at(&["extensions", TASKS_EXTENSION]).is_none() {
        reporter.add_cause(Side::Server, (), message.frames_with_request(), || {
            let name = message.describe();
            format!("{name} got a task handle, though the client did not declare {TASKS_EXTENSION}.")
        });
    }
}
