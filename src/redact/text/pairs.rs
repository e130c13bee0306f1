//! Finds the `value` that follows a name which is itself a value, as in `name: API_KEY` and `type="password"`.

use super::separator::{self, Separator};
use crate::redact::scan::{skip_while, skip_within};
use std::ops::Range;

/// How many bytes and lines after the name its `value` may be.
const LOOKAHEAD: usize = 120;
const LINE_LIMIT: usize = 2;
const REFERENCE_LIMIT: usize = 12;

/// The word that the value follows.
pub fn value_label(text: &[u8], name_end: usize) -> Option<Range<usize>> {
    let end = text.len().min(name_end + LOOKAHEAD);
    let is_selector = text.get(name_end).is_some_and(|byte| b"\"']".contains(byte));
    let mut lines = 0;
    let mut at = name_end;
    while at < end && lines <= LINE_LIMIT {
        let word = at..skip_while(&text[..end], at, |byte| byte.is_ascii_alphabetic());
        let before = text[at - 1];
        // A member's `value` is a variable's, unless the name has just selected a form's field.
        let is_variable = before == b'.' && !(is_selector && lines == 0);
        match text[word.clone()].to_ascii_lowercase().as_slice() {
            b"value" | b"default" if !is_variable && is_label(text, &word) => return Some(word),
            // A browser's tools report what they did as code.
            b"fill" | b"type" if text.get(word.end) == Some(&b'(') && lines == 0 => return Some(word),
            // In a snapshot of a page: `textbox "Password" [ref=e7]: value`.
            b"ref" if before == b'[' && lines == 0 => {
                let end = skip_within(text, word.end, REFERENCE_LIMIT, |byte| byte != b':' && byte >= b' ');
                return Some(word.start..end);
            }
            // The next pair begins.
            b"name" | b"key" if lines > 0 && is_label(text, &word) => return None,
            _ if ends_pair(&text[at..]) => return None,
            _ => {}
        }
        lines += usize::from(text[at] == b'\n');
        at = word.end.max(at + 1);
    }
    None
}

/// The `}` of an argument, as in `{ name: 'Password' }).fill(…)`, ends nothing.
fn ends_pair(text: &[u8]) -> bool {
    text.starts_with(b"/>") || (text.starts_with(b"}") && !text.starts_with(b"})"))
}

/// True if the word is the name of an attribute, an element or a member.
fn is_label(text: &[u8], word: &Range<usize>) -> bool {
    let is_closing_tag = text[word.start - 1] == b'/';
    let Some((separator, _)) = separator::after(text, word) else { return false };
    !is_closing_tag && !matches!(separator, Separator::Space | Separator::Argument | Separator::Query)
}
