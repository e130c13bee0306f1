//! `enum` and `pattern`, with bounds on their cost. The validator's own would compare a value with each
//! member of an enum, compile a pattern again for each schema, and take time in the square of a text's
//! length for a look-ahead. They are still used to match and to word errors.

use jsonschema::error::ValidationErrorKind;
use jsonschema::{Keyword, PatternOptions, ValidationError, Validator};
use serde_json::{Value, json};
use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

const BACKTRACK_LIMIT: usize = 10_000;
/// The most bytes of a text that is matched against a pattern which backtracks.
const BACKTRACKED_TEXT_LIMIT: usize = 512;
/// The most bytes of a compiled pattern.
pub const PATTERN_SIZE_LIMIT: usize = 1 << 20;
/// A pattern that compiles to more, as `\p{L}{1,20}` does, takes milliseconds to compile.
const SMALL_PATTERN_SIZE: usize = 32 << 10;
/// How many different patterns of that kind are compiled for one session.
const LARGE_PATTERN_LIMIT: usize = 50;

thread_local! {
    /// A keyword can tell the validator only yes or no, so "unknown" takes this way around it.
    static WAS_UNDECIDED: Cell<bool> = const { Cell::new(false) };
}

pub struct Validation {
    /// A pattern that was too costly counts as matched.
    pub is_valid: bool,
    pub has_skipped_pattern: bool,
}

pub fn validate(validator: &Validator, value: &Value) -> Validation {
    WAS_UNDECIDED.set(false);
    let is_valid = validator.is_valid(value);
    Validation { is_valid, has_skipped_pattern: WAS_UNDECIDED.get() }
}

pub fn options(pattern_size_limit: usize) -> jsonschema::ValidationOptions<'static> {
    let patterns =
        PatternOptions::fancy_regex().backtrack_limit(BACKTRACK_LIMIT).size_limit(pattern_size_limit);
    jsonschema::options().offline().should_validate_formats(false).with_pattern_options(patterns)
}

pub struct Enum {
    members: HashSet<Value>,
    /// The schema `{"enum": …}`, which is compiled only to word an error.
    schema: Value,
    validator: OnceLock<Option<Validator>>,
}

impl Enum {
    pub fn new(members: &Value) -> Self {
        Self {
            members: members.as_array().into_iter().flatten().cloned().collect(),
            schema: json!({"enum": members}),
            validator: OnceLock::new(),
        }
    }
}

impl<'i> Keyword<'i> for Enum {
    fn is_valid(&self, value: &'i Value) -> bool {
        self.members.contains(value)
    }

    fn validate(&self, value: &'i Value) -> Result<(), ValidationError<'i>> {
        if self.is_valid(value) {
            return Ok(());
        }
        let validator = self.validator.get_or_init(|| options(PATTERN_SIZE_LIMIT).build(&self.schema).ok());
        match validator {
            Some(validator) => validator.validate(value),
            None => Ok(()),
        }
    }
}

#[derive(Clone)]
pub struct Pattern {
    /// `None` if it was beyond the session's limit.
    validator: Option<Arc<Validator>>,
    backtracks: bool,
}

impl Pattern {
    fn is_affordable(&self, text: &str) -> bool {
        !self.backtracks || text.len() <= BACKTRACKED_TEXT_LIMIT
    }
}

impl<'i> Keyword<'i> for Pattern {
    fn is_valid(&self, value: &'i Value) -> bool {
        self.validate(value).is_ok()
    }

    fn validate(&self, value: &'i Value) -> Result<(), ValidationError<'i>> {
        let Some(text) = value.as_str() else { return Ok(()) };
        if let Some(validator) = &self.validator
            && self.is_affordable(text)
        {
            match validator.validate(value) {
                Err(error) if matches!(error.kind(), ValidationErrorKind::BacktrackLimitExceeded { .. }) => {}
                decided => return decided,
            }
        }
        WAS_UNDECIDED.set(true);
        Ok(())
    }
}

/// The patterns of one session's schemas, each compiled once.
#[derive(Clone, Default)]
pub struct Patterns(Arc<Mutex<Compiled>>);

#[derive(Default)]
struct Compiled {
    by_text: HashMap<String, Pattern>,
    large_count: usize,
}

impl Patterns {
    pub fn compile(&self, pattern: &Value) -> Result<Pattern, ValidationError<'static>> {
        let text = pattern.as_str().unwrap_or_default();
        let mut compiled = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = compiled.by_text.get(text) {
            return Ok(known.clone());
        }
        let schema = json!({"pattern": pattern});
        let mut validator = options(SMALL_PATTERN_SIZE).build(&schema).ok();
        if validator.is_none() && compiled.large_count < LARGE_PATTERN_LIMIT {
            compiled.large_count += 1;
            validator = Some(options(PATTERN_SIZE_LIMIT).build(&schema)?);
        }
        let pattern = Pattern { validator: validator.map(Arc::new), backtracks: backtracks(text) };
        compiled.by_text.insert(text.to_owned(), pattern.clone());
        Ok(pattern)
    }
}

/// True if a pattern looks ahead or behind, or refers to one of its groups.
fn backtracks(pattern: &str) -> bool {
    let refers_back =
        pattern.as_bytes().array_windows().any(|pair| matches!(pair, [b'\\', b'1'..=b'9' | b'k']));
    refers_back || ["(?=", "(?!", "(?<=", "(?<!"].iter().any(|opening| pattern.contains(opening))
}
