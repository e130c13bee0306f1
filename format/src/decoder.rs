//! Turns the bytes of a capture into verified chunks and records. It does no I/O of its own.
//!
//! A closed chunk that matches the checksum in its locator is yielded still compressed. Anything
//! else is *salvaged*: decompressed, and yielded as far as its check records verify it. That covers
//! the open chunk of a live capture, and what lies around damage.

use crate::buffer::Buffer;
use crate::chunk::{ChunkDecoder, Records};
use crate::container::{
    CHUNK_MAGIC, Columns, HEADER_LEN, INDEX_MAGIC, Locator, SyncMarker, check_header, header_marker,
    matches_so_far,
};
use crate::damage::Damage;
use crate::error::Error;
use crate::event::{Chunk, Event, Input};
use crate::limits::CHUNK_LIMIT;
use memchr::memmem;
use std::collections::VecDeque;

/// No valid chunk is longer than this, so there is no point in waiting longer for its index.
const LOOKAHEAD_LIMIT: usize = 2 * CHUNK_LIMIT;

/// Decodes a capture from bytes that arrive in any sizes.
pub struct Decoder {
    buffer: Buffer,
    /// The file offset of the first byte that has not been decoded.
    position: u64,
    /// The file offset at which the search for the next index goes on.
    search_from: u64,
    next_index: Option<Index>,
    /// `None` until a valid header, locator or chunk has given it.
    marker: Option<SyncMarker>,
    next_frame: u64,
    /// The offset of damage that has not been reported yet, because its cost is still unknown.
    damaged_at: Option<u64>,
    open_chunk: Option<OpenChunk>,
    /// Kept between chunks for its buffers.
    spare_decoder: Option<ChunkDecoder>,
    events: VecDeque<Event>,
}

/// A valid locator, and the file offset at which it was found.
#[derive(Clone, Copy)]
struct Index {
    offset: u64,
    locator: Locator,
}

impl Index {
    /// Counted back from the index, since damage may have added or removed bytes before it.
    fn chunk_offset(&self) -> u64 {
        self.offset.saturating_sub(self.locator.length.into())
    }

    fn end(&self) -> u64 {
        self.offset + self.locator.index_len() as u64
    }
}

/// The chunk that is being salvaged.
struct OpenChunk {
    offset: u64,
    decoder: ChunkDecoder,
    /// How many of its verified bytes have been yielded.
    yielded: usize,
}

#[derive(PartialEq)]
enum Step {
    Advanced,
    NeedsInput,
}

/// What ends the bytes that are being salvaged.
#[derive(Clone, Copy, PartialEq)]
enum Boundary {
    /// An index, or the chunk that it describes. No other chunk can reach across it.
    Indexed,
    /// The last byte fed so far. More may follow.
    EndOfBuffer,
}

impl Default for Decoder {
    fn default() -> Self {
        Self::new()
    }
}

impl Decoder {
    /// A decoder at the first byte of a capture.
    pub fn new() -> Self {
        Self::starting_at(0, None, 1)
    }

    /// A decoder to be fed from [`Locator::end`] on.
    pub fn after(locator: &Locator) -> Self {
        Self::starting_at(locator.end(), Some(locator.marker), locator.next_frame())
    }

    fn starting_at(offset: u64, marker: Option<SyncMarker>, next_frame: u64) -> Self {
        Self {
            buffer: Buffer::starting_at(offset),
            position: offset,
            search_from: offset,
            next_index: None,
            marker,
            next_frame,
            damaged_at: None,
            open_chunk: None,
            spare_decoder: None,
            events: VecDeque::new(),
        }
    }

    /// Takes the next bytes of the capture.
    pub fn feed(&mut self, bytes: &[u8]) {
        // A damaged chunk may have consumed the start of its index, which the search still needs.
        self.buffer.discard_before(self.position.min(self.search_from));
        self.buffer.append(bytes);
    }

    /// The number of the next frame to be yielded.
    pub fn next_frame(&self) -> u64 {
        self.next_frame
    }

    /// The next event, or `None` until more bytes are fed.
    ///
    /// # Errors
    /// If the input is not a capture that this version reads. Damage is an event, not an error.
    pub fn next_event(&mut self, input: Input) -> Result<Option<Event>, Error> {
        while self.events.is_empty() {
            if self.step(input)? == Step::NeedsInput {
                break;
            }
        }
        if self.events.is_empty() && input == Input::Ended {
            self.end_input();
        }
        Ok(self.events.pop_front())
    }

    fn step(&mut self, input: Input) -> Result<Step, Error> {
        if self.position == 0 {
            return self.read_header(input);
        }
        if self.next_index.is_none() {
            self.next_index = self.find_index();
        }
        if let Some(index) = self.next_index {
            return self.read_towards(index, input);
        }
        let unread = (self.buffer.end() - self.position) as usize;
        if input == Input::Flowing && unread < LOOKAHEAD_LIMIT {
            return Ok(Step::NeedsInput);
        }
        self.salvage(self.buffer.end(), Boundary::EndOfBuffer)
    }

    fn read_header(&mut self, input: Input) -> Result<Step, Error> {
        let bytes = self.buffer.range(0, self.buffer.end());
        check_header(bytes)?;
        let Some(header) = bytes.first_chunk() else {
            return match input {
                Input::Ended if bytes.is_empty() => Err(Error::Empty),
                Input::Ended => Err(Error::CutHeader),
                Input::Flowing | Input::Paused => Ok(Step::NeedsInput),
            };
        };
        self.marker = header_marker(header);
        if self.marker.is_none() {
            self.note_damage(0);
        }
        self.position = HEADER_LEN as u64;
        Ok(Step::Advanced)
    }

    fn find_index(&mut self) -> Option<Index> {
        let unsearched = self.buffer.range(self.search_from, self.buffer.end());
        for at in memmem::find_iter(unsearched, &INDEX_MAGIC) {
            if let Some(locator) = Locator::parse(&unsearched[at..])
                && self.is_own_marker(locator.marker)
            {
                return Some(Index { offset: self.search_from + at as u64, locator });
            }
        }
        // The last bytes may be the start of a locator, so they are searched again.
        let incomplete_from = self.buffer.end().saturating_sub(Locator::LEN as u64);
        self.search_from = self.search_from.max(incomplete_from);
        None
    }

    /// Traffic may itself carry a capture, whose indexes and chunks have another marker.
    fn is_own_marker(&self, marker: SyncMarker) -> bool {
        self.marker.is_none_or(|own| own == marker)
    }

    /// Reads the next thing that lies before the end of `index`.
    fn read_towards(&mut self, index: Index, input: Input) -> Result<Step, Error> {
        if self.position < index.chunk_offset() {
            return self.salvage(index.chunk_offset(), Boundary::Indexed);
        }
        let has_whole_index = index.end() <= self.buffer.end();
        if !has_whole_index && input == Input::Flowing {
            return Ok(Step::NeedsInput);
        }
        if has_whole_index && self.is_at_intact_chunk(&index) {
            self.take_chunk(&index);
            return Ok(Step::Advanced);
        }
        if self.position < index.offset {
            return self.salvage(index.offset, Boundary::Indexed);
        }

        // The chunk has been salvaged as far as it can be, and only the index is left.
        self.abandon_open_chunk();
        if has_whole_index || input == Input::Ended {
            self.resume_at(index.locator.next_frame());
        }
        if !has_whole_index {
            return Ok(Step::NeedsInput);
        }
        self.take_index(&index);
        Ok(Step::Advanced)
    }

    /// True if the chunk of `index` is next, none of it has been read, and its checksum matches.
    fn is_at_intact_chunk(&self, index: &Index) -> bool {
        self.position == index.chunk_offset()
            && self.open_chunk.is_none()
            && index.locator.first_frame >= self.next_frame
            && crc32fast::hash(self.buffer.range(self.position, index.offset)) == index.locator.chunk_crc
    }

    fn take_chunk(&mut self, index: &Index) {
        let locator = Locator { offset: index.chunk_offset(), ..index.locator };
        self.resume_at(locator.first_frame);
        self.next_frame = locator.next_frame();
        let compressed = self.buffer.range(locator.offset, index.offset).to_vec();
        let columns = self.take_index(index);
        if !locator.is_footer() {
            self.events.push_back(Event::Chunk(Chunk { locator, columns, compressed }));
        }
    }

    /// Moves past `index` and returns its columns, which are empty if they are damaged.
    fn take_index(&mut self, index: &Index) -> Columns {
        self.marker = Some(index.locator.marker);
        self.skip_to(index.end());
        if index.locator.is_footer() {
            self.events.push_back(Event::Footer);
        }
        let bytes = self.buffer.range(index.offset + Locator::LEN as u64, index.end());
        if crc32fast::hash(bytes) != index.locator.columns_crc {
            self.note_damage(index.offset);
            return Columns::default();
        }
        Columns { version: index.locator.columns_version, bytes: bytes.to_vec() }
    }

    fn skip_to(&mut self, offset: u64) {
        self.position = offset;
        self.search_from = offset;
        self.next_index = None;
    }

    /// Reads the bytes before `end`, which no locator's checksum covers.
    fn salvage(&mut self, end: u64, boundary: Boundary) -> Result<Step, Error> {
        if let Some(chunk) = self.open_chunk.take() {
            return Ok(self.read_open_chunk(chunk, end, boundary));
        }
        let unread = self.buffer.range(self.position, end);
        if unread.starts_with(&CHUNK_MAGIC) {
            self.begin_chunk()?;
            return Ok(Step::Advanced);
        }
        if boundary == Boundary::EndOfBuffer && may_begin_chunk_or_index(unread) {
            return Ok(Step::NeedsInput);
        }

        let skippable = match boundary {
            Boundary::Indexed => unread.len(),
            // The last bytes may be the start of a chunk or locator whose rest has not arrived.
            Boundary::EndOfBuffer => unread.len().saturating_sub(Locator::LEN),
        };
        let skipped = memmem::find(unread, &CHUNK_MAGIC).unwrap_or(skippable);
        self.note_damage(self.position);
        self.position += skipped as u64;
        Ok(if skipped > 0 { Step::Advanced } else { Step::NeedsInput })
    }

    fn begin_chunk(&mut self) -> Result<(), Error> {
        let mut decoder = match self.spare_decoder.take() {
            Some(decoder) => decoder,
            None => ChunkDecoder::new()?,
        };
        decoder.reset()?;
        self.open_chunk = Some(OpenChunk { offset: self.position, decoder, yielded: 0 });
        Ok(())
    }

    fn read_open_chunk(&mut self, mut chunk: OpenChunk, end: u64, boundary: Boundary) -> Step {
        let pushed = chunk.decoder.push(self.buffer.range(self.position, end));
        let is_foreign = self.is_foreign(&chunk);
        if !is_foreign {
            self.yield_verified(&mut chunk);
        }
        self.position = match pushed {
            Ok(length) => self.position + length as u64,
            // One byte is enough to keep the search for the next chunk from finding this one.
            Err(_) => end.min(self.position + 1),
        };

        let is_closed = chunk.decoder.is_closed();
        let is_cut_short = boundary == Boundary::Indexed && !is_closed;
        if pushed.is_err() || is_foreign || is_cut_short {
            self.note_damage(chunk.offset);
        } else if !is_closed {
            self.open_chunk = Some(chunk);
            return Step::NeedsInput;
        }
        self.spare_decoder = Some(chunk.decoder);
        Step::Advanced
    }

    /// True if `chunk` belongs to another capture, or repeats frames that were already yielded.
    fn is_foreign(&self, chunk: &OpenChunk) -> bool {
        let Some(start) = chunk.decoder.start() else { return false };
        let is_next = self.is_own_marker(start.marker) && start.first_frame >= self.next_frame;
        chunk.yielded == 0 && !is_next
    }

    fn yield_verified(&mut self, chunk: &mut OpenChunk) {
        let Some(start) = chunk.decoder.start() else { return };
        if chunk.yielded == 0 {
            self.marker = Some(start.marker);
            self.resume_at(start.first_frame);
        }
        let new_bytes = &chunk.decoder.verified()[chunk.yielded..];
        if new_bytes.is_empty() {
            return;
        }
        self.events.push_back(Event::Records(Records {
            chunk_offset: chunk.offset,
            first_frame: self.next_frame,
            position: chunk.yielded,
            bytes: new_bytes.to_vec(),
        }));
        chunk.yielded += new_bytes.len();
        self.next_frame = start.first_frame + chunk.decoder.verified_frames();
    }

    fn abandon_open_chunk(&mut self) {
        if let Some(chunk) = self.open_chunk.take() {
            self.note_damage(chunk.offset);
            self.spare_decoder = Some(chunk.decoder);
        }
    }

    /// Only the first offset of a damaged stretch is kept.
    fn note_damage(&mut self, offset: u64) {
        self.damaged_at.get_or_insert(offset);
    }

    /// Valid data goes on with `frame`, which tells how many frames any damage before it has cost.
    fn resume_at(&mut self, frame: u64) {
        let lost = frame.saturating_sub(self.next_frame);
        if lost > 0 {
            self.note_damage(self.position);
        }
        self.report_damage(Some(lost));
        self.next_frame += lost;
    }

    fn report_damage(&mut self, frames: Option<u64>) {
        if let Some(offset) = self.damaged_at.take() {
            self.events.push_back(Event::Damage(Damage { offset, first_frame: self.next_frame, frames }));
        }
    }

    fn end_input(&mut self) {
        // A writer that was killed right after a flush leaves an open chunk, but no damage.
        self.open_chunk.take_if(|chunk| chunk.decoder.is_at_flush());
        self.abandon_open_chunk();
        if self.position < self.buffer.end() {
            self.note_damage(self.position);
            self.skip_to(self.buffer.end());
        }
        self.report_damage(None);
    }
}

/// True if more bytes could make these the start of a chunk, or a whole locator.
fn may_begin_chunk_or_index(bytes: &[u8]) -> bool {
    let may_begin_locator = matches_so_far(bytes, &INDEX_MAGIC) && bytes.len() < Locator::LEN;
    matches_so_far(bytes, &CHUNK_MAGIC) || may_begin_locator
}
