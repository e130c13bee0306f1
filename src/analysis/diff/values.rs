//! Where two JSON values differ, by path.

use crate::json::string;
use crate::text::align;
use serde::Serialize;
use serde_json::Value;
use similar::DiffTag;

/// The most paths in one change.
const DETAIL_LIMIT: usize = 200;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Detail {
    pub path: String,
    /// `None` if nothing is at the path.
    pub before: Option<Value>,
    pub after: Option<Value>,
}

impl Detail {
    pub fn new(path: &str, before: impl Into<Value>, after: impl Into<Value>) -> Self {
        Self { path: path.to_owned(), before: Some(before.into()), after: Some(after.into()) }
    }
}

pub fn member_path(path: &str, key: &str) -> String {
    let is_word = key.starts_with(|first: char| !first.is_ascii_digit())
        && key.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    if is_word { format!("{path}.{key}") } else { format!("{path}[{}]", string::quote(key)) }
}

pub fn differences(path: &str, before: Option<&Value>, after: Option<&Value>) -> Vec<Detail> {
    let mut details = Vec::new();
    add(path, before, after, &mut details);
    details
}

fn add(path: &str, before: Option<&Value>, after: Option<&Value>, details: &mut Vec<Detail>) {
    match (before, after) {
        _ if before == after || details.len() >= DETAIL_LIMIT => {}
        (Some(Value::Object(before)), Some(Value::Object(after))) => {
            for key in before.keys().chain(after.keys().filter(|key| !before.contains_key(*key))) {
                add(&member_path(path, key), before.get(key), after.get(key), details);
            }
        }
        // Aligned, so that one new element does not change all that follow it.
        (Some(Value::Array(before)), Some(Value::Array(after))) => {
            let steps = align::steps(before, after);
            for (_, old, new) in
                steps.iter().map(|step| step.as_tag_tuple()).filter(|step| step.0 != DiffTag::Equal)
            {
                for offset in 0..old.len().max(new.len()) {
                    let index = if offset < new.len() { new.start } else { old.start } + offset;
                    add(
                        &format!("{path}[{index}]"),
                        before[old.clone()].get(offset),
                        after[new.clone()].get(offset),
                        details,
                    );
                }
            }
        }
        _ => details.push(Detail { path: path.to_owned(), before: before.cloned(), after: after.cloned() }),
    }
}
