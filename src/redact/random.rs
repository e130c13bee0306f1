//! Finds the random strings in a text that could be credentials: all that are not plainly something else.

use super::scan::{escape_len, is_word_byte, last_line};
use super::{names, randomness};
use std::borrow::Cow;
use std::ops::Range;

/// The length of a commit's hash, and of an Ethereum address after its `0x`.
const SHA1_LEN: usize = 40;
/// The lengths of the hashes that `md5sum`, `sha256sum` and `sha512sum` print.
const CHECKSUM_LENS: [usize; 3] = [32, 64, 128];
/// How far before a string its label is looked for.
const LABEL_LOOKBEHIND: usize = 48;

/// How the ids of models' APIs, the digests of packages, and images in base64 begin.
#[rustfmt::skip]
const PUBLIC_PREFIXES: &[&str] = &[
    "toolu_", "srvtoolu_", "call_", "msg_", "req_", "resp_", "chatcmpl-", "sha1-", "sha256-", "sha384-",
    "sha512-", "iVBORw0KGgo", "9j/4", "R0lGOD", "UklGR",
];

pub fn find(text: &[u8]) -> Vec<Range<usize>> {
    let plain = without_escapes(text);
    let mut found = randomness::find(&plain);
    let mut media_end = 0;
    found.retain(|range| {
        if range.start < media_end {
            return false;
        }
        if let Some(end) = end_of_media(&plain, range) {
            media_end = end;
            return false;
        }
        !is_something_else(&plain, range)
    });
    found
}

/// The text with filler in place of each escape, so that the `n` of a `\n` is no part of the next word.
fn without_escapes(text: &[u8]) -> Cow<'_, [u8]> {
    let mut plain = Cow::Borrowed(text);
    for start in memchr::memchr3_iter(b'\\', b'%', b'\x1b', text) {
        let escape = &text[start..start + escape_len(&text[start..])];
        // These two stand for characters of base64.
        let filler = match escape {
            [] => continue,
            b"%2B" | b"%2b" => b'+',
            b"%2F" | b"%2f" | b"\\/" => b'/',
            _ => b' ',
        };
        plain.to_mut()[start..start + escape.len()].fill(filler);
    }
    plain
}

/// Where the data ends, if the range lies at the start of an image's or a sound's `data:` URL.
fn end_of_media(text: &[u8], range: &Range<usize>) -> Option<usize> {
    let before = &text[range.start.saturating_sub(LABEL_LOOKBEHIND)..range.start];
    let marker = memchr::memmem::rfind(before, b";base64,")?;
    let media_type = before[..marker].rsplit(|&byte| byte == b':').next()?;
    let is_data = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
    let is_within = before[marker + ";base64,".len()..].iter().all(|byte| is_data(&byte));
    if !is_within || !is_media_type(media_type) {
        return None;
    }
    Some(range.end + text[range.end..].iter().take_while(is_data).count())
}

/// True for the MIME type, or the content block's type, of something to look at or listen to.
pub fn is_media_type(media_type: &[u8]) -> bool {
    let kind = media_type.split(|&byte| byte == b'/').next().unwrap_or_default();
    matches!(kind, b"image" | b"audio" | b"video" | b"font") || media_type == b"application/pdf"
}

fn is_something_else(text: &[u8], range: &Range<usize>) -> bool {
    let value = &text[range.clone()];
    let before = &text[range.start.saturating_sub(LABEL_LOOKBEHIND)..range.start];
    let has_public_prefix = PUBLIC_PREFIXES.iter().any(|prefix| value.starts_with(prefix.as_bytes()))
        || continues_digest(&text[..range.start]);
    let is_address =
        value.strip_prefix(b"0x").is_some_and(|digits| digits.len() <= SHA1_LEN && is_hex(digits));
    let is_checksum_line = CHECKSUM_LENS.contains(&value.len())
        && is_hex(value)
        && matches!(before.last(), None | Some(b'\n'))
        && matches!(text[range.end..], [b' ', b' ' | b'*', b'!'..=u8::MAX, ..]);
    has_public_prefix || is_address || is_checksum_line || is_commits(value) || has_public_label(before)
}

/// A slash may cut a digest in base64, whose start then stands in `before`.
fn continues_digest(before: &[u8]) -> bool {
    /// The length of a SHA-512 in base64.
    const LONGEST_DIGEST: usize = 88;

    let is_base64 = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+/".contains(byte);
    let length = before.iter().rev().take(LONGEST_DIGEST).take_while(is_base64).count();
    let before = &before[..before.len() - length];
    ["sha1-", "sha256-", "sha384-", "sha512-", " h1:"].iter().any(|label| before.ends_with(label.as_bytes()))
}

/// True for a commit's hash, or a range of two, which may be shortened.
fn is_commits(value: &[u8]) -> bool {
    let is_range = value.windows(2).any(|pair| pair == b"..");
    let is_commit = |hash: &[u8]| {
        let has_right_length = hash.len() == SHA1_LEN || (is_range && hash.len() < SHA1_LEN);
        has_right_length && is_hex(hash) && !hash.iter().any(u8::is_ascii_uppercase)
    };
    value.split(|&byte| byte == b'.').all(is_commit)
}

fn is_hex(value: &[u8]) -> bool {
    value.iter().all(u8::is_ascii_hexdigit)
}

/// True if the last words of the line are a name such as `sha256` or `request id`.
fn has_public_label(before: &[u8]) -> bool {
    let line = last_line(before);
    let words = line.split(|&byte| !is_word_byte(byte)).filter(|word| !word.is_empty());
    let mut label: Vec<&[u8]> = words.rev().take(2).collect();
    label.reverse();
    names::is_public(&String::from_utf8_lossy(&label.join(&b' ')))
}
