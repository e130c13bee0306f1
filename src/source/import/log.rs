//! Converts one session of a log to a capture.

use super::exchanges::{Exchanges, Route};
use super::frame::LoggedFrame;
use super::order::{Order, OrderedLine, time_between};
use crate::files::encoding;
use crate::go_log::{self, Direction, Line};
use crate::index::capture::CaptureWriter;
use crate::redact::{command, url};
use crate::source::input::{CaptureFile, Spool};
use crate::text;
use anyhow::Result;
use mcpcap::{Body, Channel, Gap, Record, Start, Stream, Transport};

/// How many bad lines get a note of their own.
const NOTE_LIMIT: usize = 20;
/// How much of a bad line's error its note quotes.
const ERROR_LEN: usize = 200;
/// How many bad lines the reason of a gap names.
const LINES_PER_GAP: usize = 5;

/// A conversion that has yet to run. Its capture can be read while it does.
pub struct Conversion {
    log: CaptureFile,
    start: Start,
    spool: Spool,
}

impl Conversion {
    pub fn new(log: CaptureFile, start: Start) -> Result<Self> {
        Ok(Self { log, start, spool: Spool::new()? })
    }

    pub fn capture(&self) -> CaptureFile {
        self.spool.capture()
    }

    /// Fills the capture, and returns notes on the lines that it had to skip.
    pub fn run(self) -> Result<Vec<String>> {
        let mut converter = Converter::new(self.start, self.spool)?;
        let log = encoding::decoded(self.log.sequential());
        go_log::each_line(log, |number, bytes, has_line_end| {
            match Line::parse(bytes) {
                Ok(line) => converter.add(line)?,
                Err(error) if has_line_end => converter.skip_bad_line(number, &error),
                Err(_) => converter.notes.push(format!("line {number}, the last, is cut off")),
            }
            Ok(())
        })?;
        converter.finish()
    }
}

struct Converter {
    start: Start,
    writer: CaptureWriter<Spool>,
    order: Order,
    /// The latest frame, which the next line may continue.
    held: Option<LoggedFrame>,
    exchanges: Exchanges,
    notes: Vec<String>,
    bad_line_count: usize,
    /// The numbers of the bad lines that have not been given as the reason of a gap yet.
    unexplained_lines: Vec<u64>,
}

impl Converter {
    fn new(mut start: Start, spool: Spool) -> Result<Self> {
        start.command = command::withhold(&start.command);
        start.target = start.target.as_deref().map(url::withhold);
        let exchanges = Exchanges::new(start.target.clone());
        let mut writer = CaptureWriter::new(spool)?;
        writer.write(&Record::unnumbered(0, Body::Start(start.clone().into())))?;
        Ok(Self {
            start,
            writer,
            order: Order::default(),
            held: None,
            exchanges,
            notes: Vec::new(),
            bad_line_count: 0,
            unexplained_lines: Vec::new(),
        })
    }

    fn add(&mut self, line: Line) -> Result<()> {
        if line.session_id != self.start.id {
            return Ok(());
        }
        self.order.push(line);
        while let Some(next) = self.order.pop_if_full() {
            self.add_in_order(next)?;
        }
        Ok(())
    }

    fn skip_bad_line(&mut self, number: u64, error: &anyhow::Error) {
        self.bad_line_count += 1;
        self.unexplained_lines.push(number);
        if self.bad_line_count <= NOTE_LIMIT {
            let error = error.to_string();
            self.notes.push(format!("line {number} was skipped: {}", text::excerpt(&error, ERROR_LEN)));
        }
    }

    fn finish(mut self) -> Result<Vec<String>> {
        while let Some(next) = self.order.pop() {
            self.add_in_order(next)?;
        }
        if let Some(last) = self.held.take() {
            self.write(last)?;
        }
        self.writer.finish()?;
        if self.bad_line_count > NOTE_LIMIT {
            self.notes.push(format!("{} more lines were skipped", self.bad_line_count - NOTE_LIMIT));
        }
        Ok(self.notes)
    }

    fn add_in_order(&mut self, next: OrderedLine) -> Result<()> {
        if let Some(held) = &mut self.held
            && held.is_continued_by(&next)
        {
            held.add_member(&next);
            return Ok(());
        }
        match self.held.replace(LoggedFrame::new(next)) {
            Some(finished) => self.write(finished),
            None => Ok(()),
        }
    }

    fn write(&mut self, frame: LoggedFrame) -> Result<()> {
        let line = &frame.line;
        let time = time_between(self.start.wall, line.wall).as_micros() as u64;
        if frame.lost_before > 0 {
            let gap = self.gap(frame.lost_before);
            self.writer.write(&Record::frame(time, Body::Gap(gap)))?;
        }
        if line.abandoned {
            if let Some(end) = self.exchanges.abandon(line) {
                self.writer.write(&Record::frame(time, end))?;
            }
            return Ok(());
        }
        let channel = match line.direction {
            Direction::C2s => Channel::ClientToServer,
            Direction::S2c => Channel::ServerToClient,
            Direction::Stderr => Channel::Stderr,
            Direction::Meta => return Ok(()),
        };
        let is_http = self.start.transport == Transport::Http && channel != Channel::Stderr;
        let route = if is_http { self.exchanges.route(line, &frame.envelopes) } else { Route::default() };

        for body in route.before {
            self.writer.write(&Record::unnumbered(time, body))?;
        }
        let payload = frame.into_payload(Stream { channel, exchange: route.exchange });
        self.writer.write(&Record::frame(time, Body::Payload(payload)))?;
        for body in route.after {
            self.writer.write(&Record::unnumbered(time, body))?;
        }
        Ok(())
    }

    /// A gap of `lost` frames, blamed on as many of the bad lines so far.
    fn gap(&mut self, lost: u64) -> Gap {
        let count = self.unexplained_lines.len().min(lost as usize);
        let reason = if count == 0 {
            "the log skips their numbers".to_owned()
        } else {
            let numbers = text::some_of(self.unexplained_lines.drain(..count), LINES_PER_GAP);
            format!("the log is unreadable at line {numbers}")
        };
        Gap::new(lost, 0, reason)
    }
}
