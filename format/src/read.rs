//! Drives a [`Decoder`] over anything that implements `Read`.

use crate::chunk::Records;
use crate::damage::Damage;
use crate::decoder::Decoder;
use crate::error::Error;
use crate::event::{Event, Input};
use crate::record::Record;
use std::io::Read;

const READ_LEN: u64 = 1 << 20;

/// The events of a capture, read as they are asked for.
pub(crate) struct EventReader<R> {
    capture: R,
    decoder: Decoder,
    input: Input,
    buffer: Vec<u8>,
}

impl<R: Read> EventReader<R> {
    pub fn new(capture: R) -> Self {
        Self { capture, decoder: Decoder::new(), input: Input::Flowing, buffer: Vec::new() }
    }

    /// `None` at the end of the capture.
    pub fn next_event(&mut self) -> Result<Option<Event>, Error> {
        loop {
            let event = self.decoder.next_event(self.input)?;
            if event.is_some() || self.input == Input::Ended {
                return Ok(event);
            }
            self.buffer.clear();
            if self.capture.by_ref().take(READ_LEN).read_to_end(&mut self.buffer)? == 0 {
                self.input = Input::Ended;
            }
            self.decoder.feed(&self.buffer);
        }
    }

    /// The number of the first frame after those of the events so far.
    pub fn next_frame(&self) -> u64 {
        self.decoder.next_frame()
    }
}

/// Calls `visit` with every record of a capture that survives, and gives the damage it met.
///
/// # Errors
/// If reading fails, or the input is not a capture that this version reads.
pub fn read(capture: impl Read, mut visit: impl FnMut(Record<'_>)) -> Result<Vec<Damage>, Error> {
    let mut events = EventReader::new(capture);
    let mut all_damage = Vec::new();
    while let Some(event) = events.next_event()? {
        match event {
            Event::Chunk(chunk) => visit_each(&chunk.records()?, &mut visit)?,
            Event::Records(records) => visit_each(&records, &mut visit)?,
            Event::Damage(damage) => all_damage.push(damage),
            Event::Footer => {}
        }
    }
    Ok(all_damage)
}

fn visit_each(records: &Records, visit: &mut impl FnMut(Record<'_>)) -> Result<(), Error> {
    for item in records.iter() {
        let (_position, record) = item?;
        visit(record);
    }
    Ok(())
}
