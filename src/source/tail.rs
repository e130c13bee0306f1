//! What the end of a capture tells without reading the rest.

use super::CaptureFile;
use crate::files;
use anyhow::Result;
use mcpcap::{Decoder, Input, Locator};

/// The last sound locator, and the bytes from its end on. Without one, they are the whole file.
fn last_locator(capture: &CaptureFile) -> Result<(Option<Locator>, Vec<u8>)> {
    let length = capture.handle().metadata()?.len();
    let mut window = 256;
    loop {
        let base = length.saturating_sub(window);
        let mut bytes = vec![0; (length - base) as usize];
        let read = files::read_at(capture.handle(), &mut bytes, base)?;
        bytes.truncate(read);
        if let Some(locator) = Locator::find_last(&bytes, base) {
            return Ok((Some(locator), bytes.split_off(read.min((locator.end() - base) as usize))));
        }
        if base == 0 || window > 2 * mcpcap::CHUNK_LIMIT as u64 {
            return Ok((None, bytes));
        }
        window *= 8;
    }
}

/// Every locator in order, or none if their chain is broken.
pub fn locators(capture: &CaptureFile) -> Result<Vec<Locator>> {
    let mut locators = Vec::from_iter(last_locator(capture)?.0);
    while let Some(&later) = locators.last().filter(|later| later.previous > 0) {
        let mut bytes = [0; Locator::LEN];
        files::read_at(capture.handle(), &mut bytes, later.previous)?;
        match Locator::parse(&bytes)
            .filter(|earlier| earlier.end() == later.offset && earlier.offset < later.offset)
        {
            Some(earlier) => locators.push(earlier),
            None => return Ok(Vec::new()),
        }
    }
    locators.reverse();
    Ok(locators)
}

/// The number of the capture's last frame.
pub fn frame_count(capture: &CaptureFile) -> Result<u64> {
    let (locator, rest) = last_locator(capture)?;
    let mut decoder = locator.as_ref().map_or_else(Decoder::new, Decoder::after);
    decoder.feed(&rest);
    while decoder.next_event(Input::Paused)?.is_some() {}
    Ok(decoder.next_frame() - 1)
}
