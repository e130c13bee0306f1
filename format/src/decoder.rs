//! The bytes of a capture in, verified chunks and records out. It does no I/O of its own.
//!
//! A closed chunk whose locator vouches for it is handed over still compressed. Anything else, be
//! it the open chunk of a live capture or what lies around damage, is decompressed and yields only
//! the records that its check records verify.

use crate::chunk::{ChunkDecoder, Records};
use crate::container::{CHUNK_MAGIC, HEADER_LEN, INDEX_MAGIC, SyncMarker, check_header, header_marker};
use crate::container::{Columns, Locator};
use crate::damage::Damage;
use crate::error::Error;
use crate::event::{Chunk, Event, Input};
use crate::limits::CHUNK_LIMIT;
use memchr::memmem;
use std::collections::VecDeque;

/// No sound chunk is longer, so beyond this it is no use waiting for an index.
const LOOKAHEAD_LIMIT: usize = 2 * CHUNK_LIMIT;

/// Decodes a capture from bytes that arrive in any sizes.
pub struct Decoder {
    buffer: Vec<u8>,
    /// The file offset of `buffer[0]`. Every other position here is a file offset too.
    base: u64,
    position: u64,
    searched: u64,
    next_index: Option<(u64, Locator)>,
    marker: Option<SyncMarker>,
    next_frame: u64,
    damaged_at: Option<u64>,
    open: Option<OpenChunk>,
    spare: Option<ChunkDecoder>,
    events: VecDeque<Event>,
}

struct OpenChunk {
    offset: u64,
    decoder: ChunkDecoder,
    yielded: usize,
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
            buffer: Vec::new(),
            base: offset,
            position: offset,
            searched: offset,
            next_index: None,
            marker,
            next_frame,
            damaged_at: None,
            open: None,
            spare: None,
            events: VecDeque::new(),
        }
    }

    /// Takes the next bytes of the capture.
    pub fn feed(&mut self, bytes: &[u8]) {
        // A damaged chunk may have swallowed the start of its index, which the search still needs.
        let keep_from = self.position.min(self.searched);
        self.buffer.drain(..(keep_from - self.base) as usize);
        self.base = keep_from;
        self.buffer.extend_from_slice(bytes);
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
        while self.events.is_empty() && self.step(input)? {}
        if self.events.is_empty() && input == Input::Ended {
            self.end_input();
        }
        Ok(self.events.pop_front())
    }

    fn end(&self) -> u64 {
        self.base + self.buffer.len() as u64
    }

    fn bytes(&self, from: u64, to: u64) -> &[u8] {
        &self.buffer[(from - self.base) as usize..(to - self.base) as usize]
    }

    /// Gives false when it needs more bytes.
    fn step(&mut self, input: Input) -> Result<bool, Error> {
        if self.position == 0 {
            return self.read_header(input);
        }
        let Some((index_at, locator)) = self.find_index() else {
            let unread = (self.end() - self.position) as usize;
            let wait = input == Input::Flowing && unread < LOOKAHEAD_LIMIT;
            return if wait { Ok(false) } else { self.salvage(self.end(), false) };
        };
        // Counted back from the index, since damage may have added or removed bytes.
        let chunk_at = index_at.saturating_sub(locator.length.into());
        if self.position < chunk_at {
            return self.salvage(chunk_at, true);
        }
        let whole = index_at + locator.index_len() as u64 <= self.end();
        let sound = || {
            self.position == chunk_at
                && self.open.is_none()
                && locator.first_frame >= self.next_frame
                && crc32fast::hash(self.bytes(chunk_at, index_at)) == locator.chunk_crc
        };
        if !whole && input == Input::Flowing {
            Ok(false)
        } else if whole && sound() {
            self.take_chunk(chunk_at, index_at, locator);
            Ok(true)
        } else if self.position < index_at {
            self.salvage(index_at, true)
        } else {
            self.abandon_open_chunk();
            if whole {
                self.resume_at(locator.next_frame());
                self.take_index(index_at, &locator);
            } else if input == Input::Ended {
                self.resume_at(locator.next_frame());
            }
            Ok(whole)
        }
    }

    fn read_header(&mut self, input: Input) -> Result<bool, Error> {
        check_header(&self.buffer)?;
        let Some(header) = self.buffer.first_chunk() else {
            return match input {
                Input::Ended if self.buffer.is_empty() => Err(Error::Empty),
                Input::Ended => Err(Error::CutHeader),
                _ => Ok(false),
            };
        };
        self.marker = header_marker(header);
        self.damaged_at = self.marker.is_none().then_some(0);
        self.position = HEADER_LEN as u64;
        Ok(true)
    }

    fn find_index(&mut self) -> Option<(u64, Locator)> {
        let from = self.searched;
        if self.next_index.is_none() {
            let unsearched = self.bytes(from, self.end());
            self.next_index = memmem::find_iter(unsearched, &INDEX_MAGIC).find_map(|at| {
                let locator = Locator::parse(&unsearched[at..])?;
                self.owns(locator.marker).then_some((from + at as u64, locator))
            });
            if self.next_index.is_none() {
                self.searched = from.max(self.end().saturating_sub(Locator::LEN as u64));
            }
        }
        self.next_index
    }

    /// Traffic may itself carry a capture, whose indexes and chunks have another marker.
    fn owns(&self, marker: SyncMarker) -> bool {
        self.marker.is_none_or(|own| own == marker)
    }

    fn take_chunk(&mut self, chunk_at: u64, index_at: u64, locator: Locator) {
        self.resume_at(locator.first_frame);
        self.next_frame = locator.next_frame();
        let compressed = self.bytes(chunk_at, index_at).to_vec();
        let columns = self.take_index(index_at, &locator);
        if !locator.is_footer() {
            let locator = Locator { offset: chunk_at, ..locator };
            self.events.push_back(Event::Chunk(Chunk { locator, columns, compressed }));
        }
    }

    fn take_index(&mut self, index_at: u64, locator: &Locator) -> Columns {
        self.marker = Some(locator.marker);
        self.next_index = None;
        self.position = index_at + locator.index_len() as u64;
        self.searched = self.position;
        if locator.is_footer() {
            self.events.push_back(Event::Footer);
        }
        let bytes = self.bytes(index_at + Locator::LEN as u64, self.position);
        if crc32fast::hash(bytes) == locator.columns_crc {
            return Columns { version: locator.columns_version, bytes: bytes.to_vec() };
        }
        self.damaged_at.get_or_insert(index_at);
        Columns::default()
    }

    /// Reads bytes that no locator vouches for. If `bounded`, no chunk can go on beyond `limit`.
    fn salvage(&mut self, limit: u64, bounded: bool) -> Result<bool, Error> {
        if self.open.is_some() {
            return Ok(self.read_open_chunk(limit, bounded));
        }
        let unread = self.bytes(self.position, limit);
        let begins_with = |magic: &[u8]| unread.iter().zip(magic).all(|(byte, expected)| byte == expected);
        if unread.starts_with(&CHUNK_MAGIC) {
            let mut decoder = self.spare.take().map_or_else(ChunkDecoder::new, Ok)?;
            decoder.reset()?;
            self.open = Some(OpenChunk { offset: self.position, decoder, yielded: 0 });
        } else if !bounded
            && (begins_with(&CHUNK_MAGIC) || begins_with(&INDEX_MAGIC) && unread.len() < Locator::LEN)
        {
            return Ok(false);
        } else {
            // A magic number may straddle the end of what has arrived.
            let searchable = if bounded { unread.len() } else { unread.len().saturating_sub(Locator::LEN) };
            let skip = memmem::find(unread, &CHUNK_MAGIC).unwrap_or(searchable);
            self.damaged_at.get_or_insert(self.position);
            self.position += skip as u64;
            return Ok(skip > 0);
        }
        Ok(true)
    }

    fn read_open_chunk(&mut self, limit: u64, bounded: bool) -> bool {
        let Some(mut open) = self.open.take() else { return false };
        let pushed = open.decoder.push(self.bytes(self.position, limit));
        let belongs = self.yield_verified(&mut open);
        let (failed, closed) = (pushed.is_err() || !belongs, open.decoder.is_closed());
        self.position = match pushed {
            Ok(length) => self.position + length as u64,
            Err(_) => limit.min(self.position + 1),
        };
        self.open = Some(open);
        if failed || bounded && !closed {
            self.abandon_open_chunk();
        } else if closed {
            self.spare = self.open.take().map(|open| open.decoder);
        }
        self.open.is_none()
    }

    /// Gives false if the chunk turns out not to be the next one of this capture.
    fn yield_verified(&mut self, open: &mut OpenChunk) -> bool {
        let Some((marker, first_frame)) = open.decoder.start() else { return true };
        if open.yielded == 0 {
            if !self.owns(marker) || first_frame < self.next_frame {
                return false;
            }
            self.marker = Some(marker);
            self.resume_at(first_frame);
        }
        let bytes = open.decoder.verified()[open.yielded..].to_vec();
        if !bytes.is_empty() {
            let (chunk_offset, position) = (open.offset, open.yielded);
            open.yielded += bytes.len();
            self.events.push_back(Event::Records(Records {
                chunk_offset,
                first_frame: self.next_frame,
                position,
                bytes,
            }));
            self.next_frame = first_frame + open.decoder.verified_frames();
        }
        true
    }

    fn abandon_open_chunk(&mut self) {
        if let Some(open) = self.open.take() {
            self.damaged_at.get_or_insert(open.offset);
            self.spare = Some(open.decoder);
        }
    }

    /// Sound data goes on with `frame`, which settles what any damage before it has cost.
    fn resume_at(&mut self, frame: u64) {
        let lost = frame.saturating_sub(self.next_frame);
        if let Some(offset) = self.damaged_at.take().or((lost > 0).then_some(self.position)) {
            self.events.push_back(Event::Damage(Damage {
                offset,
                first_frame: self.next_frame,
                frames: Some(lost),
            }));
        }
        self.next_frame += lost;
    }

    fn end_input(&mut self) {
        if self.open.as_ref().is_some_and(|open| open.decoder.is_at_flush()) {
            self.open = None;
        }
        self.abandon_open_chunk();
        if self.position < self.end() {
            self.damaged_at.get_or_insert(self.position);
            (self.position, self.searched, self.next_index) = (self.end(), self.end(), None);
        }
        if let Some(offset) = self.damaged_at.take() {
            self.events.push_back(Event::Damage(Damage {
                offset,
                first_frame: self.next_frame,
                frames: None,
            }));
        }
    }
}
