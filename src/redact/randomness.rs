//! Tells generated strings from the words and names that people write.
//!
//! Each pair of neighbouring characters is evidence one way or the other. Entropy would not do: a short key
//! has no more of it than a long identifier.

use std::ops::Range;

/// The fewest characters that a random credential has.
const SHORTEST: usize = 14;
/// The score from which a string counts as random. Most words score below 0.
const RANDOM_SCORE: i32 = 10;
/// Names have many dashes and underscores, and keys have few.
const JOINT_SCORE: i32 = -4;
const SYMBOL_SCORE: i32 = 3;
/// A shorter part between slashes or dots is too short to be judged alone.
const SHORTEST_PLAIN: usize = 3;
/// No one types a longer password.
const LONGEST_PASSWORD: usize = 64;
const UUID_LEN: usize = 36;

/// For each letter, those that commonly follow it in English and in code. These are 42% of all pairs, and
/// make up 96% of the pairs in identifiers.
#[rustfmt::skip]
const COMMON_FOLLOWERS: [&str; 26] = [
    "bcdfgiklmnprstuvwy", "aceilorsuy", "acehiklorstu", "adeilorsu", "abcdefgilmnopqrstvwxy", "aefilorstuy",
    "aeghilnorsu", "aeiortu", "abcdefglmnoprstvxz", "es", "eis", "adefilopstuvy", "abeilmopsu",
    "acdefgiklnopstuv", "abcdefgiklmnoprstuvw", "aehiloprstuy", "u", "acdefgiklmnoprstuvy",
    "acehiklmnopstuy", "acdefhilmoprstuy", "abcdefgilmnprst", "aeio", "aehinors", "ceipt", "imnpst", "e",
];

/// The random stretches of `text`, in order. A UUID is not one.
pub fn find(text: &[u8]) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for chunk in split(text, 0..text.len(), |byte| byte <= b' ' || b"\"'`".contains(&byte)) {
        if chunk.len() < SHORTEST {
            continue;
        }
        if is_generated_password(&text[chunk.clone()]) {
            found.push(chunk);
            continue;
        }
        for token in split(text, chunk, |byte| !is_token_byte(byte)) {
            if token.len() >= SHORTEST {
                find_in_token(text, token, &mut found);
            }
        }
    }
    found
}

/// True if a short value, which its name already makes a suspect, is more like a key than a word.
pub fn leans_random(value: &[u8]) -> bool {
    score(value) >= RANDOM_SCORE / 2
}

fn starts_with_uuid(text: &[u8]) -> bool {
    let Some(uuid) = text.get(..UUID_LEN) else { return false };
    let fits = |(at, byte): (usize, &u8)| match at {
        8 | 13 | 18 | 23 => *byte == b'-',
        _ => byte.is_ascii_hexdigit(),
    };
    uuid.iter().enumerate().all(fits)
}

pub fn is_uuid(value: &[u8]) -> bool {
    value.len() == UUID_LEN && starts_with_uuid(value)
}

/// The alphabets of base64 and of its variant for URLs, and what joins the parts of a token.
fn is_token_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-_+/.~".contains(&byte)
}

/// A slash or a dot may be part of a key, or join it to a path or a host name. So a stretch runs from one
/// plain segment to the next.
fn find_in_token(text: &[u8], token: Range<usize>, found: &mut Vec<Range<usize>>) {
    let mut stretch: Option<Range<usize>> = None;
    for segment in split(text, token, |byte| byte == b'/' || byte == b'.') {
        let word = &text[segment.clone()];
        let is_short = word.len() < SHORTEST_PLAIN;
        // `v1` or `js` belongs to a key only if that goes on behind it.
        let may_end_a_key = !is_short || word.iter().any(u8::is_ascii_uppercase);
        if !is_short && is_plain(word) {
            found.extend(stretch.take().and_then(|stretch| if_random(text, stretch)));
        } else if may_end_a_key {
            stretch.get_or_insert(segment.clone()).end = segment.end;
        }
    }
    found.extend(stretch.and_then(|stretch| if_random(text, stretch)));
}

fn is_plain(word: &[u8]) -> bool {
    // An abbreviation such as `mcp`.
    if word.len() <= SHORTEST_PLAIN + 1 && word.iter().all(u8::is_ascii_lowercase) {
        return true;
    }
    let has_mixed_case =
        word[1..].iter().any(u8::is_ascii_uppercase) && word.iter().any(u8::is_ascii_lowercase);
    let limit = if has_mixed_case { 0 } else { RANDOM_SCORE / 3 };
    let mut parts = word.split(|byte| !byte.is_ascii_alphanumeric());
    is_uuid(word) || (parts.all(|part| part_score(part) <= limit) && score(word) < RANDOM_SCORE)
}

/// The stretch without the dashes before it, and with its padding.
fn if_random(text: &[u8], stretch: Range<usize>) -> Option<Range<usize>> {
    let dashes = text[stretch.clone()].iter().take_while(|&&byte| byte == b'-').count();
    let start = stretch.start + dashes;
    let value = &text[start..stretch.end];
    if value.len() < SHORTEST || score(value) < RANDOM_SCORE {
        return None;
    }
    let padding = text[stretch.end..].iter().take(2).take_while(|&&byte| byte == b'=').count();
    let is_assignment = text.get(stretch.end + padding).is_some_and(u8::is_ascii_alphanumeric);
    let end = if is_assignment { stretch.end } else { stretch.end + padding };
    Some(start..end)
}

/// True for what a password manager makes, whose symbols cut it into parts too short to judge.
fn is_generated_password(chunk: &[u8]) -> bool {
    let is_symbol = |byte: &u8| b"!@#$%^&*?".contains(byte);
    // Code puts a symbol before or after a name.
    let symbols = chunk[1..chunk.len() - 1].iter().filter(|byte| is_symbol(byte)).count();
    if symbols == 0 || chunk.len() > LONGEST_PASSWORD {
        return false;
    }
    let has_both_cases = chunk.iter().any(u8::is_ascii_uppercase) && chunk.iter().any(u8::is_ascii_lowercase);
    let has_no_syntax =
        chunk.iter().all(|byte| byte.is_ascii_alphanumeric() || is_symbol(byte) || b"-_+".contains(byte));
    if !has_both_cases || !has_no_syntax {
        return false;
    }
    let parts: i32 = chunk.split(|byte| !byte.is_ascii_alphanumeric()).map(part_score).sum();
    parts + SYMBOL_SCORE * symbols as i32 >= RANDOM_SCORE
}

/// The score of the most random run of parts in `value`.
fn score(value: &[u8]) -> i32 {
    /// A shorter run may be an abbreviation in a longer name.
    const SHORTEST_RUN: usize = 11;

    let mut best = i32::MIN;
    let mut run_score = 0;
    let mut run_start = 0;
    let mut uuid_end = 0;
    for part in split(value, 0..value.len(), |byte| !byte.is_ascii_alphanumeric()) {
        if starts_with_uuid(&value[part.start..]) {
            uuid_end = part.start + UUID_LEN;
            run_score = 0;
        }
        if part.start < uuid_end {
            continue;
        }
        if run_score <= 0 {
            run_score = 0;
            run_start = part.start;
        }
        run_score += part_score(&value[part.clone()]);
        if part.end - run_start >= SHORTEST_RUN || (run_start == 0 && part.end == value.len()) {
            best = best.max(run_score);
        }
        run_score += JOINT_SCORE;
    }
    best
}

fn part_score(part: &[u8]) -> i32 {
    /// Hex has too few letters for their pairs to say much.
    const SHORTEST_HEX: usize = 14;

    let has_letter = part.iter().any(u8::is_ascii_alphabetic);
    let has_digit = part.iter().any(u8::is_ascii_digit);
    if part.len() >= SHORTEST_HEX && has_letter && has_digit && part.iter().all(u8::is_ascii_hexdigit) {
        return RANDOM_SCORE;
    }
    let has_lower_case = part.iter().any(u8::is_ascii_lowercase);
    let pairs: i32 =
        part.array_windows().map(|&[first, second]| pair_score(first, second, has_lower_case)).sum();
    // Few names run on for long without a break.
    let for_length = if has_letter { part.len().clamp(10, 28) - 10 } else { 0 };
    pairs + for_length as i32 / 3
}

fn pair_score(first: u8, second: u8, has_lower_case: bool) -> i32 {
    if first == second || (first.is_ascii_digit() && second.is_ascii_digit()) {
        0
    } else if first.is_ascii_digit() || second.is_ascii_digit() {
        2
    } else if second.is_ascii_uppercase() && first.is_ascii_lowercase() {
        // Camel case has these too, but with a word of common pairs after each.
        1
    } else if second.is_ascii_uppercase() && has_lower_case && is_common_pair(first, second) {
        1
    } else if is_common_pair(first, second) {
        -1
    } else {
        3
    }
}

fn is_common_pair(first: u8, second: u8) -> bool {
    let followers = COMMON_FOLLOWERS[usize::from(first.to_ascii_lowercase() - b'a')];
    followers.as_bytes().contains(&second.to_ascii_lowercase())
}

/// The parts of `range` between separators, without the empty ones.
fn split(
    text: &[u8],
    range: Range<usize>,
    is_separator: impl Fn(u8) -> bool,
) -> impl Iterator<Item = Range<usize>> {
    let mut start = range.start;
    let parts = text[range].split(move |&byte| is_separator(byte)).map(move |part| {
        let range = start..start + part.len();
        start = range.end + 1;
        range
    });
    parts.filter(|part| !part.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::Rng;
    use proptest::test_runner::{RngAlgorithm, TestRng};

    const LOWER: &str = "abcdefghijklmnopqrstuvwxyz";
    const UPPER: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    const DIGITS: &str = "0123456789";

    /// How many of 10,000 random strings are not found.
    fn misses(alphabet: &[&str], length: usize) -> usize {
        let alphabet = alphabet.concat().into_bytes();
        let mut random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
        let mut misses = 0;
        for _ in 0..10_000 {
            let key: Vec<u8> =
                (0..length).map(|_| alphabet[random.next_u32() as usize % alphabet.len()]).collect();
            misses += usize::from(find(&key).is_empty());
        }
        misses
    }

    #[test]
    fn random_strings_are_missed_no_more_often_than_the_manual_says() {
        for alphabet in [
            &[DIGITS, "abcdef"][..],
            &[DIGITS, LOWER],
            &[DIGITS, UPPER],
            &[DIGITS, LOWER, UPPER],
            &[DIGITS, LOWER, UPPER, "+/"],
            &[DIGITS, LOWER, UPPER, "-_"],
            &[DIGITS, LOWER, UPPER, "!@#$%^&*"],
        ] {
            for (length, most) in [(16, 1000), (20, 300), (24, 100), (32, 20)] {
                let misses = misses(alphabet, length);
                assert!(misses <= most, "{misses} of length {length} in {alphabet:?}");
            }
        }
    }

    #[test]
    fn a_key_is_cut_from_the_plain_words_around_it() {
        for key in ["Zq7".repeat(6), "Zq7Zq7Zq7/x/".repeat(2) + "Zq7==", "sess_".to_owned() + &"0f".repeat(8)]
        {
            for around in ["§", "https://tides.test/v1/§/mcp", "X_1=§;", "/tmp/§.js", "--§", "user:§@db1"]
            {
                let text = around.replace('§', &key);
                let found: Vec<_> = find(text.as_bytes()).into_iter().map(|range| &text[range]).collect();
                assert_eq!(found, [&key], "{text}");
            }
        }
    }

    #[test]
    fn names_and_numbers_are_not_random() {
        for text in [
            "AbstractSingletonProxyFactoryBean",
            "XMLHttpRequestEventTarget",
            "x86_64-unknown-linux-gnu",
            "numpy-2.1.3-cp311-cp311-manylinux_2_17_x86_64.whl",
            "ECDHE-RSA-AES128-GCM-SHA256",
            "2026-07-28T10:15:30.123456Z 20260728T101530Z 17000000000000000000",
            "node_modules/@modelcontextprotocol/sdk/dist/esm/shared/protocol.js",
            "user_550e8400-e29b-41d4-a716-446655440000",
            "Donaudampfschifffahrtsgesellschaft",
            "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx",
        ] {
            assert!(find(text.as_bytes()).is_empty(), "{text}");
        }
    }
}
