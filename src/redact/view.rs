//! Edits of spans, and decoded views of bytes through which an edit finds its way back.

use super::SecretKind;
use crate::json::string::{self, Piece};
use std::ops::Range;

pub struct Edit {
    pub range: Range<usize>,
    pub kind: SecretKind,
    pub replacement: String,
}

impl Edit {
    pub fn moved(self, by: usize) -> Self {
        Self { range: self.range.start + by..self.range.end + by, ..self }
    }
}

/// Edits that overlap become the first of them, over both spans.
pub fn merge(edits: &mut Vec<Edit>) {
    edits.sort_by_key(|edit| (edit.range.start, std::cmp::Reverse(edit.range.end)));
    edits.dedup_by(|next, kept| {
        let overlaps = next.range.start < kept.range.end;
        kept.range.end = kept.range.end.max(if overlaps { next.range.end } else { 0 });
        overlaps
    });
}

/// `edits` are merged.
pub fn apply(bytes: &[u8], edits: &[Edit]) -> Vec<u8> {
    let (mut edited, mut at) = (Vec::with_capacity(bytes.len()), 0);
    for edit in edits {
        edited.extend_from_slice(&bytes[at..edit.range.start]);
        edited.extend_from_slice(edit.replacement.as_bytes());
        at = edit.range.end;
    }
    edited.extend_from_slice(&bytes[at..]);
    edited
}

struct Part {
    decoded: Range<usize>,
    source: Range<usize>,
    is_verbatim: bool,
}

#[derive(Default)]
pub struct View {
    pub bytes: Vec<u8>,
    parts: Vec<Part>,
}

impl View {
    /// The inside of a JSON string, as [`string::decode`] gives it.
    pub fn of_string(inner: &str) -> Self {
        let (mut view, mut at) = (Self::default(), 0);
        for piece in string::pieces(inner) {
            let length = match piece {
                Piece::Plain(plain) => plain.len(),
                Piece::Escaped(letter) if inner[at..].starts_with("\\u") => 6 * letter.len_utf16(),
                Piece::Escaped(_) => 2,
                Piece::LoneSurrogate(_) => 6,
            };
            view.push(
                string::decode(&inner[at..at + length]).as_bytes(),
                at..at + length,
                matches!(piece, Piece::Plain(_)),
            );
            at += length;
        }
        view
    }

    pub fn push(&mut self, decoded: &[u8], source: Range<usize>, is_verbatim: bool) {
        self.parts.push(Part {
            decoded: self.bytes.len()..self.bytes.len() + decoded.len(),
            source,
            is_verbatim,
        });
        self.bytes.extend_from_slice(decoded);
    }

    /// An edit of the view as one of its source. It never splits an escape.
    pub fn trace(&self, edit: Edit, encode: impl Fn(&str) -> String) -> Edit {
        let part = |at: usize| &self.parts[self.parts.partition_point(|part| part.decoded.end <= at)];
        let (first, last) = (part(edit.range.start), part(edit.range.end - 1));
        let start =
            first.source.start + if first.is_verbatim { edit.range.start - first.decoded.start } else { 0 };
        let end = last.source.end - if last.is_verbatim { last.decoded.end - edit.range.end } else { 0 };
        Edit { range: start..end, replacement: encode(&edit.replacement), ..edit }
    }
}
