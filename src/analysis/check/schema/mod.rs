//! Validates values against a tool's JSON Schema. The schema comes from a capture, so no reference is ever
//! fetched, and its cost is bounded before anything is validated.

mod cost;
pub mod features;
mod hint;
mod keywords;

pub use hint::most_similar;
pub use keywords::Patterns;

use crate::json::Json;
use crate::redact::PLACEHOLDER_START;
use crate::text;
use jsonschema::error::ValidationErrorKind;
use jsonschema::{ValidationError, Validator};
use serde_json::Value;
use std::fmt;

/// The most bytes of a schema.
const SIZE_LIMIT: usize = 256 << 10;
/// The most that a schema's evaluations, times the bytes of a value, may come to.
const WORK_LIMIT: u64 = 50_000_000;
/// The keywords under which a pattern that is wrongly taken as matched can make a value invalid.
const NEGATING_KEYWORDS: [&str; 4] = ["\"not\"", "\"oneOf\"", "\"if\"", "\"maxContains\""];
/// In a value with more bytes than this, only the first error is looked at.
const ALL_ERRORS_LIMIT: usize = 64 << 10;

/// Why nothing can be validated against a schema.
pub enum Unusable {
    TooCostly,
    /// With what is wrong.
    Invalid(String),
}

/// A value is too large or too deep to be validated against its schema, or a pattern too costly.
pub struct TooCostly;

pub struct Schema {
    source: Value,
    validator: Validator,
    bound: cost::Bound,
    has_negation: bool,
    /// The validator matches these itself, and gives an error when one is too costly.
    has_pattern_properties: bool,
}

impl Schema {
    pub fn compile(json: Json<'_>, patterns: &Patterns) -> Result<Self, Unusable> {
        if json.text().len() > SIZE_LIMIT {
            return Err(Unusable::TooCostly);
        }
        let source = json.to_value();
        let bound = cost::bound(&source).ok_or(Unusable::TooCostly)?;
        let patterns = patterns.clone();
        let options = keywords::options(keywords::PATTERN_SIZE_LIMIT)
            .with_keyword("enum", |_, members, _| Ok(Box::new(keywords::Enum::new(members))))
            .with_keyword("pattern", move |_, pattern, _| Ok(Box::new(patterns.compile(pattern)?)));
        let has_negation = NEGATING_KEYWORDS.iter().any(|keyword| json.text().contains(keyword));
        let has_pattern_properties = json.text().contains("\"patternProperties\"");
        match options.build(&source) {
            Ok(validator) => Ok(Self { source, validator, bound, has_negation, has_pattern_properties }),
            Err(error) => {
                let problem = unknown_type(&error).unwrap_or_else(|| describe(&error));
                Err(Unusable::Invalid(format!("{}{problem}", location("", &error))))
            }
        }
    }

    /// `name` is what the value is called in its message. `None` if the value is valid.
    pub fn violation(&self, name: &'static str, json: Json<'_>) -> Result<Option<Violation<'_>>, TooCostly> {
        let size = json.text().len();
        if size as u64 * self.bound.evaluations > WORK_LIMIT {
            return Err(TooCostly);
        }
        let value = json.to_value();
        if depth(&value) > self.bound.depth {
            return Err(TooCostly);
        }
        let validation = keywords::validate(&self.validator, &value);
        if validation.has_skipped_pattern && (validation.is_valid || self.has_negation) {
            return Err(TooCostly);
        }
        if validation.is_valid {
            return Ok(None);
        }
        let is_redacted = json.text().contains(PLACEHOLDER_START);
        // The first error may be due to redaction, and hide a real one.
        let needs_all_errors = is_redacted && size < ALL_ERRORS_LIMIT;
        let violation = Violation { schema: self, name, value, needs_all_errors };
        let may_be_our_fault = is_redacted || self.has_pattern_properties;
        if may_be_our_fault && violation.first_error().is_none() {
            return Ok(None);
        }
        Ok(Some(violation))
    }
}

/// Displays where and how a value violates its schema, and the likely mistake. That takes time by the size
/// of the schema, so it waits until a finding needs the words.
pub struct Violation<'a> {
    schema: &'a Schema,
    name: &'static str,
    value: Value,
    needs_all_errors: bool,
}

impl Violation<'_> {
    fn first_error(&self) -> Option<ValidationError<'_>> {
        let validator = &self.schema.validator;
        if self.needs_all_errors {
            return validator.iter_errors(&self.value).find(is_senders_fault);
        }
        validator.validate(&self.value).err().filter(is_senders_fault)
    }
}

impl fmt::Display for Violation<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(error) = self.first_error() else { return Ok(()) };
        write!(out, "{}{}", location(self.name, &error), describe(&error))?;
        if let Some(mistake) = hint::likely_mistake(&self.schema.source, &error) {
            write!(out, "; {mistake}")?;
        }
        Ok(())
    }
}

/// False for an error that our own limits or redaction may have caused.
fn is_senders_fault(error: &ValidationError<'_>) -> bool {
    match error.kind() {
        ValidationErrorKind::BacktrackLimitExceeded { .. } => false,
        ValidationErrorKind::Required { .. } | ValidationErrorKind::AdditionalProperties { .. } => true,
        _ => !error.instance().to_string().contains(PLACEHOLDER_START),
    }
}

/// Describes a `type` that JSON Schema does not have. The metaschema would only say that no alternative fits.
fn unknown_type(error: &ValidationError<'_>) -> Option<String> {
    let path = error.instance_path().as_str();
    let is_type_keyword = path.ends_with("/type") && !path.ends_with("/properties/type");
    if !is_type_keyword {
        return None;
    }
    let name = text::excerpt(error.instance().as_str()?, 40);
    Some(format!("\"{name}\" is none of string, integer, number, boolean, array, object and null"))
}

/// The validator's own words, with a long value cut short.
fn describe(error: &ValidationError<'_>) -> String {
    let value = text::excerpt(&error.instance().to_string(), 80).into_owned();
    text::excerpt(&error.masked_with(value).to_string(), 300).into_owned()
}

/// `at arguments.days, `, or nothing for the root of a value that has no name.
fn location(name: &str, error: &ValidationError<'_>) -> String {
    let path = format!("{name}{}", error.instance_path().as_str().replace('/', "."));
    if path.is_empty() {
        return String::new();
    }
    format!("at {}, ", text::excerpt(path.trim_start_matches('.'), 200))
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(elements) => 1 + elements.iter().map(depth).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
