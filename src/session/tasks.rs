//! Tasks, in both designs. The call that started a task takes in its polls and its outcome.

use super::http::Scope;
use super::pairing::{Arrival, Open};
use super::{CallFlags, CallId, Message, MessageRef, Outcome, Session, Side, Status};
use crate::json::Json;
use crate::protocol::{Symbol, meta};
use foldhash::HashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct TaskKey {
    scope: Scope,
    requester: Side,
    id: Symbol,
}

#[derive(Default)]
pub struct Tasks {
    calls: HashMap<TaskKey, CallId>,
    /// Status notifications can come before the handle does.
    early: HashMap<TaskKey, Vec<Arrival>>,
    /// Messages that name a task without being part of its call.
    mentions: HashMap<MessageRef, Symbol>,
}

/// What a task object says of how it ended, if it has.
fn outcome_of(task: Json<'_>) -> Option<Outcome> {
    match &*task.str_at(&["status"])? {
        "completed" if task.at(&["result", "isError"]).is_some_and(Json::is_true) => Some(Outcome::Err),
        "completed" => Some(Outcome::Ok),
        "failed" => Some(Outcome::Err),
        "cancelled" => Some(Outcome::Cancelled),
        _ => None,
    }
}

impl Session {
    /// The task that a message is part of, or names.
    pub fn task_of(&self, message: &Message) -> Option<Symbol> {
        let mentioned = |at| self.tasks.mentions.get(&at).copied();
        let of_call = |call: CallId| {
            self.details(call).and_then(|details| details.task).or(mentioned(self[call].request_ref()))
        };
        mentioned(message.at).or_else(|| of_call(message.call?))
    }

    fn task_key(&mut self, arrival: Arrival, requester: Side, task: Json<'_>) -> Option<TaskKey> {
        let id = self.symbols.intern(&task.str_at(&["taskId"])?);
        Some(TaskKey { scope: self.http.session_of(arrival.exchange), requester, id })
    }

    /// Gives false if the result holds no handle after all.
    pub(super) fn begin_task(&mut self, call: CallId, arrival: Arrival) -> bool {
        let Some(response) = self.read_json(arrival.at) else { return false };
        let result = response.json().get("result").unwrap_or(Json::NULL);
        let task = result.get("task").unwrap_or(result);
        // A tool's own data may have a `task` too, but not a task's status.
        let key = self.task_key(arrival, arrival.from.other(), task).filter(|_| task.get("status").is_some());
        let Some(key) = key else { return false };
        self.tasks.calls.insert(key, call);
        self.calls[call.index()].flags |= CallFlags::TASK;
        self.details_mut(call).task = Some(key.id);
        self.update_task(call, task, arrival);
        for early in self.tasks.early.remove(&key).unwrap_or_default() {
            let call = self.add_task_status(early);
            match self.batches.get_mut(&early.at.frame) {
                Some(members) => members[usize::from(early.at.member)].call = call,
                None => self.frames[early.at.frame.index()].call = call,
            }
        }
        true
    }

    pub(super) fn polled_call(&mut self, arrival: Arrival) -> Option<CallId> {
        let request = self.read_json(arrival.at)?;
        let key = self.task_key(arrival, arrival.from, request.json().get("params")?)?;
        self.tasks.mentions.insert(arrival.at, key.id);
        self.tasks.calls.get(&key).copied()
    }

    pub(super) fn add_poll_response(&mut self, poll: Open, arrival: Arrival, failed: bool) {
        if poll.method == Symbol::TASKS_RESULT {
            if self[poll.call].status() != Status::Cancelled {
                self.end_task(poll.call, if failed { Outcome::Err } else { Outcome::Ok }, arrival.at);
            }
            return self.take_task_result(poll.call, arrival);
        }
        let response = self.read_json(arrival.at);
        let Some(task) = response.as_ref().and_then(|response| response.json().get("result")) else { return };
        self.update_task(poll.call, task, arrival);
        // The extension only acknowledges, and the client need never ask again.
        if poll.method == Symbol::TASKS_CANCEL {
            self.settle(poll.call, Outcome::Cancelled, arrival.at);
        }
    }

    pub(super) fn add_task_status(&mut self, arrival: Arrival) -> Option<CallId> {
        let notification = self.read_json(arrival.at)?;
        let task = notification.json().get("params")?;
        let key = self.task_key(arrival, arrival.from.other(), task)?;
        self.tasks.mentions.insert(arrival.at, key.id);
        let Some(&call) = self.tasks.calls.get(&key) else {
            self.tasks.early.entry(key).or_default().push(arrival);
            return None;
        };
        self.update_task(call, task, arrival);
        Some(call)
    }

    fn update_task(&mut self, call: CallId, task: Json<'_>, arrival: Arrival) {
        let Some(outcome) = outcome_of(task) else { return };
        // A status that is repeated later knows less than the result did.
        if self.details_mut(call).answer.is_none() {
            self.end_task(call, outcome, arrival.at);
            if task.get("result").or(task.get("error")).is_some() {
                self.take_task_result(call, arrival);
            }
        }
    }

    fn end_task(&mut self, call: CallId, outcome: Outcome, end: MessageRef) {
        self.settle(call, outcome, end);
        let call = &mut self.calls[call.index()];
        // That the server confirms a cancellation does not change its reason.
        if call.status() != outcome.status() {
            call.ending = Some(outcome);
        }
    }

    fn take_task_result(&mut self, call: CallId, arrival: Arrival) {
        self.details_mut(call).answer = Some(arrival.at);
        self.calls[call.index()].result_bytes = arrival.size;
    }

    pub(super) fn relate_to_task(&mut self, arrival: Arrival) -> Option<()> {
        let message = self.read_json(arrival.at)?;
        let body = message.json().get("params").or(message.json().get("result"))?;
        let id = self.symbols.intern(&body.str_at(&["_meta", meta::RELATED_TASK, "taskId"])?);
        self.tasks.mentions.insert(arrival.at, id);
        Some(())
    }
}
