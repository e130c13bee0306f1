//! A tool's schema, as something to hold values against. It never fetches a reference, and its cost
//! is worked out before anything is validated.

use crate::json::Json;
use crate::redact::PLACEHOLDER_START;
use crate::text::{self, align};
use foldhash::HashMap;
use jsonschema::error::ValidationErrorKind;
use jsonschema::{PatternOptions, ValidationError, Validator};
use serde_json::Value;

const SCHEMA_LIMIT: usize = 256 << 10;
/// The most subschemas that may apply to one value.
const EVALUATION_LIMIT: u64 = 5_000;
/// That number, times the bytes of what is validated.
const WORK_LIMIT: u64 = 50_000_000;
/// The depths of values that a schema's cost is tried for.
const DEPTHS: [usize; 4] = [48, 12, 6, 3];

pub enum Unusable {
    TooCostly,
    Unsound(String),
}

pub struct Contract {
    schema: Value,
    validator: Validator,
    depth: usize,
    evaluations: u64,
}

impl Contract {
    pub fn of(json: Json<'_>) -> Result<Self, Unusable> {
        let schema = Some(json)
            .filter(|json| json.text().len() <= SCHEMA_LIMIT)
            .ok_or(Unusable::TooCostly)?
            .to_value();
        let mut cost = Cost { root: &schema, known: HashMap::default() };
        let mut bounds = DEPTHS.into_iter().map(|depth| (depth, cost.of(&schema, depth, 0)));
        let (depth, evaluations) =
            bounds.find(|bound| bound.1 <= EVALUATION_LIMIT).ok_or(Unusable::TooCostly)?;
        let patterns = PatternOptions::fancy_regex().backtrack_limit(10_000).size_limit(1 << 20);
        let options =
            jsonschema::options().offline().should_validate_formats(false).with_pattern_options(patterns);
        let validator = options.build(&schema).map_err(|error| {
            Unusable::Unsound(format!(
                "{}{}",
                place("", &error),
                unknown_type(&error).unwrap_or_else(|| excerpt(&error))
            ))
        })?;
        Ok(Self { schema, validator, depth, evaluations })
    }

    /// Where and how a value breaks it, and the likely slip.
    pub fn breach(&self, root: &str, json: Json<'_>) -> Option<String> {
        let value =
            Some(json).filter(|json| json.text().len() as u64 * self.evaluations <= WORK_LIMIT)?.to_value();
        if depth(&value) > self.depth || self.validator.is_valid(&value) {
            return None;
        }
        let is_evidence = |error: &ValidationError<'_>| match error.kind() {
            ValidationErrorKind::BacktrackLimitExceeded { .. } => false,
            ValidationErrorKind::Required { .. } | ValidationErrorKind::AdditionalProperties { .. } => true,
            _ => !error.instance().to_string().contains(PLACEHOLDER_START),
        };
        let error = match json.text().contains(PLACEHOLDER_START) && json.text().len() < 1 << 16 {
            true => self.validator.iter_errors(&value).find(is_evidence),
            false => self.validator.validate(&value).err().filter(is_evidence),
        }?;
        let slip = self.slip(&error).map(|slip| format!("; {slip}")).unwrap_or_default();
        Some(format!("{}{}{slip}", place(root, &error), excerpt(&error)))
    }

    fn slip(&self, error: &ValidationError<'_>) -> Option<String> {
        let value: &Value = error.instance();
        let rule = error
            .schema_path()
            .as_str()
            .rsplit_once('/')
            .and_then(|(parent, _)| self.schema.pointer(parent))
            .unwrap_or(&Value::Null);
        let declared = || {
            rule["properties"]
                .as_object()
                .into_iter()
                .flat_map(|properties| properties.keys().map(String::as_str))
        };
        match (error.kind(), value) {
            (ValidationErrorKind::Type { .. }, Value::String(string)) => Json::parse(string)
                .ok()
                .map(|_| "the value was sent as a string, so take off the quotes".to_owned()),
            (ValidationErrorKind::Type { .. }, Value::Null) => {
                Some("leave out what has no value, in place of null".to_owned())
            }
            (ValidationErrorKind::Type { .. }, _) if rule["type"] == "array" => {
                Some("put the one value in an array".to_owned())
            }
            (ValidationErrorKind::Required { property }, Value::Object(given)) => {
                let unknown =
                    given.keys().map(String::as_str).filter(|key| !declared().any(|name| name == *key));
                nearest(property.as_str()?, unknown).map(|given| format!("\"{given}\" was sent in its place"))
            }
            (ValidationErrorKind::AdditionalProperties { unexpected }, _) => {
                nearest(unexpected.first()?, declared()).map(|name| format!("\"{name}\" may be meant"))
            }
            (ValidationErrorKind::Enum { options }, Value::String(given)) => {
                nearest(given, options.as_array()?.iter().filter_map(Value::as_str))
                    .map(|option| format!("\"{option}\" may be meant"))
            }
            _ => None,
        }
    }
}

/// The metaschema would only say that it fits no alternative.
fn unknown_type(error: &ValidationError<'_>) -> Option<String> {
    let name = error.instance().as_str().filter(|_| error.instance_path().as_str().ends_with("/type"))?;
    let is_type = error.instance_path().as_str().rsplit('/').nth(1) != Some("properties");
    is_type.then(|| {
        format!(
            "\"{}\" is none of string, integer, number, boolean, array, object and null",
            text::excerpt(name, 40)
        )
    })
}

fn excerpt(error: &ValidationError<'_>) -> String {
    let shown = text::excerpt(&error.instance().to_string(), 80).into_owned();
    text::excerpt(&error.masked_with(shown).to_string(), 300).into_owned()
}

fn place(root: &str, error: &ValidationError<'_>) -> String {
    let path = format!("{root}{}", error.instance_path().as_str().replace('/', "."));
    if path.is_empty() { path } else { format!("at {}, ", text::excerpt(path.trim_start_matches('.'), 200)) }
}

pub fn nearest<'a>(word: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let fold = |name: &str| crate::redact::names::fold(&text::excerpt(name, 100));
    let likeness = |candidate| align::likeness(&fold(word), &fold(candidate));
    candidates
        .take(500)
        .map(|candidate| (likeness(candidate), candidate))
        .max()
        .filter(|best| best.0 >= 60)
        .map(|best| best.1)
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(elements) => 1 + elements.iter().map(depth).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

struct Cost<'a> {
    root: &'a Value,
    known: HashMap<(*const Value, usize), u64>,
}

impl Cost<'_> {
    const ENDLESS: u64 = u32::MAX as u64;

    /// A bound on the subschemas that apply to any one part of a value this deep.
    fn of(&mut self, schema: &Value, depth: usize, nesting: usize) -> u64 {
        let Some(keywords) = schema.as_object() else { return 1 };
        if let Some(&known) = self.known.get(&(std::ptr::from_ref(schema), depth)) {
            return known;
        } else if nesting > 400 {
            return Self::ENDLESS;
        }
        // Met again before it is known, it refers to itself without going deeper.
        self.known.insert((std::ptr::from_ref(schema), depth), Self::ENDLESS);
        let mut total = 1;
        for (keyword, value) in keywords {
            let root = self.root;
            let members = || value.as_object().into_iter().flat_map(|members| members.values());
            let listed = || value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter();
            let mut here = |schema| self.of(schema, depth, nesting + 1);
            total += match (keyword.as_str(), depth.checked_sub(1)) {
                ("$ref", _) => match value.as_str().and_then(|place| place.strip_prefix('#')) {
                    Some(pointer)
                        if pointer.is_empty() || pointer.starts_with('/') && !pointer.contains('%') =>
                    {
                        root.pointer(pointer).map_or(1, here)
                    }
                    _ => Self::ENDLESS,
                },
                ("$dynamicRef" | "$recursiveRef", _) => Self::ENDLESS,
                ("$id", _)
                    if !std::ptr::eq(schema, root)
                        && !value.as_str().is_some_and(|id| id.starts_with('#')) =>
                {
                    Self::ENDLESS
                }
                ("allOf" | "anyOf" | "oneOf" | "not" | "if" | "then" | "else", _) => listed().map(here).sum(),
                ("dependentSchemas" | "dependencies", _) => members().map(&mut here).sum(),
                ("properties", Some(below)) => {
                    members().map(|schema| self.of(schema, below, nesting + 1)).max().unwrap_or(0)
                }
                ("patternProperties", Some(below)) => {
                    members().map(|schema| self.of(schema, below, nesting + 1)).sum()
                }
                (
                    "items"
                    | "prefixItems"
                    | "additionalItems"
                    | "additionalProperties"
                    | "contains"
                    | "propertyNames"
                    | "unevaluatedItems"
                    | "unevaluatedProperties",
                    Some(below),
                ) => listed().map(|schema| self.of(schema, below, nesting + 1)).max().unwrap_or(0),
                _ => 0,
            };
        }
        let evaluates_twice =
            keywords.contains_key("unevaluatedProperties") || keywords.contains_key("unevaluatedItems");
        let total = (total << u8::from(evaluates_twice)).min(Self::ENDLESS);
        self.known.insert((std::ptr::from_ref(schema), depth), total);
        total
    }
}
