//! Every input becomes a file that may still be growing, and a [`Source`] turns such a file into
//! one stream of entries. Nothing after this point can tell a live feed from a saved capture.

mod events;
pub mod import;
mod input;
pub mod live;
mod reader;
pub mod records;
pub mod tail;

pub use input::{CaptureFile, Spool};
pub use reader::{Location, Reader};

use crate::index::entry::{Fact, PayloadFact};
use crate::index::{Entry, columns};
use crate::protocol::Symbols;
use anyhow::Result;
use events::{Events, Pull};
use mcpcap::{Damage, Event, PayloadFlags, Records, Stream};
use std::collections::HashMap;

/// How often a growing file is looked at.
pub const POLL: std::time::Duration = std::time::Duration::from_millis(25);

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
    /// All that has been written so far has been read, and the recorder is still at work.
    CaughtUp,
    /// Nothing more will come.
    Ended,
}

pub struct Source {
    events: Events,
    reader: Reader,
    /// The fragments so far of each stream's unfinished frame.
    fragments: HashMap<Stream, Vec<Location>>,
    /// Each chunk restates the wall clock, but only in its records.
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

    /// From the chunk that follows this one.
    pub fn after(file: CaptureFile, locator: &mcpcap::Locator) -> Self {
        Self { events: Events::after(file.clone(), locator), needs_clock: true, ..Self::new(file) }
    }

    /// Never waits.
    pub fn next_update(&mut self) -> Result<Update> {
        loop {
            let batch = match self.events.pull()? {
                Pull::Event(Event::Chunk(chunk)) => {
                    match (!std::mem::take(&mut self.needs_clock)).then(|| from_columns(&chunk)).flatten() {
                        Some(batch) => batch,
                        None => from_records(&chunk.records()?)?,
                    }
                }
                Pull::Event(Event::Records(records)) => from_records(&records)?,
                Pull::Event(Event::Damage(damage)) => {
                    self.fragments.retain(|_, _| damage.frames == Some(0));
                    self.needs_clock = true;
                    return Ok(Update::Damage(damage));
                }
                Pull::Event(Event::Footer) => return Ok(Update::Footer),
                Pull::Event(_) => continue,
                Pull::CaughtUp => return Ok(Update::CaughtUp),
                Pull::Ended => return Ok(Update::Ended),
            };
            return Ok(Update::Entries(self.join_fragments(batch)?));
        }
    }

    /// Gives each last fragment the content of its whole frame. The recorder cannot, unless it
    /// holds on to every long message.
    fn join_fragments(&mut self, mut batch: Batch) -> Result<Batch> {
        for entry in &mut batch.entries {
            let Fact::Payload(fact) = &mut entry.fact else { continue };
            let more = fact.flags.contains(PayloadFlags::MORE);
            if entry.numbered && !more {
                continue;
            }
            let location = Location::new(batch.chunk_offset, entry.position);
            if entry.numbered {
                self.fragments.insert(fact.stream, vec![location]);
            } else if let Some(fragments) = self.fragments.get_mut(&fact.stream) {
                fragments.push(location);
                if !more && let Some(fragments) = self.fragments.remove(&fact.stream) {
                    *fact = PayloadFact::of(&self.reader.payload(&fragments)?, &mut batch.symbols);
                }
            }
        }
        Ok(batch)
    }
}

fn from_columns(chunk: &mcpcap::Chunk) -> Option<Batch> {
    let (entries, symbols) = columns::decode(&chunk.columns)?;
    Some(Batch {
        chunk_offset: chunk.locator.offset,
        first_frame: chunk.locator.first_frame,
        entries,
        symbols,
    })
}

fn from_records(records: &Records) -> Result<Batch> {
    let mut symbols = Symbols::default();
    let entries = records
        .iter()
        .map(|record| record.map(|(position, record)| Entry::of(&record, position, &mut symbols)));
    let entries = entries.collect::<Result<_, _>>()?;
    Ok(Batch { chunk_offset: records.chunk_offset, first_frame: records.first_frame, entries, symbols })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing;
    use mcpcap::{Decoder, Input};
    use proptest::prelude::*;

    const LINES: &[&str] = &[
        r#"{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"tide","_meta":{"progressToken":"p"}}}"#,
        r#"{"jsonrpc":"2.0","id":"7","method":"own/method","params":{"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}}"#,
        r#"{"jsonrpc":"2.0","id":18446744073709551616,"result":{"isError":true}}"#,
        r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"no"}}"#,
        r#"[{"jsonrpc":"2.0","id":-1,"method":"ping"},3]"#,
        "banner",
    ];

    proptest! {
        #![proptest_config(testing::seeded(32))]

        #[test]
        fn the_index_equals_a_full_scan(
            steps in prop::collection::vec((prop::sample::select(&[">", "<", "!"][..]), prop::sample::select(LINES)), 1..60),
        ) {
            let script: String = steps.iter().map(|(channel, line)| format!("{channel} {line}\n")).collect();
            for capture in [testing::capture(&script), testing::golden("v1-stdio.mcpcap")] {
                let mut decoder = Decoder::new();
                decoder.feed(&capture);
                while let Some(Event::Chunk(chunk)) = decoder.next_event(Input::Ended).unwrap() {
                    let (indexed, scanned) = (from_columns(&chunk).unwrap(), from_records(&chunk.records().unwrap()).unwrap());
                    // The scan also meets the clock that the writer repeats in each chunk.
                    let is_clock = |entry: &Entry| matches!(&entry.fact, Fact::Record(record) if matches!(record.body, mcpcap::Body::Clock(_)));
                    prop_assert!(indexed.entries.iter().filter(|entry| !is_clock(entry)).eq(scanned.entries.iter().filter(|entry| !is_clock(entry))));
                    prop_assert!(indexed.symbols.own().eq(scanned.symbols.own()));
                }
                prop_assert!(decoder.next_frame() > 1);
            }
        }
    }
}
