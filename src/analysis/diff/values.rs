//! Where two JSON values differ, by path.

use super::sides::Sides;
use crate::json::string;
use crate::redact::PLACEHOLDER_START;
use crate::text::{align, units};
use regex::Regex;
use serde::Serialize;
use serde_json::{Map, Value};
use similar::DiffTag;
use std::sync::LazyLock;
use std::time::Duration;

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

    /// True for a member that an object has gained. Those who read the object need not notice that.
    pub fn is_new_member(&self) -> bool {
        let is_element = self.path.ends_with(']') && !self.path.ends_with("\"]");
        self.before.is_none() && !is_element
    }

    pub(super) fn milliseconds(path: &str, durations: Sides<Duration>) -> Self {
        Self::new(path, units::milliseconds(durations.before), units::milliseconds(durations.after))
    }
}

/// `path` is that of the two values themselves.
pub fn differences(path: &str, before: Option<&Value>, after: Option<&Value>) -> Vec<Detail> {
    let mut details = Vec::new();
    compare(path, before, after, &mut details);
    details
}

fn compare(path: &str, before: Option<&Value>, after: Option<&Value>, details: &mut Vec<Detail>) {
    // New members must not crowd out a graver difference, so the last gives way.
    let is_full = details.len() >= DETAIL_LIMIT && !details[DETAIL_LIMIT - 1].is_new_member();
    if is_full || before == after {
        return;
    }
    match (before, after) {
        (Some(Value::Object(before)), Some(Value::Object(after))) => {
            compare_objects(path, before, after, details)
        }
        (Some(Value::Array(before)), Some(Value::Array(after))) => {
            compare_arrays(path, before, after, details)
        }
        (Some(before), Some(after)) if may_hide(before, after) || may_hide(after, before) => {}
        _ => {
            details.truncate(DETAIL_LIMIT - 1);
            details.push(Detail { path: path.to_owned(), before: before.cloned(), after: after.cloned() });
        }
    }
}

/// Whether `redacted` could be `other` with some of it replaced by placeholders.
fn may_hide(redacted: &Value, other: &Value) -> bool {
    static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r"{}[^\]]*\]", regex::escape(PLACEHOLDER_START))).expect("the pattern is valid")
    });
    let Some(redacted) = redacted.as_str() else { return false };
    let kept: Vec<&str> = PLACEHOLDER.split(redacted).collect();
    let [first, middle @ .., last] = kept.as_slice() else { return false };
    let Some(other) = other.as_str() else { return kept == ["", ""] };

    let Some(mut rest) = other.strip_prefix(first).and_then(|rest| rest.strip_suffix(last)) else {
        return false;
    };
    for piece in middle {
        let Some((_, after)) = rest.split_once(piece) else { return false };
        rest = after;
    }
    true
}

fn compare_objects(
    path: &str,
    before: &Map<String, Value>,
    after: &Map<String, Value>,
    details: &mut Vec<Detail>,
) {
    let added_keys = after.keys().filter(|key| !before.contains_key(*key));
    for key in before.keys().chain(added_keys) {
        compare(&member_path(path, key), before.get(key), after.get(key), details);
    }
}

/// Aligns the arrays first, so that one new element does not change all that follow it.
fn compare_arrays(path: &str, before: &[Value], after: &[Value], details: &mut Vec<Detail>) {
    for step in align::steps(before, after) {
        if step.tag() == DiffTag::Equal {
            continue;
        }
        let removed = &before[step.old_range()];
        let added = &after[step.new_range()];
        for offset in 0..removed.len().max(added.len()) {
            // An element that is gone has an index only in the earlier array.
            let range = if offset < added.len() { step.new_range() } else { step.old_range() };
            let element_path = format!("{path}[{}]", range.start + offset);
            compare(&element_path, removed.get(offset), added.get(offset), details);
        }
    }
}

/// `$.name`, or `$["any other key"]`.
fn member_path(path: &str, key: &str) -> String {
    let is_identifier = key.starts_with(|first: char| !first.is_ascii_digit())
        && key.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    if is_identifier { format!("{path}.{key}") } else { format!("{path}[{}]", string::quote(key)) }
}
