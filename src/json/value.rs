//! The text of one valid JSON value, and what can be read from it without scanning.

use super::string;
use std::borrow::Cow;
use std::ops::Range;

/// Code that walks a value by recursion treats anything nested deeper as raw text.
pub const DEPTH_LIMIT: usize = 128;

/// The text of one valid JSON value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Json<'a>(pub(super) &'a str);

/// An owned [`Json`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JsonBuf(pub(super) Box<str>);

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

    pub fn as_str(self) -> Option<Cow<'a, str>> {
        self.between_quotes().map(string::decode)
    }

    /// The text of a string, with its escapes and without its quotes.
    pub(super) fn between_quotes(self) -> Option<&'a str> {
        self.0.strip_prefix('"')?.strip_suffix('"')
    }

    pub fn as_f64(self) -> Option<f64> {
        self.0.parse().ok()
    }

    /// True for a number that is written with a fraction or an exponent.
    pub(super) fn is_float(self) -> bool {
        self.kind() == Type::Number && self.0.contains(['.', 'e', 'E'])
    }

    pub fn is_true(self) -> bool {
        self.0 == "true"
    }

    /// `None` for `null`.
    pub fn present(self) -> Option<Self> {
        (self != Json::NULL).then_some(self)
    }

    /// The byte range of `inner`, which must have been found inside this value.
    pub fn span_of(self, inner: Json<'_>) -> Range<usize> {
        let start = inner.0.as_ptr() as usize - self.0.as_ptr() as usize;
        start..start + inner.0.len()
    }

    pub fn to_buf(self) -> JsonBuf {
        JsonBuf(self.0.into())
    }
}

impl JsonBuf {
    pub fn json(&self) -> Json<'_> {
        Json(&self.0)
    }
}
