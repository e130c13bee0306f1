//! The inside of JSON strings, where lone surrogate escapes must survive.

use std::borrow::Cow;
use std::fmt::Write;

/// A stretch of a valid string's inside.
pub enum Piece<'a> {
    Plain(&'a str),
    Escaped(char),
    LoneSurrogate(u16),
}

pub fn pieces(mut rest: &str) -> impl Iterator<Item = Piece<'_>> {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    std::iter::from_fn(move || {
        let (piece, length) = match rest.as_bytes() {
            [] | [b'\\'] => return None,
            [b'\\', b'u', ..] => {
                let first = unit(rest)?;
                match char::decode_utf16([first, unit(&rest[6..]).unwrap_or(0)]).next()? {
                    Ok(character) => (Piece::Escaped(character), 6 * character.len_utf16()),
                    Err(_) => (Piece::LoneSurrogate(first), 6),
                }
            }
            [b'\\', b'b', ..] => (Piece::Escaped('\u{8}'), 2),
            [b'\\', b'f', ..] => (Piece::Escaped('\u{c}'), 2),
            [b'\\', b'n', ..] => (Piece::Escaped('\n'), 2),
            [b'\\', b'r', ..] => (Piece::Escaped('\r'), 2),
            [b'\\', b't', ..] => (Piece::Escaped('\t'), 2),
            [b'\\', other, ..] => (Piece::Escaped(char::from(*other)), 2),
            bytes => {
                let length = memchr::memchr(b'\\', bytes).unwrap_or(bytes.len());
                (Piece::Plain(&rest[..length]), length)
            }
        };
        rest = rest.get(length..)?;
        Some(piece)
    })
}

/// The text that a string's inside stands for. A lone surrogate stays an escape.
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
            Piece::Escaped(character @ ..' ') => push_escape(out, character as u16),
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

/// `text` as the inside of a JSON string.
pub fn escape(text: &str) -> String {
    let quoted = quote(text);
    quoted[1..quoted.len() - 1].to_owned()
}
