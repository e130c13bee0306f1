//! Results that break their tool's `outputSchema`.

use super::contracts::violation;
use crate::analysis::check::evidence::ParsedMessage;
use crate::analysis::check::reporter::Reporter;
use crate::analysis::check::schema::{Schema, Violation};
use crate::analysis::check::{Check, Rule, Signal};
use crate::json::Json;
use crate::protocol::Revision;
use crate::session::{Outcome, Side};

pub const RULES: &[Rule] = &[STRUCTURED_CONTENT_MISSING, STRUCTURED_CONTENT_INVALID, STRUCTURED_ERROR];

const STRUCTURED_CONTENT_MISSING: Rule = Rule {
    name: "structured-content-missing",
    signal: Signal::Warn,
    about: "A tool declares an `outputSchema`, but a successful result has no `structuredContent` (from \
            2025-06-18).",
    fix: "Return `structuredContent`, or remove the `outputSchema`.",
    check: Check::Message(structured_content_missing),
};

fn structured_content_missing(message: &ParsedMessage<'_>, reporter: &mut Reporter<'_>) {
    let Some(output) = tool_output(message, Outcome::Ok) else { return };
    if output.structured_content.is_none() {
        reporter.add_for_tool(message.call_name(), (), message.frames_with_request(), || {
            let name = message.describe();
            format!(
                "{name} declares an outputSchema, but its successful result has no structuredContent; the \
                 official SDK clients reject it."
            )
        });
    }
}

const STRUCTURED_CONTENT_INVALID: Rule = Rule {
    name: "structured-content-invalid",
    signal: Signal::Warn,
    about: "A successful result breaks the tool's `outputSchema` (from 2025-06-18).",
    fix: "Make the result and the `outputSchema` agree.",
    check: Check::Message(structured_content_invalid),
};

fn structured_content_invalid(message: &ParsedMessage<'_>, reporter: &mut Reporter<'_>) {
    let Some(violation) = output_violation(message, reporter, Outcome::Ok) else { return };
    reporter.add(Side::Server, message.tool(), message.frames_with_request(), || {
        let name = message.describe();
        format!(
            "The result of {name} breaks the outputSchema: {violation}. The official SDK clients reject it."
        )
    });
}

const STRUCTURED_ERROR: Rule = Rule {
    name: "structured-error",
    signal: Signal::Schema,
    about: "An error result has `structuredContent` that breaks the `outputSchema`. Validating clients have \
            rejected it.",
    fix: "Leave `structuredContent` out of error results.",
    check: Check::Message(structured_error),
};

fn structured_error(message: &ParsedMessage<'_>, reporter: &mut Reporter<'_>) {
    let Some(violation) = output_violation(message, reporter, Outcome::Err) else { return };
    reporter.add(Side::Server, message.tool(), message.frames_with_request(), || {
        let name = message.describe();
        format!(
            "The error result of {name} breaks the outputSchema: {violation}. It has been rejected by \
             validating clients, which hides the real error."
        )
    });
}

/// What a tool with an `outputSchema` returned.
struct ToolOutput<'a> {
    schema: &'a Schema,
    structured_content: Option<Json<'a>>,
}

/// `None` unless the message is the result of such a tool, and its call had this outcome.
fn tool_output<'a>(message: &ParsedMessage<'a>, outcome: Outcome) -> Option<ToolOutput<'a>> {
    let call = message.call?;
    if call.outcome() != outcome || !message.is_at_least(Revision::Jun2025) {
        return None;
    }
    let result = message.tool_result()?;
    let schema = message.evidence.tools.definition_for(message.session, call)?.output_schema()?;
    Some(ToolOutput { schema, structured_content: result.get("structuredContent") })
}

fn output_violation<'a>(
    message: &ParsedMessage<'a>,
    reporter: &mut Reporter<'_>,
    outcome: Outcome,
) -> Option<Violation<'a>> {
    if !message.evidence.has_values() {
        return None;
    }
    let output = tool_output(message, outcome)?;
    violation(message, reporter, output.schema, "structuredContent", output.structured_content?)
}
