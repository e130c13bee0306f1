//! The params and the result of each method.

use super::catalog::{LISTED_TOOL, PROMPT, TEMPLATE};
use super::content::{BLOCK, DESCRIPTION, NAME, RESOURCE, RESOURCE_CONTENTS, ROLE, TITLE, URI};
use super::inputs::{self, STRUCTURED_CONTENT};
use super::notation::Shape::{
    AllOf, Any, AnyOf, Array, Boolean, Count, Empty, ForSdks, Integer, Map, Null, Number, Object, ShortArray,
    Tagged, Text, Word,
};
use super::notation::{Field, ID, OBJECT, Shape, TEXTS, optional, required};
use super::parties::{
    AS_TASK, CLIENT_CAPABILITIES, IMPLEMENTATION, LOG_LEVEL, NOTIFICATION_META, REQUEST_META, RESULT_META,
    SERVER_CAPABILITIES,
};
use crate::protocol::Revision::{self, Jul2026, Jun2025, Mar2025, Nov2024, Nov2025};

pub struct Method {
    name: &'static str,
    pub params: Shape,
    pub result: Shape,
    /// The first and the last revision that have it.
    first: Revision,
    last: Revision,
}

/// `None` if the revision has no such method.
pub fn method(name: &str, revision: Revision) -> Option<&'static Method> {
    METHODS.iter().find(|method| method.name == name && (method.first..=method.last).contains(&revision))
}

const fn request(name: &'static str, params: Shape, result: Shape) -> Method {
    Method { name, params, result, first: Nov2024, last: Jul2026 }
}

const fn notification(name: &'static str, params: Shape) -> Method {
    request(name, params, Any)
}

impl Method {
    const fn since(self, first: Revision) -> Self {
        Self { first, ..self }
    }

    const fn until(self, last: Revision) -> Self {
        Self { last, ..self }
    }
}

static METHODS: &[Method] = &[
    request("tools/call", TOOL_PARAMS, TOOL_RESULT),
    request("tools/list", PAGE_PARAMS, TOOLS),
    request("prompts/list", PAGE_PARAMS, PROMPTS),
    request("prompts/get", PROMPT_PARAMS, PROMPT_RESULT),
    request("resources/list", PAGE_PARAMS, RESOURCES),
    request("resources/templates/list", PAGE_PARAMS, TEMPLATES),
    request("resources/read", READ_PARAMS, READ_RESULT),
    request("completion/complete", COMPLETION_PARAMS, COMPLETION_RESULT),
    // Up to 2025-11-25.
    request("initialize", INITIALIZE_PARAMS, INITIALIZE_RESULT).until(Nov2025),
    request("ping", NO_PARAMS, AllOf(&[Object(&[RESULT_META]), Empty])).until(Nov2025),
    request("logging/setLevel", Object(&[required("level", LOG_LEVEL), REQUEST_META]), DONE).until(Nov2025),
    request("resources/subscribe", Object(&[URI, REQUEST_META]), DONE).until(Nov2025),
    request("resources/unsubscribe", Object(&[URI, REQUEST_META]), DONE).until(Nov2025),
    request("roots/list", NO_PARAMS, inputs::ROOTS_RESULT).until(Nov2025),
    request("sampling/createMessage", inputs::SAMPLING_PARAMS, inputs::SAMPLING_RESULT).until(Nov2025),
    request("elicitation/create", inputs::ELICITATION_PARAMS, inputs::ELICITATION_RESULT)
        .since(Jun2025)
        .until(Nov2025),
    notification("notifications/initialized", NO_NEWS).until(Nov2025),
    notification("notifications/roots/list_changed", NO_NEWS).until(Nov2025),
    // Only 2025-11-25.
    request("tasks/get", TASK_PARAMS, TASK).since(Nov2025).until(Nov2025),
    request("tasks/cancel", TASK_PARAMS, TASK).since(Nov2025).until(Nov2025),
    request("tasks/result", TASK_PARAMS, Object(&[RESULT_META])).since(Nov2025).until(Nov2025),
    request("tasks/list", PAGE_PARAMS, TASKS).since(Nov2025).until(Nov2025),
    notification("notifications/tasks/status", TASK).since(Nov2025).until(Nov2025),
    notification("notifications/elicitation/complete", ELICITATION_END).since(Nov2025).until(Nov2025),
    // From 2026-07-28, with its extension for tasks.
    request("server/discover", NO_PARAMS, DISCOVER_RESULT).since(Jul2026),
    request("subscriptions/listen", Object(&[FILTER, REQUEST_META]), Object(&[RESULT_META])).since(Jul2026),
    notification("notifications/subscriptions/acknowledged", Object(&[FILTER, NOTIFICATION_META]))
        .since(Jul2026),
    request("tasks/get", TASK_PARAMS, TASK_HANDLE).since(Jul2026),
    request("tasks/update", Object(&[TASK_ID, INPUT_RESPONSES, REQUEST_META]), OBJECT).since(Jul2026),
    request("tasks/cancel", TASK_PARAMS, OBJECT).since(Jul2026),
    notification("notifications/tasks", TASK_HANDLE).since(Jul2026),
    // The other notifications.
    notification("notifications/progress", PROGRESS),
    notification("notifications/cancelled", CANCELLATION),
    notification("notifications/message", LOG_MESSAGE),
    notification("notifications/resources/updated", Object(&[URI, NOTIFICATION_META])),
    notification("notifications/resources/list_changed", NO_NEWS),
    notification("notifications/tools/list_changed", NO_NEWS),
    notification("notifications/prompts/list_changed", NO_NEWS),
];

const NO_PARAMS: Shape = Object(&[REQUEST_META]);
const NO_NEWS: Shape = Object(&[NOTIFICATION_META]);
const DONE: Shape = AllOf(&[Object(&[RESULT_META]), ForSdks(&Empty)]);

const INITIALIZE_PARAMS: Shape = Object(&[
    required("protocolVersion", Text),
    required("capabilities", CLIENT_CAPABILITIES),
    required("clientInfo", IMPLEMENTATION),
    REQUEST_META,
]);

const INITIALIZE_RESULT: Shape = Object(&[
    required("protocolVersion", Text),
    required("capabilities", SERVER_CAPABILITIES),
    required("serverInfo", IMPLEMENTATION),
    optional("instructions", Text),
    RESULT_META,
]);

const DISCOVER_RESULT: Shape = Object(&[
    required("supportedVersions", TEXTS),
    required("capabilities", SERVER_CAPABILITIES),
    optional("instructions", Text),
    RESULT_META,
]);

pub const RESULT_TYPE: Shape =
    Object(&[required("resultType", Word(&["complete", "input_required", "task"]))]);

/// What discovery, lists and reads add to their results on 2026-07-28.
pub const CACHE_HINTS: Shape =
    Object(&[required("ttlMs", Count), required("cacheScope", Word(&["public", "private"]))]);

const PAGE_PARAMS: Shape = Object(&[optional("cursor", Text), REQUEST_META]);
const NEXT_CURSOR: Field = optional("nextCursor", Text);

const TOOLS: Shape = Object(&[required("tools", Array(&LISTED_TOOL)), NEXT_CURSOR, RESULT_META]);
const PROMPTS: Shape = Object(&[required("prompts", Array(&PROMPT)), NEXT_CURSOR, RESULT_META]);
const RESOURCES: Shape = Object(&[required("resources", Array(&RESOURCE)), NEXT_CURSOR, RESULT_META]);
const TEMPLATES: Shape = Object(&[required("resourceTemplates", Array(&TEMPLATE)), NEXT_CURSOR, RESULT_META]);
const TASKS: Shape = Object(&[required("tasks", Array(&TASK)), NEXT_CURSOR, RESULT_META]);

const INPUT_RESPONSES: Field = optional("inputResponses", inputs::INPUT_RESPONSES).since(Jul2026);
const REQUEST_STATE: Field = optional("requestState", Text).since(Jul2026);

/// A result that asks for another round.
pub const INPUT_REQUIRED: Shape =
    Object(&[optional("inputRequests", inputs::INPUT_REQUESTS), REQUEST_STATE, RESULT_META]);

const TOOL_PARAMS: Shape =
    Object(&[NAME, optional("arguments", OBJECT), AS_TASK, INPUT_RESPONSES, REQUEST_STATE, REQUEST_META]);

pub const TOOL_RESULT: Shape = Object(&[
    required("content", Array(&BLOCK)),
    STRUCTURED_CONTENT,
    optional("isError", Boolean),
    RESULT_META,
]);

const PROMPT_PARAMS: Shape =
    Object(&[NAME, optional("arguments", Map(&Text)), INPUT_RESPONSES, REQUEST_STATE, REQUEST_META]);
const PROMPT_MESSAGE: Shape = Object(&[required("role", ROLE), required("content", BLOCK)]);
const PROMPT_RESULT: Shape =
    Object(&[required("messages", Array(&PROMPT_MESSAGE)), DESCRIPTION, RESULT_META]);

const READ_PARAMS: Shape = Object(&[URI, INPUT_RESPONSES, REQUEST_STATE, REQUEST_META]);
const READ_RESULT: Shape = Object(&[required("contents", Array(&RESOURCE_CONTENTS)), RESULT_META]);

const COMPLETION_PARAMS: Shape = Object(&[
    required(
        "ref",
        Tagged("type", &[("ref/prompt", Object(&[NAME, TITLE])), ("ref/resource", Object(&[URI]))]),
    ),
    required("argument", Object(&[NAME, required("value", Text)])),
    optional("context", Object(&[optional("arguments", Map(&Text))])).since(Jun2025),
    REQUEST_META,
]);
const COMPLETION: Shape = Object(&[
    required("values", ShortArray(100, &Text)),
    optional("total", Integer),
    optional("hasMore", Boolean),
]);
const COMPLETION_RESULT: Shape = Object(&[required("completion", COMPLETION), RESULT_META]);

const TASK_ID: Field = required("taskId", Text);
const TASK_STATUS: Field =
    required("status", Word(&["working", "input_required", "completed", "failed", "cancelled"]));
const TASK_PARAMS: Shape = Object(&[TASK_ID, REQUEST_META]);

const TASK: Shape = Object(&[
    TASK_ID,
    TASK_STATUS,
    required("createdAt", Text),
    required("lastUpdatedAt", Text),
    required("ttl", AnyOf(&[Number, Null])),
    optional("pollInterval", Number),
    optional("statusMessage", Text),
    RESULT_META,
]);

/// A result that starts a task, on 2025-11-25.
pub const TASK_CREATED: Shape = Object(&[required("task", TASK), RESULT_META]);

/// A task in the extension for 2026-07-28.
pub const TASK_HANDLE: Shape =
    Object(&[TASK_ID, TASK_STATUS, optional("inputRequests", inputs::INPUT_REQUESTS), RESULT_META]);

pub const COMPLETED_TASK: Shape = Object(&[required("result", TOOL_RESULT)]);

const FILTER: Field = required(
    "notifications",
    Object(&[
        optional("toolsListChanged", Boolean),
        optional("promptsListChanged", Boolean),
        optional("resourcesListChanged", Boolean),
        optional("resourceSubscriptions", TEXTS),
    ]),
);

const PROGRESS: Shape = Object(&[
    required("progressToken", ID),
    required("progress", Number),
    optional("total", Number),
    optional("message", Text).since(Mar2025),
    NOTIFICATION_META,
]);

const CANCELLATION: Shape = Object(&[
    optional("requestId", ID),
    // Only 2025-11-25 lets it be left out.
    required("requestId", Any).until(Jun2025),
    required("requestId", Any).since(Jul2026),
    optional("reason", Text),
    NOTIFICATION_META,
]);

const LOG_MESSAGE: Shape = Object(&[
    required("level", LOG_LEVEL),
    required("data", Any),
    optional("logger", Text),
    NOTIFICATION_META,
]);

const ELICITATION_END: Shape = Object(&[required("elicitationId", Text), NOTIFICATION_META]);
