//! Valid JSON Schema that some clients and model APIs cannot use.

use crate::json::{DEPTH_LIMIT, Json, Type, subschemas};
use foldhash::HashSet;
use std::borrow::Cow;

/// Whether a subschema has a feature, and that feature in words.
pub type Feature = (fn(Json<'_>) -> bool, &'static str);

/// So few servers have these that they are always worth a finding.
pub const RARE: [Feature; 5] = [
    (has_impossible_enum, "an `enum` whose values do not have the `type` beside it"),
    (has_untyped_property, "a property with no `type`"),
    (refers_into_schema, "a `$ref` that points into the schema itself and not to `$defs`"),
    (has_boolean_schema, "`true` or `false` in place of a schema object"),
    (has_tuple, "a tuple, with an array as `items`"),
];

/// Many sound servers have these, so they count only if the client seems to be in trouble.
const COMMON: [Feature; 8] = [
    (
        |schema| {
            schema.str_at(&["format"]).is_some_and(|format| format != "date-time")
                && schema.str_at(&["type"]).as_deref() == Some("string")
        },
        "a string with a `format` such as uri",
    ),
    (|schema| schema.get("$ref").is_some(), "a `$ref` in place of an inline schema"),
    (
        |schema| schema.get("type").is_some_and(|types| types.kind() == Type::Array),
        "an array of types (a union, or nullable) as its `type`",
    ),
    (
        |schema| schema.get("anyOf").or(schema.get("oneOf")).is_some(),
        "`anyOf` or `oneOf` in place of one `type`",
    ),
    (
        |schema| schema.get("additionalProperties").is_some_and(|rest| rest.kind() == Type::Object),
        "a schema in place of a boolean as `additionalProperties`",
    ),
    (has_odd_enum, "a `const`, or an `enum` with values that are not strings"),
    (
        |schema| schema.get("exclusiveMinimum").or(schema.get("exclusiveMaximum")).is_some(),
        "`exclusiveMinimum` or `exclusiveMaximum`",
    ),
    (
        |schema| schema.get("propertyNames").or(schema.get("patternProperties")).is_some(),
        "`propertyNames` or `patternProperties`",
    ),
];

fn properties(schema: Json<'_>) -> Json<'_> {
    schema.get("properties").unwrap_or(Json::NULL)
}

fn refers_into_schema(schema: Json<'_>) -> bool {
    schema.str_at(&["$ref"]).is_some_and(|target| target == "#" || target.starts_with("#/properties"))
}

fn has_boolean_schema(schema: Json<'_>) -> bool {
    let mut inner = properties(schema).members().map(|(_, property)| property).chain(schema.get("items"));
    inner.any(|inner| inner.kind() == Type::Boolean)
}

fn has_tuple(schema: Json<'_>) -> bool {
    schema.get("items").is_some_and(|items| items.kind() == Type::Array)
}

/// The first key of a property that Anthropic's API refuses.
pub fn odd_key(schema: Json<'_>) -> Option<Cow<'_, str>> {
    let is_plain = |key: &str| {
        (1..=64).contains(&key.len())
            && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
    };
    properties(schema).members().map(|(key, _)| key).find(|key| !is_plain(key))
}

/// The first name under `required` that is no property. A schema without a `type` may be one of several
/// alternatives, whose properties stand above it.
pub fn unknown_requirement(schema: Json<'_>) -> Option<Cow<'_, str>> {
    const OTHER_SOURCES: [&str; 5] = ["allOf", "anyOf", "oneOf", "$ref", "patternProperties"];

    let known: HashSet<_> = properties(schema).members().map(|(key, _)| key).collect();
    let stands_alone =
        schema.get("type").is_some() && OTHER_SOURCES.iter().all(|key| schema.get(key).is_none());
    if known.is_empty() && !stands_alone {
        return None;
    }
    schema.get("required")?.elements().filter_map(Json::as_str).find(|name| !known.contains(name))
}

fn has_untyped_property(schema: Json<'_>) -> bool {
    let is_typed = |property: Json<'_>| {
        ["type", "$ref", "anyOf", "oneOf", "allOf", "enum", "const"]
            .iter()
            .any(|key| property.get(key).is_some())
    };
    properties(schema).members().any(|(_, property)| property.kind() == Type::Object && !is_typed(property))
}

fn has_impossible_enum(schema: Json<'_>) -> bool {
    let kind = match schema.str_at(&["type"]).as_deref() {
        Some("string") => Type::String,
        Some("number" | "integer") => Type::Number,
        Some("boolean") => Type::Boolean,
        Some("array") => Type::Array,
        Some("null") => Type::Null,
        _ => return false,
    };
    schema.get("enum").is_some_and(|values| values.elements().all(|value| value.kind() != kind))
}

fn has_odd_enum(schema: Json<'_>) -> bool {
    let mut values = schema.get("enum").unwrap_or(Json::NULL).elements();
    schema.get("const").is_some() || values.any(|value| value.kind() != Type::String)
}

/// The first subschema with a feature, and its path from `schema`, such as `.properties.ports`.
pub fn find<'a>(
    schema: Json<'a>,
    has_feature: &dyn Fn(Json<'_>) -> bool,
    depth: usize,
) -> Option<(String, Json<'a>)> {
    if has_feature(schema) {
        return Some((String::new(), schema));
    }
    if depth >= DEPTH_LIMIT {
        return None;
    }
    for (keyword, value) in schema.members() {
        // These only test a value, and need not describe it.
        if matches!(keyword.as_ref(), "if" | "then" | "else" | "not") {
            continue;
        }
        for (step, subschema) in subschemas(&keyword, value) {
            if let Some((rest, found)) = find(subschema, has_feature, depth + 1) {
                return Some((format!(".{keyword}{step}{rest}"), found));
            }
        }
    }
    None
}

/// What a tool's definition has of the common features, and of like gaps.
pub fn common_in(definition: Json<'_>) -> Vec<&'static str> {
    let mut found = Vec::new();
    if definition.str_at(&["description"]).is_none_or(|description| description.is_empty()) {
        found.push("no description");
    }
    if definition.get("inputSchema").is_some_and(|schema| schema.get("properties").is_none()) {
        found.push("an object schema without `properties`");
    }
    if definition.str_at(&["outputSchema", "$schema"]).is_some_and(|dialect| dialect.contains("draft-0")) {
        found.push("an `outputSchema` in an older dialect than 2020-12");
    }
    let schemas = [definition.get("inputSchema"), definition.get("outputSchema")];
    for (has_feature, feature) in COMMON {
        if schemas.into_iter().flatten().any(|schema| find(schema, &has_feature, 0).is_some()) {
            found.push(feature);
        }
    }
    found
}
