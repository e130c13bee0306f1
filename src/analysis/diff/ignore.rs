//! Values as they are compared: without what differs between any two runs.

use crate::json::{DEPTH_LIMIT, Json, hash_of, nested_in};
use crate::session::{PER_ROUND, Reply};
use crate::text::units;
use regex::Regex;
use serde_json::Value;
use serde_json_path::JsonPath;

/// What the user has called volatile.
#[derive(Clone, Default)]
pub struct Ignore {
    pub paths: Vec<JsonPath>,
    pub texts: Vec<Regex>,
}

fn is_boilerplate(key: &str, value: Json<'_>) -> bool {
    matches!(key, "_meta" | "resultType" | "ttlMs" | "cacheScope") || key == "isError" && !value.is_true()
}

/// Clients differ in whether they send empty arguments.
fn is_incidental(key: &str, value: Json<'_>) -> bool {
    PER_ROUND.contains(&key)
        || key == "task"
        || key == "arguments" && value.members().next().is_none() && value.elements().next().is_none()
}

impl Ignore {
    fn is_empty(&self) -> bool {
        self.paths.is_empty() && self.texts.is_empty()
    }

    /// `{"result": …}` or `{"error": …}`.
    pub(super) fn reply(&self, reply: Reply<'_>) -> Value {
        let (member, json) = reply.member();
        self.member(member, json, is_boilerplate)
    }

    pub(super) fn reply_hash(&self, reply: Reply<'_>) -> u64 {
        let (member, json) = reply.member();
        if self.is_empty() {
            hash_of((member, json.fingerprint_without(is_boilerplate)))
        } else {
            hash_of(self.reply(reply))
        }
    }

    pub(super) fn params_hash(&self, params: Json<'_>) -> u64 {
        match self.is_empty() {
            true => params.fingerprint_without(is_incidental),
            false => hash_of(self.member("params", params, is_incidental)),
        }
    }

    /// A path may start at the message or at its member.
    fn member(&self, name: &str, json: Json<'_>, is_left_out: fn(&str, Json<'_>) -> bool) -> Value {
        let mut value = json.to_value();
        if let Value::Object(object) = &mut value {
            json.members()
                .filter(|(key, value)| is_left_out(key, *value))
                .for_each(|(key, _)| _ = object.shift_remove(&*key));
        }
        let mut message = Value::from_iter([(name, self.value(value))]);
        self.remove_paths(&mut message);
        message
    }

    pub(super) fn value(&self, mut value: Value) -> Value {
        self.simplify(&mut value, "", 0);
        self.remove_paths(&mut value);
        value
    }

    fn simplify(&self, value: &mut Value, key: &str, depth: usize) {
        match value {
            Value::String(text) => {
                for pattern in &self.texts {
                    *text = pattern.replace_all(text, "…").into_owned();
                }
                if let Some(nested) = nested_in(text).filter(|_| key == "text" && depth < DEPTH_LIMIT) {
                    *value = nested.to_value();
                    self.simplify(value, "", depth + 1);
                }
            }
            Value::Array(elements) => {
                elements.iter_mut().for_each(|element| self.simplify(element, "", depth + 1))
            }
            Value::Object(object) => {
                let is_media = object.contains_key("mimeType");
                for (key, member) in object {
                    match member.as_str().filter(|_| key == "blob" || key == "data" && is_media) {
                        Some(encoded) => {
                            let bytes = units::count(encoded.trim_end_matches('=').len() * 3 / 4, "byte");
                            *member =
                                format!("{bytes} of binary, hash {:08x}", hash_of(encoded) as u32).into();
                        }
                        None => self.simplify(member, key, depth + 1),
                    }
                }
            }
            _ => {}
        }
    }

    fn remove_paths(&self, value: &mut Value) {
        for path in &self.paths {
            let pointers: Vec<_> =
                path.query_located(value).locations().map(|place| place.to_json_pointer()).collect();
            for pointer in pointers {
                let (parent, key) = pointer.rsplit_once('/').unwrap_or_default();
                match value.pointer_mut(parent) {
                    Some(Value::Object(object)) if !pointer.is_empty() => {
                        _ = object.shift_remove(&key.replace("~1", "/").replace("~0", "~"))
                    }
                    _ => _ = value.pointer_mut(&pointer).map(Value::take),
                }
            }
        }
    }
}
