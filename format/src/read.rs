//! Drives a [`Decoder`] over anything that implements `Read`.

use crate::damage::Damage;
use crate::decoder::Decoder;
use crate::error::Error;
use crate::event::{Event, Input};
use crate::record::Record;
use std::io::Read;

/// Calls `visit` with every record of a capture that survives, and gives the damage it met.
///
/// # Errors
/// If reading fails, or the input is not a capture that this version reads.
pub fn read(mut capture: impl Read, mut visit: impl FnMut(Record<'_>)) -> Result<Vec<Damage>, Error> {
    let mut decoder = Decoder::new();
    let mut damage = Vec::new();
    let mut bytes = Vec::new();
    let mut input = Input::Flowing;
    while input != Input::Ended {
        bytes.clear();
        if capture.by_ref().take(1 << 20).read_to_end(&mut bytes)? == 0 {
            input = Input::Ended;
        }
        decoder.feed(&bytes);
        while let Some(event) = decoder.next_event(input)? {
            let records = match event {
                Event::Chunk(chunk) => chunk.records()?,
                Event::Records(records) => records,
                Event::Damage(lost) => {
                    damage.push(lost);
                    continue;
                }
                Event::Footer => continue,
            };
            for record in records.iter() {
                visit(record?.1);
            }
        }
    }
    Ok(damage)
}
