//! Guesses the mistake behind a violation of a schema.

use crate::json::Json;
use crate::redact::names;
use crate::text::{self, align};
use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind;
use serde_json::Value;

/// The most names that a word is compared with.
const CANDIDATE_LIMIT: usize = 500;
/// The most bytes of a name that are compared.
const NAME_LIMIT: usize = 100;
/// In percent.
const MIN_SIMILARITY: u32 = 60;

pub fn likely_mistake(schema: &Value, error: &ValidationError<'_>) -> Option<String> {
    let value: &Value = error.instance();
    let subschema = violated_subschema(schema, error).unwrap_or(&Value::Null);
    match error.kind() {
        ValidationErrorKind::Type { .. } => type_mistake(subschema, value).map(str::to_owned),
        ValidationErrorKind::Required { property } => {
            let declared = &subschema["properties"];
            let undeclared = keys(value).into_iter().filter(|key| declared.get(key).is_none());
            let sent = most_similar(property.as_str()?, undeclared)?;
            Some(format!("\"{sent}\" was sent in its place"))
        }
        ValidationErrorKind::AdditionalProperties { unexpected } => {
            let meant = most_similar(unexpected.first()?, keys(&subschema["properties"]))?;
            Some(format!("\"{meant}\" may be meant"))
        }
        ValidationErrorKind::Enum { options } => {
            let options = options.as_array()?.iter().filter_map(Value::as_str);
            let meant = most_similar(value.as_str()?, options)?;
            Some(format!("\"{meant}\" may be meant"))
        }
        _ => None,
    }
}

/// The object that holds the keyword which failed.
fn violated_subschema<'a>(schema: &'a Value, error: &ValidationError<'_>) -> Option<&'a Value> {
    let (parent, _keyword) = error.schema_path().as_str().rsplit_once('/')?;
    schema.pointer(parent)
}

fn type_mistake(subschema: &Value, value: &Value) -> Option<&'static str> {
    match value {
        Value::String(string) if Json::parse(string).is_ok() => {
            Some("the value was sent as a string, so take off the quotes")
        }
        Value::String(_) => None,
        Value::Null => Some("omit the property instead of sending null"),
        _ if subschema["type"] == "array" => Some("put the one value in an array"),
        _ => None,
    }
}

fn keys(value: &Value) -> Vec<&str> {
    match value {
        Value::Object(members) => members.keys().map(String::as_str).collect(),
        _ => Vec::new(),
    }
}

/// The candidate that `word` is most likely a misspelling of.
pub fn most_similar<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let normalize = |name: &str| names::fold(&text::excerpt(name, NAME_LIMIT));
    let word = normalize(word);
    let (similarity, best) = candidates
        .into_iter()
        .take(CANDIDATE_LIMIT)
        .map(|candidate| (align::similarity(&word, &normalize(candidate)), candidate))
        .max()?;
    (similarity >= MIN_SIMILARITY).then_some(best)
}
