//! Rewrites a capture record by record. A first pass only learns the secrets, so that the second
//! removes a value even where it stands before the place that gives it away.

use super::selection::Selection;
use crate::index::capture::CaptureWriter;
use crate::progress::Progress;
use crate::redact::{self, Redactor, Removals, Rules};
use crate::session::{FrameId, Payloads, Session, State};
use crate::source::records::{self, Scanned};
use crate::source::{Location, Spool};
use anyhow::{Result, ensure};
use foldhash::{HashMap, HashSet};
use mcpcap::{Body, Damage, Gap, Payload, PayloadFlags, Record, Start, Stream};

pub struct Copy<'a> {
    pub session: &'a Session,
    pub start: Start,
    pub selection: Option<Selection>,
    pub comment: Option<String>,
    /// The time at which the copy ends.
    pub now: crate::session::Time,
    pub level: i32,
}

impl Copy<'_> {
    /// `inspect` sees each record as it is written, and each frame whole.
    pub fn write(
        &self,
        rules: Rules,
        output: Spool,
        progress: &Progress,
        inspect: impl FnMut(&Record<'_>),
    ) -> Result<Removals> {
        // What is dropped unread would teach nothing, though its secrets may also stand in what is kept.
        let structure_only = rules.structure_only;
        let mut redactor = Redactor::new(Rules { structure_only: false, ..rules });
        self.pass(&mut redactor, None, progress, |_| {}, |_| Ok(()))?;
        redactor.start_over(structure_only);

        let mut writer = CaptureWriter::new(output)?;
        writer.set_level(self.level);
        self.pass(&mut redactor, self.selection.as_ref(), progress, inspect, |record| {
            Ok(writer.write(record)?)
        })?;
        // Calls that are pending have waited until here.
        let wall = self.session.wall_time(self.now).timestamp_micros();
        writer.write(&Record::unnumbered(self.now.as_micros(), Body::Clock(wall)))?;
        // That a recorder was killed is evidence too.
        if self.session.state == State::Closed { writer.finish() } else { writer.close_chunk() }?;
        Ok(redactor.removals)
    }

    fn pass(
        &self,
        redactor: &mut Redactor,
        selection: Option<&Selection>,
        progress: &Progress,
        inspect: impl FnMut(&Record<'_>),
        emit: impl FnMut(&Record<'_>) -> Result<()>,
    ) -> Result<()> {
        let (session, payloads) = (self.session, self.session.payloads());
        let (exchanges, fragmented) = Default::default();
        let mut pass = Pass {
            session,
            payloads,
            redactor,
            selection,
            inspect,
            emit,
            frames: 0,
            time: 0,
            wall_origin: self.start.wall,
            exchanges,
            fragmented,
        };
        pass.write(Record::unnumbered(0, Body::Start(self.start.clone().into())))?;
        self.comment
            .iter()
            .try_for_each(|comment| pass.write(Record::unnumbered(0, Body::Comment(comment.clone()))))?;
        records::scan(session.file(), false, |scanned| match scanned {
            // A live capture has grown since it was loaded.
            _ if pass.frames > session.frame_count() => Ok(()),
            Scanned::Record(location, record) => {
                if record.numbered {
                    progress.turn(pass.frames);
                }
                pass.take(location, record)
            }
            Scanned::Damage(damage) => pass.repair(damage),
            Scanned::Pause => Ok(()),
        })
    }
}

/// A redacted frame that is being handed out in the places of its fragments.
struct Fragmented {
    whole: Payload<'static>,
    written: usize,
    last: Location,
}

struct Pass<'a, Inspect, Emit> {
    session: &'a Session,
    payloads: Payloads<'a>,
    redactor: &'a mut Redactor,
    selection: Option<&'a Selection>,
    inspect: Inspect,
    emit: Emit,
    frames: usize,
    time: u64,
    wall_origin: i64,
    /// The numbers of the HTTP exchanges that are kept.
    exchanges: HashSet<u64>,
    fragmented: HashMap<Stream, Fragmented>,
}

impl<Inspect: FnMut(&Record<'_>), Emit: FnMut(&Record<'_>) -> Result<()>> Pass<'_, Inspect, Emit> {
    fn write(&mut self, mut record: Record<'_>) -> Result<()> {
        self.redactor.redact(&mut record);
        (self.inspect)(&record);
        (self.emit)(&record)
    }

    fn take(&mut self, location: Location, record: Record<'_>) -> Result<()> {
        let frame = record.numbered.then(|| FrameId::at(self.frames));
        (self.frames, self.time) = (self.frames + usize::from(record.numbered), record.time);
        let is_kept = match (&record.body, frame, self.selection) {
            _ if self.frames > self.session.frame_count() => false,
            (_, Some(frame), selection) => selection.is_none_or(|selection| selection.has(frame)),
            (Body::Start(_), ..) => false,
            (Body::Clock(wall), ..) => {
                let origin = wall.saturating_sub_unsigned(record.time);
                std::mem::replace(&mut self.wall_origin, origin) != origin
            }
            (_, _, None) => true,
            (Body::RequestHead(head), _, Some(selection)) => {
                selection.has_head(location) && self.exchanges.insert(head.exchange)
            }
            (body, ..) => {
                redact::exchange_of(body) == 0 || self.exchanges.contains(&redact::exchange_of(body))
            }
        };
        match (&record.body, frame) {
            _ if !is_kept => Ok(()),
            (Body::Payload(fragment), Some(frame)) if fragment.flags.contains(PayloadFlags::MORE) => {
                self.begin_fragments(frame, location)?;
                self.write_fragment(location, &record, fragment)
            }
            (Body::Payload(fragment), None) => self.write_fragment(location, &record, fragment),
            _ => self.write(record),
        }
    }

    fn begin_fragments(&mut self, frame: FrameId, first: Location) -> Result<()> {
        let locations = self.session.locations(frame);
        ensure!(locations.first() == Some(&first), "the capture's index does not match its records");
        let mut record = Record::frame(self.time, Body::Payload(self.payloads.payload(frame)?)).into_owned();
        self.redactor.redact(&mut record);
        (self.inspect)(&record);
        if let Body::Payload(whole) = record.body {
            self.fragmented
                .insert(whole.stream, Fragmented { whole, written: 0, last: locations[locations.len() - 1] });
        }
        Ok(())
    }

    /// A fragment whose beginning was lost or left out goes too.
    fn write_fragment(
        &mut self,
        location: Location,
        original: &Record<'_>,
        fragment: &Payload<'_>,
    ) -> Result<()> {
        let Some(Fragmented { whole, written, last }) = self.fragmented.get_mut(&fragment.stream) else {
            return Ok(());
        };
        let (rest, is_last) = (&whole.bytes[*written..], location == *last);
        let mut piece = Payload::new(
            whole.stream,
            if is_last { rest } else { &rest[..rest.len().min(fragment.bytes.len())] },
        );
        piece.flags = fragment.flags | whole.flags & PayloadFlags::REDACTED;
        if is_last {
            (piece.original_size, piece.tail) = (whole.original_size, whole.tail.clone());
        }
        *written += piece.bytes.len();
        let mut record = Record::frame(original.time, Body::Payload(piece));
        record.numbered = original.numbered;
        (self.emit)(&record)?;
        if is_last {
            self.fragmented.remove(&fragment.stream);
        }
        Ok(())
    }

    fn repair(&mut self, damage: Damage) -> Result<()> {
        let gap = match damage.frames {
            Some(0) => return Ok(()),
            Some(frames) => Gap::new(frames, 0, "the original capture was damaged here"),
            None => Gap::new(0, 0, "the original capture was cut off here"),
        };
        self.write(Record::frame(self.time, Body::Gap(gap)))
    }
}
