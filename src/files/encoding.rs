//! Text files as editors save them: UTF-8, or whatever a byte order mark announces.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// `bytes` as UTF-8 without a byte order mark. Invalid UTF-8 passes unchanged.
pub fn decoded(bytes: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

pub fn read(path: &Path) -> io::Result<String> {
    io::read_to_string(decoded(File::open(path)?))
}

/// `text` in the encoding of `original`, with its byte order mark.
pub fn encoded_like(original: &[u8], text: &str) -> Vec<u8> {
    let (encoding, mark_len) = Encoding::for_bom(original).unwrap_or((UTF_8, 0));
    let mut bytes = original[..mark_len].to_vec();
    if encoding == UTF_16LE {
        bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
    } else if encoding == UTF_16BE {
        bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
    } else {
        bytes.extend_from_slice(text.as_bytes());
    }
    bytes
}

/// Where the byte at `offset` is, as in `line 3, column 7`.
pub fn position(text: &str, offset: usize) -> String {
    let before = &text[..text.floor_char_boundary(offset)];
    let line = before.matches('\n').count() + 1;
    let column = before.chars().rev().take_while(|&character| character != '\n').count() + 1;
    format!("line {line}, column {column}")
}
