//! Which capability a request needs, and whether its receiver declared that.

use crate::json::Json;
use crate::protocol::Revision;

/// What a server declares if it runs calls of tools as tasks, on 2025-11-25.
pub const TOOL_TASKS: &str = "tasks.requests.tools.call";

/// The capability of the server that a method belongs to.
pub fn of_server_method(method: &str, revision: Revision) -> Option<&'static str> {
    Some(match method {
        "tools/call" | "tools/list" => "tools",
        "prompts/get" | "prompts/list" => "prompts",
        "resources/read" | "resources/list" | "resources/templates/list" => "resources",
        "resources/subscribe" => "resources.subscribe",
        "notifications/message" | "logging/setLevel" => "logging",
        "completion/complete" if revision >= Revision::Mar2025 => "completions",
        "tasks/list" if revision == Revision::Nov2025 => "tasks.list",
        "tasks/cancel" if revision == Revision::Nov2025 => "tasks.cancel",
        _ => return None,
    })
}

/// The first capability that a request of the server needs, and that is not among the client's.
pub fn missing_on_client(capabilities: Json<'_>, method: &str, params: Json<'_>) -> Option<&'static str> {
    let has = |key| params.get(key).and_then(Json::present).is_some();
    let mut needed = Vec::new();
    match method {
        "roots/list" => needed.push("roots"),
        "sampling/createMessage" => {
            needed.push("sampling");
            if has("tools") || has("toolChoice") {
                needed.push("sampling.tools");
            }
            if has("task") {
                needed.push("tasks.requests.sampling.createMessage");
            }
        }
        "elicitation/create" => {
            needed.push("elicitation");
            if params.str_at(&["mode"]).as_deref() == Some("url") {
                needed.push("elicitation.url");
            } else if is_declared(capabilities, "elicitation.url") {
                // A declaration that names no mode means forms.
                needed.push("elicitation.form");
            }
            if has("task") {
                needed.push("tasks.requests.elicitation.create");
            }
        }
        _ => {}
    }
    needed.into_iter().find(|capability| !is_declared(capabilities, capability))
}

/// `capability` is a path with dots.
pub fn is_declared(capabilities: Json<'_>, capability: &str) -> bool {
    let declaration = capability.split('.').try_fold(capabilities, Json::get);
    declaration.is_some_and(|value| !matches!(value.text(), "null" | "false"))
}
