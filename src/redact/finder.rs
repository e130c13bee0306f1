//! Finds what to remove from bytes of any kind, and gives each secret its numbered placeholder.
//!
//! Each `in_…` method searches one kind of input and returns edits of it, unsorted. Searching also
//! teaches the finder the secrets that it meets, so the order of the calls decides their numbers.

use super::edit::{self, Edit};
use super::known::{CommonWords, Known, Reach};
use super::names::{self, Strength};
use super::view::{Spelling, View};
use super::{PLACEHOLDER_START, Rules, SecretKind, WITHHELD, embedded, paths, random, scan, text, values};
use crate::json::{Json, hash_of};
use crate::protocol::sse;
use base64::prelude::{BASE64_STANDARD, Engine};
use foldhash::{HashMap, HashSet};
use memchr::memmem;
use std::ops::Range;
use std::sync::LazyLock;

/// How deep JSON in a string in JSON is still read as JSON, and not as text.
const NESTING_LIMIT: usize = 6;
const CACHED_NAMES: usize = 4096;
const CACHED_NAME_LEN: usize = 100;
/// Further ids are removed like any random string.
const PUBLIC_LIMIT: usize = 2_000_000;

/// What a key, flag or header says about its value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// It is an id or a digest, so it stays though it looks random.
    Public,
    Secret(Strength),
    /// The user has named the key.
    Requested,
}

/// What a search looks for. Leaving out either half makes it much quicker.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Everything,
    /// What gives itself away, but no repeat of it. That is all that there is to learn from.
    NoRepeats,
    /// For input that is known to have no secrets of its own.
    OnlyRepeats,
}

pub struct Finder {
    pub rules: Rules,
    pub known: Known,
    /// The highest placeholder number that the input already has. New numbers start above it.
    pub numbers_taken: u32,
    pub scope: Scope,
    /// A cache for [`Self::judge_name`].
    verdicts: HashMap<String, Option<Verdict>>,
    /// The hashes of the random strings that are ids. They stay wherever they appear.
    public: HashSet<u64>,
}

impl Finder {
    pub fn new(rules: Rules) -> Self {
        Self {
            rules,
            known: Known::default(),
            numbers_taken: 0,
            scope: Scope::Everything,
            verdicts: HashMap::default(),
            public: HashSet::default(),
        }
    }

    /// True if it has met a random string that is no secret.
    pub fn knows_ids(&self) -> bool {
        !self.public.is_empty()
    }

    pub fn forget(&mut self) {
        self.known = Known::default();
        self.public.clear();
    }

    pub fn judge_name(&mut self, name: &str) -> Option<Verdict> {
        if let Some(&verdict) = self.verdicts.get(name) {
            return verdict;
        }
        let verdict = if self.rules.has_key(name) {
            Some(Verdict::Requested)
        } else if !self.rules.secrets {
            None
        } else if names::is_public(name) {
            Some(Verdict::Public)
        } else {
            names::strength(name).map(Verdict::Secret)
        };
        if self.verdicts.len() < CACHED_NAMES && name.len() < CACHED_NAME_LEN {
            self.verdicts.insert(name.to_owned(), verdict);
        }
        verdict
    }

    /// Removes all of a value if the verdict on its name calls for that. Otherwise it is still to be searched.
    pub fn under_name(&mut self, value: &[u8], verdict: Option<Verdict>) -> Option<Vec<Edit>> {
        match verdict? {
            Verdict::Requested => Some(self.remove_whole(value, SecretKind::Requested)),
            Verdict::Secret(strength) => {
                let secret = scan::scheme_len(value)..value.len();
                let is_secret = values::is_secret(strength, &String::from_utf8_lossy(&value[secret.clone()]));
                if !is_secret || is_within(&secret, &self.kept_ranges(value)) {
                    return None;
                }
                Some(self.remove_whole(value, SecretKind::under(strength)))
            }
            Verdict::Public => {
                self.declare_public(value);
                None
            }
        }
    }

    fn declare_public(&mut self, value: &[u8]) {
        if self.rules.secrets && self.public.len() < PUBLIC_LIMIT {
            self.public.extend(random::find(value).into_iter().map(|range| hash_of(&value[range])));
        }
    }

    /// For each of the user's patterns of what to keep, its matches in order.
    fn kept_ranges(&self, text: &[u8]) -> Vec<Vec<Range<usize>>> {
        let matches =
            |pattern: &regex::bytes::Regex| pattern.find_iter(text).map(|found| found.range()).collect();
        self.rules.kept.iter().map(matches).collect()
    }

    fn placeholder(&self, number: u32) -> String {
        let number = number.saturating_add(self.numbers_taken);
        format!("{PLACEHOLDER_START}-{number}]")
    }

    fn remove(&mut self, text: &[u8], range: Range<usize>, kind: SecretKind) -> Edit {
        let value = &text[range.clone()];
        let replacement = match self.known.learn(value, reach_of(value, kind)) {
            Some(number) => self.placeholder(number),
            None => WITHHELD.to_owned(),
        };
        Edit { range, kind, replacement }
    }

    /// Removes a whole value, in one edit at most. A scheme such as `Bearer` stays, so that the bare
    /// token is recognised elsewhere.
    pub fn remove_whole(&mut self, value: &[u8], kind: SecretKind) -> Vec<Edit> {
        let is_named = matches!(kind, SecretKind::Named | SecretKind::Password);
        let start = if is_named { scan::scheme_len(value) } else { 0 };
        let secret = &value[start..];
        let mut edits = Vec::new();
        if !secret.is_empty() && !values::is_placeholder(secret) {
            edits.push(self.remove(value, start..value.len(), kind));
        }
        // A password inside a connection string may turn up alone later.
        for inner in text::find(value, &self.rules) {
            let secret = &value[inner.range];
            self.known.learn(secret, reach_of(secret, inner.kind));
        }
        edits
    }

    /// Searches a word that means something in the protocol, where a chance match would break a message.
    pub fn in_protocol_word(&mut self, word: &[u8]) -> Vec<Edit> {
        self.search(word, CommonWords::Ignore)
    }

    pub fn in_text(&mut self, text: &[u8]) -> Vec<Edit> {
        let mut edits = self.by_patterns(text);
        edits.extend(self.search(text, CommonWords::Match));
        edits
    }

    /// Removes what the user's own patterns match.
    pub fn by_patterns(&mut self, text: &[u8]) -> Vec<Edit> {
        let mut ranges = Vec::new();
        for pattern in &self.rules.values {
            for found in pattern.find_iter(text) {
                if !found.is_empty() {
                    ranges.push(scan::widen_to_characters(text, found.range()));
                }
            }
        }
        ranges.into_iter().map(|range| self.remove(text, range, SecretKind::Requested)).collect()
    }

    /// Finds secrets by name and shape, then random strings, then known secrets, then home folders.
    fn search(&mut self, text: &[u8], common_words: CommonWords) -> Vec<Edit> {
        let kept = self.kept_ranges(text);
        let mut edits = Vec::new();
        if self.scope != Scope::OnlyRepeats {
            edits = self.find_secrets(text, &kept);
        }
        if self.scope != Scope::NoRepeats {
            for repeat in self.known.find(text, common_words) {
                if !is_within(&repeat.range, &kept) {
                    let replacement = self.placeholder(repeat.number);
                    edits.push(Edit { range: repeat.range, kind: SecretKind::Repeat, replacement });
                }
            }
        }
        for home in &self.rules.homes {
            replace_home(text, home, &mut edits);
        }
        edits
    }

    fn find_secrets(&mut self, text: &[u8], kept: &[Vec<Range<usize>>]) -> Vec<Edit> {
        let mut edits = Vec::new();
        for secret in text::find(text, &self.rules) {
            if secret.kind == SecretKind::Requested || !is_within(&secret.range, kept) {
                edits.push(self.remove(text, secret.range, secret.kind));
            }
        }
        if self.rules.secrets {
            let taken = [edits.iter().map(|edit| edit.range.clone()).collect()];
            for range in random::find(text) {
                let is_public = self.public.contains(&hash_of(&text[range.clone()]));
                if !is_public && !is_within(&range, kept) && !is_within(&range, &taken) {
                    edits.push(self.remove(text, range, SecretKind::Random));
                }
            }
        }
        edits
    }

    /// Searches JSON, text, or something in between. `nesting` counts the JSON strings around it.
    pub fn in_anything(&mut self, bytes: &[u8], nesting: usize) -> Vec<Edit> {
        if self.scope == Scope::OnlyRepeats && nesting == 0 && !self.may_hold_repeat(bytes) {
            return Vec::new();
        }
        let trimmed = bytes.trim_ascii_start();
        let may_be_json = matches!(trimmed.first(), Some(b'{' | b'[' | b'"'));
        if nesting > NESTING_LIMIT {
            return self.in_text(bytes);
        }
        let is_outermost = nesting == 0;
        if may_be_json && let Some(json) = Json::from_bytes(bytes) {
            let selected = if is_outermost { paths::select(json, &self.rules.paths) } else { Vec::new() };
            let edits = self.in_json(json.text(), &selected, nesting);
            return edit::shift_all(edits, bytes.len() - trimmed.len()).collect();
        }
        let mut edits = self.in_text(bytes);
        let valid = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        // A message that is cut off or malformed still has its keys.
        if is_outermost && bytes.starts_with(b"{") {
            edits.extend(self.in_json(valid, &[], nesting));
            return edits;
        }
        for range in embedded::find(valid) {
            edits.extend(edit::shift_all(self.in_json(&valid[range.clone()], &[], nesting + 1), range.start));
        }
        edits
    }

    /// Much quicker than taking a message apart. Only an escape or a `blob` can hide a secret from it.
    fn may_hold_repeat(&self, message: &[u8]) -> bool {
        static BLOB: LazyLock<memmem::Finder<'_>> = LazyLock::new(|| memmem::Finder::new("blob"));
        message.contains(&b'\\')
            || BLOB.find(message).is_some()
            || !self.known.find(message, CommonWords::Match).is_empty()
    }

    /// Only the user's patterns apply to an image or a sound, but its `data` may turn out to be text.
    pub fn in_media(&mut self, data: &[u8], nesting: usize) -> Vec<Edit> {
        let is_base64 = data.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/=\r\n".contains(byte));
        if is_base64 { self.by_patterns(data) } else { self.in_anything(data, nesting) }
    }

    /// Searches what base64 holds. Only text can be searched, so anything else is removed.
    pub fn in_base64(&mut self, encoded: &[u8], nesting: usize) -> Vec<Edit> {
        let Ok(decoded) = BASE64_STANDARD.decode(encoded) else { return self.in_text(encoded) };
        let whole = 0..encoded.len();
        if str::from_utf8(&decoded).is_err() {
            let is_removed = self.rules.secrets && !is_within(&whole, &self.kept_ranges(encoded));
            return if is_removed {
                self.remove_whole(encoded, SecretKind::Random)
            } else {
                self.by_patterns(encoded)
            };
        }
        let mut edits = self.in_anything(&decoded, nesting);
        edit::merge(&mut edits);
        let Some(first) = edits.first() else { return self.by_patterns(encoded) };
        let replacement = BASE64_STANDARD.encode(edit::apply(&decoded, &edits));
        vec![Edit { range: whole, kind: first.kind, replacement }]
    }

    /// Searches a text that is not a message, such as a header or an argument, like a string in one.
    pub fn in_field(&mut self, bytes: &[u8]) -> Vec<Edit> {
        self.in_anything(bytes, 1)
    }

    /// Searches a message, or whatever else was sent in place of one.
    pub fn in_line(&mut self, line: &[u8]) -> Vec<Edit> {
        if !text::is_utf16(line) {
            return self.in_anything(line, 0);
        }
        let view = View::of_utf16(line);
        let edits = self.in_anything(&view.bytes, 0);
        edits.into_iter().map(|edit| view.to_source(edit, interleave_zeros)).collect()
    }

    /// Searches a block of an event stream. `in_data` gets its data lines joined, and each line that is
    /// not a field.
    pub fn in_event(&mut self, block: &[u8], in_data: impl Fn(&mut Self, &[u8]) -> Vec<Edit>) -> Vec<Edit> {
        let mut edits = Vec::new();
        let mut data = View::default();
        let mut previous_data_end = None;
        for (name, value) in sse::fields(block) {
            let start = offset_in(block, value);
            let end = start + value.len();
            if name == b"data" {
                if let Some(previous_end) = previous_data_end {
                    data.push(b"\n", previous_end..start, Spelling::Encoded);
                }
                data.push(value, start..end, Spelling::Verbatim);
                previous_data_end = Some(end);
            } else if sse::is_field(name) {
                if name == b"id" {
                    self.declare_public(value);
                }
                let is_comment = name.is_empty();
                let common_words = if is_comment { CommonWords::Match } else { CommonWords::Ignore };
                edits.extend(edit::shift_all(self.search(value, common_words), start));
            } else {
                let line_start = offset_in(block, name);
                edits.extend(edit::shift_all(in_data(self, &block[line_start..end]), line_start));
            }
        }
        for edit in in_data(self, &data.bytes) {
            edits.push(data.to_source(edit, str::to_owned));
        }
        edits
    }
}

/// What reads like a name in code may have been one. Removing it everywhere would spoil every file that uses it.
fn reach_of(value: &[u8], kind: SecretKind) -> Reach {
    let is_doubtful = match kind {
        SecretKind::Named => values::reads_like_name(&String::from_utf8_lossy(value)),
        SecretKind::Password | SecretKind::UrlPassword => {
            values::is_everyday_word(&String::from_utf8_lossy(value))
        }
        _ => false,
    };
    if is_doubtful { Reach::WhereFound } else { Reach::Everywhere }
}

/// True if `range` lies inside a range of one of the lists, each of which is in order.
fn is_within(range: &Range<usize>, lists: &[Vec<Range<usize>>]) -> bool {
    lists.iter().any(|list| {
        let index = list.partition_point(|other| other.end < range.end);
        list.get(index).is_some_and(|other| other.start <= range.start)
    })
}

/// Replaces `/home/kim` with `~`, but not in `/home/kimberly`.
fn replace_home(text: &[u8], home: &str, edits: &mut Vec<Edit>) {
    // Most strings are so short that preparing the search would be most of its cost.
    let has_first_byte = home.as_bytes().first().is_some_and(|first| text.contains(first));
    if home.len() > text.len() || !has_first_byte {
        return;
    }
    for start in memmem::find_iter(text, home) {
        let range = start..start + home.len();
        if scan::stands_alone(text, &range, |byte| byte.is_ascii_alphanumeric() || b"_-".contains(byte)) {
            edits.push(Edit { range, kind: SecretKind::Home, replacement: "~".to_owned() });
        }
    }
}

/// Spells ASCII as UTF-16, without the zero byte at either end, which the text around it already has.
fn interleave_zeros(text: &str) -> String {
    let characters: Vec<String> = text.chars().map(String::from).collect();
    characters.join("\0")
}

/// Where `part`, which is a slice of `whole`, starts.
fn offset_in(whole: &[u8], part: &[u8]) -> usize {
    part.as_ptr() as usize - whole.as_ptr() as usize
}
