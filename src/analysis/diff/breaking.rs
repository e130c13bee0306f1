//! Which changes to a definition can make a caller fail that worked before.

use super::Sides;
use serde_json::{Map, Value};
use std::slice;

const LOWER_BOUNDS: [&str; 5] = ["minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"];
const UPPER_BOUNDS: [&str; 5] = ["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"];

pub fn reasons(definitions: Sides<&Value>) -> Vec<String> {
    let mut inputs = Comparison::new(Flow::Input);
    inputs.compare("arguments", definitions.map(|definition| &definition["inputSchema"]));
    inputs.compare("arguments", definitions.map(prompt_schema).as_ref());

    let mut outputs = Comparison::new(Flow::Output);
    let schemas = definitions.map(|definition| &definition["outputSchema"]);
    if !schemas.before.is_null() {
        if schemas.after.is_null() {
            outputs.reasons.push("the output schema is gone".to_owned());
        } else {
            outputs.compare("result", schemas);
        }
    }
    [inputs.reasons, outputs.reasons].concat()
}

/// A prompt's list of arguments, as the schema that it amounts to.
fn prompt_schema(definition: &Value) -> Value {
    let mut properties = Map::new();
    let mut required = Vec::new();
    for argument in elements(&definition["arguments"]) {
        let Some(name) = argument["name"].as_str() else { continue };
        // As a schema, `true` allows any value.
        properties.insert(name.to_owned(), Value::Bool(true));
        if argument["required"] == true {
            required.push(Value::from(name));
        }
    }
    Value::from_iter([("properties", Value::Object(properties)), ("required", Value::Array(required))])
}

#[derive(Clone, Copy, PartialEq)]
enum Flow {
    /// Callers break if less is accepted.
    Input,
    /// Callers break if less is promised.
    Output,
}

/// Walks two schemas together. A `path` in its methods says where they are, as `arguments.ports[]`.
struct Comparison {
    flow: Flow,
    reasons: Vec<String>,
}

impl Comparison {
    fn new(flow: Flow) -> Self {
        Self { flow, reasons: Vec::new() }
    }

    fn compare(&mut self, path: &str, schemas: Sides<&Value>) {
        if schemas.before == schemas.after {
            return;
        }
        // The root is always an object, whether or not its schema says so.
        let is_root = !path.contains(['.', '[']);
        if !is_root {
            self.compare_allowed(path, schemas, Constraint::Type);
        }
        self.compare_allowed(path, schemas, Constraint::Enum);
        match self.flow {
            Flow::Input => self.compare_demands(path, schemas),
            Flow::Output => self.compare_promises(path, schemas),
        }
        self.compare_properties(path, schemas);
        self.compare_definitions("$defs", schemas);
        self.compare_definitions("definitions", schemas);
        if !schemas.after["items"].is_null() {
            self.compare(&format!("{path}[]"), schemas.map(|schema| &schema["items"]));
        }
        self.compare_alternatives(path, schemas);
    }

    fn compare_allowed(&mut self, path: &str, schemas: Sides<&Value>, constraint: Constraint) {
        let Sides { before, after } = schemas;
        let name = constraint.name();
        if self.flow == Flow::Input && !constraint.is_subset(before, after) {
            self.reasons.push(format!("{path} has a narrower {name}"));
        }
        if self.flow == Flow::Output && !constraint.is_subset(after, before) {
            self.reasons.push(format!("{path} has a wider {name}"));
        }
    }

    fn compare_demands(&mut self, path: &str, schemas: Sides<&Value>) {
        for name in required_only_by(schemas.after, schemas.before) {
            self.reasons.push(format!("{path}.{name} is now required"));
        }
        for keyword in stricter_keywords(schemas) {
            self.reasons.push(format!("{path} has a stricter {keyword}"));
        }
    }

    fn compare_promises(&mut self, path: &str, schemas: Sides<&Value>) {
        for name in required_only_by(schemas.before, schemas.after) {
            // A property that is gone altogether has a reason of its own.
            if schemas.after["properties"].get(name).is_some() {
                self.reasons.push(format!("{path}.{name} may now be absent"));
            }
        }
    }

    fn compare_properties(&mut self, path: &str, schemas: Sides<&Value>) {
        let Some(properties) = schemas.before["properties"].as_object() else { return };
        for (name, before) in properties {
            match schemas.after["properties"].get(name) {
                Some(after) => self.compare(&format!("{path}.{name}"), Sides { before, after }),
                None => self.reasons.push(format!("{path}.{name} is gone")),
            }
        }
    }

    fn compare_definitions(&mut self, keyword: &str, schemas: Sides<&Value>) {
        let Some(definitions) = schemas.before[keyword].as_object() else { return };
        for (name, before) in definitions {
            if let Some(after) = schemas.after[keyword].get(name) {
                self.compare(&format!("{keyword}.{name}"), Sides { before, after });
            }
        }
    }

    /// Follows each alternative that is an object or an array, if just one later one has its type.
    fn compare_alternatives(&mut self, path: &str, schemas: Sides<&Value>) {
        for before in alternatives(schemas.before) {
            if before["type"] != "object" && before["type"] != "array" {
                continue;
            }
            let same_type: Vec<&Value> =
                alternatives(schemas.after).filter(|after| after["type"] == before["type"]).collect();
            if let [after] = same_type[..] {
                self.compare(path, Sides { before, after });
            }
        }
    }
}

/// A way in which a schema lists what it allows.
#[derive(Clone, Copy, PartialEq)]
enum Constraint {
    Type,
    /// `enum` or `const`.
    Enum,
}

impl Constraint {
    fn name(self) -> &'static str {
        match self {
            Self::Type => "type",
            Self::Enum => "enum",
        }
    }

    /// True if `outer` allows all that `inner` allows.
    fn is_subset(self, inner: &Value, outer: &Value) -> bool {
        let Some(outer) = self.allowed(outer) else { return true };
        let Some(inner) = self.allowed(inner) else { return false };
        inner.into_iter().all(|value| outer.iter().any(|allowed| self.covers(allowed, value)))
    }

    fn covers(self, allowed: &Value, value: &Value) -> bool {
        allowed == value || (self == Self::Type && allowed == "number" && value == "integer")
    }

    /// What a schema allows over all of its alternatives, or `None` for anything.
    fn allowed(self, schema: &Value) -> Option<Vec<&Value>> {
        if let Some(values) = self.listed_in(schema) {
            return Some(values.iter().collect());
        }
        if alternatives(schema).count() == 0 {
            return None;
        }
        let mut values = Vec::new();
        for alternative in alternatives(schema) {
            values.extend(self.allowed(alternative)?);
        }
        Some(values)
    }

    fn listed_in(self, schema: &Value) -> Option<&[Value]> {
        match self {
            Self::Type => match schema.get("type")? {
                Value::Array(types) => Some(types),
                single => Some(slice::from_ref(single)),
            },
            Self::Enum => match schema.get("enum") {
                Some(choices) => Some(elements(choices)),
                None => schema.get("const").map(slice::from_ref),
            },
        }
    }
}

/// Empty for anything but an array.
fn elements(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn alternatives(schema: &Value) -> impl Iterator<Item = &Value> {
    elements(&schema["anyOf"]).iter().chain(elements(&schema["oneOf"]))
}

/// The properties that `schema` requires and `other` does not.
fn required_only_by<'a>(schema: &'a Value, other: &Value) -> Vec<&'a str> {
    let required = elements(&schema["required"]);
    let shared = elements(&other["required"]);
    required.iter().filter(|name| !shared.contains(name)).filter_map(Value::as_str).collect()
}

fn stricter_keywords(schemas: Sides<&Value>) -> Vec<&'static str> {
    let Sides { before, after } = schemas;
    let mut keywords = Vec::new();
    for keyword in LOWER_BOUNDS {
        let old = before[keyword].as_f64().unwrap_or(f64::NEG_INFINITY);
        if after[keyword].as_f64().is_some_and(|new| new > old) {
            keywords.push(keyword);
        }
    }
    for keyword in UPPER_BOUNDS {
        let old = before[keyword].as_f64().unwrap_or(f64::INFINITY);
        if after[keyword].as_f64().is_some_and(|new| new < old) {
            keywords.push(keyword);
        }
    }
    for keyword in ["pattern", "multipleOf"] {
        if !after[keyword].is_null() && after[keyword] != before[keyword] {
            keywords.push(keyword);
        }
    }
    if after["additionalProperties"] == false && before["additionalProperties"] != false {
        keywords.push("additionalProperties");
    }
    keywords
}
