//! Parses JSON text, and finds the values inside it.

use super::scan::{Cursor, SyntaxError};
use super::value::Json;
use std::borrow::Cow;

impl<'a> Json<'a> {
    pub fn parse(text: &'a str) -> Result<Self, SyntaxError> {
        let mut cursor = Cursor::new(text);
        let value = cursor.value()?;
        cursor.end()?;
        Ok(value)
    }

    pub fn from_bytes(bytes: &'a [u8]) -> Option<Self> {
        let text = str::from_utf8(bytes).ok()?;
        Self::parse(text).ok()
    }

    /// An object's keys and values in order; nothing for any other value.
    pub fn members(self) -> impl Iterator<Item = (Cow<'a, str>, Json<'a>)> {
        self.children(b'{', |cursor| {
            let key = cursor.key().ok()?;
            let value = cursor.value().ok()?;
            Some((key, value))
        })
    }

    /// An array's elements; nothing for any other value.
    pub fn elements(self) -> impl Iterator<Item = Json<'a>> {
        self.children(b'[', |cursor| cursor.value().ok())
    }

    /// Calls `read` after the opening bracket and after each comma.
    fn children<T>(
        self,
        bracket: u8,
        read: impl Fn(&mut Cursor<'a>) -> Option<T>,
    ) -> impl Iterator<Item = T> {
        let mut cursor = Cursor::new(self.0);
        let mut separator = bracket;
        std::iter::from_fn(move || {
            let has_child = cursor.eat(separator);
            separator = b',';
            if has_child { read(&mut cursor) } else { None }
        })
    }

    /// The value of a key. If the key is repeated, the last one counts, as in the SDKs.
    pub fn get(self, key: &str) -> Option<Json<'a>> {
        let (_, value) = self.members().filter(|(name, _)| name == key).last()?;
        Some(value)
    }

    /// The value at a path of keys.
    pub fn at(self, path: &[&str]) -> Option<Json<'a>> {
        path.iter().try_fold(self, |value, key| value.get(key))
    }

    pub fn str_at(self, path: &[&str]) -> Option<Cow<'a, str>> {
        self.at(path)?.as_str()
    }
}

/// `text` as JSON, if it is an object or an array. Tools often put one into a text block.
pub fn nested_in(text: &str) -> Option<Json<'_>> {
    if !text.trim_start().starts_with(['{', '[']) {
        return None;
    }
    Json::parse(text).ok()
}
