//! Drives the format's decoder over a file that may still be growing.

use super::CaptureFile;
use crate::files;
use anyhow::Result;
use mcpcap::{Decoder, Event, Input};

const READ_LEN: usize = 256 << 10;

pub enum Pull {
    Event(Event),
    CaughtUp,
    Ended,
}

pub struct Events {
    file: CaptureFile,
    decoder: Decoder,
    input: Input,
    offset: u64,
    buffer: Vec<u8>,
}

impl Events {
    pub fn new(file: CaptureFile) -> Self {
        Self { file, decoder: Decoder::new(), input: Input::Flowing, offset: 0, buffer: vec![0; READ_LEN] }
    }

    pub fn after(file: CaptureFile, locator: &mcpcap::Locator) -> Self {
        Self { decoder: Decoder::after(locator), offset: locator.end(), ..Self::new(file) }
    }

    /// Never waits.
    pub fn pull(&mut self) -> Result<Pull> {
        loop {
            match (self.decoder.next_event(self.input)?, self.input) {
                (Some(event), _) => return Ok(Pull::Event(event)),
                (None, Input::Ended) => return Ok(Pull::Ended),
                (None, Input::Paused) => {
                    self.input = Input::Flowing;
                    return Ok(Pull::CaughtUp);
                }
                (None, Input::Flowing) => self.read()?,
            }
        }
    }

    fn read(&mut self) -> Result<()> {
        // Asked first, or the last bytes could arrive between the read and the answer.
        let growing = self.file.is_growing();
        let length = files::read_at(self.file.handle(), &mut self.buffer, self.offset)?;
        self.offset += length as u64;
        self.decoder.feed(&self.buffer[..length]);
        self.input = match (length, growing) {
            (READ_LEN, _) | (1.., false) => Input::Flowing,
            (_, true) => Input::Paused,
            (0, false) => Input::Ended,
        };
        Ok(())
    }
}
