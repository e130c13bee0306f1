//! A validating JSON scanner that gives spans of its input and builds nothing.

use super::string;
use super::value::Json;
use std::borrow::Cow;
use std::fmt;

/// Where a text stops being JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub at: usize,
    pub expected: Expected,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expected {
    Value,
    Key,
    Colon,
    CommaOrClose,
    Digit,
    Escape,
    StringEnd,
    End,
}

impl fmt::Display for Expected {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Value => "a value",
            Self::Key => "a key in double quotes",
            Self::Colon => "a colon",
            Self::CommaOrClose => "a comma or a closing bracket",
            Self::Digit => "a digit",
            Self::Escape => "a valid escape",
            Self::StringEnd => "the string's closing quote",
            Self::End => "nothing more",
        })
    }
}

pub type Scanned<T> = Result<T, SyntaxError>;

#[derive(Clone)]
pub struct Cursor<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    fn fail<T>(&self, expected: Expected) -> Scanned<T> {
        Err(SyntaxError { at: self.at, expected })
    }

    #[inline]
    fn byte(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    /// The next byte that is not white space.
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match self.byte() {
                Some(b' ' | b'\n' | b'\r' | b'\t') => self.at += 1,
                other => return other,
            }
        }
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    pub fn end(&mut self) -> Scanned<()> {
        if self.peek().is_none() { Ok(()) } else { self.fail(Expected::End) }
    }

    /// Calls `visit` with each key of the object here, and `visit` consumes that key's value. Any
    /// other value is skipped.
    #[inline]
    pub fn members(&mut self, mut visit: impl FnMut(&mut Self, &str) -> Scanned<()>) -> Scanned<()> {
        if !self.eat(b'{') {
            return self.value().map(drop);
        }
        if self.eat(b'}') {
            return Ok(());
        }
        loop {
            let key = self.key()?;
            visit(self, &key)?;
            if !self.eat(b',') {
                return if self.eat(b'}') { Ok(()) } else { self.fail(Expected::CommaOrClose) };
            }
        }
    }

    /// Calls `visit` at each element of the array here, which must be known to be valid. `visit`
    /// consumes the element.
    pub(super) fn elements(&mut self, mut visit: impl FnMut(&mut Self) -> Scanned<()>) -> Scanned<()> {
        self.eat(b'[');
        while !self.eat(b']') {
            visit(self)?;
            self.eat(b',');
        }
        Ok(())
    }

    /// A key and its colon.
    #[inline]
    pub fn key(&mut self) -> Scanned<Cow<'a, str>> {
        self.peek();
        let start = self.at;
        let (end, escaped) = self.skip_key()?;
        let inner = &self.text[start + 1..end - 1];
        Ok(if escaped { string::decode(inner) } else { Cow::Borrowed(inner) })
    }

    #[inline]
    fn skip_key(&mut self) -> Scanned<(usize, bool)> {
        if self.peek() != Some(b'"') {
            return self.fail(Expected::Key);
        }
        let escaped = self.skip_string()?;
        let end = self.at;
        if self.eat(b':') { Ok((end, escaped)) } else { self.fail(Expected::Colon) }
    }

    #[inline]
    pub fn value(&mut self) -> Scanned<Json<'a>> {
        let first = self.peek();
        let start = self.at;
        match first {
            Some(b'{' | b'[') => self.skip_container()?,
            _ => self.skip_scalar()?,
        }
        Ok(Json(&self.text[start..self.at]))
    }

    #[inline]
    fn skip_scalar(&mut self) -> Scanned<()> {
        let word = match self.byte() {
            Some(b'"') => return self.skip_string().map(drop),
            Some(b'-' | b'0'..=b'9') => return self.skip_number(),
            Some(b't') => "true",
            Some(b'f') => "false",
            _ => "null",
        };
        if !self.text.as_bytes()[self.at..].starts_with(word.as_bytes()) {
            return self.fail(Expected::Value);
        }
        self.at += word.len();
        Ok(())
    }

    /// Keeps its own stack, so any depth is safe.
    fn skip_container(&mut self) -> Scanned<()> {
        let mut open = Nesting::default();
        loop {
            match self.peek() {
                Some(bracket @ (b'{' | b'[')) => {
                    self.at += 1;
                    let is_object = bracket == b'{';
                    if !self.eat(if is_object { b'}' } else { b']' }) {
                        open.push(is_object);
                        if is_object {
                            self.skip_key()?;
                        }
                        continue;
                    }
                }
                _ => self.skip_scalar()?,
            }
            loop {
                let Some(in_object) = open.top() else { return Ok(()) };
                if self.eat(b',') {
                    if in_object {
                        self.skip_key()?;
                    }
                    break;
                }
                if !self.eat(if in_object { b'}' } else { b']' }) {
                    return self.fail(Expected::CommaOrClose);
                }
                open.pop();
            }
        }
    }

    /// Says whether the string has an escape.
    #[inline]
    fn skip_string(&mut self) -> Scanned<bool> {
        let bytes = self.text.as_bytes();
        let mut escaped = false;
        self.at += 1;
        loop {
            self.at += plain_run(&bytes[self.at..]);
            match bytes[self.at..] {
                [b'"', ..] => {
                    self.at += 1;
                    return Ok(escaped);
                }
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => self.at += 2,
                [b'\\', b'u', a, b, c, d, ..] if [a, b, c, d].iter().all(u8::is_ascii_hexdigit) => {
                    self.at += 6
                }
                [b'\\', ..] => return self.fail(Expected::Escape),
                _ => return self.fail(Expected::StringEnd),
            }
            escaped = true;
        }
    }

    fn skip_number(&mut self) -> Scanned<()> {
        self.skip_one_of(b"-");
        if !self.skip_one_of(b"0") {
            self.skip_digits()?;
        }
        if self.skip_one_of(b".") {
            self.skip_digits()?;
        }
        if self.skip_one_of(b"eE") {
            self.skip_one_of(b"+-");
            self.skip_digits()?;
        }
        Ok(())
    }

    #[inline]
    fn skip_one_of<const N: usize>(&mut self, choices: &[u8; N]) -> bool {
        let found = choices.iter().any(|&choice| self.byte() == Some(choice));
        self.at += usize::from(found);
        found
    }

    fn skip_digits(&mut self) -> Scanned<()> {
        let count = self.text.as_bytes()[self.at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        if count == 0 { self.fail(Expected::Digit) } else { Ok(()) }
    }
}

/// How many bytes come before the first quote, backslash or control character. Most of a message
/// is inside strings, so this looks at eight bytes at a time.
#[inline]
fn plain_run(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let below = |word: u64, bound: u8| word.wrapping_sub(ONES * u64::from(bound)) & !word & (ONES << 7);
    let (words, rest) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let hits = below(word, 0x20) | below(word ^ (ONES * 0x22), 1) | below(word ^ (ONES * 0x5c), 1);
        if hits != 0 {
            return index * 8 + hits.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + rest.iter().take_while(|&&byte| byte >= 0x20 && byte != b'"' && byte != b'\\').count()
}

/// For each open bracket, whether it is an object's. The first 64 need no allocation.
#[derive(Default)]
struct Nesting {
    depth: usize,
    inner: u64,
    outer: Vec<bool>,
}

impl Nesting {
    fn push(&mut self, is_object: bool) {
        if self.depth >= 64 {
            self.outer.push(self.inner >> 63 == 1);
        }
        self.inner = self.inner << 1 | u64::from(is_object);
        self.depth += 1;
    }

    fn top(&self) -> Option<bool> {
        (self.depth > 0).then_some(self.inner & 1 == 1)
    }

    fn pop(&mut self) {
        self.inner = self.inner >> 1 | u64::from(self.outer.pop().unwrap_or(false)) << 63;
        self.depth -= 1;
    }
}
