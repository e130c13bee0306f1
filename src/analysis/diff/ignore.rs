//! Prepares values for comparison, by removing what differs between any two runs.

use crate::json::{DEPTH_LIMIT, Json, hash_of, nested_in};
use crate::session::{PER_ROUND, Reply};
use crate::text::units;
use regex::Regex;
use serde_json::{Map, Value};
use serde_json_path::JsonPath;

/// The members of a definition that say how to call it, and what comes back.
const CONTRACT_KEYS: [&str; 3] = ["inputSchema", "outputSchema", "arguments"];

/// What the user has asked to leave out of the comparison.
#[derive(Clone, Default)]
pub struct Ignore {
    pub paths: Vec<JsonPath>,
    pub texts: Vec<Regex>,
}

/// True for a member of a result that is never compared.
fn is_result_metadata(key: &str, value: Json<'_>) -> bool {
    match key {
        "_meta" | "resultType" | "ttlMs" | "cacheScope" => true,
        // False means the same as absent.
        "isError" => !value.is_true(),
        _ => false,
    }
}

/// True for a member of a request's params that is never compared.
fn is_request_metadata(key: &str, value: Json<'_>) -> bool {
    match key {
        "task" => true,
        // Clients differ in whether they send empty arguments.
        "arguments" => value.members().next().is_none() && value.elements().next().is_none(),
        _ => PER_ROUND.contains(&key),
    }
}

impl Ignore {
    /// With nothing to ignore, JSON can be hashed without building a tree, which is much faster.
    fn is_empty(&self) -> bool {
        self.paths.is_empty() && self.texts.is_empty()
    }

    /// `{"result": …}` or `{"error": …}`.
    pub(super) fn reply(&self, reply: Reply<'_>) -> Value {
        let (key, json) = reply.member();
        self.message_with(key, json, is_result_metadata)
    }

    pub(super) fn reply_hash(&self, reply: Reply<'_>) -> u64 {
        if self.is_empty() {
            let (key, json) = reply.member();
            return hash_of((key, json.fingerprint_without(is_result_metadata)));
        }
        hash_of(self.reply(reply))
    }

    pub(super) fn params_hash(&self, params: Json<'_>) -> u64 {
        if self.is_empty() {
            return params.fingerprint_without(is_request_metadata);
        }
        hash_of(self.message_with("params", params, is_request_metadata))
    }

    /// `{key: json}`, ready for comparison.
    fn message_with(&self, key: &str, json: Json<'_>, is_metadata: fn(&str, Json<'_>) -> bool) -> Value {
        let mut value = json.to_value();
        if let Value::Object(object) = &mut value {
            for (name, member) in json.members() {
                if is_metadata(&name, member) {
                    object.shift_remove(&*name);
                }
            }
        }
        // A user's path may start at the member, as `$.content`, or at the message, as `$.result`.
        let mut message = Value::from_iter([(key, self.value(value))]);
        self.remove_paths(&mut message);
        message
    }

    /// Any value, ready for comparison.
    pub(super) fn value(&self, mut value: Value) -> Value {
        self.normalize(&mut value, None, 0);
        self.remove_paths(&mut value);
        value
    }

    /// The definition of a tool, a prompt or a resource, ready for comparison. A path such as `$..id` is meant
    /// for values that change with each run, so it leaves the contract alone unless it names that.
    pub(super) fn definition(&self, mut definition: Value) -> Value {
        self.normalize(&mut definition, None, 0);
        for path in &self.paths {
            let text = path.to_string();
            let names_contract = CONTRACT_KEYS.iter().chain(&["properties"]).any(|key| text.contains(key));
            for pointer in pointers(path, &definition) {
                if names_contract || !is_in_contract(&pointer) {
                    remove(&mut definition, &pointer);
                }
            }
        }
        definition
    }

    /// Masks the ignored texts, parses the JSON in text blocks, and replaces base64 with a summary.
    /// `key` is that of the member which holds `value`.
    fn normalize(&self, value: &mut Value, key: Option<&str>, depth: usize) {
        match value {
            Value::String(text) => {
                for pattern in &self.texts {
                    *text = pattern.replace_all(text, "…").into_owned();
                }
                if key == Some("text")
                    && depth < DEPTH_LIMIT
                    && let Some(nested) = nested_in(text)
                {
                    *value = nested.to_value();
                    self.normalize(value, None, depth + 1);
                }
            }
            Value::Array(elements) => {
                for element in elements {
                    self.normalize(element, None, depth + 1);
                }
            }
            Value::Object(object) => self.normalize_members(object, depth + 1),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    fn normalize_members(&self, object: &mut Map<String, Value>, depth: usize) {
        let is_media = object.contains_key("mimeType");
        for (key, member) in object {
            let holds_base64 = key == "blob" || (key == "data" && is_media);
            match member {
                Value::String(text) if holds_base64 => *text = summarize_base64(text),
                _ => self.normalize(member, Some(key), depth),
            }
        }
    }

    fn remove_paths(&self, value: &mut Value) {
        for path in &self.paths {
            for pointer in pointers(path, value) {
                remove(value, &pointer);
            }
        }
    }
}

fn pointers(path: &JsonPath, value: &Value) -> Vec<String> {
    path.query_located(value).locations().map(|location| location.to_json_pointer()).collect()
}

/// Whether a place in a definition is part of its contract, and not just a remark on that.
fn is_in_contract(pointer: &str) -> bool {
    const REMARKS: [&str; 4] = ["description", "title", "default", "examples"];
    /// Under these, a key is a name and no keyword.
    const NAME_MAPS: [&str; 4] = ["properties", "patternProperties", "$defs", "definitions"];

    let mut keys = pointer.split('/').skip(1);
    if !keys.next().is_some_and(|first| CONTRACT_KEYS.contains(&first)) {
        return false;
    }
    while let Some(key) = keys.next() {
        if REMARKS.contains(&key) {
            return false;
        }
        if NAME_MAPS.contains(&key) {
            keys.next();
        }
    }
    true
}

fn summarize_base64(encoded: &str) -> String {
    // Four characters hold three bytes.
    let size = encoded.trim_end_matches('=').len() * 3 / 4;
    format!("{} of binary, hash {:08x}", units::count(size, "byte"), hash_of(encoded) as u32)
}

/// Removes what a JSON Pointer names. An array's element becomes null, so the others keep their indexes.
fn remove(root: &mut Value, pointer: &str) {
    if let Some((parent, escaped_key)) = pointer.rsplit_once('/')
        && let Some(Value::Object(object)) = root.pointer_mut(parent)
    {
        object.shift_remove(&escaped_key.replace("~1", "/").replace("~0", "~"));
    } else if let Some(value) = root.pointer_mut(pointer) {
        *value = Value::Null;
    }
}
