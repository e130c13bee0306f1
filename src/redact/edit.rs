//! Replacements of byte ranges, which leave every other byte as it was.

use super::SecretKind;
use std::cmp::Reverse;
use std::ops::Range;

pub struct Edit {
    pub range: Range<usize>,
    pub kind: SecretKind,
    pub replacement: String,
}

impl Edit {
    /// The same edit in a longer text, where the part that it was found in starts at `offset`.
    pub fn shifted(self, offset: usize) -> Self {
        Self { range: self.range.start + offset..self.range.end + offset, ..self }
    }
}

pub fn shift_all(edits: Vec<Edit>, offset: usize) -> impl Iterator<Item = Edit> {
    edits.into_iter().map(move |edit| edit.shifted(offset))
}

/// An edit, or a secret that will become one.
pub trait Span {
    fn range(&self) -> &Range<usize>;
    fn set_end(&mut self, end: usize);
}

impl Span for Edit {
    fn range(&self) -> &Range<usize> {
        &self.range
    }

    fn set_end(&mut self, end: usize) {
        self.range.end = end;
    }
}

/// Sorts the spans. Where two overlap, the first one grows to cover both.
pub fn merge(spans: &mut Vec<impl Span>) {
    spans.sort_by_key(|span| (span.range().start, Reverse(span.range().end)));
    spans.dedup_by(|next, kept| {
        let overlaps = next.range().start < kept.range().end;
        if overlaps {
            kept.set_end(kept.range().end.max(next.range().end));
        }
        overlaps
    });
}

/// The edits must have been through [`merge`].
pub fn apply(bytes: &[u8], edits: &[Edit]) -> Vec<u8> {
    let mut edited = Vec::with_capacity(bytes.len());
    let mut copied_to = 0;
    for edit in edits {
        edited.extend_from_slice(&bytes[copied_to..edit.range.start]);
        edited.extend_from_slice(edit.replacement.as_bytes());
        copied_to = edit.range.end;
    }
    edited.extend_from_slice(&bytes[copied_to..]);
    edited
}
