//! Messages whose members are missing or of the wrong type.

use crate::analysis::check::evidence::ParsedMessage;
use crate::analysis::check::quote::json_excerpt;
use crate::analysis::check::reporter::Reporter;
use crate::analysis::check::{Check, Rule, Signal};
use crate::json::{Json, Type};
use crate::protocol::Symbol;
use crate::session::Kind;

pub const RULES: &[Rule] = &[PARAMS_SHAPE, RESULT_SHAPE];

const PARAMS_SHAPE: Rule = Rule {
    name: "params-shape",
    signal: Signal::Warn,
    about: "`params` is not an object.",
    fix: "Send params as an object, or leave them out.",
    check: Check::Message(params_shape),
};

fn params_shape(message: &ParsedMessage<'_>, reporter: &mut Reporter<'_>) {
    let Some(params) = message.params else { return };
    if params.kind() == Type::Object || message.kind == Kind::Response {
        return;
    }
    reporter.add_cause(message.from, (), [message.frame], || {
        format!(
            "{} has {} for its params, which must be an object.",
            message.describe(),
            json_excerpt(params)
        )
    });
}

const RESULT_SHAPE: Rule = Rule {
    name: "result-shape",
    signal: Signal::Warn,
    about: "The result of `initialize`, `ping`, a list or a tool call lacks a required member, or has one \
            of the wrong type.",
    fix: "Give the result the members and types that the protocol's schema requires. Omit an optional \
          member instead of sending null.",
    check: Check::Message(result_shape),
};

fn result_shape(message: &ParsedMessage<'_>, reporter: &mut Reporter<'_>) {
    let Some(method) = message.method else { return };
    let Some(call) = message.call else { return };
    let Some(problem) = result_problem(message, method) else { return };
    if method == Symbol::INITIALIZE {
        // A client that leaves after this has not refused the version.
        reporter.mark_explained(message.frame);
    }
    reporter.add(message.from, (method, call.tool), message.frames_with_request(), || {
        format!("The result of {} {problem}.", message.describe())
    });
}

fn result_problem(message: &ParsedMessage<'_>, method: Symbol) -> Option<String> {
    let result = message.result_of(method)?;
    if result.kind() != Type::Object {
        return None;
    }
    match method {
        Symbol::INITIALIZE => initialize_problem(result),
        Symbol::PING if !message.is_modern() => {
            let has_members = result.members().any(|(key, _)| key != "_meta");
            has_members.then(|| "is not empty".to_owned())
        }
        Symbol::TOOLS_LIST => list_problem(result, "tools"),
        Symbol::PROMPTS_LIST => list_problem(result, "prompts"),
        Symbol::RESOURCES_LIST => list_problem(result, "resources"),
        Symbol::TEMPLATES_LIST => list_problem(result, "resourceTemplates"),
        _ => tool_result_problem(message.tool_result()?),
    }
}

fn is_missing_or_null(object: Json<'_>, key: &str) -> bool {
    object.get(key).and_then(Json::present).is_none()
}

fn initialize_problem(result: Json<'_>) -> Option<String> {
    for key in ["protocolVersion", "capabilities", "serverInfo"] {
        if is_missing_or_null(result, key) {
            return Some(format!("lacks {key}"));
        }
    }
    for key in ["name", "version"] {
        if result.str_at(&["serverInfo", key]).is_none() {
            return Some(format!("has no string at serverInfo.{key}"));
        }
    }
    for feature in ["tools", "prompts", "resources", "logging", "completions", "tasks", "experimental"] {
        if let Some(value) = result.at(&["capabilities", feature])
            && value.kind() != Type::Object
        {
            let value = json_excerpt(value);
            return Some(format!("has {value} at capabilities.{feature}, which must be an object"));
        }
    }
    None
}

fn list_problem(result: Json<'_>, items_key: &str) -> Option<String> {
    if is_missing_or_null(result, items_key) {
        return Some(format!("lacks {items_key}"));
    }
    let path = null_in_list(result, items_key)?;
    Some(format!("has null at {path}; the TypeScript SDK rejects the whole list for that"))
}

/// The path of the first optional member that is null, in a page of a list or in one of its items.
fn null_in_list(result: Json<'_>, items_key: &str) -> Option<String> {
    if let Some(key) = null_member(result) {
        return Some(key);
    }
    for (index, item) in result.get(items_key)?.elements().enumerate() {
        if let Some(key) = null_member(item) {
            return Some(format!("{items_key}[{index}].{key}"));
        }
    }
    None
}

fn null_member(object: Json<'_>) -> Option<String> {
    const OPTIONAL_KEYS: [&str; 9] = [
        "nextCursor",
        "title",
        "description",
        "annotations",
        "outputSchema",
        "arguments",
        "mimeType",
        "icons",
        "_meta",
    ];
    let (key, _) = object
        .members()
        .find(|(key, value)| value.kind() == Type::Null && OPTIONAL_KEYS.contains(&key.as_ref()))?;
    Some(key.into_owned())
}

fn tool_result_problem(result: Json<'_>) -> Option<String> {
    match result.get("content") {
        None if result.get("structuredContent").is_some() => None,
        None => Some("lacks content".to_owned()),
        Some(content) if content.kind() != Type::Array => Some("has content that is not an array".to_owned()),
        Some(content) => {
            content.elements().enumerate().find_map(|(index, block)| block_problem(index, block))
        }
    }
}

fn block_problem(index: usize, block: Json<'_>) -> Option<String> {
    let required: &[(&str, Type)] = match block.str_at(&["type"]).as_deref() {
        Some("text") => &[("text", Type::String)],
        Some("image" | "audio") => {
            if block.get("data").is_some_and(|data| data.text().starts_with("\"data:")) {
                return Some(format!("has a data: URL at content[{index}].data, which must be bare base64"));
            }
            &[("data", Type::String), ("mimeType", Type::String)]
        }
        Some("resource") => &[("resource", Type::Object)],
        Some("resource_link") => &[("uri", Type::String), ("name", Type::String)],
        _ => return Some(format!("has no known type at content[{index}]")),
    };
    for &(key, kind) in required {
        if block.get(key).map(Json::kind) != Some(kind) {
            let kind = if kind == Type::String { "string" } else { "object" };
            return Some(format!("has no {kind} at content[{index}].{key}"));
        }
    }
    None
}
