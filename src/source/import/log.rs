//! One session of a log, written as a capture.

use super::exchanges::Exchanges;
use super::order::{Order, Step};
use crate::go_log::{self, Direction, Line};
use crate::index::capture::CaptureWriter;
use crate::redact;
use crate::source::{CaptureFile, Spool};
use crate::text;
use anyhow::Result;
use mcpcap::{Body, Channel, Gap, Payload, PayloadFlags, Record, Start, Stream, Transport};

/// How many bad lines are named one by one.
const NOTE_LIMIT: usize = 20;

pub struct Conversion {
    log: CaptureFile,
    start: Start,
    spool: Spool,
}

struct Converter {
    writer: CaptureWriter<Spool>,
    began: i64,
    /// `None` on stdio.
    exchanges: Option<Exchanges>,
    /// The numbers of the bad lines that no gap has been put down to.
    suspects: Vec<u64>,
}

impl Conversion {
    pub fn new(log: CaptureFile, start: Start) -> Result<Self> {
        Ok(Self { log, start, spool: Spool::new()? })
    }

    pub fn capture(&self) -> CaptureFile {
        self.spool.capture()
    }

    /// Gives what is wrong with the lines that it had to skip.
    pub fn run(self) -> Result<Vec<String>> {
        let Self { log, mut start, spool } = self;
        start.command = redact::command::withhold(&start.command);
        let exchanges = (start.transport == Transport::Http).then(Exchanges::default);
        let mut converter = Converter {
            writer: CaptureWriter::new(spool)?,
            began: start.wall,
            exchanges,
            suspects: Vec::new(),
        };
        converter.writer.write(&Record::unnumbered(0, Body::Start(start.clone().into())))?;

        let (mut order, mut notes, mut skipped) = (Order::default(), Vec::new(), 0);
        go_log::each_line(crate::files::encoding::decoded(log.sequential()), |number, bytes, has_end| {
            match Line::parse(bytes) {
                Ok(line) if line.session_id == start.id => order.push(line),
                Ok(_) => {}
                Err(_) if !has_end => notes.push(format!("line {number}, the last, is cut off")),
                Err(error) => {
                    skipped += 1;
                    converter.suspects.push(number);
                    notes.extend((skipped <= NOTE_LIMIT).then(|| {
                        format!("line {number} was skipped: {}", text::excerpt(&error.to_string(), 200))
                    }));
                }
            }
            std::iter::from_fn(|| order.pop(false)).try_for_each(|step| converter.write(step))
        })?;
        std::iter::from_fn(|| order.pop(true)).try_for_each(|step| converter.write(step))?;
        converter.writer.finish()?;
        notes.extend(
            (skipped > NOTE_LIMIT).then(|| format!("{} more lines were skipped", skipped - NOTE_LIMIT)),
        );
        Ok(notes)
    }
}

impl Converter {
    fn write(&mut self, Step { line, envelope, lost_before }: Step) -> Result<()> {
        let time = line.wall.saturating_sub(self.began).max(0) as u64;
        if lost_before > 0 {
            let suspects = self.suspects.drain(..self.suspects.len().min(lost_before as usize));
            let reason = match text::some_of(suspects, 5) {
                none if none.is_empty() => "the log skips their numbers".to_owned(),
                numbers => format!("the log is unreadable at line {numbers}"),
            };
            self.writer.write(&Record::frame(time, Body::Gap(Gap::new(lost_before, 0, reason))))?;
        }
        let channel = match line.direction {
            Direction::C2s => Channel::ClientToServer,
            Direction::S2c => Channel::ServerToClient,
            Direction::Stderr => Channel::Stderr,
            Direction::Meta => return Ok(()),
        };
        let route = self
            .exchanges
            .as_mut()
            .filter(|_| channel != Channel::Stderr)
            .map(|exchanges| exchanges.route(&line, &envelope))
            .unwrap_or_default();
        let line_end = if route.exchange == 0 && !line.truncated { "\n" } else { "" };
        let mut payload = Payload::new(
            Stream { channel, exchange: route.exchange },
            [line.content(), line_end].concat().into_bytes(),
        );
        payload.flags.set(PayloadFlags::CUT, line.truncated);
        payload.flags.set(PayloadFlags::REDACTED, line.redacted);
        let unnumbered = |bodies: Vec<_>| bodies.into_iter().map(|body| Record::unnumbered(time, body));
        for record in unnumbered(route.before)
            .chain([Record::frame(time, Body::Payload(payload))])
            .chain(unnumbered(route.after))
        {
            self.writer.write(&record)?;
        }
        Ok(())
    }
}
