//! The parts of HAR 1.2 that we read. Writers leave out much that the format requires.

use crate::json::Json;
use chrono::{DateTime, Utc};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

#[derive(Deserialize)]
pub struct Har<'a> {
    #[serde(borrow)]
    pub log: Log<'a>,
}

#[derive(Deserialize)]
pub struct Log<'a> {
    #[serde(default)]
    pub creator: Creator,
    /// Unparsed, so that a bad one does not cost us the others.
    #[serde(borrow)]
    pub entries: Vec<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Creator {
    pub name: String,
    pub version: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub started_date_time: DateTime<Utc>,
    /// In milliseconds.
    #[serde(default)]
    pub time: Number,
    pub timings: Option<Timings>,
    pub request: Request,
    pub response: Option<Response>,
    /// Chromium has these in place of the body of a stream that did not end.
    #[serde(default, rename = "_eventSourceMessages")]
    pub events: Vec<Event>,
}

/// In milliseconds. A phase that did not occur is -1.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Timings {
    pub blocked: Number,
    pub dns: Number,
    pub connect: Number,
    pub send: Number,
    pub wait: Number,
    pub receive: Number,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    pub method: String,
    pub url: String,
    #[serde(default)]
    pub headers: Vec<Pair>,
    pub post_data: Option<Body>,
    #[serde(default)]
    pub body_size: Number,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Response {
    /// 0 or less if none came.
    pub status: Number,
    pub headers: Vec<Pair>,
    pub content: Option<Body>,
    #[serde(rename = "_error")]
    pub error: Option<Text>,
}

#[derive(Deserialize)]
pub struct Pair {
    pub name: Text,
    pub value: Option<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Body {
    pub mime_type: Option<String>,
    pub text: Option<Text>,
    pub encoding: Option<String>,
    pub size: Number,
    /// A form may have these in place of its text.
    pub params: Option<Vec<Pair>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    /// In seconds since the Unix epoch.
    pub time: Number,
    pub event_name: String,
    pub event_id: String,
    /// A sanitized HAR has none.
    pub data: Option<Text>,
}

/// Tools that rewrite a HAR may turn 200 into 200.0 or "200". One that is missing or null is 0.
#[derive(Clone, Copy, Default)]
pub struct Number(pub f64);

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Some(Text(text)) = Option::deserialize(deserializer)? else { return Ok(Self::default()) };
        text.parse().map(Self).map_err(|_| D::Error::custom(format!("{text} is not a number")))
    }
}

/// A string that may have half a surrogate pair, which `serde_json` would refuse.
#[derive(Default)]
pub struct Text(pub String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = <&RawValue>::deserialize(deserializer)?.get();
        // Some writers give a header's value as a number.
        let string = Json::parse(raw).ok().and_then(Json::as_str);
        Ok(Self(string.map_or_else(|| raw.to_owned(), String::from)))
    }
}
