//! Tools, prompts and resource templates, as a server lists them.

use super::content::{ANNOTATIONS, DESCRIPTION, ICONS, META, MIME_TYPE, NAME, TITLE};
use super::notation::Shape::{AllOf, Array, Boolean, Map, Object, Text, Word};
use super::notation::{Field, OBJECT, Shape, TEXTS, optional, required};
use crate::protocol::Revision::{Jul2026, Jun2025, Mar2025, Nov2025};

const DIALECT: Field = optional("$schema", Text).since(Nov2025);

/// An `inputSchema`, and up to 2025-11-25 an `outputSchema` too.
pub const TOOL_SCHEMA: Shape = Object(&[
    required("type", Word(&["object"])),
    optional("properties", OBJECT),
    optional("properties", Map(&OBJECT)).until(Nov2025),
    optional("required", TEXTS),
    DIALECT,
]);

const TOOL_HINTS: Shape = Object(&[
    optional("title", Text),
    optional("readOnlyHint", Boolean),
    optional("destructiveHint", Boolean),
    optional("idempotentHint", Boolean),
    optional("openWorldHint", Boolean),
]);

const EXECUTION: Shape = Object(&[optional("taskSupport", Word(&["forbidden", "optional", "required"]))]);

/// Without its `inputSchema`, which in a list of tools has a rule of its own.
pub const LISTED_TOOL: Shape = Object(&[
    NAME,
    TITLE,
    DESCRIPTION,
    optional("outputSchema", TOOL_SCHEMA).since(Jun2025).until(Nov2025),
    optional("outputSchema", Object(&[DIALECT])).since(Jul2026),
    optional("annotations", TOOL_HINTS).since(Mar2025),
    optional("execution", EXECUTION).since(Nov2025).until(Nov2025),
    ICONS,
    META,
]);

pub const TOOL: Shape = AllOf(&[LISTED_TOOL, Object(&[required("inputSchema", TOOL_SCHEMA)])]);

const PROMPT_ARGUMENT: Shape = Object(&[NAME, TITLE, DESCRIPTION, optional("required", Boolean)]);

pub const PROMPT: Shape =
    Object(&[NAME, TITLE, DESCRIPTION, optional("arguments", Array(&PROMPT_ARGUMENT)), ICONS, META]);

pub const TEMPLATE: Shape =
    Object(&[required("uriTemplate", Text), NAME, TITLE, DESCRIPTION, MIME_TYPE, ANNOTATIONS, ICONS, META]);
