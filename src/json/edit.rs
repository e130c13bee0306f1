//! Builds and changes JSON. Values that are not touched keep their text.

use super::string;
use super::value::{Json, JsonBuf};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;
use std::borrow::Cow;

impl JsonBuf {
    pub fn of(value: impl Serialize) -> Self {
        let text = serde_json::to_string(&value).expect("our values have only strings for keys");
        Self(text.into())
    }

    pub fn object<'a>(members: impl IntoIterator<Item = (impl AsRef<str>, Json<'a>)>) -> Self {
        let mut text = String::from("{");
        for (index, (key, value)) in members.into_iter().enumerate() {
            if index > 0 {
                text.push(',');
            }
            text.push_str(&string::quote(key.as_ref()));
            text.push(':');
            text.push_str(value.0);
        }
        text.push('}');
        Self(text.into())
    }

    /// See [`Json::set`].
    pub fn set(&self, path: &[&str], value: impl Serialize) -> Self {
        self.json().set(path, value)
    }
}

impl Json<'_> {
    /// A copy with `value` at `path`. Objects that are missing on the way are created.
    pub fn set(self, path: &[&str], value: impl Serialize) -> JsonBuf {
        let Some((&key, rest)) = path.split_first() else { return JsonBuf::of(value) };
        match self.get(key) {
            Some(old) => {
                let new = old.set(rest, value);
                JsonBuf(self.with(old, &new.0).into())
            }
            None => {
                let new = Json::NULL.set(rest, value);
                let added = (Cow::Borrowed(key), new.json());
                JsonBuf::object(self.members().chain([added]))
            }
        }
    }

    /// Its text, with `replacement` in place of `inner`, which must have been found inside it.
    pub fn with(self, inner: Json<'_>, replacement: &str) -> String {
        let span = self.span_of(inner);
        [&self.0[..span.start], replacement, &self.0[span.end..]].concat()
    }

    /// A copy of an object without some of its keys.
    pub fn without(self, keys: &[&str]) -> JsonBuf {
        JsonBuf::object(self.members().filter(|(key, _)| !keys.contains(&key.as_ref())))
    }
}

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // Line breaks between tokens would split a line of JSON Lines.
        let has_line_break = memchr::memchr2(b'\n', b'\r', self.0.as_bytes()).is_some();
        let text = if has_line_break { Cow::Owned(self.compact()) } else { Cow::Borrowed(self.0) };
        let raw: &RawValue = serde_json::from_str(&text).map_err(serde::ser::Error::custom)?;
        raw.serialize(serializer)
    }
}

impl Serialize for JsonBuf {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.json().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for JsonBuf {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let raw = Box::<RawValue>::deserialize(input)?;
        Ok(Self(raw.into()))
    }
}
