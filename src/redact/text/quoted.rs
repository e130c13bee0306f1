//! Finds where a quoted value ends, and the values of a list.

use crate::redact::scan::{skip_spaces, skip_while, skip_within, trim};
use std::ops::Range;

/// The most that stands between a name and its quote, as `SecretStr(` does.
const WRAPPER_LIMIT: usize = 40;
/// How far the end of a list on one line is looked for.
const LIST_LIMIT: usize = 1024;

/// What holds a string in the debug output of Python, Go and Rust, or makes one in code.
#[rustfmt::skip]
const WRAPPERS: &[&str] = &[
    "b", "f", "r", "u", "N", "E", "Some(", "Secret(", "SecretStr(", "SecretString(", "String(", "String::from(",
    "[]byte(",
];

/// The inside of the string that begins at `start`, if one does. One that is not closed ends with its line.
pub fn at(text: &[u8], start: usize) -> Option<Range<usize>> {
    let opening = skip_wrappers(text, start);
    // A string within a string has a backslash before each quote.
    let quote_at = skip_within(text, opening, WRAPPER_LIMIT, |byte| byte == b'\\');
    let quote = *text.get(quote_at).filter(|byte| b"\"'`".contains(byte))?;
    let depth = quote_at - opening;

    let inside = quote_at + 1;
    let mut end = inside;
    let mut backslashes = 0;
    while let Some(&byte) = text.get(end).filter(|&&byte| byte >= b' ') {
        let is_escaped = backslashes % (2 * depth + 2) > depth;
        if byte == quote && !is_escaped {
            // SQL doubles a quote to escape it.
            let is_doubled = end > inside && quote == b'\'' && text.get(end + 1) == Some(&quote);
            if !is_doubled {
                return Some(inside..end - depth.min(backslashes));
            }
            end += 1;
        }
        backslashes = if byte == b'\\' { backslashes + 1 } else { 0 };
        end += 1;
    }
    Some(inside..end)
}

fn skip_wrappers(text: &[u8], start: usize) -> usize {
    let mut at = start;
    while at - start < WRAPPER_LIMIT
        && let Some(wrapper) = WRAPPERS.iter().find(|wrapper| text[at..].starts_with(wrapper.as_bytes()))
    {
        at += wrapper.len();
    }
    at
}

/// The parts of `range` between the delimiters that stand outside quotes, without their quotes.
pub fn split(text: &[u8], range: Range<usize>, delimiter: &[u8]) -> Vec<Range<usize>> {
    let text = &text[..range.end];
    let mut parts = Vec::new();
    let mut start = range.start;
    loop {
        let value_start = skip_while(text, start, |byte| byte == b' ');
        let quoted = at(text, value_start);
        let mut end = quoted.as_ref().map_or(value_start, |quoted| quoted.end);
        while end < text.len() && !text[end..].starts_with(delimiter) {
            end += 1;
        }
        parts.push(quoted.unwrap_or_else(|| trim(text, value_start..end)));
        if end == text.len() {
            return parts;
        }
        start = end + delimiter.len();
    }
}

/// The elements of `[a, b]`, `(a, b)`, or of Go's `[]string{a, b}`, if such a list begins at `start`.
pub fn list_at(text: &[u8], start: usize) -> Option<Vec<Range<usize>>> {
    let (inside, closing) = match text[start..] {
        _ if text[start..].starts_with(b"[]string{") => (start + "[]string{".len(), b'}'),
        [b'[', ..] => (start + 1, b']'),
        [b'(', ..] => (start + 1, b')'),
        _ => return None,
    };
    let end = skip_within(text, inside, LIST_LIMIT, |byte| byte >= b' ' && byte != closing);
    // A password may begin with a bracket too.
    let is_list =
        text.get(end) == Some(&closing) && !text.get(end + 1).is_some_and(u8::is_ascii_alphanumeric);
    if is_list { Some(split(text, skip_spaces(text, inside).min(end)..end, b",")) } else { None }
}
