//! The frames of a capture as an iterator.

use crate::assembler::Assembler;
use crate::chunk::Records;
use crate::damage::Damage;
use crate::error::Error;
use crate::event::Event;
use crate::frame::Frame;
use crate::read::EventReader;
use crate::record::Body;
use std::io::Read;
use std::iter::FusedIterator;

/// An iterator over the [`Frame`]s of a capture. It reads the input as it goes, in large pieces.
///
/// Frames come in the order of their numbers, with one exception that bounds memory: a frame that
/// is still unfinished after 64 MiB of later ones is yielded when it ends.
///
/// # Errors
/// Damage is yielded in its place as [`Error::Damaged`], and the frames after it follow. A frame
/// that was unfinished there comes before it, and is not [complete](Frame::is_complete), since the
/// damage may have held a part of it. Any other error is the last item.
///
/// ```
/// use mcpcap::{Error, Frames};
/// # let mut writer = mcpcap::Writer::new(Vec::new())?;
/// # writer.write(&mcpcap::Record::frame(0, mcpcap::Body::Exit(mcpcap::Exit::Code(0))))?;
/// # writer.finish()?;
/// # let bytes = writer.into_inner();
/// # let file = &bytes[..bytes.len() - 1];
///
/// for item in Frames::new(file) {
///     match item {
///         Ok(frame) => println!("frame {} has {} bytes", frame.number, frame.bytes().len()),
///         Err(Error::Damaged(damage)) => eprintln!("warning: {damage}"),
///         Err(error) => return Err(error),
///     }
/// }
/// # Ok::<(), Error>(())
/// ```
pub struct Frames<R> {
    events: EventReader<R>,
    assembler: Assembler,
    /// Yielded once the frames before it have been.
    error: Option<Error>,
    has_footer: bool,
    ended: bool,
}

impl<R: Read> Frames<R> {
    /// Starts at the first byte of a capture. The input need not be buffered.
    pub fn new(capture: R) -> Self {
        Self {
            events: EventReader::new(capture),
            assembler: Assembler::default(),
            error: None,
            has_footer: false,
            ended: false,
        }
    }

    /// After the last frame: true if the writer finished the capture. If it did not, and there was
    /// no damage, it is still running or was killed, or the file was cut exactly at a flush.
    pub fn has_footer(&self) -> bool {
        self.has_footer
    }

    fn read_event(&mut self) {
        match self.events.next_event() {
            Ok(Some(Event::Chunk(chunk))) => match chunk.records() {
                Ok(records) => self.add_records(&records),
                Err(Error::DamagedChunk) => {
                    self.report_unreadable(chunk.locator.offset, chunk.locator.first_frame)
                }
                Err(error) => self.end(Some(error)),
            },
            Ok(Some(Event::Records(records))) => self.add_records(&records),
            Ok(Some(Event::Damage(damage))) => self.report(damage),
            Ok(Some(Event::Footer)) => self.has_footer = true,
            Ok(None) => self.end(None),
            Err(error) => self.end(Some(error)),
        }
    }

    fn add_records(&mut self, records: &Records) {
        let mut number = records.first_frame;
        for item in records.iter() {
            let Ok((_position, record)) = item else {
                self.report_unreadable(records.chunk_offset, number);
                return;
            };
            if record.numbered {
                self.assembler.begin_frame(number, record);
                number += 1;
            } else if let Body::Payload(fragment) = record.body {
                self.assembler.continue_frame(fragment);
            }
        }
    }

    /// Reports the rest of an event that matches its checksum but was written wrong.
    fn report_unreadable(&mut self, offset: u64, first_frame: u64) {
        let lost = self.events.next_frame().saturating_sub(first_frame);
        self.report(Damage { offset, first_frame, frames: Some(lost) });
    }

    fn report(&mut self, damage: Damage) {
        self.assembler.close_all();
        self.error = Some(Error::Damaged(damage));
    }

    fn end(&mut self, error: Option<Error>) {
        self.assembler.close_all();
        self.error = error;
        self.ended = true;
    }
}

impl<R: Read> Iterator for Frames<R> {
    type Item = Result<Frame, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(frame) = self.assembler.pop() {
                return Some(Ok(frame));
            }
            if let Some(error) = self.error.take() {
                return Some(Err(error));
            }
            if self.ended {
                return None;
            }
            self.read_event();
        }
    }
}

impl<R: Read> FusedIterator for Frames<R> {}
