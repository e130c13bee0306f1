//! Captured text, made safe to show and cut to size.

pub mod align;
pub mod units;
pub mod words;

use std::borrow::Cow;
use std::fmt::Write;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// Control codes, and the invisible characters that reorder or hide text.
fn is_unsafe(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        || matches!(character, '\u{feff}' | '\u{e0000}'..='\u{e007f}')
}

fn is_printable_ascii(text: &str) -> bool {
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
            ..='\u{7f}' if is_unsafe(character) => _ = write!(shown, "\\x{:02x}", character as u32),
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
                character.encode_utf16(&mut [0; 2]).iter().for_each(|unit| _ = write!(shown, "\\u{unit:04x}"))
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
    bytes.strip_suffix(b"\n").map_or(bytes, |line| line.strip_suffix(b"\r").unwrap_or(line))
}

/// The columns that safe text takes.
pub fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.graphemes(true).map(UnicodeWidthStr::width).sum() }
}

/// The longest start of safe text that fits in `columns`.
pub fn head(text: &str, columns: usize) -> &str {
    if text.as_bytes()[..text.len().min(columns.saturating_add(1))].is_ascii() {
        return &text[..text.len().min(columns)];
    }
    let mut used = 0;
    let overflow = text.grapheme_indices(true).find(|(_, grapheme)| {
        used += grapheme.width();
        used > columns
    });
    &text[..overflow.map_or(text.len(), |(at, _)| at)]
}

/// At most `limit` bytes of `text`, with a mark if there was more.
pub fn excerpt(text: &str, limit: usize) -> Cow<'_, str> {
    match text.len() > limit {
        true => Cow::Owned(format!("{}…", &text[..text.floor_char_boundary(limit)])),
        false => Cow::Borrowed(text),
    }
}

/// `a, b, c and 4 more`.
pub fn some_of<T: std::fmt::Display>(items: impl IntoIterator<Item = T>, limit: usize) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(limit).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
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
