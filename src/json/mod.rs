//! JSON as spans of the original text. `serde_json::Value` refuses lone surrogate escapes and
//! rounds big integers, and real traffic has both.

mod edit;
mod layout;
mod scan;
pub mod string;
mod tree;

pub use layout::{Token, tokens};
pub use scan::{Cursor, Expected, Scanned, SyntaxError};
pub use tree::{hash_of, nested_in};

use serde::{Serialize, Serializer};
use std::borrow::Cow;

/// Whatever walks a value by recursion treats what lies deeper as raw text.
pub const DEPTH_LIMIT: usize = 128;

/// The text of one valid JSON value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Json<'a>(&'a str);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Object,
    Array,
    String,
    Number,
    Boolean,
    Null,
}

impl<'a> Json<'a> {
    pub const NULL: Json<'static> = Json("null");
    pub const EMPTY_OBJECT: Json<'static> = Json("{}");

    pub fn parse(text: &'a str) -> Result<Self, SyntaxError> {
        let mut cursor = Cursor::new(text);
        let value = cursor.value()?;
        cursor.end().map(|()| value)
    }

    pub fn from_bytes(bytes: &'a [u8]) -> Option<Self> {
        Self::parse(str::from_utf8(bytes).ok()?).ok()
    }

    pub fn text(self) -> &'a str {
        self.0
    }

    pub fn kind(self) -> Type {
        match self.0.as_bytes()[0] {
            b'{' => Type::Object,
            b'[' => Type::Array,
            b'"' => Type::String,
            b't' | b'f' => Type::Boolean,
            b'n' => Type::Null,
            _ => Type::Number,
        }
    }

    /// An object's keys and values in order; nothing for any other value.
    pub fn members(self) -> impl Iterator<Item = (Cow<'a, str>, Json<'a>)> {
        self.children(b'{', |cursor| Some((cursor.key().ok()?, cursor.value().ok()?)))
    }

    /// An array's elements; nothing for any other value.
    pub fn elements(self) -> impl Iterator<Item = Json<'a>> {
        self.children(b'[', |cursor| cursor.value().ok())
    }

    fn children<T>(self, open: u8, read: impl Fn(&mut Cursor<'a>) -> Option<T>) -> impl Iterator<Item = T> {
        let mut cursor = Cursor::new(self.0);
        let mut separator = open;
        std::iter::from_fn(move || {
            cursor.eat(std::mem::replace(&mut separator, b',')).then(|| read(&mut cursor))?
        })
    }

    /// The value of a key. Of duplicates the last counts, as in the SDKs.
    pub fn get(self, key: &str) -> Option<Json<'a>> {
        self.members().filter(|member| member.0 == key).last().map(|member| member.1)
    }

    pub fn at(self, path: &[&str]) -> Option<Json<'a>> {
        path.iter().try_fold(self, |value, key| value.get(key))
    }

    pub fn str_at(self, path: &[&str]) -> Option<Cow<'a, str>> {
        self.at(path)?.as_str()
    }

    pub fn as_str(self) -> Option<Cow<'a, str>> {
        Some(string::decode(self.0.strip_prefix('"')?.strip_suffix('"')?))
    }

    pub fn as_f64(self) -> Option<f64> {
        self.0.parse().ok()
    }

    pub fn is_true(self) -> bool {
        self.0 == "true"
    }

    /// `None` for `null`.
    pub fn present(self) -> Option<Self> {
        (self != Json::NULL).then_some(self)
    }

    /// Where a value that was found inside this one lies in its text.
    pub fn span_of(self, inner: Json<'_>) -> std::ops::Range<usize> {
        let start = inner.0.as_ptr() as usize - self.0.as_ptr() as usize;
        start..start + inner.0.len()
    }

    /// Its text, with other JSON in place of a value that was found inside it.
    pub fn with(self, inner: Json<'_>, replacement: &str) -> String {
        let span = self.span_of(inner);
        [&self.0[..span.start], replacement, &self.0[span.end..]].concat()
    }

    pub fn to_buf(self) -> JsonBuf {
        JsonBuf(self.0.into())
    }
}

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // Line breaks between tokens would split a line of JSON Lines.
        let breaks = memchr::memchr2(b'\n', b'\r', self.0.as_bytes()).is_some();
        let text = if breaks { Cow::Owned(self.compact()) } else { Cow::Borrowed(self.0) };
        let raw: &serde_json::value::RawValue =
            serde_json::from_str(&text).map_err(serde::ser::Error::custom)?;
        raw.serialize(serializer)
    }
}

/// An owned [`Json`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JsonBuf(Box<str>);

impl JsonBuf {
    pub fn json(&self) -> Json<'_> {
        Json(&self.0)
    }
}

impl Serialize for JsonBuf {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.json().serialize(serializer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn json(text: &str) -> Json<'_> {
        Json::parse(text).unwrap()
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(3000))]

        #[test]
        fn accepts_what_serde_json_accepts(parts in prop::collection::vec(prop::sample::select(&[
            "{", "}", "[", "]", ",", ":", " ", "\"k\"", "\"k\":", "\"a long \\n string é\"", "\"\t\"", "\"\\x\"", "\"",
            "0", "-", "1.5", "e3", "true", "nul", "null",
        ][..]), 0..7)) {
            let text = parts.concat();
            prop_assert_eq!(Json::parse(&text).is_ok(), serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok());
        }
    }

    #[test]
    fn lone_surrogates_and_big_integers_survive() {
        let value = json(r#"{"text":"swell \uD83C… \ud83c\udf0a","id":9007199254740993}"#);
        assert_eq!(value.str_at(&["text"]).unwrap(), "swell \\ud83c… 🌊");
        assert_eq!(value.canonical(), r#"{"id":9007199254740993,"text":"swell \ud83c… 🌊"}"#);
        assert_eq!(serde_json::to_string(&value).unwrap(), value.text());
    }

    #[test]
    fn equal_values_have_one_canonical_form() {
        assert_eq!(json(r#"{ "b": [1.0, "\u0061\/"], "a": 1e2 }"#).canonical(), r#"{"a":100,"b":[1,"a/"]}"#);
    }

    #[test]
    fn pretty_keeps_spelling_and_empty_containers() {
        let expected = "{\n  \"a\": [\n    1.50,\n    {}\n  ],\n  \"b\": \"[,\\\"\"\n}";
        assert_eq!(json(r#"{"a":[1.50,{ }],"b":"[,\""}"#).pretty(), expected);
    }

    #[test]
    fn deep_nesting_costs_neither_stack_nor_quadratic_output() {
        let text = "[{\"a\":".repeat(50_000) + "1" + &"}]".repeat(50_000);
        assert_eq!(json(&text).canonical(), text);
        assert!(json(&text).pretty().len() < 2 * text.len());
        assert!(Json::parse(&text.replacen("}]", "]}", 1)).is_err());
    }
}
