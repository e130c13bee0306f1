//! Finds the value after a secret's name in free text, as logs, settings, code and URLs write it.

use crate::redact::names;
use crate::redact::scan::{
    ends_value, is_word_byte, looks_generated, scheme_len, skip_colours, skip_quotes, skip_spaces,
    skip_while, token_at,
};
use memchr::{memchr, memchr3, memmem};
use std::ops::Range;

/// What code and prose put after a secret's name when no secret follows.
#[rustfmt::skip]
const NOT_VALUES: &[&str] = &[
    "true", "false", "null", "none", "nil", "undefined", "string", "str", "number", "boolean", "object",
    "required", "optional", "missing", "invalid", "expired", "basic", "bearer",
];
/// Is judged in place of a value that is not UTF-8. It passes for a secret, and its length is the most
/// that is removed of such a value.
const BINARY_STAND_IN: &str = "not text, so not prose";
/// How far a closing quote is looked for.
const QUOTE_LOOKAHEAD: usize = 4096;
/// How far before a `-u` the word `curl` is looked for.
const CURL_LOOKBEHIND: usize = 400;

/// On what grounds a word's value is removed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grounds {
    /// The user has named this key, so even a value that looks like code or prose is removed.
    Requested,
    /// Only if the word is a secret's name.
    SecretName,
}

/// What joins a name to its value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Separator {
    /// `NAME=value`
    Tight,
    /// `name: value`, `"name": "value"`, `name = value`, `name => value`
    Loose,
    /// `--name value`
    Flag,
    /// `?name=value`
    Query,
    /// `name%3Dvalue`, in a URL inside another URL.
    EscapedQuery,
    /// `<name>value`
    Element,
    /// `name value`
    Space,
}

impl Separator {
    fn is_query(self) -> bool {
        matches!(self, Self::Query | Self::EscapedQuery)
    }
}

/// A name, and the separator that follows it.
struct Assignment<'a> {
    text: &'a [u8],
    name: &'a str,
    grounds: Grounds,
    separator: Separator,
}

/// The value to remove after `word`, which lies at `range` in `text`.
pub fn value(text: &[u8], word: &str, range: Range<usize>, grounds: Grounds) -> Option<Range<usize>> {
    let (separator, separator_end) = separator_after(text, &range)?;
    let name = with_qualifier(text, word, range.start);
    let assignment = Assignment { text, name, grounds, separator };
    if separator == Separator::Space {
        // Most words of prose get here, and the value is cheaper to rule out than the name.
        let value = random_word(text, separator_end)?;
        return if assignment.is_wanted() { Some(value) } else { None };
    }
    if !assignment.is_wanted() {
        return None;
    }
    if separator != Separator::Loose {
        return assignment.value_at(skip_colours(text, separator_end));
    }
    let start = loose_value_start(text, separator_end);
    let first_word_end = skip_while(text, start, |byte| byte > b' ');
    let opens_yaml_block = matches!(text[start..first_word_end], [b'|' | b'>'] | [b'|' | b'>', b'-' | b'+']);
    if opens_yaml_block { yaml_block(text, range.start, first_word_end) } else { assignment.value_at(start) }
}

impl Assignment<'_> {
    fn is_wanted(&self) -> bool {
        match self.grounds {
            Grounds::Requested => true,
            Grounds::SecretName if self.separator.is_query() => names::is_secret_parameter(self.name),
            Grounds::SecretName => names::is_secret(self.name),
        }
    }

    /// The value whose text, with any opening quote and scheme, begins at `opening`.
    fn value_at(&self, opening: usize) -> Option<Range<usize>> {
        let text = self.text;
        let after_quotes = skip_quotes(text, opening);
        let is_quoted = after_quotes > opening;
        let start = after_quotes + scheme_len(&text[after_quotes..]);
        let end = if is_quoted {
            skip_while(text, start, |byte| byte >= b' ' && byte != text[opening] && byte != b'\\')
        } else {
            self.unquoted_end(start)
        };

        let mut value = str::from_utf8(&text[start..end]).unwrap_or(BINARY_STAND_IN);
        if !is_quoted && !self.separator.is_query() {
            value = value.trim_end_matches([',', ';']);
        }
        let is_blank = value.is_empty() || NOT_VALUES.iter().any(|word| value.eq_ignore_ascii_case(word));
        let is_variable = value.starts_with("${");
        // With no closing tag, `<token>` is a placeholder in a line of usage.
        let is_usage = self.separator == Separator::Element && !text[end..].starts_with(b"</");
        if is_blank || is_variable || is_usage || (!is_quoted && self.is_code_or_prose(value)) {
            return None;
        }
        Some(start..end.min(start + value.len()))
    }

    fn unquoted_end(&self, start: usize) -> usize {
        let text = self.text;
        match self.separator {
            Separator::Element => skip_while(text, start, |byte| byte >= b' ' && byte != b'<'),
            Separator::Query => skip_while(text, start, |byte| !ends_parameter(byte)),
            Separator::EscapedQuery => (start..text.len())
                .find(|&at| ends_parameter(text[at]) || text[at..].starts_with(b"%26"))
                .unwrap_or(text.len()),
            // A header's cookies are separated by spaces.
            Separator::Loose if self.name.to_lowercase().ends_with("cookie") => {
                skip_while(text, start, |byte| byte >= b' ' && byte != b'"')
            }
            _ => skip_while(text, start, |byte| !ends_value(byte)),
        }
    }

    /// True if an unquoted value is more likely the rest of an expression or of a sentence.
    fn is_code_or_prose(&self, value: &str) -> bool {
        if value.starts_with(['=', ':', '{', '[']) {
            return true;
        }
        if self.grounds == Grounds::Requested {
            return false;
        }
        let is_code =
            matches!(self.separator, Separator::Loose | Separator::Flag) && value.contains(['(', '[']);
        // People choose passwords, so those may well look like prose.
        let is_prose = self.separator == Separator::Loose
            && !looks_generated(value.as_bytes())
            && !names::fold(self.name).contains("pass");
        is_code || is_prose
    }
}

fn ends_parameter(byte: u8) -> bool {
    ends_value(byte) || b"&#".contains(&byte)
}

/// The separator after the name, and where it ends.
fn separator_after(text: &[u8], name: &Range<usize>) -> Option<(Separator, usize)> {
    let word = &text[name.clone()];
    let before = text[..name.start].last();
    let name_end = skip_colours(text, name.end);
    let mut at = skip_quotes(text, name_end);
    // As in `environ["NAME"]`.
    if at > name_end && text.get(at) == Some(&b']') {
        at += 1;
    }
    at = skip_spaces(text, at);
    let is_adjacent = at == name_end;
    match text[at..] {
        [b'=', b'>', ..] | [b':', b'=', ..] => Some((Separator::Loose, at + 2)),
        [b'=', ..] if matches!(before, Some(b'?' | b'&')) => Some((Separator::Query, at + 1)),
        [b'%', b'3', b'D' | b'd', ..] if is_adjacent => Some((Separator::EscapedQuery, at + 3)),
        [b'=', ..] if is_adjacent => Some((Separator::Tight, at + 1)),
        [b'=' | b':', ..] => Some((Separator::Loose, at + 1)),
        [b'>', ..] if before == Some(&b'<') => Some((Separator::Element, at + 1)),
        [] | [b'-', ..] => None,
        _ => {
            if is_adjacent || word.starts_with(b"--no-") {
                return None;
            }
            let separator = if word.starts_with(b"--") { Separator::Flag } else { Separator::Space };
            Some((separator, at))
        }
    }
}

/// `key` says little by itself, so its name includes the word before it, as in `API key`.
fn with_qualifier<'a>(text: &'a [u8], word: &'a str, start: usize) -> &'a str {
    if !word.eq_ignore_ascii_case("key") {
        return word;
    }
    let Some(before) = text[..start].strip_suffix(b" ") else { return word };
    let qualifier_len = before.iter().rev().take_while(|&&byte| is_word_byte(byte)).count();
    str::from_utf8(&text[before.len() - qualifier_len..start + word.len()]).unwrap_or(word)
}

/// A quoted value may stand on the next line, or after a type, as in `key: string = "…"`.
fn loose_value_start(text: &[u8], separator_end: usize) -> usize {
    let near = skip_spaces(text, separator_end);
    let type_end = skip_while(text, near, |byte| byte.is_ascii_alphabetic() || byte == b'&');
    let after_type = skip_spaces(text, type_end);
    let has_type = text.get(after_type) == Some(&b'=') && text[after_type - 1] == b' ';
    let far = if has_type {
        skip_spaces(text, after_type + 1)
    } else {
        skip_while(text, near, |byte| byte.is_ascii_whitespace())
    };
    let ahead = &text[far..text.len().min(far + QUOTE_LOOKAHEAD)];
    if starts_with_quoted_value(ahead) { far } else { near }
}

fn starts_with_quoted_value(text: &[u8]) -> bool {
    let [quote @ (b'"' | b'\''), rest @ ..] = text else { return false };
    let Some(closing) = memchr(*quote, rest) else { return false };
    let is_next_key = rest.get(closing + 1) == Some(&b':');
    !is_next_key
}

/// With only a space before it, a value must be a word that no sentence would hold.
fn random_word(text: &[u8], start: usize) -> Option<Range<usize>> {
    let word = &text[token_at(text, start)];
    let word = word.strip_suffix(b".").unwrap_or(word);
    let is_random = word.len() >= 12
        && word[0].is_ascii_alphanumeric()
        && word.iter().any(u8::is_ascii_digit)
        && word.iter().filter(|byte| byte.is_ascii_alphabetic()).count() > 2
        // Not a path or an assignment, though base64 may end in `==`.
        && memchr3(b'.', b'/', b'=', &word[..word.len() - 2]).is_none();
    if is_random { Some(start..start + word.len()) } else { None }
}

/// The lines after a YAML block's `|` or `>` that are indented further than its name.
fn yaml_block(text: &[u8], name_start: usize, indicator_end: usize) -> Option<Range<usize>> {
    let name_indent = text[..name_start].iter().rev().take_while(|byte| b" -".contains(byte)).count();
    let line_end = skip_while(text, indicator_end, |byte| byte == b' ' || byte == b'\r');
    if text.get(line_end) != Some(&b'\n') {
        return None;
    }
    let start = line_end + 1;
    let mut end = start;
    for line in text[start..].split_inclusive(|&byte| byte == b'\n') {
        let indent = skip_while(line, 0, |byte| byte == b' ');
        if indent <= name_indent && !line.trim_ascii().is_empty() {
            break;
        }
        end += line.len();
    }
    let lines = &text[start..end];
    let trimmed = end - lines.trim_ascii_start().len()..start + lines.trim_ascii_end().len();
    if trimmed.is_empty() { None } else { Some(trimmed) }
}

/// The password in `curl -u user:password`, where `flag_end` is the end of the `-u`.
pub fn curl_password(text: &[u8], flag_end: usize) -> Option<Range<usize>> {
    memmem::find(&text[flag_end.saturating_sub(CURL_LOOKBEHIND)..flag_end], b"curl ")?;
    let user_start = skip_quotes(text, skip_spaces(text, flag_end));
    let user_end = skip_while(text, user_start, |byte| byte != b':' && !ends_value(byte));
    let start = user_end + 1;
    let is_variable = text.get(start) == Some(&b'$');
    if text.get(user_end) != Some(&b':') || is_variable {
        return None;
    }
    let end = skip_while(text, start, |byte| !ends_value(byte));
    if end > start { Some(start..end) } else { None }
}
