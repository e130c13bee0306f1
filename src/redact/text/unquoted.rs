//! Finds where a value without quotes ends, and tells it from the rest of an expression or a sentence.

use super::separator::Separator;
use crate::redact::names::{self, Strength};
use crate::redact::scan::{is_word_byte, last_line, skip_while, skip_within};
use crate::redact::values;
use std::ops::Range;

/// A value is judged by this many of its bytes.
const JUDGED_LEN: usize = 200;
const PASSPHRASE_WORDS: usize = 24;
/// A generated word this long is all of a password, and not the start of a phrase.
const KEY_LEN: usize = 16;
/// How far before a name the start of its line is looked for.
const INDENT_LIMIT: usize = 80;
const NAME_LIMIT: usize = 80;

/// What code reads its settings from.
#[rustfmt::skip]
const OBJECTS: &[&str] = &[
    "process", "os", "self", "this", "config", "cfg", "settings", "env", "args", "options", "opts", "req",
    "request", "var", "import", "user", "data", "form", "secrets",
];

const KEYWORDS: &[&str] = &["await", "new", "async", "function", "lambda", "match", "mut", "&str", "(", "["];

/// A value without quotes, and what stands before it.
pub struct Unquoted<'a> {
    pub text: &'a [u8],
    pub name: Range<usize>,
    pub separator: Separator,
    pub start: usize,
}

impl Unquoted<'_> {
    /// The first word, whatever it is.
    pub fn word(&self) -> Range<usize> {
        self.start..word_end(self.text, self.start, usize::MAX)
    }

    pub fn secret(&self, strength: Strength) -> Option<Range<usize>> {
        let first_end = word_end(self.text, self.start, JUDGED_LEN);
        let word = String::from_utf8_lossy(&self.text[self.start..first_end]);
        let has_content = word.contains(char::is_alphanumeric) || word.len() > 2;
        if !has_content || !values::is_secret(strength, &word) || self.is_code(&word, first_end) {
            return None;
        }
        let looks_secret = values::looks_secret(&word);
        if self.separator == Separator::Space {
            let is_setting = strength == Strength::Password && self.is_setting_line(&word, first_end);
            return (looks_secret || is_setting).then(|| self.word());
        }

        let phrase_end = phrase_end(self.text, first_end);
        let phrase = String::from_utf8_lossy(&self.text[self.start..phrase_end]);
        let starts_line = self.starts_line();
        let is_field = self.text.get(phrase_end).is_some_and(|byte| b"&;,})".contains(byte));
        let is_key = looks_secret && word.len() >= KEY_LEN;
        let is_passphrase = strength == Strength::Password
            && phrase_end > first_end
            && !is_key
            && !values::is_prose(&phrase)
            && (starts_line || is_field || !looks_secret);
        if is_passphrase {
            return Some(self.start..phrase_end);
        }
        if looks_secret || self.separator == Separator::Tight {
            return Some(self.word());
        }
        // As in "Unexpected token: brace".
        if strength <= Strength::Ambiguous && !starts_line && self.text[self.start - 1] == b' ' {
            return None;
        }
        let is_plain_word = word.chars().all(|character| character.is_alphabetic() || character == '\'');
        let begins_sentence = is_plain_word && (phrase_end > first_end || values::is_common_word(&word));
        if begins_sentence { None } else { Some(self.word()) }
    }

    /// What stands before the name on its line.
    fn line_before(&self) -> &[u8] {
        let before = &self.text[self.name.start.saturating_sub(INDENT_LIMIT)..self.name.start];
        last_line(before)
    }

    /// True if only an indent, a list's bullet or `export` stands before the name.
    fn starts_line(&self) -> bool {
        let line = self.line_before();
        !line.strip_suffix(b"export ").unwrap_or(line).iter().any(u8::is_ascii_alphabetic)
    }

    /// True for `requirepass word`, and for a line of `.netrc`, but not for "password changed".
    fn is_setting_line(&self, word: &str, word_end: usize) -> bool {
        let ends_line = self.text.get(word_end).is_none_or(|byte| b"\r\n".contains(byte));
        let follows_login = self.line_before().rsplit(|&byte| byte == b' ').nth(2) == Some(b"login");
        let is_sentence = self.text[self.name.start].is_ascii_uppercase() || word.ends_with("ed");
        let is_in_file = self.name.start > 0 || word_end < self.text.len();
        is_in_file && ends_line && (self.starts_line() || follows_login) && !is_sentence
    }

    fn is_code(&self, word: &str, word_end: usize) -> bool {
        let is_path_part = |character: char| character.is_alphanumeric() || "_.$&*:?".contains(character);
        let path = word.split(|character| !is_path_part(character)).next().unwrap_or_default();
        if reads_setting(path) || self.opens_expression(word) {
            return true;
        }
        let is_environment =
            self.separator == Separator::Tight && !self.name().iter().any(u8::is_ascii_lowercase);
        if is_environment {
            return false;
        }
        if KEYWORDS.contains(&word) {
            return true;
        }
        let is_name = path.contains(['.', '_']) || !path.contains(char::is_numeric);
        if let [b'(' | b'[' | b'<', inside @ ..] = &self.text[self.text.len().min(self.start + path.len())..]
        {
            return is_name && !path.is_empty() && is_closed(inside);
        }
        let ends_in_password = path
            .rsplit(['.', '_'])
            .next()
            .is_some_and(|last| last.parse::<u64>().is_ok() || values::looks_like_password(last));
        is_name && path.len() == word.len() && !ends_in_password && self.is_identifier(word, word_end)
    }

    fn name(&self) -> &[u8] {
        &self.text[self.name.clone()]
    }

    fn opens_expression(&self, word: &str) -> bool {
        // A connection string puts a password between braces.
        let may_be_braced =
            self.separator == Separator::Tight && !word.contains(['"', '\'', ':']) && word != "{";
        let opens_object = word.starts_with('{') && !may_be_braced;
        opens_object || word.starts_with(['=', '>']) || word.starts_with("${") || word.starts_with("$(")
    }

    /// Tells a variable or a type from a weak password, by what stands around it.
    fn is_identifier(&self, word: &str, word_end: usize) -> bool {
        if self.name().starts_with(b"self.") || self.name().starts_with(b"this.") {
            return true;
        }
        let has_capital = word.contains(char::is_uppercase) && word.contains(char::is_lowercase);
        let names_secret = names::strength(word).is_some();
        // As in `token: AccessToken` and `refresh_token: refreshToken`.
        if names_secret && has_capital && self.separator == Separator::Colon {
            return true;
        }
        let is_in_expression = self.text.get(word_end).is_some_and(|next| b",;)".contains(next));
        if !is_in_expression && self.separator != Separator::Spaced {
            return false;
        }
        let is_compound =
            word.contains(['.', '_', '$', '&', '*', ':']) || word.chars().skip(1).any(char::is_uppercase);
        is_compound || names_secret || word.len() < 4 || word == "value"
    }
}

/// True for `process.env.API_KEY` and its like.
fn reads_setting(path: &str) -> bool {
    let Some((object, member)) = path.split_once('.') else { return false };
    OBJECTS.contains(&object) && !values::looks_like_password(member)
}

/// True if an opening bracket, after which `inside` stands, is that of a call, an index or a type.
fn is_closed(inside: &[u8]) -> bool {
    let line_end = skip_within(inside, 0, JUDGED_LEN, |byte| byte >= b' ');
    let line = &inside[..line_end];
    let Some(closing) = line.iter().position(|byte| b")]>".contains(byte)) else {
        // The arguments are on the next lines.
        return line.iter().all(|byte| b"{[( ".contains(byte));
    };
    let is_year = closing > 1 && line[..closing].iter().all(u8::is_ascii_digit);
    !is_year
        && !line.get(closing + 1).is_some_and(|&byte| byte.is_ascii_alphanumeric() || b"!@#".contains(&byte))
}

/// Where the word from `start` on ends, within `limit` bytes. Any symbol may be part of a password, so only
/// what follows one tells whether it ends the word.
fn word_end(text: &[u8], start: usize, limit: usize) -> usize {
    let mut end = start;
    let mut open_brackets = 0;
    while end - start < limit
        && let Some(&byte) = text.get(end)
    {
        let rest = &text[end + 1..];
        let ends_here = !rest.first().is_some_and(|&next| next > b' ' && !b",;.:)]}>\"'\\".contains(&next));
        let is_end = match byte {
            ..=b' ' => true,
            b'"' | b'\'' | b'`' => ends_here,
            b'.' => rest.first().is_none_or(|&next| next <= b' '),
            b')' | b']' | b'}' => open_brackets == 0 && ends_here,
            b',' | b';' => ends_here || starts_with_name(rest),
            b'&' => starts_with_name(rest),
            b'<' => rest.starts_with(b"/") || rest.starts_with(b"br"),
            b'\\' => ends_escaped_line(rest),
            _ => false,
        };
        if is_end {
            break;
        }
        match byte {
            b'(' | b'[' | b'{' => open_brackets += 1,
            b')' | b']' | b'}' if open_brackets > 0 => open_brackets -= 1,
            _ => {}
        }
        end += 1;
    }
    end
}

/// True if `text`, which follows a backslash, makes it an escaped quote or line end.
fn ends_escaped_line(text: &[u8]) -> bool {
    match text {
        [b'"' | b'\'', ..] => true,
        [b'n' | b'r', rest @ ..] => {
            !rest.first().is_some_and(u8::is_ascii_alphanumeric) || starts_with_name(rest)
        }
        _ => false,
    }
}

/// True for the `name=` or `name:` of the next setting.
pub fn starts_with_name(text: &[u8]) -> bool {
    let end = skip_within(text, 0, NAME_LIMIT, is_word_byte);
    end > 0 && matches!(text.get(end), Some(b'=' | b':'))
}

/// Where the words after the first one end: at the end of the line, or at what begins something else.
fn phrase_end(text: &[u8], first_end: usize) -> usize {
    let mut end = first_end;
    for _ in 0..PASSPHRASE_WORDS {
        let [b' ', next @ ..] = &text[end..] else { break };
        let is_remark = next.strip_prefix(b"(").is_some_and(is_closed);
        let begins_other = is_remark || next.first().is_none_or(|byte| b"-#|&./~>\"'$".contains(byte));
        let next_end = word_end(text, end + 1, JUDGED_LEN);
        if begins_other || starts_with_name(next) || next_end == end + 1 {
            break;
        }
        end = next_end;
    }
    // What has flags is a command, as in `PGPASSWORD=x psql -h db`.
    let after = skip_while(text, end, |byte| byte == b' ');
    if matches!(text[after..], [b'-', b'-' | b'a'..=b'z' | b'A'..=b'Z', ..]) { first_end } else { end }
}
