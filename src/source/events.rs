//! Drives the format's decoder over a file that may still be growing.

use super::input::CaptureFile;
use crate::files;
use anyhow::Result;
use mcpcap::{Decoder, Event, Input, Locator};

const READ_LEN: usize = 256 << 10;

pub enum Pull {
    Event(Event),
    /// All that has been written so far has been read, and more may come.
    CaughtUp,
    Ended,
}

pub struct Events {
    file: CaptureFile,
    decoder: Decoder,
    /// What the last read showed of the bytes still to come.
    input: Input,
    offset: u64,
    buffer: Vec<u8>,
}

impl Events {
    pub fn new(file: CaptureFile) -> Self {
        Self { file, decoder: Decoder::new(), input: Input::Flowing, offset: 0, buffer: vec![0; READ_LEN] }
    }

    /// Starts at the chunk that follows the locator's.
    pub fn after(file: CaptureFile, locator: &Locator) -> Self {
        Self { decoder: Decoder::after(locator), offset: locator.end(), ..Self::new(file) }
    }

    /// Never waits for the file to grow.
    pub fn pull(&mut self) -> Result<Pull> {
        loop {
            if let Some(event) = self.decoder.next_event(self.input)? {
                return Ok(Pull::Event(event));
            }
            match self.input {
                Input::Flowing => self.read()?,
                Input::Paused => {
                    self.input = Input::Flowing;
                    return Ok(Pull::CaughtUp);
                }
                Input::Ended => return Ok(Pull::Ended),
            }
        }
    }

    fn read(&mut self) -> Result<()> {
        // Checked before the read, or a recorder could write its last bytes and exit between the two.
        let is_growing = self.file.is_growing();
        let length = files::read_at(self.file.handle(), &mut self.buffer, self.offset)?;
        self.offset += length as u64;
        self.decoder.feed(&self.buffer[..length]);
        self.input = if is_growing && length < READ_LEN {
            Input::Paused
        } else if length == 0 {
            Input::Ended
        } else {
            Input::Flowing
        };
        Ok(())
    }
}
