//! The structure of a JSON Schema.

use super::{Json, Type};

/// The schemas in the value of a keyword, each with its step of a path.
pub fn subschemas<'a>(keyword: &str, value: Json<'a>) -> Vec<(String, Json<'a>)> {
    match keyword {
        "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions" => {
            value.members().map(|(name, schema)| (format!(".{name}"), schema)).collect()
        }
        "anyOf" | "oneOf" | "allOf" | "prefixItems" | "items" if value.kind() == Type::Array => {
            value.elements().enumerate().map(|(index, schema)| (format!("[{index}]"), schema)).collect()
        }
        "items"
        | "contains"
        | "additionalProperties"
        | "unevaluatedItems"
        | "unevaluatedProperties"
        | "propertyNames"
        | "not"
        | "if"
        | "then"
        | "else" => vec![(String::new(), value)],
        _ => Vec::new(),
    }
}
