//! Splits a shell's script into words, leniently, and keeps their places.

use std::ops::Range;

/// Each word with its quotes. A command ends at a word that [`ends_command`].
pub fn words(script: &[u8]) -> Vec<Range<usize>> {
    /// A quote that is not closed by then is an apostrophe.
    const QUOTE_LOOKAHEAD: usize = 1024;

    let mut words = Vec::new();
    let mut start = 0;
    let mut at = 0;
    while let Some(&byte) = script.get(at) {
        let may_open_quote = at == start || b"=[(p".contains(&script[at - 1]);
        if b"'\"".contains(&byte) && may_open_quote {
            let ahead = &script[at + 1..script.len().min(at + QUOTE_LOOKAHEAD)];
            if let Some(length) = memchr::memchr2(byte, b'\n', ahead).filter(|&end| ahead[end] == byte) {
                at += length + 1;
            }
        } else if byte.is_ascii_whitespace() {
            words.push(start..at);
            if byte == b'\n' {
                words.push(at..at + 1);
            }
            start = at + 1;
        }
        at += 1;
    }
    words.push(start..script.len());
    words.retain(|word| !word.is_empty());
    words
}

pub fn ends_command(word: &str) -> bool {
    matches!(word, "\n" | "&&" | "||" | "|") || word.ends_with(';')
}

/// The part of a word inside its quotes. As an element of a printed list, it has a comma or brackets too.
pub fn unquoted(word: &str) -> Range<usize> {
    let bare = word.trim_start_matches(['[', '(']).trim_end_matches([',', ']', ')', ';']);
    let is_quoted = matches!(bare.as_bytes(), [first @ (b'"' | b'\''), .., last] if first == last);
    if !is_quoted {
        return 0..word.trim_end_matches([';', '`']).len();
    }
    let start = word.len() - word.trim_start_matches(['[', '(']).len();
    start + 1..start + bare.len() - 1
}
