//! What the end of a capture tells without reading the rest.

use super::input::CaptureFile;
use crate::files;
use anyhow::Result;
use mcpcap::{CHUNK_LIMIT, Decoder, Input, Locator};

/// How much of the end is searched first. In a finished capture, the last locator is close to it.
const FIRST_WINDOW: u64 = 256;
const WINDOW_GROWTH: u64 = 8;
/// An unfinished chunk cannot be longer than this, so the search for a locator stops beyond it.
const WINDOW_LIMIT: u64 = 2 * CHUNK_LIMIT as u64;

struct Tail {
    /// The last valid locator.
    locator: Option<Locator>,
    /// The bytes after it. Without one, all the bytes that were searched.
    rest: Vec<u8>,
}

/// Searches ever more of the file's end for a locator.
fn read_tail(capture: &CaptureFile) -> Result<Tail> {
    let file_len = capture.handle().metadata()?.len();
    let mut window = FIRST_WINDOW;
    loop {
        let window_start = file_len.saturating_sub(window);
        let mut bytes = vec![0; (file_len - window_start) as usize];
        let length = files::read_at(capture.handle(), &mut bytes, window_start)?;
        bytes.truncate(length);
        if let Some(locator) = Locator::find_last(&bytes, window_start) {
            let locator_end = (locator.end() - window_start) as usize;
            let rest = bytes.split_off(locator_end.min(length));
            return Ok(Tail { locator: Some(locator), rest });
        }
        if window_start == 0 || window > WINDOW_LIMIT {
            return Ok(Tail { locator: None, rest: bytes });
        }
        window *= WINDOW_GROWTH;
    }
}

/// Every locator in order, or none if their chain is broken.
pub fn locators(capture: &CaptureFile) -> Result<Vec<Locator>> {
    let Some(mut later) = read_tail(capture)?.locator else { return Ok(Vec::new()) };
    let mut locators = vec![later];
    while later.previous > 0 {
        let mut bytes = [0; Locator::LEN];
        files::read_at(capture.handle(), &mut bytes, later.previous)?;
        let Some(earlier) = Locator::parse(&bytes) else { return Ok(Vec::new()) };
        let is_just_before = earlier.end() == later.offset && earlier.offset < later.offset;
        if !is_just_before {
            return Ok(Vec::new());
        }
        locators.push(earlier);
        later = earlier;
    }
    locators.reverse();
    Ok(locators)
}

/// The number of the capture's last frame.
pub fn frame_count(capture: &CaptureFile) -> Result<u64> {
    let tail = read_tail(capture)?;
    let mut decoder = match &tail.locator {
        Some(locator) => Decoder::after(locator),
        None => Decoder::new(),
    };
    decoder.feed(&tail.rest);
    // The decoder counts frames as it goes.
    while decoder.next_event(Input::Paused)?.is_some() {}
    Ok(decoder.next_frame() - 1)
}
