//! Finds JSON in the middle of a text, as after a heading or in a line of a log.

use crate::json::{Token, tokens};
use std::ops::Range;

/// The objects and arrays that hold a string, in order.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut at = 0;
    while let Some(offset) = memchr::memchr2(b'{', b'[', &text.as_bytes()[at..]) {
        let start = at + offset;
        at = start;
        let mut depth = 0;
        let mut has_string = false;
        for (token, word) in tokens(&text[start..]) {
            at += word.len();
            let is_prose = token == Token::Literal && !matches!(word, "true" | "false" | "null");
            if is_prose || (token != Token::Space && word.contains('\n')) {
                break;
            }
            has_string |= word.starts_with('"');
            match word {
                "{" | "[" => depth += 1,
                "}" | "]" if depth == 1 => {
                    if has_string {
                        found.push(start..at);
                    }
                    break;
                }
                "}" | "]" => depth -= 1,
                _ => {}
            }
        }
    }
    found
}
