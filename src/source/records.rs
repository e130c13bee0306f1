//! Every record of a capture in order, for callers that need the bytes and not the index.

use super::POLL;
use super::events::{Events, Pull};
use super::input::CaptureFile;
use super::reader::Location;
use anyhow::Result;
use mcpcap::{Damage, Event, Record, Records};
use std::thread;

pub enum Scanned<'a> {
    Record(Location, Record<'a>),
    Damage(Damage),
    /// The scan is about to wait for the file to grow.
    Pause,
}

/// Visits the records that a capture has so far. With `follow`, it goes on until the capture has ended.
pub fn scan(
    file: &CaptureFile,
    follow: bool,
    mut visit: impl FnMut(Scanned<'_>) -> Result<()>,
) -> Result<()> {
    let mut events = Events::new(file.clone());
    loop {
        match events.pull()? {
            Pull::Event(Event::Chunk(chunk)) => visit_records(&chunk.records()?, &mut visit)?,
            Pull::Event(Event::Records(records)) => visit_records(&records, &mut visit)?,
            Pull::Event(Event::Damage(damage)) => visit(Scanned::Damage(damage))?,
            Pull::Event(_) => {}
            Pull::CaughtUp if follow => {
                visit(Scanned::Pause)?;
                thread::sleep(POLL);
            }
            Pull::CaughtUp | Pull::Ended => return Ok(()),
        }
    }
}

fn visit_records(records: &Records, visit: &mut impl FnMut(Scanned<'_>) -> Result<()>) -> Result<()> {
    for record in records.iter() {
        let (position, record) = record?;
        let location = Location::new(records.chunk_offset, position);
        visit(Scanned::Record(location, record))?;
    }
    Ok(())
}
