//! Decodes and encodes the text of JSON strings. Lone surrogate escapes survive both.

use std::borrow::Cow;
use std::fmt::Write;

/// A part of the text between a valid string's quotes.
pub enum Piece<'a> {
    Plain(&'a str),
    Escaped(char),
    LoneSurrogate(u16),
}

/// The length of `\uXXXX`.
const UNICODE_ESCAPE_LEN: usize = 6;
/// The length of an escape such as `\n`.
const SHORT_ESCAPE_LEN: usize = 2;

/// Splits the text between a string's quotes into escapes and the plain text around them.
pub fn pieces(mut rest: &str) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        let (piece, length) = first_piece(rest)?;
        rest = rest.get(length..)?;
        Some(piece)
    })
}

/// The piece that `text` begins with, and its length there.
#[inline]
fn first_piece(text: &str) -> Option<(Piece<'_>, usize)> {
    match text.as_bytes() {
        [] | [b'\\'] => None,
        [b'\\', b'u', ..] => unicode_piece(text),
        [b'\\', letter, ..] => Some((Piece::Escaped(unescape(*letter)), SHORT_ESCAPE_LEN)),
        bytes => {
            let length = memchr::memchr(b'\\', bytes).unwrap_or(bytes.len());
            Some((Piece::Plain(&text[..length]), length))
        }
    }
}

/// One `\uXXXX`, or two that form a surrogate pair.
fn unicode_piece(text: &str) -> Option<(Piece<'_>, usize)> {
    let first = code_unit(text)?;
    let second = code_unit(&text[UNICODE_ESCAPE_LEN..]).unwrap_or(0);
    Some(match char::decode_utf16([first, second]).next()? {
        Ok(character) => (Piece::Escaped(character), UNICODE_ESCAPE_LEN * character.len_utf16()),
        Err(_) => (Piece::LoneSurrogate(first), UNICODE_ESCAPE_LEN),
    })
}

fn code_unit(text: &str) -> Option<u16> {
    let digits = text.strip_prefix("\\u")?.get(..4)?;
    u16::from_str_radix(digits, 16).ok()
}

fn unescape(letter: u8) -> char {
    match letter {
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        other => char::from(other),
    }
}

/// Decodes the text between a string's quotes. A lone surrogate stays an escape.
pub fn decode(inner: &str) -> Cow<'_, str> {
    if !inner.contains('\\') {
        return Cow::Borrowed(inner);
    }
    let mut text = String::with_capacity(inner.len());
    for piece in pieces(inner) {
        match piece {
            Piece::Plain(plain) => text.push_str(plain),
            Piece::Escaped(character) => text.push(character),
            Piece::LoneSurrogate(unit) => push_escape(&mut text, unit),
        }
    }
    Cow::Owned(text)
}

/// Writes a string so that all spellings of one value come out alike.
pub fn push_canonical(out: &mut String, inner: &str) {
    out.push('"');
    for piece in pieces(inner) {
        match piece {
            Piece::Plain(plain) => out.push_str(plain),
            Piece::Escaped(character @ ('"' | '\\')) => out.extend(['\\', character]),
            Piece::Escaped('\n') => out.push_str("\\n"),
            Piece::Escaped(character) if character < ' ' => push_escape(out, character as u16),
            Piece::Escaped(character) => out.push(character),
            Piece::LoneSurrogate(unit) => push_escape(out, unit),
        }
    }
    out.push('"');
}

fn push_escape(out: &mut String, unit: u16) {
    let _ = write!(out, "\\u{unit:04x}");
}

/// `text` as a JSON string, with its quotes.
pub fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// `text` as a JSON string, without its quotes.
pub fn escape(text: &str) -> String {
    let quoted = quote(text);
    quoted[1..quoted.len() - 1].to_owned()
}
