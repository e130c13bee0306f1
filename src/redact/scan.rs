//! The small steps that the scanners of free text share. Positions are byte offsets into `text`.

use std::ops::Range;

const SCHEMES: &[&str] = &["bearer ", "basic ", "token ", "dpop ", "apikey ", "api-key ", "key ", "bot "];

pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}

/// True for a byte that cannot be part of an unquoted value.
pub fn ends_value(byte: u8) -> bool {
    byte <= b' ' || b"\"'`\\<>".contains(&byte)
}

/// The position of the first byte from `start` on that `accepts` rejects, or the end of the text.
pub fn skip_while(text: &[u8], start: usize, accepts: impl Fn(u8) -> bool) -> usize {
    start + text[start..].iter().take_while(|&&byte| accepts(byte)).count()
}

/// The same, but it stops after `limit` bytes, so that a search from every word stays linear.
pub fn skip_within(text: &[u8], start: usize, limit: usize, accepts: impl Fn(u8) -> bool) -> usize {
    skip_while(&text[..text.len().min(start + limit)], start, accepts)
}

/// What follows the last line end.
pub fn last_line(text: &[u8]) -> &[u8] {
    text.rsplit(|&byte| byte == b'\n').next().unwrap_or_default()
}

/// `range` without the white space at its ends.
pub fn trim(text: &[u8], range: Range<usize>) -> Range<usize> {
    let end = range.start + text[range.clone()].trim_ascii_end().len();
    end - text[range.start..end].trim_ascii_start().len()..end
}

/// Skips a terminal's colour codes, which would otherwise look like the start of a word.
pub fn skip_colours(text: &[u8], mut at: usize) -> usize {
    while text[at..].starts_with(b"\x1b[") {
        at += escape_len(&text[at..]);
    }
    at
}

/// The length of the escape that `text` begins with, or 0: `\n`, `\u00e9`, `%20` or a colour code.
pub fn escape_len(text: &[u8]) -> usize {
    let is_hex =
        |digits: Range<usize>| text.get(digits).is_some_and(|it| it.iter().all(u8::is_ascii_hexdigit));
    match text {
        [b'\\', b'n' | b'r' | b't' | b'/', ..] => 2,
        [b'\\', b'u', ..] if is_hex(2..6) => 6,
        [b'%', ..] if is_hex(1..3) => 3,
        [b'\x1b', b'[', ..] => {
            let final_byte = skip_while(text, 2, |byte| byte.is_ascii_digit() || byte == b';');
            final_byte + usize::from(text.get(final_byte).is_some_and(u8::is_ascii))
        }
        _ => 0,
    }
}

/// Skips spaces and tabs, and colour codes on either side of them.
pub fn skip_spaces(text: &[u8], at: usize) -> usize {
    let at = skip_colours(text, at);
    let at = skip_while(text, at, |byte| byte == b' ' || byte == b'\t');
    skip_colours(text, at)
}

/// Skips quotes, and the backslashes that escape them.
pub fn skip_quotes(text: &[u8], at: usize) -> usize {
    skip_while(text, at, |byte| b"\"'\\".contains(&byte))
}

/// The bytes from `start` on that a bearer token may consist of.
pub fn token_at(text: &[u8], start: usize) -> Range<usize> {
    start..skip_while(text, start, |byte| is_word_byte(byte) || b"~+/=".contains(&byte))
}

/// True if the bytes just before and just after `range` do not continue the word in it.
pub fn stands_alone(text: &[u8], range: &Range<usize>, continues_word: impl Fn(&u8) -> bool) -> bool {
    let before = text[..range.start].last();
    let after = text.get(range.end);
    !before.is_some_and(&continues_word) && !after.is_some_and(&continues_word)
}

/// True if the value is too long or too mixed to be a word of prose.
pub fn looks_generated(value: &[u8]) -> bool {
    match value.len() {
        ..6 => false,
        6..16 => !value[1..].iter().all(|&byte| byte.is_ascii_lowercase() || byte == b'.'),
        _ => true,
    }
}

/// The length of a leading authentication scheme such as `Bearer`, with its space, or 0.
pub fn scheme_len(value: &[u8]) -> usize {
    for scheme in SCHEMES {
        if value.get(..scheme.len()).is_some_and(|word| word.eq_ignore_ascii_case(scheme.as_bytes())) {
            return scheme.len();
        }
    }
    0
}

/// Scanners and patterns go by bytes, so what they find may begin or end inside a UTF-8 character.
pub fn widen_to_characters(text: &[u8], mut range: Range<usize>) -> Range<usize> {
    let is_continuation = |at: usize| text.get(at).is_some_and(|byte| byte & 0xc0 == 0x80);
    while range.start > 0 && is_continuation(range.start) {
        range.start -= 1;
    }
    while is_continuation(range.end) {
        range.end += 1;
    }
    range
}
