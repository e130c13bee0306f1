//! Captured text, made safe to show and cut to size.

pub mod align;
pub mod hidden;
pub mod units;
pub mod words;

use std::borrow::Cow;
use std::fmt::{Display, Write};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// True for control codes, and for the invisible characters that reorder or hide text.
fn is_unsafe(character: char) -> bool {
    match character {
        // The zero-width space and the byte order mark.
        '\u{200b}' | '\u{feff}' => true,
        // The line and paragraph separators.
        '\u{2028}' | '\u{2029}' => true,
        // Marks, overrides and isolates that change the direction of text.
        '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => true,
        // Tag characters, which can spell out hidden text.
        '\u{e0000}'..='\u{e007f}' => true,
        _ => character.is_control(),
    }
}

fn is_printable_ascii(text: &str) -> bool {
    // Unlike `all`, a fold has no early exit, so the compiler can vectorize it.
    text.bytes().fold(true, |all, byte| all & (b' '..=b'~').contains(&byte))
}

/// `text` on one line, with every character that a terminal would act on spelled out.
pub fn safe(text: &str) -> Cow<'_, str> {
    if is_printable_ascii(text) || !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        match character {
            '\n' | '\r' | '\t' => shown.extend(character.escape_default()),
            _ if character.is_ascii_control() => {
                let _ = write!(shown, "\\x{:02x}", character as u32);
            }
            _ if is_unsafe(character) => shown.extend(character.escape_unicode()),
            _ => shown.push(character),
        }
    }
    Cow::Owned(shown)
}

/// A line of JSON that is safe to show, and still the same JSON.
pub fn safe_in_json(line: &str) -> String {
    let mut shown = String::with_capacity(line.len());
    for character in line.chars() {
        match character {
            '\t' => shown.push(' '),
            _ if is_unsafe(character) => {
                for unit in character.encode_utf16(&mut [0; 2]) {
                    let _ = write!(shown, "\\u{unit:04x}");
                }
            }
            _ => shown.push(character),
        }
    }
    shown
}

/// Bytes as text, with those that are not UTF-8 spelled as `\xNN`.
pub fn of_bytes(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return Cow::Borrowed(text);
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        let _ = write!(text, "{}{}", chunk.valid(), chunk.invalid().escape_ascii());
    }
    Cow::Owned(text)
}

pub fn without_line_end(bytes: &[u8]) -> &[u8] {
    let Some(line) = bytes.strip_suffix(b"\n") else { return bytes };
    line.strip_suffix(b"\r").unwrap_or(line)
}

/// How many terminal columns `text` takes. It must have been made [`safe`].
pub fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.graphemes(true).map(UnicodeWidthStr::width).sum() }
}

/// The longest start of safe text that fits in `columns`.
pub fn head(text: &str, columns: usize) -> &str {
    // No character takes more columns than it has bytes.
    if text.len() <= columns {
        return text;
    }
    // One more byte is checked, since it may begin an accent on the last character.
    let checked = text.len().min(columns.saturating_add(1));
    if text.as_bytes()[..checked].is_ascii() {
        return &text[..text.len().min(columns)];
    }
    let mut used = 0;
    let mut rest = text;
    while let Some(grapheme) = first_grapheme(rest) {
        used += if grapheme.len() == 1 { 1 } else { grapheme.width() };
        if used > columns {
            break;
        }
        rest = &rest[grapheme.len()..];
    }
    &text[..text.len() - rest.len()]
}

/// Every row of a table has an arrow among its ASCII, and the full rules of Unicode are slow.
fn first_grapheme(text: &str) -> Option<&str> {
    match text.as_bytes() {
        [first, second, ..] if first.is_ascii() && second.is_ascii() => Some(&text[..1]),
        _ => text.graphemes(true).next(),
    }
}

/// At most `limit` bytes of `text`, with `…` if there was more.
pub fn excerpt(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return Cow::Borrowed(text);
    }
    let kept = &text[..text.floor_char_boundary(limit)];
    Cow::Owned(format!("{kept}…"))
}

/// Lists at most `limit` items and counts the rest, as in `a, b, c and 4 more`.
pub fn some_of<T: Display>(items: impl IntoIterator<Item = T>, limit: usize) -> String {
    let mut items = items.into_iter();
    let names: Vec<String> = items.by_ref().take(limit).map(|item| item.to_string()).collect();
    let shown = names.join(", ");
    // Counting would build each item that is left out.
    let left_out = match items.size_hint() {
        (least, Some(most)) if least == most => least,
        _ => items.count(),
    };
    match left_out {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The cause in an error of the regex crate, whose message is a drawing of several lines.
pub fn last_line_of_error(message: &str) -> &str {
    message.lines().last().unwrap_or_default().trim_start_matches("error: ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_codes_and_bad_bytes_are_spelled_out() {
        let shown = safe(&of_bytes(b"\x1b]0;x\x07 \xc2\x9b \xff \xe2\x80\xae\xc3\xa9\r\n")).into_owned();
        assert_eq!(shown, r"\x1b]0;x\x07 \u{9b} \xff \u{202e}é\r\n");
    }

    #[test]
    fn text_is_cut_between_graphemes() {
        assert_eq!(
            [0, 1, 2, 3].map(|columns| head("e\u{301}世界", columns)),
            ["", "e\u{301}", "e\u{301}", "e\u{301}世"]
        );
        assert_eq!(width("e\u{301}世界"), 5);
    }
}
