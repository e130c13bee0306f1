//! What looks like an id, by its letters or by what it is called.

use super::pieces::{Piece, UUID};
use super::times;
use regex::{Regex, bytes};
use std::sync::LazyLock;

/// The most bytes of an id. A cursor or a token can be long.
const LONGEST: usize = 4096;

/// The last word of a label for something that a server hands out.
const ID_WORDS: [&str; 17] = [
    "id", "ids", "uid", "uuid", "guid", "ulid", "cuid", "pid", "cursor", "token", "handle", "ref", "key",
    "session", "nonce", "etag", "number",
];

/// `ticketId` and `ticket_id` are both `ticket` and `id`.
pub fn words(label: &str) -> Vec<String> {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("[A-Z]?[a-z]+|[A-Z]+").expect("the pattern is valid"));
    WORD.find_iter(label).map(|word| word.as_str().to_lowercase()).collect()
}

pub fn is_id_word(word: &str) -> bool {
    ID_WORDS.contains(&word)
}

pub fn is_id_label(label: &str) -> bool {
    words(label).last().is_some_and(|word| is_id_word(word))
}

pub fn may_be_id(text: &str) -> bool {
    // All zeros, as in the nil UUID, stand for no id. But a counter may start at 0.
    let has_content = text == "0" || text.contains(|letter: char| letter.is_alphanumeric() && letter != '0');
    text.len() <= LONGEST && !text.contains(char::is_whitespace) && has_content
}

/// The extension of a path or a URL, which stays the same however the rest is made up.
pub fn file_type(text: &str) -> Option<&str> {
    let (_, name) = text.rsplit_once('/')?;
    let (_, extension) = name.rsplit_once('.')?;
    let is_word = extension.len() <= 4 && extension.starts_with(|first: char| first.is_ascii_lowercase());
    is_word.then_some(extension)
}

pub fn is_number(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// True if the same text elsewhere is no coincidence, as it may be for a small number or a word.
pub fn is_distinctive(text: &str) -> bool {
    let has_digit = text.contains(|letter: char| letter.is_ascii_digit());
    let has_letter = text.contains(|letter: char| letter.is_ascii_alphabetic());
    let is_mixed = has_digit && has_letter && text.len() >= 3;
    may_be_id(text) && (is_mixed || is_random(text) || times::since_1970(text).is_some())
}

fn is_uuid(text: &str) -> bool {
    static WHOLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!("^{UUID}$")).expect("the pattern is valid"));
    WHOLE.is_match(text)
}

/// True if letters, capitals and digits take turns more often than in a word or a version.
fn is_random(text: &str) -> bool {
    const SHORTEST: usize = 8;

    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let letters: Vec<_> = text.bytes().filter(u8::is_ascii_alphanumeric).collect();
    let turns = letters.windows(2).filter(|pair| class(&pair[0]) != class(&pair[1])).count();
    let has_form = is_uuid(text) || is_hex(text) || is_prefixed(text);
    letters.len() >= SHORTEST && (turns * 3 > letters.len() || has_form)
}

/// Such as `cus_XUqhmqthpVmicl`. A name in a program has underscores or capitals, but seldom both.
fn is_prefixed(text: &str) -> bool {
    static PATTERN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("^[a-z]+_[0-9A-Za-z]{12,}$").expect("the pattern is valid"));
    text.contains(|letter: char| letter.is_ascii_uppercase()) && PATTERN.is_match(text)
}

/// Such as `9f8a7b6c` or `tkt_9f8a7b6c`.
fn is_hex(text: &str) -> bool {
    let digits = text.rsplit(['_', '-']).next().unwrap_or(text);
    digits.len() >= 8 && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// True if both look like ids that one generator made. Only its label tells such an id from a checksum,
/// unless it is a UUID.
pub fn are_generated(before: Piece<'_>, after: &str) -> bool {
    if !may_be_id(before.text) || !may_be_id(after) {
        return false;
    }
    if is_uuid(before.text) && is_uuid(after) {
        return true;
    }
    let are_random = is_random(before.text) || is_random(after);
    let are_numbers = is_number(before.text) && is_number(after);
    before.text.len() == after.len() && are_random && !are_numbers && is_id_label(before.label)
}

/// True if `after` could be the id that a server gives out in place of `before`.
pub fn have_one_shape(before: &str, after: &str) -> bool {
    let has_likely_length = after.len() <= 2 * before.len() + 4 && before.len() <= 2 * after.len() + 4;
    // A few hexadecimal digits may by chance have no letter among them.
    let has_same_alphabet =
        is_number(before) == is_number(after) || before.len() == after.len() && before.len() > 3;
    may_be_id(after) && has_likely_length && has_same_alphabet && is_uuid(before) == is_uuid(after)
}

/// The words of a message that may be generated ids, and each UUID inside a longer word.
pub fn all_in(message: &[u8]) -> impl Iterator<Item = &str> {
    static PATTERNS: LazyLock<[bytes::Regex; 2]> = LazyLock::new(|| {
        [UUID, "[0-9A-Za-z_-]{8,}"].map(|pattern| bytes::Regex::new(pattern).expect("the pattern is valid"))
    });
    let words = PATTERNS.iter().flat_map(|pattern| pattern.find_iter(message));
    words.filter_map(|word| str::from_utf8(word.as_bytes()).ok()).filter(|word| is_random(word))
}
