//! The objects of OTLP's JSON encoding that we write.

use serde::Serialize;

pub const SPAN_KIND_CLIENT: u8 = 3;
pub const STATUS_CODE_ERROR: u8 = 2;

#[derive(Serialize)]
pub struct Resource {
    pub attributes: Attributes,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Span {
    pub trace_id: String,
    pub span_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_span_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace_state: Option<String>,
    pub name: String,
    pub kind: u8,
    // OTLP writes 64-bit integers as strings.
    pub start_time_unix_nano: String,
    pub end_time_unix_nano: String,
    pub attributes: Attributes,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
}

#[derive(Serialize)]
pub struct Status {
    pub code: u8,
    pub message: String,
}

#[derive(Default, Serialize)]
pub struct Attributes(Vec<KeyValue>);

#[derive(Serialize)]
struct KeyValue {
    key: &'static str,
    value: AnyValue,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct AnyValue {
    string_value: String,
}

impl Attributes {
    pub fn add(&mut self, key: &'static str, value: impl Into<String>) {
        self.0.push(KeyValue { key, value: AnyValue { string_value: value.into() } });
    }

    pub fn add_optional(&mut self, key: &'static str, value: Option<impl Into<String>>) {
        if let Some(value) = value {
            self.add(key, value);
        }
    }
}
