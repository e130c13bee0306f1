//! Text files as editors save them: UTF-8, or whatever a byte order mark announces.

use std::io::{self, Read};
use std::path::Path;

pub fn decoded(bytes: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

pub fn read(path: &Path) -> io::Result<String> {
    io::read_to_string(decoded(std::fs::File::open(path)?))
}

/// `text` in the encoding of `original`, with its byte order mark.
pub fn encoded_like(original: &[u8], text: &str) -> Vec<u8> {
    let (encoding, mark) = encoding_rs::Encoding::for_bom(original).unwrap_or((encoding_rs::UTF_8, 0));
    let body: Vec<u8> = match encoding.name() {
        "UTF-16LE" => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        "UTF-16BE" => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => text.into(),
    };
    [&original[..mark], &body].concat()
}

/// `line 3, column 7`, for a byte of `text`.
pub fn position(text: &str, offset: usize) -> String {
    let before = &text[..text.floor_char_boundary(offset)];
    let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
    format!("line {}, column {column}", before.split('\n').count())
}
