//! A pair of values, one for each of the sessions that are compared.

use serde::Serialize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Sides<T> {
    pub before: T,
    pub after: T,
}

impl<T> Sides<T> {
    pub fn map<U>(self, mut convert: impl FnMut(T) -> U) -> Sides<U> {
        Sides { before: convert(self.before), after: convert(self.after) }
    }

    /// Combines each side with the same side of `other`.
    pub(super) fn zip_with<U, V>(self, other: Sides<U>, mut combine: impl FnMut(T, U) -> V) -> Sides<V> {
        Sides { before: combine(self.before, other.before), after: combine(self.after, other.after) }
    }

    pub(super) fn as_ref(&self) -> Sides<&T> {
        Sides { before: &self.before, after: &self.after }
    }
}
