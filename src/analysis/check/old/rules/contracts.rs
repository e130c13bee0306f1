use super::prelude::*;
use crate::analysis::check::contract::{self, Contract, Unusable};
use crate::session::ItemKind;
use mcpcap::Traits;

pub const RULES: &[Rule] = &[
    Rule {
        name: "input-schema-not-object",
        signal: Signal::Warn,
        about: "A tool's `inputSchema` is missing or not of type `object`, or its `properties` or `required` have the wrong form.",
        fix: "Give the tool an `inputSchema` with `\"type\":\"object\"`, even if it takes no arguments. `properties` is an object, and `required` a list of names.",
        check: Check::Tool(|tool| {
            Some(format!(
                "{} has {}; the SDKs reject the whole list for that.",
                tool.name,
                root_problem(tool.definition)?
            ))
        }),
    },
    Rule {
        name: "schema-unusable",
        signal: Signal::Schema,
        about: "A tool's schema is not valid JSON Schema, or cannot be checked offline at a bounded cost.",
        fix: "Correct the schema, keep its references inside it, and keep it simple.",
        check: Check::Tool(|tool| {
            root_problem(tool.definition).is_none().then_some(())?;
            ["inputSchema", "outputSchema"].into_iter().find_map(|key| {
                Some(match Contract::of(tool.definition.get(key)?.present()?).err()? {
                    Unusable::TooCostly => format!("The {key} of {} is too large or intricate, or refers outside itself, so nothing was checked against it.", tool.name),
                    Unusable::Unsound(cause) => format!("The {key} of {} is not a valid schema: {cause}.", tool.name),
                })
            })
        }),
    },
    Rule {
        name: "arguments-rejected",
        signal: Signal::Error,
        about: "A call failed, and its arguments break the tool's `inputSchema`.",
        fix: "Send what the schema asks for. If a model keeps getting it wrong, say so in the property's description.",
        check: Check::Message(|seen, sink| {
            let breach = arguments_breach(seen, true)?;
            sink.explain(
                Side::Client,
                seen.call?.tool,
                seen.call?.end.into_iter().chain([seen.frame]),
                || format!("{} failed, and its arguments break the inputSchema: {breach}.", seen.name()),
            )
        }),
    },
    Rule {
        name: "arguments-invalid",
        signal: Signal::Warn,
        about: "A call's arguments break the tool's `inputSchema`, though the call did not fail.",
        fix: "Send what the schema asks for, or widen the schema to what the server accepts.",
        check: Check::Message(|seen, sink| {
            let breach = arguments_breach(seen, false)?;
            sink.add(Side::Client, seen.call?.tool, [seen.frame], || {
                format!("The arguments of {} break the inputSchema: {breach}.", seen.name())
            })
        }),
    },
    Rule {
        name: "tool-unknown",
        signal: Signal::Error,
        about: "A call failed, and its tool was never listed.",
        fix: "Call a listed tool, and list the tools again after `notifications/tools/list_changed`.",
        check: Check::Message(|seen, sink| {
            let (session, call) = (
                seen.evidence.session,
                seen.request(Symbol::TOOLS_CALL)
                    .and(seen.call)
                    .filter(|call| call.outcome() == Outcome::Err)?,
            );
            let name = session.text(call.tool?);
            let is_listed = session.catalog.listing(ItemKind::Tool)?.is_whole()
                && session.catalog.unheeded_change(ItemKind::Tool).is_none();
            (is_listed
                && !seen.evidence.listings.contains_key(name)
                && session.answer(seen.message.call?).is_some())
            .then_some(())?;
            sink.explain(Side::Client, name, call.end.into_iter().chain([seen.frame]), || {
                let meant = contract::nearest(name, seen.evidence.listings.keys().map(String::as_str))
                    .map(|meant| format!("; {meant} may be meant"));
                format!("{} failed: the server lists no such tool{}.", seen.name(), meant.unwrap_or_default())
            })
        }),
    },
    Rule {
        name: "structured-content-missing",
        signal: Signal::Warn,
        about: "A tool declares an `outputSchema`, but a successful result has no `structuredContent` (from 2025-06-18).",
        fix: "Return `structuredContent`, or remove the `outputSchema`.",
        check: Check::Message(|seen, sink| {
            let (call, result) = structured_result(seen, Outcome::Ok)?;
            result.get("structuredContent").is_none().then_some(())?;
            sink.add(Side::Server, call.tool, seen.frames(), || format!("{} declares an outputSchema, but its successful result has no structuredContent; the official SDK clients reject it.", seen.name()))
        }),
    },
    Rule {
        name: "structured-content-invalid",
        signal: Signal::Warn,
        about: "A successful result breaks the tool's `outputSchema` (from 2025-06-18).",
        fix: "Make the result and the `outputSchema` agree.",
        check: Check::Message(|seen, sink| {
            let breach = result_breach(seen, Outcome::Ok)?;
            sink.add(Side::Server, seen.call?.tool, seen.frames(), || {
                format!(
                    "The result of {} breaks the outputSchema: {breach}. The official SDK clients reject it.",
                    seen.name()
                )
            })
        }),
    },
    Rule {
        name: "structured-error",
        signal: Signal::Schema,
        about: "An error result has `structuredContent` that breaks the `outputSchema`. Validating clients have rejected it.",
        fix: "Leave `structuredContent` out of error results.",
        check: Check::Message(|seen, sink| {
            let breach = result_breach(seen, Outcome::Err)?;
            sink.add(Side::Server, seen.call?.tool, seen.frames(), || format!("The error result of {} breaks the outputSchema: {breach}. It has been rejected by validating clients, which hides the real error.", seen.name()))
        }),
    },
];

fn root_problem(definition: Json<'_>) -> Option<String> {
    let Some(schema) = definition.get("inputSchema") else {
        let misspelt = definition
            .members()
            .map(|member| member.0)
            .find(|key| matches!(&**key, "input_schema" | "parameters" | "schema"));
        return Some(
            misspelt.map_or("no inputSchema".to_owned(), |key| format!("{key} in place of inputSchema")),
        );
    };
    if schema.str_at(&["type"]).is_none_or(|kind| kind != "object") {
        return Some("no inputSchema of type object".to_owned());
    }
    [("properties", Type::Object), ("required", Type::Array)].into_iter().find_map(|(key, kind)| {
        Some(format!("{} at inputSchema.{key}", short(schema.get(key).filter(|value| value.kind() != kind)?)))
    })
}

fn has_values(seen: &Seen<'_>) -> bool {
    !seen.evidence.session.start.traits.contains(Traits::STRUCTURE_ONLY)
}

fn arguments_breach(seen: &Seen<'_>, has_failed: bool) -> Option<String> {
    let params = seen.request(Symbol::TOOLS_CALL)?;
    // What HTTP refused never reached the tool.
    let was_refused = seen.evidence.session.answer(seen.message.call?).is_none() && has_failed;
    let call = seen.call.filter(|call| {
        call.request == seen.frame
            && (call.outcome() == Outcome::Err) == has_failed
            && !was_refused
            && has_values(seen)
    })?;
    seen.evidence
        .definition(call)?
        .input()?
        .breach("arguments", params.get("arguments").and_then(Json::present).unwrap_or(Json::EMPTY_OBJECT))
}

fn structured_result<'a>(seen: &Seen<'a>, outcome: Outcome) -> Option<(&'a crate::session::Call, Json<'a>)> {
    let (call, result) = seen
        .tool_result()
        .filter(|(call, _)| call.outcome() == outcome && seen.revision >= Some(Revision::Jun2025))?;
    seen.evidence.definition(call)?.output().map(|_| (call, result))
}

fn result_breach(seen: &Seen<'_>, outcome: Outcome) -> Option<String> {
    let (call, result) = structured_result(seen, outcome).filter(|_| has_values(seen))?;
    seen.evidence.definition(call)?.output()?.breach("structuredContent", result.get("structuredContent")?)
}
