//! Finds the values that a secret's name gives away in free text.

use super::separator::{self, Separator};
use super::unquoted::{self, Unquoted};
use super::{pairs, quoted, yaml};
use crate::redact::names::{self, Strength};
use crate::redact::scan::{
    ends_value, is_word_byte, last_line, scheme_len, skip_spaces, skip_while, skip_within, trim,
};
use crate::redact::{SecretKind, values};
use std::borrow::Cow;
use std::ops::Range;

/// How far from a name the words that qualify it are looked for.
const NEARBY: usize = 120;
/// How far an element's closing tag is looked for.
const ELEMENT_LIMIT: usize = 1024;

/// On what grounds a word's value is removed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Grounds {
    Name(Strength),
    /// The user has named this key, so even a value that looks like code or prose is removed.
    Requested,
}

/// A word whose value is wanted.
pub struct Name<'a> {
    text: &'a [u8],
    range: Range<usize>,
    grounds: Grounds,
}

impl<'a> Name<'a> {
    pub fn requested(text: &'a [u8], range: Range<usize>) -> Self {
        Self { text, range, grounds: Grounds::Requested }
    }

    /// `None` unless the word at `range` is a secret's name.
    pub fn of_secret(text: &'a [u8], word: &str, range: Range<usize>) -> Option<Self> {
        let is_parameter = matches!(text[..range.start].last(), Some(b'?' | b'&'));
        let strength = if is_parameter && names::is_secret_parameter(word) {
            Strength::Credential
        } else if word == "BY" || word == "by" {
            return is_identified_by(text, range.start).then_some(Self {
                text,
                range,
                grounds: Grounds::Name(Strength::Password),
            });
        } else if word.starts_with("--no-") || text[..range.end].ends_with(b"/etc/passwd") {
            return None;
        } else {
            names::strength(with_qualifier(text, word, range.start))?
        };
        Some(Self { text, range, grounds: Grounds::Name(strength) })
    }

    pub fn kind(&self) -> SecretKind {
        match self.grounds {
            Grounds::Name(strength) => SecretKind::under(strength),
            Grounds::Requested => SecretKind::Requested,
        }
    }

    pub fn values(&self) -> Vec<Range<usize>> {
        let values = self.values_after(&self.range);
        if !values.is_empty() {
            return values;
        }
        match pairs::value_label(self.text, self.range.end) {
            Some(label) => self.values_after(&label),
            None => Vec::new(),
        }
    }

    /// The values that follow `label`, which is the name itself or the word `value` beside it.
    fn values_after(&self, label: &Range<usize>) -> Vec<Range<usize>> {
        let text = self.text;
        let Some((separator, start)) = separator::after(text, label) else { return Vec::new() };
        if separator == Separator::Colon
            && let Some(block) = yaml::block_at(text, label.start, start)
        {
            return self.secrets_among(vec![block]);
        }
        let is_on_next_line = text.get(start).is_some_and(|byte| b"\r\n".contains(byte));
        let start = skip_to_quote(text, start);
        if let Some(value) = quoted::at(text, start) {
            let is_next_key = is_on_next_line && text.get(value.end + 1) == Some(&b':');
            // In prose, what is quoted is as likely to be a user or a file.
            let is_remark = separator == Separator::Space && self.grounds < Grounds::Name(Strength::Password);
            let is_other = is_next_key
                || self.closes_string(start)
                || (is_remark && !values::looks_secret(&self.string(&value)));
            return if is_other || self.is_lookup(separator) {
                Vec::new()
            } else {
                self.secrets_among(vec![value])
            };
        }
        match separator {
            Separator::Argument => Vec::new(),
            Separator::Query => self.parameter_at(start).into_iter().collect(),
            Separator::Element => self.secrets_among(element_text(text, start).into_iter().collect()),
            Separator::Colon if text.get(start).is_some_and(|byte| b"\r\n".contains(byte)) => {
                self.secrets_among(yaml::items_after(text, start))
            }
            _ if text[start..].starts_with(b"('") || text[start..].starts_with(b"(\"") => {
                // A user and a password, as in `auth=("kim", "…")`.
                let mut elements = quoted::list_at(text, start).unwrap_or_default();
                self.secrets_among(elements.pop().into_iter().collect())
            }
            _ => match quoted::list_at(text, start).filter(|_| text[start] == b'[') {
                Some(elements) if separator != Separator::Space => self.secrets_among(elements),
                _ => self.unquoted_at(label, separator, start).into_iter().collect(),
            },
        }
    }

    /// True if the quote at `at` closes a string that the name is in, as in `input("Password: ")`.
    fn closes_string(&self, at: usize) -> bool {
        let before = &self.text[self.range.start.saturating_sub(NEARBY)..at];
        let line = last_line(before);
        let quotes = line.iter().filter(|&&byte| byte == self.text[at]).count();
        quotes % 2 == 1 && self.text.get(at + 1).is_none_or(|byte| b"), ;".contains(byte))
    }

    /// True for a call such as `getSecret("name")`, whose argument is not the secret.
    fn is_lookup(&self, separator: Separator) -> bool {
        let name = self.string(&self.range).to_lowercase();
        let name = name.rsplit('.').next().unwrap_or_default();
        let is_call = separator == Separator::Argument && self.text.get(self.range.end) == Some(&b'(');
        let takes_secret = name == "password" || name.starts_with("set") || name.starts_with("with");
        is_call && !takes_secret
    }

    fn string(&self, range: &Range<usize>) -> Cow<'a, str> {
        String::from_utf8_lossy(&self.text[range.clone()])
    }

    /// Those of the values that are secrets, each without a scheme such as `Bearer`.
    fn secrets_among(&self, mut found: Vec<Range<usize>>) -> Vec<Range<usize>> {
        for value in &mut found {
            value.start += scheme_len(&self.text[value.clone()]);
        }
        found.retain(|value| match self.grounds {
            Grounds::Requested => !value.is_empty(),
            Grounds::Name(strength) => values::is_secret(strength, &self.string(value)),
        });
        found
    }

    fn parameter_at(&self, start: usize) -> Option<Range<usize>> {
        let ends_at = |at: &usize| match self.text[*at] {
            // A password may hold one too.
            b'?' => unquoted::starts_with_name(&self.text[at + 1..]),
            byte => ends_value(byte) || b"&#".contains(&byte),
        };
        let value = start..(start..self.text.len()).find(ends_at).unwrap_or(self.text.len());
        let is_ticket = self.grounds != Grounds::Requested && values::is_symbol(&self.string(&value));
        if is_ticket { None } else { self.secrets_among(vec![value]).pop() }
    }

    fn unquoted_at(&self, label: &Range<usize>, separator: Separator, start: usize) -> Option<Range<usize>> {
        let text = self.text;
        let name = self.string(&self.range).to_lowercase();
        if name.ends_with("cookie")
            && separator == Separator::Colon
            && let Some(cookies) = cookies_at(text, start)
        {
            return Some(cookies);
        }
        let scheme = if name.ends_with("authorization") {
            any_scheme_len(&text[start..])
        } else {
            scheme_len(&text[start..])
        };
        let value = Unquoted { text, name: label.clone(), separator, start: start + scheme };
        match self.grounds {
            Grounds::Requested if separator == Separator::Space && !name.starts_with('-') => {
                value.secret(Strength::Password)
            }
            Grounds::Requested => {
                Some(value.word()).filter(|word| !word.is_empty() && text[word.start] != b'{')
            }
            // A test's result.
            Grounds::Name(_) if text[self.range.clone()] == *b"PASS" && separator != Separator::Tight => None,
            Grounds::Name(strength) => value.secret(strength),
        }
    }
}

/// True for the `BY` of SQL's `IDENTIFIED BY` and `IDENTIFIED WITH plugin BY`.
fn is_identified_by(text: &[u8], start: usize) -> bool {
    let before = &text[start.saturating_sub(NEARBY)..start];
    let mut words = before.trim_ascii_end().rsplit(u8::is_ascii_whitespace).take(3);
    words.any(|word| word.eq_ignore_ascii_case(b"identified"))
}

/// `key` and `token` say little by themselves, so their name includes the word before, as in `API key`.
fn with_qualifier<'a>(text: &'a [u8], word: &'a str, start: usize) -> &'a str {
    if !word.eq_ignore_ascii_case("key") && !word.eq_ignore_ascii_case("token") {
        return word;
    }
    let Some(before) = text[..start].strip_suffix(b" ") else { return word };
    let qualifier_len = before.iter().rev().take_while(|&&byte| is_word_byte(byte)).count();
    str::from_utf8(&text[before.len() - qualifier_len..start + word.len()]).unwrap_or(word)
}

/// A quoted value may stand on the next line, or after a type, as in `key: string = "…"`.
fn skip_to_quote(text: &[u8], start: usize) -> usize {
    let type_end = skip_within(text, start, NEARBY, |byte| byte.is_ascii_alphabetic() || byte == b'&');
    let far = if type_end > start && text[type_end..].starts_with(b" = ") {
        skip_spaces(text, type_end + " = ".len())
    } else {
        skip_within(text, start, NEARBY, |byte| byte.is_ascii_whitespace())
    };
    if matches!(text[far..], [b'"' | b'\'', next, ..] if next != b'"') { far } else { start }
}

/// All of a header's cookies, which are separated by spaces.
fn cookies_at(text: &[u8], start: usize) -> Option<Range<usize>> {
    let name_end = skip_while(text, start, is_word_byte);
    if text.get(name_end) != Some(&b'=') {
        return None;
    }
    let line = &text[start..skip_while(text, start, |byte| byte >= b' ' && byte != b'"')];
    // A last quote without a partner closes the argument of `curl -H`.
    let quotes: Vec<usize> = memchr::memchr_iter(b'\'', line).collect();
    let length = if quotes.len() % 2 == 1 { quotes[quotes.len() - 1] } else { line.len() };
    Some(start..start + length)
}

/// With no closing tag, `<token>` is a placeholder in a line of usage.
fn element_text(text: &[u8], start: usize) -> Option<Range<usize>> {
    let ahead = &text[start..text.len().min(start + ELEMENT_LIMIT)];
    let end = start + memchr::memmem::find(ahead, b"</")?;
    if let Some(data) = text[start..end].strip_prefix(b"<![CDATA[") {
        let start = end - data.len();
        return Some(start..start + data.strip_suffix(b"]]>").unwrap_or(data).len());
    }
    let inside = trim(text, start..end);
    let has_children = text[inside.start] == b'<';
    if has_children || text[inside.clone()].contains(&b'\n') { None } else { Some(inside) }
}

/// The length of the scheme of an `Authorization` header, with its space, or 0. Servers invent their own.
fn any_scheme_len(value: &[u8]) -> usize {
    let end = skip_within(value, 0, 24, |byte| byte.is_ascii_alphabetic() || byte == b'-');
    let is_scheme =
        value.first().is_some_and(u8::is_ascii_uppercase) && matches!(value[end..], [b' ', b'0'..=b'z', ..]);
    if is_scheme { end + 1 } else { scheme_len(value) }
}
