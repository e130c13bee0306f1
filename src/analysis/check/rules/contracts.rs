//! The schemas of tools, and the calls that break them.

use crate::analysis::check::causes::complaint::{Complaint, Topic};
use crate::analysis::check::causes::{arguments, failure};
use crate::analysis::check::diagnosis::Diagnosis;
use crate::analysis::check::evidence::{ListedTool, ParsedMessage};
use crate::analysis::check::quote::quoted;
use crate::analysis::check::reporter::{Reporter, Wording};
use crate::analysis::check::schema::{Schema, Unusable, Violation, most_similar};
use crate::analysis::check::shape::{self, Basis};
use crate::analysis::check::{Check, Rule, Signal};
use crate::json::Json;
use crate::protocol::{Revision, Symbol};
use crate::session::{Call, ItemKind, Outcome, Session, Side};
use crate::text;

pub const RULES: &[Rule] =
    &[INPUT_SCHEMA_NOT_OBJECT, SCHEMA_UNUSABLE, ARGUMENTS_REJECTED, ARGUMENTS_INVALID, TOOL_UNKNOWN];

const INPUT_SCHEMA_NOT_OBJECT: Rule = Rule {
    name: "input-schema-not-object",
    signal: Signal::Warn,
    about: "A tool's `inputSchema` is missing or not of type `object`, or its `properties` or `required` \
            have the wrong form.",
    fix: "Give the tool an `inputSchema` with `\"type\":\"object\"`, even if it takes no arguments. \
          `properties` is an object, and `required` a list of names.",
    check: Check::Tool(input_schema_not_object),
};

fn input_schema_not_object(tool: &ListedTool<'_>, reporter: &mut Reporter<'_>) {
    if let Some(problem) = input_schema_problem(tool) {
        let message = format!("{} {problem}; the SDKs reject the whole list for that.", tool.name);
        tool.report(reporter, problem, message);
    }
}

fn input_schema_problem(tool: &ListedTool<'_>) -> Option<String> {
    let Some(schema) = tool.definition.get("inputSchema") else {
        let mut keys = tool.definition.members().map(|(key, _)| key);
        return Some(
            match keys.find(|key| matches!(key.as_ref(), "input_schema" | "parameters" | "schema")) {
                Some(misnamed) => format!("has {misnamed} in place of inputSchema"),
                None => "has no inputSchema".to_owned(),
            },
        );
    };
    let revision = tool.revision.unwrap_or(Revision::Nov2025);
    let mut problems = shape::problems("inputSchema", schema, &shape::TOOL_SCHEMA, revision);
    problems.retain(|problem| problem.basis == Basis::Specification);
    if problems.is_empty() { None } else { Some(shape::describe(&problems)) }
}

pub const SCHEMA_UNUSABLE: Rule = Rule {
    name: "schema-unusable",
    signal: Signal::Schema,
    about: "A tool's schema is not valid JSON Schema, refers outside itself, or is too large or complex to \
            check values against.",
    fix: "Correct the schema, keep its references inside it, and keep it simple.",
    check: Check::Tool(schema_unusable),
};

fn schema_unusable(tool: &ListedTool<'_>, reporter: &mut Reporter<'_>) {
    // That is reported by the rule above.
    if input_schema_problem(tool).is_some() {
        return;
    }
    let name = tool.name;
    for key in ["inputSchema", "outputSchema"] {
        let Some(schema) = tool.definition.get(key).and_then(Json::present) else { continue };
        // And that by `result-shape`.
        if key == "outputSchema" && !has_shape_of_output_schema(tool) {
            continue;
        }
        let problem = match Schema::compile(schema, tool.patterns) {
            Ok(_) => continue,
            Err(Unusable::TooCostly) => {
                "is too large or intricate, or refers outside itself, so nothing was checked against it"
                    .to_owned()
            }
            Err(Unusable::Invalid(cause)) => format!("is not a valid schema: {cause}"),
        };
        tool.report(reporter, (key, &problem), format!("The {key} of {name} {problem}."));
        return;
    }
}

fn has_shape_of_output_schema(tool: &ListedTool<'_>) -> bool {
    let revision = tool.revision.unwrap_or(Revision::Nov2025);
    let problems = shape::problems("", tool.definition, &shape::LISTED_TOOL, revision);
    !problems.iter().any(|problem| problem.path.starts_with("outputSchema"))
}

const ARGUMENTS_REJECTED: Rule = Rule {
    name: "arguments-rejected",
    signal: Signal::Error,
    about: "A call failed, and its arguments break the tool's `inputSchema`.",
    fix: "Send what the schema asks for. If a model keeps getting it wrong, say so in the property's \
          description.",
    check: Check::Message(arguments_rejected),
};

fn arguments_rejected(message: &ParsedMessage<'_>, reporter: &mut Reporter<'_>) {
    let Some(call) = started_tool_call(message) else { return };
    if !was_answered_with_failure(message, call) {
        return;
    }
    let Some(violation) = arguments_violation(message, reporter, call) else { return };
    let frames = [Some(message.frame), call.end].into_iter().flatten();
    reporter.add_cause(Side::Client, call.tool, frames, || {
        // The arguments need not be why it failed, so the server has its say.
        let error = message.call_answer().map(|answer| message.evidence.summary(answer)).unwrap_or_default();
        let name = message.describe();
        let violation = violation.to_string();
        let what = format!("{name} failed, and its arguments break the inputSchema: {violation}.");
        let definition = message.evidence.tools.definition_for(message.session, call);
        let schema = definition.and_then(|definition| definition.json().get("inputSchema"));
        let misplaced = schema.and_then(|schema| arguments::of_invalid(message.params?, schema));
        // The violation names an argument that is only misspelt.
        let misplaced = misplaced.filter(|_| !violation.contains("in its place"));
        match misplaced.or_else(|| failure::of_unrelated_error(message.evidence, message.call_id?)) {
            Some(diagnosis) => Wording::diagnosed(&what, &diagnosis),
            None if is_repeated_blindly(message) => {
                let why = "The server reports that as a JSON-RPC error, which clients keep from the model, \
                           and the same call came again.";
                Wording::diagnosed(
                    &what,
                    &Diagnosis::server(
                        why,
                        "Return invalid arguments as a result with `isError`, so that the model can correct \
                     itself.",
                    ),
                )
            }
            None => format!("{what} The server said {}.", quoted(&error)).into(),
        }
    });
}

/// Whether a request got a JSON-RPC error, and the next call is just the same.
fn is_repeated_blindly(request: &ParsedMessage<'_>) -> bool {
    let Some(id) = request.call_id else { return false };
    let Some((next, _)) = request.session.calls().nth(id.index() + 1) else { return false };
    let Ok(Some(params)) = request.session.payloads().params(next) else { return false };
    let is_same = params.json().get("arguments") == request.param("arguments");
    is_same && matches!(request.evidence.error_code(id), Ok(Some(_)))
}

const ARGUMENTS_INVALID: Rule = Rule {
    name: "arguments-invalid",
    signal: Signal::Warn,
    about: "A call's arguments break the tool's `inputSchema`, though the call did not fail.",
    fix: "Send what the schema asks for, or widen the schema to what the server accepts.",
    check: Check::Message(arguments_invalid),
};

fn arguments_invalid(message: &ParsedMessage<'_>, reporter: &mut Reporter<'_>) {
    /// A longer result is data, whatever words it holds.
    const SHORT_ERROR: usize = 300;

    let Some(call) = started_tool_call(message) else { return };
    if call.outcome() == Outcome::Err || message.session.trial(call).is_some() {
        return;
    }
    let Some(violation) = arguments_violation(message, reporter, call) else { return };
    reporter.add(Side::Client, call.tool, [message.frame], || {
        let what = format!("The arguments of {} break the inputSchema: {violation}.", message.describe());
        let Some(complaint) = message.call_id.map(|call| Complaint::of_call(message.evidence, call)) else {
            return what.into();
        };
        if complaint.0.len() > SHORT_ERROR || !complaint.is_about(Topic::Validation) {
            return Wording::from(what);
        }
        let why = format!(
            "The server says so, {}, but without `isError`, so the client takes that for a success.",
            quoted(&complaint.0)
        );
        Wording::diagnosed(
            &what,
            &Diagnosis::server(why, "Set `isError` on a result that reports a failure."),
        )
    });
}

fn started_tool_call<'a>(message: &ParsedMessage<'a>) -> Option<&'a Call> {
    if message.is_request(Symbol::TOOLS_CALL) { message.started_call() } else { None }
}

/// A call that HTTP refused has no answer, and never reached its tool.
fn was_answered_with_failure(message: &ParsedMessage<'_>, call: &Call) -> bool {
    let was_accepted =
        || message.session.exchange_of(call.request).is_some_and(|exchange| exchange.status == Some(200));
    call.outcome() == Outcome::Err && (message.call_answer().is_some() || was_accepted())
}

fn arguments_violation<'a>(
    request: &ParsedMessage<'a>,
    reporter: &mut Reporter<'_>,
    call: &Call,
) -> Option<Violation<'a>> {
    if !request.evidence.has_values() {
        return None;
    }
    let schema = request.evidence.tools.definition_for(request.session, call)?.input_schema()?;
    let arguments = request.param("arguments").and_then(Json::present).unwrap_or(Json::EMPTY_OBJECT);
    violation(request, reporter, schema, "arguments", arguments)
}

/// `key` is that of the member which holds `value`.
pub fn violation<'a>(
    message: &ParsedMessage<'_>,
    reporter: &mut Reporter<'_>,
    schema: &'a Schema,
    key: &'static str,
    value: Json<'_>,
) -> Option<Violation<'a>> {
    let Ok(violation) = schema.violation(key, value) else {
        let tool = text::excerpt(message.session.text(message.tool()?), 100);
        reporter.skip(
            format!("the {key} of {tool}"),
            "a value was too large or too deep to validate, or a pattern too costly",
        );
        return None;
    };
    violation
}

pub const TOOL_UNKNOWN: Rule = Rule {
    name: "tool-unknown",
    signal: Signal::Error,
    about: "A call failed, and its tool was never listed.",
    fix: "Call a listed tool, and list the tools again after `notifications/tools/list_changed`.",
    check: Check::Message(tool_unknown),
};

fn tool_unknown(message: &ParsedMessage<'_>, reporter: &mut Reporter<'_>) {
    let Some(call) = message.call else { return };
    if !message.is_request(Symbol::TOOLS_CALL) || !was_answered_with_failure(message, call) {
        return;
    }
    let Some(tool) = call.tool else { return };
    let name = message.session.text(tool);
    let tools = &message.evidence.tools;
    let is_on_purpose = message.session.trial(call).is_some();
    if tools.contains(name) || is_on_purpose || !has_current_tool_list(message.session) {
        return;
    }
    let frames = [Some(message.frame), call.end].into_iter().flatten();
    reporter.add_cause(Side::Client, name, frames, || {
        let hint = match tools
            .names()
            .find(|listed| name.ends_with(listed))
            .or_else(|| most_similar(name, tools.names()))
        {
            Some(meant) if name.ends_with(meant) => {
                format!("; the client did not take its own prefix off {meant}")
            }
            Some(meant) => format!("; {meant} may be meant"),
            None => String::new(),
        };
        format!("{} failed: the server lists no such tool{hint}.", message.describe())
    });
}

fn has_current_tool_list(session: &Session) -> bool {
    let has_all_pages = session.catalog.listing(ItemKind::Tool).is_some_and(|listing| listing.is_whole());
    has_all_pages && session.catalog.ignored_change(ItemKind::Tool).is_none()
}
