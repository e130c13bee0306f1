//! Tasks, as 2025-11-25 has them and as the later extension does. The call that started a task takes
//! in its polls and its outcome.

use super::Builder;
use super::requests::{Arrival, OpenRequest, Scope};
use crate::json::Json;
use crate::protocol::{Symbol, meta};
use crate::session::{CallFlags, CallId, MessageRef, Outcome, Round, Session, Side, Status};
use foldhash::HashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct TaskKey {
    scope: Scope,
    requester: Side,
    id: Symbol,
}

#[derive(Default)]
pub struct TaskIndex {
    calls: HashMap<TaskKey, CallId>,
    /// Status notifications that came before the response that hands over their task.
    early_statuses: HashMap<TaskKey, Vec<Arrival>>,
}

impl Builder {
    /// `holder` is any object with a `taskId`.
    fn task_key(
        &self,
        session: &mut Session,
        arrival: Arrival,
        requester: Side,
        holder: Json<'_>,
    ) -> Option<TaskKey> {
        let id = session.symbols.intern(&holder.str_at(&["taskId"])?);
        Some(TaskKey { scope: self.http.session_scope(arrival.exchange), requester, id })
    }

    /// Gives false if the response hands over no task after all.
    pub(super) fn begin_task(&mut self, session: &mut Session, call: CallId, arrival: Arrival) -> bool {
        let Some(response) = session.read_json(arrival.at) else { return false };
        let result = response.json().get("result").unwrap_or(Json::NULL);
        let task = result.get("task").unwrap_or(result);
        // A tool's own data may have a `task` too, but not a task's status.
        if task.get("status").is_none() {
            return false;
        }
        let Some(key) = self.task_key(session, arrival, arrival.from.other(), task) else { return false };
        self.tasks.calls.insert(key, call);
        session.call_mut(call).flags |= CallFlags::TASK;
        session.details_mut(call).task = Some(key.id);
        update_task(session, call, task, arrival);
        for early in self.tasks.early_statuses.remove(&key).unwrap_or_default() {
            let call = self.add_task_status(session, early);
            session.link_to_call(early.at, call);
        }
        true
    }

    /// The call whose task this request asks about.
    pub(super) fn polled_call(&mut self, session: &mut Session, arrival: Arrival) -> Option<CallId> {
        let request = session.read_json(arrival.at)?;
        let key = self.task_key(session, arrival, arrival.from, request.json().get("params")?)?;
        session.task_mentions.insert(arrival.at, key.id);
        self.tasks.calls.get(&key).copied()
    }

    /// Gives the call whose task this notification is about.
    pub(super) fn add_task_status(&mut self, session: &mut Session, arrival: Arrival) -> Option<CallId> {
        let notification = session.read_json(arrival.at)?;
        let task = notification.json().get("params")?;
        let key = self.task_key(session, arrival, arrival.from.other(), task)?;
        session.task_mentions.insert(arrival.at, key.id);
        let Some(&call) = self.tasks.calls.get(&key) else {
            self.tasks.early_statuses.entry(key).or_default().push(arrival);
            return None;
        };
        update_task(session, call, task, arrival);
        Some(call)
    }
}

/// `outcome` is that of the response itself.
pub fn add_poll_response(session: &mut Session, poll: OpenRequest, arrival: Arrival, outcome: Outcome) {
    if poll.method == Symbol::TASKS_RESULT {
        // This error may overtake the answer to `tasks/cancel`.
        if outcome == Outcome::Err && has_asked_to_cancel(session, poll.call) {
            session.settle(poll.call, Outcome::Cancelled, arrival.at);
        }
        if session[poll.call].status() != Status::Cancelled {
            end_task(session, poll.call, outcome, arrival.at);
        }
        take_result(session, poll.call, arrival);
        return;
    }
    let Some(response) = session.read_json(arrival.at) else { return };
    let Some(task) = response.json().get("result") else { return };
    update_task(session, poll.call, task, arrival);
    // In the extension the server only acknowledges, and the client need never ask again.
    if poll.method == Symbol::TASKS_CANCEL {
        session.settle(poll.call, Outcome::Cancelled, arrival.at);
    }
}

fn has_asked_to_cancel(session: &Session, call: CallId) -> bool {
    /// A task can have any number of polls, and a cancellation that is still open is among the last.
    const ROUNDS_SEARCHED: usize = 16;

    let is_open_cancel = |round: &Round| {
        round.response.is_none() && session.message(round.request).method == Some(Symbol::TASKS_CANCEL)
    };
    session
        .details(call)
        .is_some_and(|details| details.rounds.iter().rev().take(ROUNDS_SEARCHED).any(is_open_cancel))
}

/// For a message that names a task in its `_meta`.
pub fn note_related_task(session: &mut Session, arrival: Arrival) {
    let Some(message) = session.read_json(arrival.at) else { return };
    let Some(body) = message.json().get("params").or(message.json().get("result")) else { return };
    if let Some(id) = body.str_at(&["_meta", meta::RELATED_TASK, "taskId"]) {
        let id = session.symbols.intern(&id);
        session.task_mentions.insert(arrival.at, id);
    }
}

fn update_task(session: &mut Session, call: CallId, task: Json<'_>, arrival: Arrival) {
    let Some(outcome) = outcome_of(task) else { return };
    // A status that is repeated later knows less than the result did.
    if session.details_mut(call).answer.is_some() {
        return;
    }
    end_task(session, call, outcome, arrival.at);
    if task.get("result").is_some() || task.get("error").is_some() {
        take_result(session, call, arrival);
    }
}

/// How a task has ended, if it has.
fn outcome_of(task: Json<'_>) -> Option<Outcome> {
    match &*task.str_at(&["status"])? {
        "completed" if task.at(&["result", "isError"]).is_some_and(Json::is_true) => Some(Outcome::Err),
        "completed" => Some(Outcome::Ok),
        "failed" => Some(Outcome::Err),
        "cancelled" => Some(Outcome::Cancelled),
        _ => None,
    }
}

/// The call keeps the time at which it first ended, but takes the latest word on how.
fn end_task(session: &mut Session, call: CallId, outcome: Outcome, end: MessageRef) {
    session.settle(call, outcome, end);
    let call = session.call_mut(call);
    // That the server confirms a cancellation does not change its reason.
    if call.status() != outcome.status() {
        call.ending = Some(outcome);
    }
}

fn take_result(session: &mut Session, call: CallId, arrival: Arrival) {
    session.details_mut(call).answer = Some(arrival.at);
    session.call_mut(call).result_bytes = arrival.size;
}
