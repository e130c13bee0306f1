use super::*;

use crate::testing::golden;
use mcpcap::{Columns, Decoder, Event, Input};

fn stored_columns(name: &str) -> Vec<Columns> {
    let mut decoder = Decoder::new();
    decoder.feed(&golden(name));
    let mut columns = Vec::new();
    while let Some(Event::Chunk(chunk)) = decoder.next_event(Input::Ended).unwrap() {
        columns.push(chunk.columns);
    }
    assert!(!columns.is_empty());
    columns
}

fn decompressed(columns: &Columns) -> Vec<u8> {
    zstd::decode_all(columns.bytes.as_slice()).unwrap()
}

#[test]
fn the_layout_of_version_1_has_not_changed() {
    assert_eq!(VERSION, 1, "a new version needs captures of its own to compare with");
    for stored in ["v1-stdio.mcpcap", "v1-http.mcpcap"].into_iter().flat_map(stored_columns) {
        let (entries, symbols) = decode(&stored).unwrap();
        let mut encoder = Encoder::default();
        encoder.symbols = symbols;
        for entry in &entries {
            encoder.push(entry);
        }
        assert_eq!(decompressed(&encoder.take().unwrap()), decompressed(&stored));
    }
}
