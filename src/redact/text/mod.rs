//! Credentials in free text: by their own shape, or by what stands before or above them.
//!
//! These are scanners over words, not regular expressions, because the shim runs them on its command line
//! and compiling those would take longer than the rest of its start.

mod commands;
mod named;
mod pairs;
pub(super) mod private_key;
mod quoted;
mod separator;
mod shapes;
mod tables;
#[cfg(test)]
mod tests;
mod unquoted;
mod yaml;

use super::edit::{self, Span};
use super::scan::{escape_len, is_word_byte, skip_while, widen_to_characters};
use super::view::View;
use super::{PLACEHOLDER_START, Rules, SecretKind, WITHHELD};
use named::Name;
use std::ops::Range;

/// How often a URL in a URL is still decoded.
const DECODING_LIMIT: usize = 2;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret {
    pub range: Range<usize>,
    pub kind: SecretKind,
}

impl Span for Secret {
    fn range(&self) -> &Range<usize> {
        &self.range
    }

    fn set_end(&mut self, end: usize) {
        self.range.end = end;
    }
}

/// The secrets in `text`, in order and without overlap.
pub fn find(text: &[u8], rules: &Rules) -> Vec<Secret> {
    if !rules.secrets && rules.keys.is_empty() {
        return Vec::new();
    }
    let mut secrets = find_unsorted(text, rules, DECODING_LIMIT);
    for secret in &mut secrets {
        secret.range = widen_to_characters(text, secret.range.clone());
    }
    secrets.retain(|secret| !text[secret.range.clone()].starts_with(PLACEHOLDER_START.as_bytes()));
    edit::merge(&mut secrets);
    secrets
}

fn find_unsorted(text: &[u8], rules: &Rules, decodings: usize) -> Vec<Secret> {
    let mut scan = Scan { text, rules, secrets: Vec::new(), passed: 0, has_name: false, has_command: false };
    let mut at = 0;
    while at < text.len() {
        let end = skip_while(text, at, is_word_byte);
        if end == at {
            at += escape_len(&text[at..]).max(1);
            continue;
        }
        if !scan.is_in_secret(at..end) {
            scan.read_word(at..end);
        }
        at = end;
    }
    if scan.has_name {
        scan.add(SecretKind::Named, tables::find(text));
    }
    if scan.has_command {
        scan.add(SecretKind::Password, commands::find(text));
    }
    if decodings > 0 && text.contains(&b'%') {
        scan.read_encoded(decodings - 1);
    }
    scan.secrets
}

/// One pass over the words of a text.
struct Scan<'a> {
    text: &'a [u8],
    rules: &'a Rules,
    secrets: Vec<Secret>,
    /// How many of the secrets lie before the current word.
    passed: usize,
    /// It has a secret's name, which may head a table's column.
    has_name: bool,
    /// It has a flag, or a word that sets a variable or feeds a command.
    has_command: bool,
}

impl Scan<'_> {
    fn add(&mut self, kind: SecretKind, ranges: impl IntoIterator<Item = Range<usize>>) {
        let ranges = ranges.into_iter().filter(|range| !range.is_empty());
        self.secrets.extend(ranges.map(|range| Secret { range, kind }));
    }

    fn is_in_secret(&mut self, word: Range<usize>) -> bool {
        while self.secrets.get(self.passed).is_some_and(|secret| secret.range.end <= word.start) {
            self.passed += 1;
        }
        self.secrets.get(self.passed).is_some_and(|secret| secret.range.start < word.end)
    }

    fn read_word(&mut self, range: Range<usize>) {
        let text = self.text;
        let word = str::from_utf8(&text[range.clone()]).unwrap_or_default();
        if self.rules.has_key(word) {
            self.add(SecretKind::Requested, Name::requested(text, range.clone()).values());
            return;
        }
        if !self.rules.secrets {
            return;
        }
        if let Some((kind, secret)) = shapes::at_word(text, word, range.clone()) {
            self.add(kind, [secret]);
        } else if let Some(name) = Name::of_secret(text, word, range.clone()) {
            self.has_name = true;
            self.add(name.kind(), name.values());
        } else if word.eq_ignore_ascii_case("values") {
            self.add(SecretKind::Named, tables::in_insert(text, range.clone()));
        }
        self.has_command |=
            word.starts_with('-') || matches!(word, "set" | "setx" | "setenv" | "ENV" | "echo");
    }

    /// Searches each word that is URL-encoded once more, as it reads when it is decoded.
    fn read_encoded(&mut self, decodings: usize) {
        let mut start = 0;
        for word in self.text.split(u8::is_ascii_whitespace) {
            if let Some(view) = View::of_percent_encoded(word) {
                for secret in find_unsorted(&view.bytes, self.rules, decodings) {
                    let range = view.source_of(&secret.range);
                    self.secrets.push(Secret { range: start + range.start..start + range.end, ..secret });
                }
            }
            start += word.len() + 1;
        }
    }
}

/// True if more than a third of the first bytes are zero, as in ASCII written as UTF-16.
pub fn is_utf16(bytes: &[u8]) -> bool {
    let start = &bytes[..bytes.len().min(64)];
    let zeros = start.iter().filter(|&&byte| byte == 0).count();
    zeros * 3 > start.len()
}

/// `text` with each secret replaced by [`WITHHELD`].
pub fn withhold(text: &str) -> String {
    let rules = Rules { secrets: true, ..Rules::default() };
    let mut kept = text.to_owned();
    // From the end, so that the earlier ranges stay valid.
    for secret in find(text.as_bytes(), &rules).into_iter().rev() {
        kept.replace_range(secret.range, WITHHELD);
    }
    kept
}
