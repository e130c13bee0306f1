//! Splits JSON text into tokens without validating it, for layout, colouring and redaction.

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
        let (token, length) = first_token(rest.as_bytes())?;
        let (text, following) = rest.split_at(length);
        rest = following;
        Some((token, text))
    })
}

/// The kind and length of the token that `bytes` begin with.
#[inline]
fn first_token(bytes: &[u8]) -> Option<(Token, usize)> {
    Some(match bytes.first()? {
        b'"' => {
            let length = string_len(bytes);
            let is_key = bytes.get(length) == Some(&b':');
            (if is_key { Token::Key } else { Token::String }, length)
        }
        b'{' | b'}' | b'[' | b']' | b',' | b':' => (Token::Punctuation, 1),
        byte if byte.is_ascii_whitespace() => (Token::Space, space_len(bytes)),
        b'-' | b'0'..=b'9' => (Token::Number, word_len(bytes)),
        _ => (Token::Literal, word_len(bytes)),
    })
}

fn space_len(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|byte| byte.is_ascii_whitespace()).count()
}

fn word_len(bytes: &[u8]) -> usize {
    let ends_word = |byte: &u8| b"{}[],:\"".contains(byte) || byte.is_ascii_whitespace();
    bytes.iter().position(ends_word).unwrap_or(bytes.len())
}

/// Includes the quotes. A string that is not closed takes all the bytes.
fn string_len(bytes: &[u8]) -> usize {
    let mut at = 1;
    while let Some(rest) = bytes.get(at..)
        && let Some(found) = memchr::memchr2(b'"', b'\\', rest)
    {
        if rest[found] == b'"' {
            return at + found + 1;
        }
        // Skips the backslash and the byte that it escapes.
        at += found + 2;
    }
    bytes.len()
}
