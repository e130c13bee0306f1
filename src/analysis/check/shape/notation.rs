//! The words in which shapes are written.

use crate::protocol::Revision;

pub enum Shape {
    Any,
    Null,
    Boolean,
    Number,
    Integer,
    /// An integer of 0 or more.
    Count,
    /// A number from 0 to 1.
    Fraction,
    Text,
    Base64,
    /// A date and time as in RFC 3339.
    Timestamp,
    /// A URI that has a scheme.
    Uri,
    StartsWith(&'static str),
    /// One of these strings.
    Word(&'static [&'static str]),
    Array(&'static Shape),
    /// An array of at most this many elements.
    ShortArray(usize, &'static Shape),
    Object(&'static [Field]),
    /// An object whose values all have one shape.
    Map(&'static Shape),
    /// An object with no member but `_meta`.
    Empty,
    /// An object whose shape is chosen by the string under this key.
    Tagged(&'static str, &'static [(&'static str, Shape)]),
    AnyOf(&'static [Shape]),
    AllOf(&'static [Shape]),
    /// Earlier revisions do not allow it.
    Since(Revision, &'static Shape),
    /// The official SDKs demand it, and the specification does not.
    ForSdks(&'static Shape),
}

pub const OBJECT: Shape = Shape::Object(&[]);
pub const TEXTS: Shape = Shape::Array(&Shape::Text);
/// The id of a request, or a progress token.
pub const ID: Shape = Shape::AnyOf(&[Shape::Text, Shape::Integer]);

/// A member of an object.
pub struct Field {
    pub key: &'static str,
    pub shape: Shape,
    pub is_required: bool,
    /// The first and the last revision that have it.
    pub first: Revision,
    pub last: Revision,
}

pub const fn required(key: &'static str, shape: Shape) -> Field {
    Field { key, shape, is_required: true, first: Revision::Nov2024, last: Revision::Jul2026 }
}

pub const fn optional(key: &'static str, shape: Shape) -> Field {
    Field { is_required: false, ..required(key, shape) }
}

impl Field {
    pub const fn since(self, first: Revision) -> Self {
        Self { first, ..self }
    }

    pub const fn until(self, last: Revision) -> Self {
        Self { last, ..self }
    }
}
