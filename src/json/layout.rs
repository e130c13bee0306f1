//! The same JSON value, laid out differently.

use super::{DEPTH_LIMIT, Json, Type, string};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    Key,
    String,
    Number,
    Literal,
    Punctuation,
    Space,
}

/// Splits JSON text, or any line of its pretty form, into tokens that cover all of it.
pub fn tokens(mut rest: &str) -> impl Iterator<Item = (Token, &str)> {
    std::iter::from_fn(move || {
        let bytes = rest.as_bytes();
        let run = |belongs: fn(&u8) -> bool| bytes.iter().take_while(|byte| belongs(byte)).count();
        let word = || run(|byte| !b"{}[],:\"".contains(byte) && !byte.is_ascii_whitespace());
        let (token, length) = match bytes.first()? {
            b'"' => {
                let length = string_len(bytes);
                (if bytes.get(length) == Some(&b':') { Token::Key } else { Token::String }, length)
            }
            b'{' | b'}' | b'[' | b']' | b',' | b':' => (Token::Punctuation, 1),
            byte if byte.is_ascii_whitespace() => (Token::Space, run(u8::is_ascii_whitespace)),
            b'-' | b'0'..=b'9' => (Token::Number, word()),
            _ => (Token::Literal, word()),
        };
        let text;
        (text, rest) = rest.split_at(length);
        Some((token, text))
    })
}

fn string_len(bytes: &[u8]) -> usize {
    let mut at = 1;
    while let Some(found) = bytes.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if bytes[at + found] == b'"' {
            return at + found + 1;
        }
        at += found + 2;
    }
    bytes.len()
}

impl Json<'_> {
    /// Indented, with every string and number spelled as it was. Beyond [`DEPTH_LIMIT`] it stays
    /// on one line, or the indentation would grow with the square of the depth.
    pub fn pretty(self) -> String {
        let mut out = String::with_capacity(self.0.len() + self.0.len() / 4);
        let mut depth = 0;
        let break_line = |out: &mut String, depth: usize| {
            out.push('\n');
            out.extend(std::iter::repeat_n("  ", depth));
        };
        let mut just_opened = false;
        for (_, text) in tokens(self.0).filter(|(token, _)| *token != Token::Space) {
            let (indented, closes) = (depth <= DEPTH_LIMIT, matches!(text, "}" | "]"));
            depth -= usize::from(closes);
            if indented && closes != just_opened {
                break_line(&mut out, depth);
            }
            out.push_str(text);
            just_opened = matches!(text, "{" | "[");
            depth += usize::from(just_opened);
            match text {
                "," if indented => break_line(&mut out, depth),
                ":" => out.push(' '),
                _ => {}
            }
        }
        out
    }

    /// Without white space between tokens.
    pub fn compact(self) -> String {
        tokens(self.0).filter(|(token, _)| *token != Token::Space).map(|(_, text)| text).collect()
    }

    /// Equal for equal values, whatever their key order, escapes or spelling of numbers.
    pub fn canonical(self) -> String {
        self.canonical_without(&[])
    }

    /// The canonical form of an object less some of its own keys.
    pub fn canonical_without(self, left_out: &[&str]) -> String {
        let mut out = String::with_capacity(self.0.len());
        self.push_canonical(&mut out, left_out, 0);
        out
    }

    fn push_canonical(self, out: &mut String, left_out: &[&str], depth: usize) {
        match self.kind() {
            Type::Object | Type::Array if depth >= DEPTH_LIMIT => out.push_str(&self.compact()),
            Type::Object => {
                let mut members: Vec<_> =
                    self.members().filter(|(key, _)| !left_out.contains(&&**key)).collect();
                members.sort_by(|a, b| a.0.cmp(&b.0));
                out.push('{');
                for (index, (key, value)) in members.iter().enumerate() {
                    out.push_str(if index > 0 { "," } else { "" });
                    out.push_str(&string::quote(key));
                    out.push(':');
                    value.push_canonical(out, &[], depth + 1);
                }
                out.push('}');
            }
            Type::Array => {
                out.push('[');
                for (index, element) in self.elements().enumerate() {
                    out.push_str(if index > 0 { "," } else { "" });
                    element.push_canonical(out, &[], depth + 1);
                }
                out.push(']');
            }
            Type::String => string::push_canonical(out, &self.0[1..self.0.len() - 1]),
            // Integers keep their digits, since a float would round the big ones.
            Type::Number if self.0.contains(['.', 'e', 'E']) => match self.as_f64().filter(|n| n.is_finite())
            {
                Some(number) => out.push_str(&number.to_string()),
                None => out.push_str(self.0),
            },
            Type::Number | Type::Boolean | Type::Null => out.push_str(self.0),
        }
    }
}
