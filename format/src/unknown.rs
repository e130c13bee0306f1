//! The fields of a record that a later release of the format has added.

use crate::msgpack;

/// The fields of a record that this release does not know: all those of a
/// [`Body::Unknown`](crate::Body::Unknown), or those after the last known field of any other kind.
///
/// They are written again with the record, so that a copy of a capture keeps them. They may hold
/// anything, secrets included, so a program that redacts records must [`clear`](Self::clear) them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct UnknownFields(Option<Box<RawFields>>);

/// Boxed, so that the usual record, which has none, stays small and allocates nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct RawFields {
    /// The kind of the record that they were read from.
    pub kind: u64,
    pub count: u32,
    /// `count` MessagePack values.
    pub bytes: Vec<u8>,
}

impl UnknownFields {
    pub(crate) fn new(raw: RawFields) -> Self {
        Self(Some(Box::new(raw)))
    }

    /// True if there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Each field as one encoded MessagePack value, in order.
    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        let mut rest = self.0.as_ref().map_or(&[][..], |raw| &raw.bytes);
        std::iter::from_fn(move || {
            let length = msgpack::value_len(rest)?;
            rest.split_off(..length)
        })
    }

    /// Drops them.
    pub fn clear(&mut self) {
        self.0 = None;
    }

    /// The fields to write after a body of `kind`. After any other kind than their own, they would
    /// be misread.
    #[inline]
    pub(crate) fn for_kind(&self, kind: u64) -> Option<&RawFields> {
        self.0.as_deref().filter(|raw| raw.kind == kind)
    }
}
