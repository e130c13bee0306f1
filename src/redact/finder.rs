//! Finds what is to be removed from bytes of any kind, and numbers it.

use super::known::Known;
use super::view::{Edit, View};
use super::{PLACEHOLDER_START, Rules, SecretKind, WITHHELD, names, scan, text};
use crate::json::Json;
use crate::protocol::sse;
use foldhash::HashMap;
use std::ops::Range;

/// How deep JSON in a string in JSON is still read as JSON, and not as text.
const NESTING_LIMIT: usize = 6;
const NAME_CACHE: usize = 4096;

pub struct Finder {
    pub rules: Rules,
    pub known: Known,
    /// The highest number of the placeholders that were there before.
    pub numbers_taken: u32,
    names: HashMap<String, Option<SecretKind>>,
}

impl Finder {
    pub fn new(rules: Rules) -> Self {
        Self { rules, known: Known::default(), numbers_taken: 0, names: HashMap::default() }
    }

    /// Why the value under this name is to go, if it is.
    pub fn kind_under(&mut self, name: &str) -> Option<SecretKind> {
        if let Some(&kind) = self.names.get(name) {
            return kind;
        }
        let kind = match self.rules.has_key(name) {
            true => Some(SecretKind::Requested),
            false => (self.rules.secrets && names::is_secret(name)).then_some(SecretKind::Named),
        };
        if self.names.len() < NAME_CACHE && name.len() < 100 {
            self.names.insert(name.to_owned(), kind);
        }
        kind
    }

    pub fn placeholder(&self, number: Option<u32>) -> String {
        number.map_or_else(
            || WITHHELD.to_owned(),
            |number| format!("{PLACEHOLDER_START}-{}]", number.saturating_add(self.numbers_taken)),
        )
    }

    fn remove(&mut self, text: &[u8], range: Range<usize>, kind: SecretKind) -> Edit {
        let number = self.known.learn(&text[range.clone()]);
        Edit { range, kind, replacement: self.placeholder(number) }
    }

    /// A value that goes whole, less its scheme, so that the bare token is known elsewhere.
    pub fn whole(&mut self, value: &[u8], kind: SecretKind) -> Option<Edit> {
        let start = if kind == SecretKind::Named { scan::scheme_len(value) } else { 0 };
        let rest = &value[start..];
        let is_placeholder = rest.starts_with(PLACEHOLDER_START.as_bytes())
            && memchr::memchr(b']', rest) == Some(rest.len() - 1);
        let edit =
            (!rest.is_empty() && !is_placeholder).then(|| self.remove(value, start..value.len(), kind));
        // A password inside a connection string may turn up alone.
        text::find(value, &self.rules)
            .into_iter()
            .for_each(|secret| _ = self.known.learn(&value[secret.range]));
        edit
    }

    /// In words that the protocol gives a meaning, only what cannot be a coincidence.
    pub fn in_protocol_word(&mut self, word: &[u8]) -> Vec<Edit> {
        self.search(word, false)
    }

    pub fn in_text(&mut self, text: &[u8]) -> Vec<Edit> {
        let mut edits = self.by_patterns(text);
        edits.extend(self.search(text, true));
        edits
    }

    /// What the user's own patterns match.
    pub fn by_patterns(&mut self, text: &[u8]) -> Vec<Edit> {
        let matches = self
            .rules
            .values
            .iter()
            .flat_map(|pattern| pattern.find_iter(text))
            .filter(|found| !found.is_empty());
        let is_inside_letter = |at: usize| text.get(at).is_some_and(|byte| byte & 0xc0 == 0x80);
        let whole_letters = |found: regex::bytes::Match<'_>| {
            let start = (0..=found.start()).rev().find(|&at| !is_inside_letter(at)).unwrap_or(0);
            start..(found.end()..).find(|&at| !is_inside_letter(at)).unwrap_or(text.len())
        };
        let ranges: Vec<_> = matches.map(whole_letters).collect();
        ranges.into_iter().map(|range| self.remove(text, range, SecretKind::Requested)).collect()
    }

    fn search(&mut self, text: &[u8], takes_commonplace: bool) -> Vec<Edit> {
        let secrets = text::find(text, &self.rules);
        let mut edits: Vec<_> =
            secrets.into_iter().map(|secret| self.remove(text, secret.range, secret.kind)).collect();
        for (range, number) in self.known.find(text, takes_commonplace) {
            edits.push(Edit { range, kind: SecretKind::Repeat, replacement: self.placeholder(Some(number)) });
        }
        let continues_name =
            |at: usize| text.get(at).is_some_and(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(byte));
        for home in self.rules.homes.iter().filter(|home| home.len() <= text.len()) {
            let ranges = memchr::memmem::find_iter(text, home).map(|at| at..at + home.len());
            let ranges = ranges
                .filter(|range| !continues_name(range.start.wrapping_sub(1)) && !continues_name(range.end));
            edits.extend(ranges.map(|range| Edit {
                range,
                kind: SecretKind::Home,
                replacement: "~".to_owned(),
            }));
        }
        edits
    }

    /// JSON, text, or something in between. `nesting` counts the strings that it lies in.
    pub fn in_anything(&mut self, bytes: &[u8], nesting: usize) -> Vec<Edit> {
        if nesting > NESTING_LIMIT || !matches!(bytes.trim_ascii_start().first(), Some(b'{' | b'[' | b'"')) {
            return self.in_text(bytes);
        }
        if let Some(json) = Json::from_bytes(bytes) {
            let start = bytes.len() - bytes.trim_ascii_start().len();
            let chosen = if nesting == 0 { self.chosen_in(json) } else { Vec::new() };
            return self
                .in_json(json.text(), &chosen, nesting)
                .into_iter()
                .map(|edit| edit.moved(start))
                .collect();
        }
        let mut edits = self.in_text(bytes);
        // A message that was cut or misspelt still has its keys.
        if let Some(start) = bytes.utf8_chunks().next().filter(|_| nesting == 0 && bytes.starts_with(b"{")) {
            edits.extend(self.in_json(start.valid(), &[], nesting));
        }
        edits
    }

    pub fn in_line(&mut self, line: &[u8]) -> Vec<Edit> {
        if !text::is_utf16(line) {
            return self.in_anything(line, 0);
        }
        let mut view = View::default();
        (0..line.len())
            .filter(|&at| line[at] != 0)
            .for_each(|at| view.push(&line[at..=at], at..at + 1, true));
        let widen = |text: &str| Vec::from_iter(text.chars().map(String::from)).join("\0");
        self.in_anything(&view.bytes, 0).into_iter().map(|edit| view.trace(edit, widen)).collect()
    }

    /// A block of an event stream. `in_data` looks at its data lines, joined.
    pub fn in_event(&mut self, block: &[u8], in_data: impl Fn(&mut Self, &[u8]) -> Vec<Edit>) -> Vec<Edit> {
        let (mut data, mut edits, mut last_end) = (View::default(), Vec::new(), None);
        for (name, value) in sse::fields(block) {
            let start = value.as_ptr() as usize - block.as_ptr() as usize;
            if name == b"data" {
                last_end
                    .replace(start + value.len())
                    .into_iter()
                    .for_each(|end| data.push(b"\n", end..start, false));
                data.push(value, start..start + value.len(), true);
            } else if !sse::is_field(name) {
                let line_start = name.as_ptr() as usize - block.as_ptr() as usize;
                let line = &block[line_start..start + value.len()];
                edits.extend(in_data(self, line).into_iter().map(|edit| edit.moved(line_start)));
            } else {
                edits.extend(self.search(value, name.is_empty()).into_iter().map(|edit| edit.moved(start)));
            }
        }
        edits.extend(in_data(self, &data.bytes).into_iter().map(|edit| data.trace(edit, str::to_owned)));
        edits
    }
}
