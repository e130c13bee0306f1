//! The secrets found so far, so that each gets a number and is recognised wherever else it appears.
//! Only hashes are kept, and adding one rebuilds nothing, however many there are.

use super::scan;
use crate::json::string;
use foldhash::{HashMap, HashSet};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode, utf8_percent_encode};
use std::hash::BuildHasher;
use std::ops::Range;

/// A shorter value is removed only where it was found, since it would match elsewhere by chance.
const SHORTEST: usize = 4;
const LONGEST: usize = 16 << 10;
/// Values beyond this many are still removed where they are found, but get no number.
const VALUE_LIMIT: usize = 2_000_000;
const ESCAPED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Where a value is removed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Everywhere,
    WhereFound,
}

/// What to do about a known value that ordinary text could hold too, such as the password `dragon`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CommonWords {
    /// Match it, but only as a whole word.
    Match,
    Ignore,
}

/// A place where a known value appears again.
pub struct Repeat {
    pub range: Range<usize>,
    pub number: u32,
}

#[derive(Default)]
pub struct Known {
    hasher: foldhash::quality::RandomState,
    /// Each value's number, by its hash.
    numbers: HashMap<u64, u32>,
    /// The numbers of the values that are removed everywhere.
    sought: HashSet<u32>,
    /// The lengths of the values that start with these bytes, longest first.
    lengths: HashMap<[u8; SHORTEST], Vec<u16>>,
    count: u32,
}

impl Known {
    pub fn count(&self) -> u32 {
        self.count
    }

    pub fn number(&self, value: &[u8]) -> Option<u32> {
        self.numbers.get(&self.hasher.hash_one(value)).copied()
    }

    /// Remembers a value if it is new, and returns its number.
    pub fn learn(&mut self, value: &[u8], reach: Reach) -> Option<u32> {
        let number = match self.number(value) {
            Some(number) => number,
            None if self.numbers.len() >= VALUE_LIMIT => return None,
            None => {
                self.count += 1;
                self.numbers.insert(self.hasher.hash_one(value), self.count);
                self.count
            }
        };
        if reach == Reach::Everywhere && value.len() <= LONGEST && self.sought.insert(number) {
            self.add_spelling(value, number);
            // A URL or a log line may spell it differently.
            if let Ok(text) = str::from_utf8(value) {
                let url_encoded = utf8_percent_encode(text, ESCAPED_IN_URLS).to_string();
                self.add_spelling(url_encoded.as_bytes(), number);
                let url_decoded: Vec<u8> = percent_decode(value).collect();
                self.add_spelling(&url_decoded, number);
                self.add_spelling(string::escape(text).as_bytes(), number);
            }
        }
        Some(number)
    }

    fn add_spelling(&mut self, value: &[u8], number: u32) {
        self.numbers.entry(self.hasher.hash_one(value)).or_insert(number);
        if let Some(&prefix) = value.first_chunk()
            && value.len() <= LONGEST
        {
            let lengths = self.lengths.entry(prefix).or_default();
            let length = value.len() as u16;
            if let Err(index) = lengths.binary_search_by(|other| length.cmp(other)) {
                lengths.insert(index, length);
            }
        }
    }

    /// The longest known value at each position of `text`.
    pub fn find(&self, text: &[u8], common_words: CommonWords) -> Vec<Repeat> {
        let mut repeats = Vec::new();
        if self.lengths.is_empty() {
            return repeats;
        }
        for (start, prefix) in text.array_windows::<SHORTEST>().enumerate() {
            let Some(lengths) = self.lengths.get(prefix) else { continue };
            for &length in lengths {
                let range = start..start + usize::from(length);
                if let Some(number) = self.number_at(text, &range, common_words) {
                    repeats.push(Repeat { range, number });
                    break;
                }
            }
        }
        repeats
    }

    fn number_at(&self, text: &[u8], range: &Range<usize>, common_words: CommonWords) -> Option<u32> {
        let value = text.get(range.clone())?;
        if may_occur_by_chance(value) {
            let counts = common_words == CommonWords::Match
                && scan::stands_alone(text, range, u8::is_ascii_alphanumeric);
            if !counts {
                return None;
            }
        }
        self.number(value).filter(|number| self.sought.contains(number))
    }
}

/// True if ordinary text could hold the same bytes.
fn may_occur_by_chance(value: &[u8]) -> bool {
    match value.len() {
        ..8 => true,
        8..16 => value.iter().all(u8::is_ascii_alphabetic) || value.iter().all(u8::is_ascii_digit),
        _ => false,
    }
}
