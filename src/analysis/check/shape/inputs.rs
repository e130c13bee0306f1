//! What a server asks of a client, and the answers: sampling, elicitation and roots.

use super::catalog::TOOL;
use super::content::{BLOCK, DESCRIPTION, MEDIA_BLOCK, META, NAME, ROLE, TEXT_BLOCK, TITLE};
use super::notation::Shape::{
    AnyOf, Array, Boolean, Fraction, Integer, Map, Number, Object, Since, StartsWith, Tagged, Text, Uri, Word,
};
use super::notation::{Field, OBJECT, Shape, TEXTS, optional, required};
use super::parties::{AS_TASK, REQUEST_META, RESULT_META};
use crate::protocol::Revision::{Jun2025, Mar2025, Nov2025};

/// From 2026-07-28 it may be any value.
pub const STRUCTURED_CONTENT: Field = optional("structuredContent", OBJECT).since(Jun2025).until(Nov2025);

const TOOL_USE: Shape = Object(&[required("id", Text), NAME, required("input", OBJECT), META]);
const TOOL_OUTPUT: Shape = Object(&[
    required("toolUseId", Text),
    required("content", Array(&BLOCK)),
    STRUCTURED_CONTENT,
    optional("isError", Boolean),
    META,
]);

const SAMPLING_BLOCK: Shape = Tagged(
    "type",
    &[
        ("text", TEXT_BLOCK),
        ("image", MEDIA_BLOCK),
        ("audio", Since(Mar2025, &MEDIA_BLOCK)),
        ("tool_use", Since(Nov2025, &TOOL_USE)),
        ("tool_result", Since(Nov2025, &TOOL_OUTPUT)),
    ],
);
const SAMPLING_CONTENT: Field =
    required("content", AnyOf(&[SAMPLING_BLOCK, Since(Nov2025, &Array(&SAMPLING_BLOCK))]));
const SAMPLING_MESSAGE: Shape = Object(&[required("role", ROLE), SAMPLING_CONTENT, META.since(Nov2025)]);

const MODEL_PREFERENCES: Shape = Object(&[
    optional("hints", Array(&Object(&[optional("name", Text)]))),
    optional("costPriority", Fraction),
    optional("speedPriority", Fraction),
    optional("intelligencePriority", Fraction),
]);

pub const SAMPLING_PARAMS: Shape = Object(&[
    required("messages", Array(&SAMPLING_MESSAGE)),
    required("maxTokens", Integer),
    optional("modelPreferences", MODEL_PREFERENCES),
    optional("systemPrompt", Text),
    optional("includeContext", Word(&["none", "thisServer", "allServers"])),
    optional("temperature", Number),
    optional("stopSequences", TEXTS),
    optional("metadata", OBJECT),
    optional("tools", Array(&TOOL)).since(Nov2025),
    optional("toolChoice", Object(&[optional("mode", Word(&["auto", "required", "none"]))])).since(Nov2025),
    AS_TASK,
    REQUEST_META,
]);

pub const SAMPLING_RESULT: Shape = Object(&[
    required("role", ROLE),
    SAMPLING_CONTENT,
    required("model", Text),
    optional("stopReason", Text),
    RESULT_META,
]);

const TEXT_DEFAULT: Field = optional("default", Text).since(Nov2025);
const TITLED_CHOICES: Shape = Array(&Object(&[required("const", Text), required("title", Text)]));

const TEXT_INPUT: Shape = AnyOf(&[
    Object(&[
        optional("format", Word(&["email", "uri", "date", "date-time"])),
        optional("minLength", Number),
        optional("maxLength", Number),
        TITLE,
        DESCRIPTION,
        TEXT_DEFAULT,
    ]),
    Object(&[required("enum", TEXTS), TITLE, DESCRIPTION, TEXT_DEFAULT]),
    Since(Nov2025, &Object(&[required("oneOf", TITLED_CHOICES), TITLE, DESCRIPTION, TEXT_DEFAULT])),
]);

const NUMBER_INPUT: Shape = Object(&[
    optional("minimum", Number),
    optional("maximum", Number),
    optional("default", Number).since(Nov2025),
    TITLE,
    DESCRIPTION,
]);

const CHOICES: Shape = AnyOf(&[
    Object(&[required("type", Word(&["string"])), required("enum", TEXTS)]),
    Object(&[required("anyOf", TITLED_CHOICES)]),
]);

const MULTIPLE_CHOICE_INPUT: Shape = Object(&[
    required("items", CHOICES),
    optional("minItems", Number),
    optional("maxItems", Number),
    optional("default", TEXTS),
    TITLE,
    DESCRIPTION,
]);

/// A form is flat: no input is an object, or an array of anything but choices.
const FORM_INPUT: Shape = Tagged(
    "type",
    &[
        ("string", TEXT_INPUT),
        ("number", NUMBER_INPUT),
        ("integer", NUMBER_INPUT),
        ("boolean", Object(&[optional("default", Boolean), TITLE, DESCRIPTION])),
        ("array", Since(Nov2025, &MULTIPLE_CHOICE_INPUT)),
    ],
);

const FORM: Shape = Object(&[
    required("type", Word(&["object"])),
    required("properties", Map(&FORM_INPUT)),
    optional("required", TEXTS),
    optional("$schema", Text).since(Nov2025),
]);

const FORM_PARAMS: Shape = Object(&[
    optional("mode", Word(&["form"])).since(Nov2025),
    required("message", Text),
    required("requestedSchema", FORM),
    AS_TASK,
    REQUEST_META,
]);

const URL_PARAMS: Shape = Object(&[
    required("mode", Word(&["url"])),
    required("message", Text),
    required("url", Uri),
    required("elicitationId", Text).until(Nov2025),
    AS_TASK,
    REQUEST_META,
]);

pub const ELICITATION_PARAMS: Shape = AnyOf(&[FORM_PARAMS, Since(Nov2025, &URL_PARAMS)]);

pub const ELICITATION_RESULT: Shape = Object(&[
    required("action", Word(&["accept", "decline", "cancel"])),
    optional("content", Map(&AnyOf(&[Text, Number, Boolean, Since(Nov2025, &TEXTS)]))),
    RESULT_META,
]);

const ROOT: Shape = Object(&[required("uri", StartsWith("file://")), optional("name", Text), META]);

pub const ROOTS_RESULT: Shape = Object(&[required("roots", Array(&ROOT)), RESULT_META]);

/// On 2026-07-28 these requests come inside a result, and their answers inside the next request.
pub const INPUT_REQUESTS: Shape = Map(&Tagged(
    "method",
    &[
        ("sampling/createMessage", Object(&[required("params", SAMPLING_PARAMS)])),
        ("elicitation/create", Object(&[required("params", ELICITATION_PARAMS)])),
        ("roots/list", Object(&[optional("params", OBJECT)])),
    ],
));

pub const INPUT_RESPONSES: Shape = Map(&AnyOf(&[ELICITATION_RESULT, ROOTS_RESULT, SAMPLING_RESULT]));
