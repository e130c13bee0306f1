//! Which changes to a definition can make a caller fail that worked before.

use super::Sides;
use serde_json::Value;

const LOWER_BOUNDS: [&str; 5] = ["minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"];
const UPPER_BOUNDS: [&str; 5] = ["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"];

#[derive(Clone, Copy, PartialEq)]
enum Flow {
    /// Callers break if less is accepted.
    Input,
    /// Callers break if less is promised.
    Output,
}

pub fn reasons(definitions: Sides<&Value>) -> Vec<String> {
    let mut reasons = Vec::new();
    compare("arguments", definitions.map(|definition| &definition["inputSchema"]), Flow::Input, &mut reasons);
    compare("arguments", definitions.map(prompt_schema).as_ref(), Flow::Input, &mut reasons);
    match definitions.map(|definition| &definition["outputSchema"]) {
        Sides { before: Value::Null, .. } => {}
        Sides { after: Value::Null, .. } => reasons.push("the output schema is gone".to_owned()),
        schemas => compare("result", schemas, Flow::Output, &mut reasons),
    }
    reasons
}

/// A prompt's list of arguments, as the schema that it amounts to.
fn prompt_schema(definition: &Value) -> Value {
    let arguments = || list(&definition["arguments"]);
    let properties: Value =
        arguments().filter_map(|argument| Some((argument["name"].as_str()?, true))).collect();
    let required =
        arguments().filter(|argument| argument["required"] == true).map(|argument| argument["name"].clone());
    Value::from_iter([("properties", properties), ("required", required.collect())])
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn alternatives(schema: &Value) -> Vec<&Value> {
    list(&schema["anyOf"]).chain(list(&schema["oneOf"])).collect()
}

/// What a keyword allows over all of a schema's alternatives, or `None` for anything.
fn allowed(schema: &Value, own: fn(&Value) -> Option<Vec<&Value>>) -> Option<Vec<&Value>> {
    own(schema).or_else(|| {
        let each: Vec<_> = alternatives(schema)
            .into_iter()
            .map(|alternative| allowed(alternative, own))
            .collect::<Option<_>>()?;
        (!each.is_empty()).then(|| each.concat())
    })
}

fn types(schema: &Value) -> Option<Vec<&Value>> {
    schema.get("type").map(|types| if types.is_array() { list(types).collect() } else { vec![types] })
}

fn choices(schema: &Value) -> Option<Vec<&Value>> {
    schema.get("enum").map(|choices| list(choices).collect()).or_else(|| Some(vec![schema.get("const")?]))
}

fn compare(place: &str, schemas: Sides<&Value>, flow: Flow, reasons: &mut Vec<String>) {
    let Sides { before, after } = schemas;
    if before == after {
        return;
    }
    let (must_fit, into, way) =
        if flow == Flow::Input { (before, after, "narrower") } else { (after, before, "wider") };
    for (what, own) in [("type", types as fn(&Value) -> Option<Vec<&Value>>), ("enum", choices)] {
        let Some(room) = allowed(into, own) else { continue };
        let fits = |value: &&Value| {
            room.contains(value)
                || what == "type" && **value == "integer" && room.iter().any(|kind| **kind == "number")
        };
        let is_root_type = what == "type" && !place.contains(['.', '[']);
        if !is_root_type && !allowed(must_fit, own).is_some_and(|values| values.iter().all(fits)) {
            reasons.push(format!("{place} has a {way} {what}"));
        }
    }
    for name in list(&into["required"])
        .filter(|name| !list(&must_fit["required"]).any(|other| other == *name))
        .filter_map(Value::as_str)
    {
        if flow == Flow::Input {
            reasons.push(format!("{place}.{name} is now required"));
        } else if after["properties"].get(name).is_some() {
            reasons.push(format!("{place}.{name} may now be absent"));
        }
    }
    if flow == Flow::Input {
        reasons.extend(tightened(before, after).map(|keyword| format!("{place} has a stricter {keyword}")));
    }
    for (group, prefix) in [("properties", place), ("$defs", "$defs"), ("definitions", "definitions")] {
        for (name, old) in before[group].as_object().into_iter().flatten() {
            match after[group].get(name) {
                Some(new) => {
                    compare(&format!("{prefix}.{name}"), Sides { before: old, after: new }, flow, reasons)
                }
                None if group == "properties" => reasons.push(format!("{place}.{name} is gone")),
                None => {}
            }
        }
    }
    if !after["items"].is_null() {
        compare(&format!("{place}[]"), schemas.map(|schema| &schema["items"]), flow, reasons);
    }
    for old in
        alternatives(before).into_iter().filter(|old| old["type"] == "object" || old["type"] == "array")
    {
        if let [new] =
            alternatives(after).into_iter().filter(|new| new["type"] == old["type"]).collect::<Vec<_>>()[..]
        {
            compare(place, Sides { before: old, after: new }, flow, reasons);
        }
    }
}

fn tightened(before: &Value, after: &Value) -> impl Iterator<Item = &'static str> {
    let moved = |keyword: &str, inwards: fn(&f64, &f64) -> bool| {
        after[keyword]
            .as_f64()
            .is_some_and(|new| before[keyword].as_f64().is_none_or(|old| inwards(&new, &old)))
    };
    let lower = LOWER_BOUNDS.into_iter().filter(move |keyword| moved(keyword, f64::gt));
    let upper = UPPER_BOUNDS.into_iter().filter(move |keyword| moved(keyword, f64::lt));
    let is_new = |keyword: &&str| !after[*keyword].is_null() && after[*keyword] != before[*keyword];
    let closed = Some("additionalProperties").filter(is_new).filter(|keyword| after[*keyword] == false);
    lower.chain(upper).chain(["pattern", "multipleOf"].into_iter().filter(is_new)).chain(closed)
}
