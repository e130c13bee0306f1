//! The values that have been found so far, to be numbered and found again. Only their hashes are
//! kept, and a new one costs no rebuilding, however many there are.

use foldhash::HashMap;
use std::hash::BuildHasher;
use std::ops::Range;

/// A shorter value is removed only where it was found, since it would match by chance.
const SHORTEST: usize = 4;
const LONGEST: usize = 16 << 10;
/// Later values are still removed where they are found, but get no number.
const VALUE_LIMIT: usize = 2_000_000;

#[derive(Default)]
pub struct Known {
    hasher: foldhash::quality::RandomState,
    numbers: HashMap<u64, u32>,
    /// By a value's first bytes, the lengths that such values have, longest first.
    lengths: HashMap<[u8; SHORTEST], Vec<u16>>,
    count: u32,
}

/// Whether ordinary text could hold the same bytes.
fn is_commonplace(value: &[u8]) -> bool {
    value.len() < 8
        || value.len() < 16
            && (value.iter().all(u8::is_ascii_alphabetic) || value.iter().all(u8::is_ascii_digit))
}

impl Known {
    pub fn count(&self) -> u32 {
        self.count
    }

    pub fn number(&self, value: &[u8]) -> Option<u32> {
        self.numbers.get(&self.hasher.hash_one(value)).copied()
    }

    pub fn learn(&mut self, value: &[u8]) -> Option<u32> {
        if self.number(value).is_none() && self.numbers.len() < VALUE_LIMIT {
            self.count += 1;
            self.add(value);
            // As a URL or a log line would spell it.
            if let Some(text) = str::from_utf8(value).ok().filter(|text| text.len() <= LONGEST) {
                const RESERVED: &percent_encoding::AsciiSet =
                    &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
                self.add(percent_encoding::utf8_percent_encode(text, RESERVED).to_string().as_bytes());
                self.add(&Vec::from_iter(percent_encoding::percent_decode(value)));
                self.add(crate::json::string::escape(text).as_bytes());
            }
        }
        self.number(value)
    }

    fn add(&mut self, value: &[u8]) {
        self.numbers.entry(self.hasher.hash_one(value)).or_insert(self.count);
        if let Some(&start) = value.first_chunk().filter(|_| value.len() <= LONGEST) {
            let (lengths, length) = (self.lengths.entry(start).or_default(), value.len() as u16);
            if let Err(at) = lengths.binary_search_by(|other| length.cmp(other)) {
                lengths.insert(at, length);
            }
        }
    }

    /// A commonplace value counts only as a word of its own, and only if `takes_commonplace`.
    pub fn find(&self, text: &[u8], takes_commonplace: bool) -> Vec<(Range<usize>, u32)> {
        let is_letter = |at: usize| text.get(at).is_some_and(u8::is_ascii_alphanumeric);
        let at = |(start, window): (usize, &[u8; SHORTEST])| {
            self.lengths.get(window)?.iter().find_map(|&length| {
                let range = start..start + usize::from(length);
                let value = text.get(range.clone())?;
                let counts = !is_commonplace(value)
                    || takes_commonplace && !is_letter(start.wrapping_sub(1)) && !is_letter(range.end);
                Some((range, counts.then(|| self.number(value))??))
            })
        };
        if self.lengths.is_empty() {
            Vec::new()
        } else {
            text.array_windows().enumerate().filter_map(at).collect()
        }
    }
}
