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

/// Says whether two values that differ count as the same. It gets their path, and the key of their member.
type Excuse<'a> = &'a mut dyn FnMut(&str, &str, Sides<&Value>) -> bool;

/// `path` is that of the two values themselves.
pub fn differences(path: &str, before: Option<&Value>, after: Option<&Value>) -> Vec<Detail> {
    let mut comparison = Comparison { details: Vec::new(), excuse: &mut |_, _, _| false };
    comparison.compare(path, "", before, after);
    comparison.details
}

/// Like [`differences`], without those that are excused.
pub fn unexcused(values: Sides<&Value>, excuse: Excuse<'_>) -> Vec<Detail> {
    let mut comparison = Comparison { details: Vec::new(), excuse };
    comparison.compare("$", "", Some(values.before), Some(values.after));
    comparison.details
}

struct Comparison<'a> {
    details: Vec<Detail>,
    excuse: Excuse<'a>,
}

impl Comparison<'_> {
    fn compare(&mut self, path: &str, key: &str, before: Option<&Value>, after: Option<&Value>) {
        // New members must not crowd out a graver difference, so the last gives way.
        let is_full = self.details.get(DETAIL_LIMIT - 1).is_some_and(|last| !last.is_new_member());
        if is_full || before == after {
            return;
        }
        match (before, after) {
            (Some(Value::Object(before)), Some(Value::Object(after))) => {
                self.compare_objects(path, before, after)
            }
            (Some(Value::Array(before)), Some(Value::Array(after))) => {
                self.compare_arrays(path, key, before, after)
            }
            (Some(before), Some(after)) if may_hide(before, after) || may_hide(after, before) => {}
            (Some(before), Some(after)) if (self.excuse)(path, key, Sides { before, after }) => {}
            _ => {
                self.details.truncate(DETAIL_LIMIT - 1);
                self.details.push(Detail {
                    path: path.to_owned(),
                    before: before.cloned(),
                    after: after.cloned(),
                });
            }
        }
    }

    fn compare_objects(&mut self, path: &str, before: &Map<String, Value>, after: &Map<String, Value>) {
        let mut added_keys = after.keys().filter(|key| !before.contains_key(*key)).peekable();
        for (key, value) in before {
            let mut counterpart = after.get(key);
            // An id may be a key too.
            if counterpart.is_none()
                && let Some(renamed) = added_keys.next_if(|added| self.excuses_key(path, key, added))
            {
                counterpart = after.get(renamed);
            }
            self.compare(&member_path(path, key), key, Some(value), counterpart);
        }
        for key in added_keys {
            self.compare(&member_path(path, key), key, None, after.get(key));
        }
    }

    fn excuses_key(&mut self, path: &str, before: &str, after: &str) -> bool {
        (self.excuse)(path, "", Sides { before, after }.map(Value::from).as_ref())
    }

    /// Aligns the arrays first, so that one new element does not change all that follow it.
    fn compare_arrays(&mut self, path: &str, key: &str, before: &[Value], after: &[Value]) {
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
                self.compare(&element_path, key, removed.get(offset), added.get(offset));
            }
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

/// `$.name`, or `$["any other key"]`.
fn member_path(path: &str, key: &str) -> String {
    let is_identifier = key.starts_with(|first: char| !first.is_ascii_digit())
        && key.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    if is_identifier { format!("{path}.{key}") } else { format!("{path}[{}]", string::quote(key)) }
}
