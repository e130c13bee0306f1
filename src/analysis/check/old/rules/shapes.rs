use super::prelude::*;
use crate::session::ItemKind;

pub const RULES: &[Rule] = &[
    Rule {
        name: "response-shape",
        signal: Signal::Warn,
        about: "A response has both `result` and `error`, a result that is no object, or an error without an integer `code` and a `message`.",
        fix: "Send either a result object, or an error with an integer code and a message; leave the other member out.",
        check: Check::Message(|seen, sink| {
            let problem = match (
                seen.result.filter(|_| seen.message.kind == Kind::Response),
                seen.error.filter(|_| seen.message.kind == Kind::Response),
            ) {
                (Some(_), Some(_)) => "has both a result and an error",
                (Some(result), None) if result.kind() != Type::Object => "has a result that is not an object",
                (None, Some(error))
                    if error.get("code").is_none_or(|code| code.text().parse::<i64>().is_err()) =>
                {
                    "has an error without an integer code"
                }
                (None, Some(error)) if error.str_at(&["message"]).is_none() => {
                    "has an error without a message"
                }
                _ => return None,
            };
            sink.explain(seen.from, problem, seen.frames(), || {
                format!("The response to {} {problem}, which the SDKs reject.", seen.name())
            })
        }),
    },
    Rule {
        name: "params-shape",
        signal: Signal::Warn,
        about: "`params` is not an object.",
        fix: "Send params as an object, or leave them out.",
        check: Check::Message(|seen, sink| {
            let params = seen
                .params
                .filter(|params| params.kind() != Type::Object && seen.message.kind != Kind::Response)?;
            sink.explain(seen.from, (), [seen.frame], || {
                format!("{} has {} for its params, which must be an object.", seen.name(), short(params))
            })
        }),
    },
    Rule {
        name: "result-shape",
        signal: Signal::Warn,
        about: "The result of `initialize`, `ping`, a list or a tool lacks what it must have, or has it in the wrong form.",
        fix: "Give the result the members and types that the protocol's schema requires. Leave out what has no value, in place of null.",
        check: Check::Message(|seen, sink| {
            let result =
                seen.result_of(seen.message.method?).filter(|result| result.kind() == Type::Object)?;
            let lacks = |keys: &[&str]| {
                keys.iter()
                    .find(|key| result.get(key).and_then(Json::present).is_none())
                    .map(|key| format!("lacks {key}"))
            };
            let problem = match seen.message.method? {
                Symbol::INITIALIZE => lacks(&["protocolVersion", "capabilities", "serverInfo"])
                    .or_else(|| handshake_problem(result)),
                Symbol::PING if !seen.is_modern() => {
                    result.members().find(|member| member.0 != "_meta").map(|_| "is not empty".to_owned())
                }
                method => match ItemKind::listed_by(method) {
                    Some(kind) => {
                        let key = ["tools", "prompts", "resources", "resourceTemplates"][kind as usize];
                        lacks(&[key]).or_else(|| null_in_list(result, key))
                    }
                    None => content_problem(seen.tool_result()?.1),
                },
            }?;
            if seen.message.method == Some(Symbol::INITIALIZE) {
                sink.excuse(seen.frame);
            }
            sink.add(seen.from, (seen.message.method, seen.call?.tool), seen.frames(), || {
                format!("The result of {} {problem}.", seen.name())
            })
        }),
    },
    Rule {
        name: "batch",
        signal: Signal::Warn,
        about: "A batch is sent on 2025-06-18 or later, or holds `initialize`.",
        fix: "Send each message on its own.",
        check: Check::Session(|evidence, sink| {
            let session = evidence.session;
            for frame in session.frame_ids().filter(|&frame| session[frame].flags.contains(FrameFlags::BATCH))
            {
                let revision =
                    evidence.conversation(frame).revision().filter(|revision| *revision >= Revision::Jun2025);
                let opens = session.messages(frame).any(|message| message.method == Some(Symbol::INITIALIZE));
                let follows = session.messages(frame).any(|message| {
                    message.kind == Kind::Response
                        && message.call.is_some_and(|call| sink.is_explained(session[call].request))
                });
                let why = revision
                    .map(|revision| format!("which {} does not allow", revision.name()))
                    .or(opens.then(|| "with initialize in it".to_owned()));
                if let Some((side, why)) = session[frame].from.zip(why).filter(|_| !follows) {
                    sink.explain(side, (), [frame], || {
                        format!(
                            "The {} sent a batch, {why}; the SDKs drop batches without a word.",
                            side.name()
                        )
                    });
                }
            }
            Ok(())
        }),
    },
];

fn handshake_problem(result: Json<'_>) -> Option<String> {
    let identity = ["name", "version"].into_iter().find(|key| result.str_at(&["serverInfo", key]).is_none());
    let features = ["tools", "prompts", "resources", "logging", "completions", "tasks", "experimental"];
    identity.map(|key| format!("has no string at serverInfo.{key}")).or_else(|| {
        features.into_iter().find_map(|feature| {
            let value = result.at(&["capabilities", feature]).filter(|value| value.kind() != Type::Object)?;
            Some(format!("has {} at capabilities.{feature}, which must be an object", short(value)))
        })
    })
}

fn null_in_list(result: Json<'_>, key: &str) -> Option<String> {
    #[rustfmt::skip]
    const OPTIONAL: &[&str] = &[
        "nextCursor", "title", "description", "annotations", "outputSchema", "arguments", "mimeType", "icons", "_meta",
    ];
    let null_in = |holder: Json<'_>| {
        holder
            .members()
            .find(|(name, value)| value.present().is_none() && OPTIONAL.contains(&&**name))
            .map(|member| member.0.into_owned())
    };
    let in_items = || {
        result
            .get(key)?
            .elements()
            .enumerate()
            .find_map(|(index, item)| Some(format!("{key}[{index}].{}", null_in(item)?)))
    };
    Some(format!(
        "has null at {}; the TypeScript SDK rejects the whole list for that",
        null_in(result).or_else(in_items)?
    ))
}

fn content_problem(result: Json<'_>) -> Option<String> {
    let Some(content) = result.get("content") else {
        return result.get("structuredContent").is_none().then(|| "lacks content".to_owned());
    };
    if content.kind() != Type::Array {
        return Some("has content that is not an array".to_owned());
    }
    content.elements().enumerate().find_map(|(index, block)| {
        let needed: &[(&str, Type)] = match block.str_at(&["type"]).as_deref() {
            Some("text") => &[("text", Type::String)],
            Some("image" | "audio") => &[("data", Type::String), ("mimeType", Type::String)],
            Some("resource") => &[("resource", Type::Object)],
            Some("resource_link") => &[("uri", Type::String), ("name", Type::String)],
            _ => return Some(format!("has no known type at content[{index}]")),
        };
        if needed[0].0 == "data" && block.get("data").is_some_and(|data| data.text().starts_with("\"data:")) {
            return Some(format!("has a data: URL at content[{index}].data, which must be bare base64"));
        }
        let (key, kind) = needed.iter().find(|(key, kind)| block.get(key).map(Json::kind) != Some(*kind))?;
        Some(format!(
            "has no {} at content[{index}].{key}",
            if *kind == Type::String { "string" } else { "object" }
        ))
    })
}
