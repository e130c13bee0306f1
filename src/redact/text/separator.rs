//! What joins a name to its value in logs, settings, code, prose and URLs.

use crate::redact::scan::{skip_colours, skip_quotes, skip_spaces, skip_within};
use std::ops::Range;

/// The longest remark between a name and its colon, as in `Password for kim:`.
const REMARK_LIMIT: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Separator {
    /// `NAME=value`
    Tight,
    /// `name = value`, `name := value`, `name => value`
    Spaced,
    /// `name: value`, `"name": "value"`, `**Name:** value`
    Colon,
    /// `?name=value`
    Query,
    /// `<name>value`
    Element,
    /// `name("value")`, `("name", "value")`
    Argument,
    /// `name value`, `name is value`
    Space,
}

/// The separator after the name, and where the value begins.
pub fn after(text: &[u8], name: &Range<usize>) -> Option<(Separator, usize)> {
    let before = text[..name.start].last();
    let name_end = skip_colours(text, name.end);
    let mut at = skip_quotes(text, name_end);
    let is_quoted = at > name_end;
    // As in `environ["NAME"]` and `user[name]`.
    if (is_quoted || before == Some(&b'[')) && text.get(at) == Some(&b']') {
        at += 1;
    }
    if let Some(fallback) = fallback_after(text, at) {
        return Some((Separator::Argument, fallback));
    }
    at = skip_spaces(text, skip_markdown(text, at));
    let is_adjacent = at == name_end;
    let (separator, end) = match text[at..] {
        [b'=', b'=', ..] | [b':', b':', ..] => return None,
        [b'=', b'>', ..] | [b':', b'=', ..] => (Separator::Spaced, at + 2),
        [b'=', ..] if matches!(before, Some(b'?' | b'&')) => return Some((Separator::Query, at + 1)),
        [b'=', ..] if is_adjacent || before == Some(&b'[') => {
            return Some((Separator::Tight, skip_colours(text, at + 1)));
        }
        [b'=', ..] => (Separator::Spaced, at + 1),
        // The kind of resource in an ARN.
        [b':', b'!'..=b'~', ..] if before == Some(&b':') && text[name.clone()] == *b"secret" => return None,
        [b':', ..] => (Separator::Colon, skip_emphasis_end(text, at + 1)),
        [b'>', ..] if is_quoted || matches!(before, Some(b'<' | b':')) => (Separator::Element, at + 1),
        [b'(', ..] if is_adjacent => (Separator::Argument, at + 1),
        [b',', ..] if is_quoted && is_first_argument(text, name.start) => (Separator::Argument, at + 1),
        _ if is_adjacent || is_quoted => return None,
        _ => match end_of_remark(text, at) {
            Some(colon) => (Separator::Colon, skip_emphasis_end(text, colon + 1)),
            None => (Separator::Space, skip_verb(text, at)),
        },
    };
    Some((separator, skip_spaces(text, end)))
}

/// Where the string begins that code uses if a variable is not set, as in `env.NAME || "value"`.
fn fallback_after(text: &[u8], name_end: usize) -> Option<usize> {
    let at = skip_within(text, name_end, 1, |byte| byte == b')');
    let operator = [" || ", " ?? ", " or "].into_iter().find(|it| text[at..].starts_with(it.as_bytes()))?;
    let start = at + operator.len();
    if text.get(start).is_some_and(|byte| b"\"'".contains(byte)) { Some(start) } else { None }
}

fn skip_markdown(text: &[u8], at: usize) -> usize {
    skip_within(text, at, 3, |byte| byte == b'*' || byte == b'`')
}

/// Skips the `**` of `**Name:** value`.
fn skip_emphasis_end(text: &[u8], at: usize) -> usize {
    if text[at..].starts_with(b"** ") { at + 2 } else { at }
}

fn is_first_argument(text: &[u8], name_start: usize) -> bool {
    let mut before = text[..name_start].iter().rev().take(8);
    before.find(|byte| !b"\"'\\ #".contains(byte)) == Some(&b'(')
}

/// Where the colon is in `for kim:` or `(admin):`.
fn end_of_remark(text: &[u8], start: usize) -> Option<usize> {
    if !text[start..].starts_with(b"for ") && !text[start..].starts_with(b"(") {
        return None;
    }
    let end = skip_within(text, start, REMARK_LIMIT, |byte| byte >= b' ' && byte != b':');
    if text[end..].starts_with(b": ") || text[end..].starts_with(b":*") { Some(end) } else { None }
}

fn skip_verb(text: &[u8], at: usize) -> usize {
    let remark = &text[at..skip_within(text, at, REMARK_LIMIT, |byte| byte >= b' ')];
    if remark.starts_with(b"for ")
        && let Some(verb) = memchr::memmem::find(remark, b" is ")
    {
        return at + verb + " is ".len();
    }
    for verb in ["is: ", "is ", "was ", "to "] {
        if text[at..].starts_with(verb.as_bytes()) {
            return at + verb.len();
        }
    }
    at
}
