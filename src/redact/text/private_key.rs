//! Private keys in PEM form, within one text or spread over several lines.

use memchr::memmem;
use std::ops::Range;

pub const BEGIN: &str = "-----BEGIN";
const END: &str = "-----END";
const DASHES: &str = "-----";
/// How far into a block its label must say `PRIVATE KEY`.
const LABEL_LEN: usize = 48;

/// The block that begins at `start`, if it is a private key. A cut one takes the rest of the text.
pub fn block_at(text: &[u8], start: usize) -> Option<Range<usize>> {
    let label = &text[start..text.len().min(start + LABEL_LEN)];
    memmem::find(label, b"PRIVATE KEY")?;
    let end = block_end(text, start).unwrap_or(text.trim_ascii_end().len());
    Some(start..end)
}

fn block_end(text: &[u8], start: usize) -> Option<usize> {
    let label = start + memmem::find(&text[start..], END.as_bytes())? + END.len();
    let dashes = label + memmem::find(&text[label..], DASHES.as_bytes())?;
    Some(dashes + DASHES.len())
}

/// True if the line ends with a key's label.
pub fn ends_with_label(line: &[u8]) -> bool {
    line.trim_ascii_end().ends_with(b"PRIVATE KEY-----")
}

pub fn has_end_marker(line: &[u8]) -> bool {
    memmem::find(line, END.as_bytes()).is_some()
}

/// True if the line could belong to a key. Only its last word counts, since a logger may add a prefix.
pub fn could_continue(line: &[u8]) -> bool {
    let last_word = line.trim_ascii().rsplit(|&byte| byte == b' ').next().unwrap_or(line);
    last_word.ends_with(b"KEY-----")
        || last_word.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/=,-".contains(byte))
}
