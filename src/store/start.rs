//! Reads a capture's first record, which says what session it holds.

use mcpcap::{Body, Decoder, Event, Input, RECORD_LIMIT, Records, Start};
use std::fs::File;
use std::io::Read;
use std::path::Path;

const READ_LEN: usize = 4096;

pub(super) fn start_of(path: &Path) -> Option<Start> {
    let mut file = File::open(path).ok()?;
    let (start, _) = read_start(&mut file)?;
    Some(start)
}

/// A capture's first record, and the bytes that were read to get it.
pub fn read_start(capture: &mut impl Read) -> Option<(Start, Vec<u8>)> {
    let mut consumed = Vec::new();
    let records = first_records(capture, &mut consumed)?;
    let (_, record) = records.iter().next()?.ok()?;
    match record.body {
        Body::Start(start) => Some((*start, consumed)),
        _ => None,
    }
}

fn first_records(capture: &mut impl Read, consumed: &mut Vec<u8>) -> Option<Records> {
    let mut decoder = Decoder::new();
    let mut buffer = [0; READ_LEN];
    while consumed.len() < RECORD_LIMIT {
        let length = capture.read(&mut buffer).ok()?;
        decoder.feed(&buffer[..length]);
        consumed.extend_from_slice(&buffer[..length]);
        let input = if length == 0 { Input::Ended } else { Input::Flowing };
        match decoder.next_event(input).ok()? {
            Some(Event::Chunk(chunk)) => return chunk.records().ok(),
            Some(Event::Records(records)) => return Some(records),
            None if length > 0 => {}
            _ => return None,
        }
    }
    None
}
