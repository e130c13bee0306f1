//! Reads a capture as batches of index entries: from a chunk's columns if it can, or else from its records.

use super::events::{Events, Pull};
use super::input::CaptureFile;
use super::reader::{Location, Reader};
use crate::index::entry::{Fact, PayloadFact};
use crate::index::{Entry, columns};
use crate::protocol::Symbols;
use anyhow::Result;
use mcpcap::{Chunk, Damage, Event, Locator, PayloadFlags, Records, Stream};
use std::collections::HashMap;

/// Consecutive entries of one chunk.
pub struct Batch {
    pub chunk_offset: u64,
    pub first_frame: u64,
    pub entries: Vec<Entry>,
    pub symbols: Symbols,
}

pub enum Update {
    Entries(Batch),
    Damage(Damage),
    Footer,
    /// All that has been written so far has been read, and the recorder is still running.
    CaughtUp,
    /// Nothing more will come.
    Ended,
}

pub struct Source {
    events: Events,
    reader: Reader,
    /// The fragments so far of each stream's unfinished frame.
    fragments: HashMap<Stream, Vec<Location>>,
    /// Set after a jump or damage. Each chunk restates the wall clock, but in its records, not its columns.
    needs_clock: bool,
}

impl Source {
    pub fn new(file: CaptureFile) -> Self {
        Self {
            reader: Reader::new(file.clone()),
            events: Events::new(file),
            fragments: HashMap::new(),
            needs_clock: false,
        }
    }

    /// Starts at the chunk that follows the locator's.
    pub fn after(file: CaptureFile, locator: &Locator) -> Self {
        Self { events: Events::after(file.clone(), locator), needs_clock: true, ..Self::new(file) }
    }

    /// Never waits for the file to grow.
    pub fn next_update(&mut self) -> Result<Update> {
        loop {
            let event = match self.events.pull()? {
                Pull::Event(event) => event,
                Pull::CaughtUp => return Ok(Update::CaughtUp),
                Pull::Ended => return Ok(Update::Ended),
            };
            let mut batch = match event {
                Event::Chunk(chunk) => self.read_chunk(&chunk)?,
                Event::Records(records) => from_records(&records)?,
                Event::Damage(damage) => {
                    self.note_damage();
                    return Ok(Update::Damage(damage));
                }
                Event::Footer => return Ok(Update::Footer),
                _ => continue,
            };
            self.join_fragments(&mut batch)?;
            return Ok(Update::Entries(batch));
        }
    }

    fn read_chunk(&mut self, chunk: &Chunk) -> Result<Batch> {
        if !self.needs_clock
            && let Some(batch) = from_columns(chunk)
        {
            return Ok(batch);
        }
        self.needs_clock = false;
        from_records(&chunk.records()?)
    }

    fn note_damage(&mut self) {
        // Even if no frame began there, the damage may have held the middle of one that was open.
        self.fragments.clear();
        self.needs_clock = true;
    }

    /// Makes the entry of each last fragment describe its whole frame. The recorder could do that only by
    /// keeping every long message in memory.
    fn join_fragments(&mut self, batch: &mut Batch) -> Result<()> {
        for entry in &mut batch.entries {
            let Fact::Payload(fact) = &mut entry.fact else { continue };
            let is_first = entry.numbered;
            let is_last = !fact.flags.contains(PayloadFlags::MORE);
            if is_first && is_last {
                continue;
            }
            let stream = fact.stream;
            let location = Location::new(batch.chunk_offset, entry.position);
            if is_first {
                self.fragments.insert(stream, vec![location]);
                continue;
            }
            let Some(fragments) = self.fragments.get_mut(&stream) else { continue };
            fragments.push(location);
            if is_last {
                let whole = self.reader.payload(fragments)?;
                *fact = PayloadFact::of(&whole, &mut batch.symbols);
                self.fragments.remove(&stream);
            }
        }
        Ok(())
    }
}

fn from_columns(chunk: &Chunk) -> Option<Batch> {
    let (entries, symbols) = columns::decode(&chunk.columns)?;
    let locator = &chunk.locator;
    Some(Batch { chunk_offset: locator.offset, first_frame: locator.first_frame, entries, symbols })
}

fn from_records(records: &Records) -> Result<Batch> {
    let mut symbols = Symbols::default();
    let mut entries = Vec::new();
    for record in records.iter() {
        let (position, record) = record?;
        entries.push(Entry::of(&record, position, &mut symbols));
    }
    Ok(Batch { chunk_offset: records.chunk_offset, first_frame: records.first_frame, entries, symbols })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing;
    use mcpcap::{Body, Decoder, Input};
    use proptest::prelude::*;
    use proptest::sample::select;

    const CHANNELS: &[&str] = &[">", "<", "!"];
    const LINES: &[&str] = &[
        concat!(
            r#"{"jsonrpc":"2.0","id":7,"method":"tools/call","#,
            r#""params":{"name":"tide","_meta":{"progressToken":"p"}}}"#,
        ),
        concat!(
            r#"{"jsonrpc":"2.0","id":"7","method":"own/method","#,
            r#""params":{"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}}"#,
        ),
        r#"{"jsonrpc":"2.0","id":18446744073709551616,"result":{"isError":true}}"#,
        r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"no"}}"#,
        r#"[{"jsonrpc":"2.0","id":-1,"method":"ping"},3]"#,
        "banner",
    ];

    /// The clock that the writer repeats in each chunk is in the records, but not in the columns.
    fn without_clocks(batch: &Batch) -> impl Iterator<Item = &Entry> {
        batch.entries.iter().filter(|entry| match &entry.fact {
            Fact::Record(record) => !matches!(record.body, Body::Clock(_)),
            _ => true,
        })
    }

    fn assert_columns_match_records(capture: &[u8]) {
        let mut decoder = Decoder::new();
        decoder.feed(capture);
        while let Some(Event::Chunk(chunk)) = decoder.next_event(Input::Ended).unwrap() {
            let indexed = from_columns(&chunk).unwrap();
            let scanned = from_records(&chunk.records().unwrap()).unwrap();
            assert!(without_clocks(&indexed).eq(without_clocks(&scanned)));
            assert!(indexed.symbols.own().eq(scanned.symbols.own()));
        }
        assert!(decoder.next_frame() > 1, "no frame was compared");
    }

    #[test]
    fn the_index_of_a_golden_capture_equals_a_full_scan() {
        assert_columns_match_records(&testing::golden("v1-stdio.mcpcap"));
    }

    proptest! {
        #![proptest_config(testing::seeded(32))]

        #[test]
        fn the_index_equals_a_full_scan(
            steps in prop::collection::vec((select(CHANNELS), select(LINES)), 1..60),
        ) {
            let script: String = steps.iter().map(|(channel, line)| format!("{channel} {line}\n")).collect();
            assert_columns_match_records(&testing::capture(&script));
        }
    }
}
