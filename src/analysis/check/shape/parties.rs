//! What a client and a server say of themselves, and the `_meta` of their messages.

use super::content::{ICONS, NAME, TITLE};
use super::notation::Shape::{Boolean, Map, Number, Object, Text, Word};
use super::notation::{Field, ID, OBJECT, Shape, optional, required};
use crate::protocol::Revision::{Jul2026, Jun2025, Mar2025, Nov2025};
use crate::protocol::meta;

pub const IMPLEMENTATION: Shape = Object(&[
    NAME,
    required("version", Text),
    TITLE,
    optional("description", Text).since(Nov2025),
    optional("websiteUrl", Text).since(Nov2025),
    ICONS,
]);

const LIST_CHANGED: Field = optional("listChanged", Boolean);
const EXPERIMENTAL: Field = optional("experimental", Map(&OBJECT));
const EXTENSIONS: Field = optional("extensions", Map(&OBJECT)).since(Jul2026);

const CLIENT_TASK_REQUESTS: Shape = Object(&[
    optional("sampling", Object(&[optional("createMessage", OBJECT)])),
    optional("elicitation", Object(&[optional("create", OBJECT)])),
]);
const CLIENT_TASKS: Shape = Object(&[
    optional("list", OBJECT),
    optional("cancel", OBJECT),
    optional("requests", CLIENT_TASK_REQUESTS),
]);
const SAMPLING_OPTIONS: Shape =
    Object(&[optional("context", OBJECT).since(Nov2025), optional("tools", OBJECT).since(Nov2025)]);
const ELICITATION_MODES: Shape =
    Object(&[optional("form", OBJECT).since(Nov2025), optional("url", OBJECT).since(Nov2025)]);

pub const CLIENT_CAPABILITIES: Shape = Object(&[
    optional("roots", Object(&[LIST_CHANGED.until(Nov2025)])),
    optional("sampling", SAMPLING_OPTIONS),
    optional("elicitation", ELICITATION_MODES).since(Jun2025),
    optional("tasks", CLIENT_TASKS).since(Nov2025).until(Nov2025),
    EXPERIMENTAL,
    EXTENSIONS,
]);

const SERVER_TASK_REQUESTS: Shape = Object(&[optional("tools", Object(&[optional("call", OBJECT)]))]);
const SERVER_TASKS: Shape = Object(&[
    optional("list", OBJECT),
    optional("cancel", OBJECT),
    optional("requests", SERVER_TASK_REQUESTS),
]);

pub const SERVER_CAPABILITIES: Shape = Object(&[
    optional("tools", Object(&[LIST_CHANGED])),
    optional("prompts", Object(&[LIST_CHANGED])),
    optional("resources", Object(&[LIST_CHANGED, optional("subscribe", Boolean)])),
    optional("logging", OBJECT),
    optional("completions", OBJECT).since(Mar2025),
    optional("tasks", SERVER_TASKS).since(Nov2025).until(Nov2025),
    EXPERIMENTAL,
    EXTENSIONS,
]);

pub const LOG_LEVEL: Shape =
    Word(&["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"]);

/// In a request that asks to be run as a task.
pub const AS_TASK: Field = optional("task", Object(&[optional("ttl", Number)])).since(Nov2025).until(Nov2025);

const RELATED_TASK: Field =
    optional(meta::RELATED_TASK, Object(&[required("taskId", Text)])).since(Nov2025).until(Nov2025);

/// The two keys that 2026-07-28 requires are optional here, since `metadata-missing` reports their absence.
pub const REQUEST_META: Field = optional(
    "_meta",
    Object(&[
        optional("progressToken", ID),
        RELATED_TASK,
        optional(meta::PROTOCOL_VERSION, Text).since(Jul2026),
        optional(meta::CLIENT_CAPABILITIES, CLIENT_CAPABILITIES).since(Jul2026),
        optional(meta::CLIENT_INFO, IMPLEMENTATION).since(Jul2026),
        optional(meta::LOG_LEVEL, LOG_LEVEL).since(Jul2026),
    ]),
);

pub const NOTIFICATION_META: Field =
    optional("_meta", Object(&[RELATED_TASK, optional(meta::SUBSCRIPTION_ID, ID).since(Jul2026)]));

pub const RESULT_META: Field =
    optional("_meta", Object(&[RELATED_TASK, optional(meta::SERVER_INFO, IMPLEMENTATION).since(Jul2026)]));
