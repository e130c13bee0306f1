//! A validating JSON scanner that returns spans of its input and builds no tree.
//!
//! Releases are optimized for size, where a mere `#[inline]` makes a scan take 50% longer.

use super::nesting::{Container, Nesting};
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

/// A position in a text. Its methods consume what they scan.
#[derive(Clone)]
pub struct Cursor<'a> {
    text: &'a str,
    at: usize,
}

struct SkippedString {
    /// The position just past the closing quote.
    end: usize,
    has_escape: bool,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    fn fail<T>(&self, expected: Expected) -> Scanned<T> {
        Err(SyntaxError { at: self.at, expected })
    }

    #[inline(always)]
    fn byte(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    /// Skips white space, and returns the next byte without consuming it.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match self.byte() {
                Some(b' ' | b'\n' | b'\r' | b'\t') => self.at += 1,
                other => return other,
            }
        }
    }

    /// Consumes `byte` if it comes next, after any white space.
    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    #[inline(always)]
    fn require(&mut self, byte: u8, expected: Expected) -> Scanned<()> {
        if self.eat(byte) { Ok(()) } else { self.fail(expected) }
    }

    /// Fails unless only white space is left.
    pub fn end(&mut self) -> Scanned<()> {
        if self.peek().is_none() { Ok(()) } else { self.fail(Expected::End) }
    }

    /// Calls `visit` with each key of the object here, and `visit` consumes that key's value. Any
    /// other value is skipped.
    #[inline(always)]
    pub fn members(&mut self, mut visit: impl FnMut(&mut Self, &str) -> Scanned<()>) -> Scanned<()> {
        if !self.eat(b'{') {
            self.value()?;
            return Ok(());
        }
        if self.eat(b'}') {
            return Ok(());
        }
        loop {
            let key = self.key()?;
            visit(self, &key)?;
            if !self.eat(b',') {
                return self.require(b'}', Expected::CommaOrClose);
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
    #[inline(always)]
    pub fn key(&mut self) -> Scanned<Cow<'a, str>> {
        self.peek();
        let start = self.at;
        let key = self.skip_key()?;
        let inner = &self.text[start + 1..key.end - 1];
        Ok(if key.has_escape { string::decode(inner) } else { Cow::Borrowed(inner) })
    }

    #[inline(always)]
    fn skip_key(&mut self) -> Scanned<SkippedString> {
        if self.peek() != Some(b'"') {
            return self.fail(Expected::Key);
        }
        let key = self.skip_string()?;
        self.require(b':', Expected::Colon)?;
        Ok(key)
    }

    #[inline(always)]
    pub fn value(&mut self) -> Scanned<Json<'a>> {
        let first = self.peek();
        let start = self.at;
        match first {
            Some(b'{' | b'[') => self.skip_container()?,
            _ => self.skip_scalar()?,
        }
        Ok(Json(&self.text[start..self.at]))
    }

    #[inline(always)]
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

    /// Skips an object or an array. It keeps its own stack, so any depth is safe.
    fn skip_container(&mut self) -> Scanned<()> {
        let mut nesting = Nesting::default();
        loop {
            self.skip_through_leaf(&mut nesting)?;
            self.skip_to_next_value(&mut nesting)?;
            if nesting.innermost().is_none() {
                return Ok(());
            }
        }
    }

    /// Enters containers until it has skipped a scalar or an empty container.
    #[inline(always)]
    fn skip_through_leaf(&mut self, nesting: &mut Nesting) -> Scanned<()> {
        loop {
            let container = match self.peek() {
                Some(b'{') => Container::Object,
                Some(b'[') => Container::Array,
                _ => return self.skip_scalar(),
            };
            self.at += 1;
            if self.eat(container.closing_bracket()) {
                return Ok(());
            }
            nesting.push(container);
            if container == Container::Object {
                self.skip_key()?;
            }
        }
    }

    /// After a value, leaves containers until one has another value or none is open.
    #[inline(always)]
    fn skip_to_next_value(&mut self, nesting: &mut Nesting) -> Scanned<()> {
        while let Some(container) = nesting.innermost() {
            if self.eat(b',') {
                if container == Container::Object {
                    self.skip_key()?;
                }
                return Ok(());
            }
            self.require(container.closing_bracket(), Expected::CommaOrClose)?;
            nesting.pop();
        }
        Ok(())
    }

    #[inline(always)]
    fn skip_string(&mut self) -> Scanned<SkippedString> {
        let bytes = self.text.as_bytes();
        let mut has_escape = false;
        self.at += 1;
        loop {
            self.at += plain_len(&bytes[self.at..]);
            match bytes[self.at..] {
                [b'"', ..] => {
                    self.at += 1;
                    return Ok(SkippedString { end: self.at, has_escape });
                }
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => self.at += 2,
                [b'\\', b'u', a, b, c, d, ..] if [a, b, c, d].iter().all(u8::is_ascii_hexdigit) => {
                    self.at += 6
                }
                [b'\\', ..] => return self.fail(Expected::Escape),
                _ => return self.fail(Expected::StringEnd),
            }
            has_escape = true;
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

    #[inline(always)]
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
#[inline(always)]
fn plain_len(bytes: &[u8]) -> usize {
    let (words, rest) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let hits = mark_below(word, b' ') | mark_equal(word, b'"') | mark_equal(word, b'\\');
        if hits != 0 {
            let first_hit = hits.trailing_zeros() as usize / 8;
            return index * 8 + first_hit;
        }
    }
    let is_plain = |byte: u8| byte >= b' ' && byte != b'"' && byte != b'\\';
    words.len() * 8 + rest.iter().take_while(|&&byte| is_plain(byte)).count()
}

/// Multiplying a byte by this repeats it eight times.
const EACH_BYTE: u64 = u64::from_le_bytes([1; 8]);

/// Sets the high bit of the first byte of `word` that is below `bound`, since only there does the
/// subtraction begin to borrow. Later bytes may be marked wrongly, but earlier ones never are.
#[inline(always)]
fn mark_below(word: u64, bound: u8) -> u64 {
    let high_bits = EACH_BYTE * 0x80;
    word.wrapping_sub(EACH_BYTE * u64::from(bound)) & !word & high_bits
}

/// Like [`mark_below`], for the first byte that equals `byte`.
#[inline(always)]
fn mark_equal(word: u64, byte: u8) -> u64 {
    let zero_where_equal = word ^ (EACH_BYTE * u64::from(byte));
    mark_below(zero_where_equal, 1)
}
