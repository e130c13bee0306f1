//! Decoded text that remembers where each of its parts came from, so that a secret can be found in
//! the decoded form and replaced in the original.

use super::edit::Edit;
use super::scan::escape_len;
use crate::json::string::{self, Piece};
use percent_encoding::percent_decode;
use std::borrow::Cow;
use std::ops::Range;

/// The length of `\u0041`.
const UNICODE_ESCAPE_LEN: usize = 6;
/// The length of `\n`.
const SHORT_ESCAPE_LEN: usize = 2;

/// How a part of a view is written in its source.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spelling {
    /// Byte for byte, so an edit may begin or end anywhere in it.
    Verbatim,
    /// In other bytes, as an escape is, so an edit takes all of it.
    Encoded,
}

struct Part {
    decoded: Range<usize>,
    source: Range<usize>,
    spelling: Spelling,
}

#[derive(Default)]
pub struct View {
    pub bytes: Vec<u8>,
    parts: Vec<Part>,
}

impl View {
    /// The inside of a JSON string, as [`string::decode`] returns it.
    pub fn of_string(inner: &str) -> Self {
        let mut view = Self::default();
        let mut at = 0;
        for piece in string::pieces(inner) {
            let (length, spelling) = match piece {
                Piece::Plain(plain) => (plain.len(), Spelling::Verbatim),
                Piece::Escaped(letter) if inner[at..].starts_with("\\u") => {
                    (UNICODE_ESCAPE_LEN * letter.len_utf16(), Spelling::Encoded)
                }
                Piece::Escaped(_) => (SHORT_ESCAPE_LEN, Spelling::Encoded),
                Piece::LoneSurrogate(_) => (UNICODE_ESCAPE_LEN, Spelling::Encoded),
            };
            let source = at..at + length;
            let decoded = string::decode(&inner[source.clone()]);
            view.push(decoded.as_bytes(), source, spelling);
            at += length;
        }
        view
    }

    /// Text in UTF-16 without its zero bytes, which makes its ASCII readable.
    pub fn of_utf16(wide: &[u8]) -> Self {
        let mut view = Self::default();
        for (at, &byte) in wide.iter().enumerate() {
            if byte != 0 {
                view.push(&[byte], at..at + 1, Spelling::Verbatim);
            }
        }
        view
    }

    /// `None` if the text has no escape such as `%3D`.
    pub fn of_percent_encoded(text: &[u8]) -> Option<Self> {
        let mut view = Self::default();
        let mut copied_to = 0;
        for start in memchr::memchr_iter(b'%', text) {
            let escape = start..start + escape_len(&text[start..]);
            if !escape.is_empty() {
                view.push(&text[copied_to..start], copied_to..start, Spelling::Verbatim);
                copied_to = escape.end;
                view.push(&Cow::from(percent_decode(&text[escape.clone()])), escape, Spelling::Encoded);
            }
        }
        if copied_to == 0 {
            return None;
        }
        view.push(&text[copied_to..], copied_to..text.len(), Spelling::Verbatim);
        Some(view)
    }

    pub fn push(&mut self, bytes: &[u8], source: Range<usize>, spelling: Spelling) {
        let decoded = self.bytes.len()..self.bytes.len() + bytes.len();
        self.parts.push(Part { decoded, source, spelling });
        self.bytes.extend_from_slice(bytes);
    }

    /// Turns an edit of the view into an edit of its source.
    pub fn to_source(&self, edit: Edit, encode: impl Fn(&str) -> String) -> Edit {
        Edit { range: self.source_of(&edit.range), kind: edit.kind, replacement: encode(&edit.replacement) }
    }

    /// Where a part of the view, which must not be empty, came from. That never splits an escape.
    pub fn source_of(&self, range: &Range<usize>) -> Range<usize> {
        let first = self.part_at(range.start);
        let start = match first.spelling {
            Spelling::Verbatim => first.source.start + (range.start - first.decoded.start),
            Spelling::Encoded => first.source.start,
        };
        let last = self.part_at(range.end - 1);
        let end = match last.spelling {
            Spelling::Verbatim => last.source.end - (last.decoded.end - range.end),
            Spelling::Encoded => last.source.end,
        };
        start..end
    }

    fn part_at(&self, at: usize) -> &Part {
        let index = self.parts.partition_point(|part| part.decoded.end <= at);
        &self.parts[index]
    }
}
