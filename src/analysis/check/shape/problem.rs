//! A place where a value does not fit its shape, and the words for it.

use super::notation::Shape;
use crate::protocol::Revision;

/// The most problems that one finding names.
const PROBLEMS_SHOWN: usize = 3;

/// Who objects to a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    Specification,
    /// The revision allows it, but the official SDKs reject the message.
    Sdks,
}

#[derive(Debug)]
pub struct Problem {
    /// `tools[3].name`, or empty for the whole value.
    pub path: String,
    /// The path without its indexes and map keys, which problems with one cause have in common.
    pub pattern: String,
    pub mismatch: Mismatch,
    pub basis: Basis,
    /// How many more places have the same pattern.
    pub repeats: usize,
}

/// Each `value` is an excerpt of JSON.
#[derive(Debug)]
pub enum Mismatch {
    Missing,
    Wrong { value: String, expected: String },
    TooNew { value: String, first: Revision },
}

impl Problem {
    fn describe(&self) -> String {
        let place = if self.path.is_empty() { String::new() } else { format!(" at {}", self.path) };
        let words = match &self.mismatch {
            Mismatch::Missing => format!("lacks {}", self.path),
            Mismatch::Wrong { value, expected } => format!("has {value}{place}, which must be {expected}"),
            Mismatch::TooNew { value, first } => {
                format!("has {value}{place}, which is allowed only from {}", first.name())
            }
        };
        match self.repeats {
            0 => words,
            repeats => format!("{words} (and {repeats} more like it)"),
        }
    }
}

/// `lacks tools[0].name; it also has 7 at nextCursor, which must be a string`.
pub fn describe(problems: &[Problem]) -> String {
    let mut sentence = String::new();
    let mut follows_missing = false;
    for problem in problems.iter().take(PROBLEMS_SHOWN) {
        let is_missing = matches!(problem.mismatch, Mismatch::Missing) && problem.repeats == 0;
        if is_missing && follows_missing {
            sentence += &format!(" and {}", problem.path);
        } else if sentence.is_empty() {
            sentence = problem.describe();
        } else {
            sentence += &format!("; it also {}", problem.describe());
        }
        follows_missing = is_missing;
    }
    sentence
}

/// What a value must be to have this shape, apart from what is inside it.
pub fn expectation(shape: &Shape) -> String {
    let words = match shape {
        Shape::Any => "any value",
        Shape::Null => "null",
        Shape::Boolean => "true or false",
        Shape::Number => "a number",
        Shape::Integer => "an integer",
        Shape::Count => "an integer of 0 or more",
        Shape::Fraction => "a number from 0 to 1",
        Shape::Text => "a string",
        Shape::Base64 => "a string of bare base64",
        Shape::Timestamp => "a time such as 2025-01-12T15:00:58Z",
        Shape::Uri => "a whole URL",
        Shape::Array(_) => "an array",
        Shape::Object(_) | Shape::Map(_) | Shape::Tagged(..) => "an object",
        Shape::Empty => "empty",
        Shape::StartsWith(prefix) => return format!("a string that starts with {prefix}"),
        Shape::Word(words) => return one_of(words.iter().copied()),
        Shape::ShortArray(limit, _) => return format!("an array of at most {limit}"),
        Shape::AnyOf(shapes) => return either(shapes.iter().map(expectation).collect()),
        Shape::AllOf(shapes) => return expectation(&shapes[0]),
        Shape::Since(_, shape) | Shape::ForSdks(shape) => return expectation(shape),
    };
    words.to_owned()
}

/// `"user" or "assistant"`.
pub fn one_of<'a>(words: impl Iterator<Item = &'a str>) -> String {
    either(words.map(|word| format!("\"{word}\"")).collect())
}

fn either(mut choices: Vec<String>) -> String {
    choices.dedup();
    let last = choices.pop().unwrap_or_default();
    if choices.is_empty() { last } else { format!("{} or {last}", choices.join(", ")) }
}
