use super::prelude::*;

const EXTENSION: &str = "io.modelcontextprotocol/tasks";

pub const RULES: &[Rule] = &[
    Rule {
        name: "task-state-changed",
        signal: Signal::Warn,
        about: "A task leaves a terminal state (from 2025-11-25).",
        fix: "Keep a task that is completed, failed or cancelled as it is.",
        check: Check::Session(|evidence, sink| {
            let (session, mut ended) = (evidence.session, HashMap::default());
            for (frame, side, message) in evidence.messages().filter(|(.., message)| {
                matches!(
                    message.method,
                    Some(Symbol::TASKS_GET | Symbol::TASKS_CANCEL | Symbol::TASK_STATUS | Symbol::TASK_EVENT)
                )
            }) {
                let Some(call) = message.call.filter(|&call| {
                    session[call].flags.contains(CallFlags::TASK) && message.kind != Kind::Request
                }) else {
                    continue;
                };
                let status = |json: Json<'_>| {
                    Some(json.get("result").or(json.get("params"))?.str_at(&["status"])?.into_owned())
                };
                let Some(status) = evidence.json_of(message.at)?.and_then(|json| status(json.json())) else {
                    continue;
                };
                let is_terminal = matches!(&*status, "completed" | "failed" | "cancelled");
                // An answer to an earlier poll may still be on its way.
                let asked_at = || {
                    session
                        .rounds(call)
                        .into_iter()
                        .rfind(|round| round.response == Some(message.at))
                        .map(|round| round.request.frame)
                };
                match ended.get(&call) {
                    Some((earlier, before))
                        if *before != status && (is_terminal || asked_at() > Some(*earlier)) =>
                    {
                        sink.add(side, (), [*earlier, frame], || {
                            format!(
                                "The task of {} was {before}, and then {}.",
                                evidence.name(&session[call]),
                                text::excerpt(&status, 40)
                            )
                        });
                    }
                    None if is_terminal => _ = ended.insert(call, (frame, status)),
                    _ => {}
                }
            }
            Ok(())
        }),
    },
    Rule {
        name: "task-cancelled-wrongly",
        signal: Signal::Warn,
        about: "A task is cancelled with `notifications/cancelled` (from 2025-11-25).",
        fix: "Cancel a task with `tasks/cancel`.",
        check: Check::Session(|evidence, sink| {
            let session = evidence.session;
            let strays: Vec<_> = evidence
                .messages()
                .filter(|(.., message)| message.method == Some(Symbol::CANCELLED) && message.call.is_none())
                .collect();
            let tasks = session
                .calls()
                .filter(|(_, call)| !strays.is_empty() && call.flags.contains(CallFlags::TASK));
            let tasks: HashMap<_, _> = tasks
                .map(|(_, call)| ((call.conversation, call.from, session[call.request].id), call))
                .collect();
            for (frame, side, _) in strays {
                let id = evidence.json(frame)?.and_then(|json| {
                    crate::protocol::Id::known(
                        &json.json().at(&["params", "requestId"])?.canonical(),
                        &session.symbols,
                    )
                });
                let task = id
                    .and_then(|id| tasks.get(&(session.conversation_of(frame), side, id)))
                    .filter(|call| call.request < frame && call.end.is_none_or(|end| end > frame));
                if let Some(call) = task {
                    sink.add(side, (), [call.request, frame], || {
                        format!(
                            "{} had become a task, which notifications/cancelled does not stop.",
                            evidence.name(call)
                        )
                    });
                }
            }
            Ok(())
        }),
    },
    Rule {
        name: "task-support",
        signal: Signal::Warn,
        about: "A call goes against its tool's `execution.taskSupport` (2025-11-25).",
        fix: "Send `params.task` to tools that require it, and to no tool that forbids it.",
        check: Check::Message(|seen, sink| {
            let params =
                seen.request(Symbol::TOOLS_CALL).filter(|_| seen.revision == Some(Revision::Nov2025))?;
            let support =
                seen.evidence.definition(seen.call?)?.json.json().str_at(&["execution", "taskSupport"]);
            let problem = match (support.as_deref(), params.get("task").is_some()) {
                (Some("required"), false) => "runs only as a task, but was called plainly",
                (Some("forbidden") | None, true) => "does not run as a task, but was called as one",
                _ => return None,
            };
            sink.explain(Side::Client, seen.call?.tool, [seen.frame], || {
                format!("{} {problem}.", seen.name())
            })
        }),
    },
    Rule {
        name: "task-untagged",
        signal: Signal::Warn,
        about: "The result of `tasks/result` does not name its task (2025-11-25).",
        fix: "Put the task's id in `_meta[\"io.modelcontextprotocol/related-task\"]`.",
        check: Check::Message(|seen, sink| {
            seen.result_of(Symbol::TASKS_RESULT)
                .filter(|result| result.at(&["_meta", meta::RELATED_TASK]).is_none())?;
            sink.add(seen.from, (), [seen.frame], || {
                format!("The task result of {} lacks the related-task tag.", seen.name())
            })
        }),
    },
    Rule {
        name: "task-unwanted",
        signal: Signal::Warn,
        about: "A task handle goes to a client that did not declare the extension (2026-07-28).",
        fix: "Answer with a task only if the request declares the tasks extension.",
        check: Check::Message(|seen, sink| {
            seen.call
                .filter(|call| seen.is_modern() && call.flags.contains(CallFlags::TASK))
                .and(seen.result_of(Symbol::TOOLS_CALL))?;
            seen.conversation
                .client
                .capabilities
                .as_ref()
                .filter(|declared| declared.json().at(&["extensions", EXTENSION]).is_none())?;
            sink.explain(Side::Server, (), seen.frames(), || {
                format!("{} got a task handle, though the client did not declare {EXTENSION}.", seen.name())
            })
        }),
    },
];
