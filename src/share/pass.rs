//! One pass over a capture, which redacts each record that the copy keeps.

use super::leftovers::Leftovers;
use super::selection::Selection;
use super::writer::RecordQueue;
use crate::progress::Progress;
use crate::redact::{self, Prior, Redactor};
use crate::session::{FrameId, Loss, Payloads, Session};
use crate::source::Location;
use crate::source::records::{self, Scanned};
use anyhow::{Result, ensure};
use foldhash::{HashMap, HashSet};
use mcpcap::{Body, Damage, Gap, Payload, PayloadFlags, Record, Start, Stream};

/// The exchange number of a record that is not part of any HTTP exchange.
const NO_EXCHANGE: u64 = 0;

/// Where the redacted records go.
pub struct Output<'a> {
    pub queue: &'a mut RecordQueue,
    pub leftovers: Option<&'a mut Leftovers>,
}

pub struct Pass<'a> {
    session: &'a Session,
    payloads: Payloads<'a>,
    redactor: &'a mut Redactor,
    /// One for each frame.
    priors: &'a [Prior],
    /// `None` keeps everything.
    selection: Option<&'a Selection>,
    /// `None` if the pass only teaches the redactor.
    output: Option<Output<'a>>,
    frames_seen: usize,
    losses_seen: usize,
    /// The time of the latest record, in microseconds.
    time: u64,
    /// The wall clock at the start of the session, according to the latest clock record.
    wall_origin: i64,
    /// The numbers of the HTTP exchanges that are kept.
    exchanges: HashSet<u64>,
    fragmented: HashMap<Stream, FragmentedFrame>,
}

impl<'a> Pass<'a> {
    pub fn new(
        session: &'a Session,
        redactor: &'a mut Redactor,
        priors: &'a [Prior],
        selection: Option<&'a Selection>,
        output: Option<Output<'a>>,
    ) -> Self {
        Self {
            session,
            payloads: session.payloads(),
            redactor,
            priors,
            selection,
            output,
            frames_seen: 0,
            losses_seen: 0,
            time: 0,
            wall_origin: session.start.wall,
            exchanges: HashSet::default(),
            fragmented: HashMap::default(),
        }
    }

    pub fn run(mut self, start: &Start, comment: Option<&str>, progress: &Progress) -> Result<()> {
        self.redact_and_write(Record::unnumbered(0, Body::Start(start.clone().into())))?;
        if let Some(comment) = comment {
            self.redact_and_write(Record::unnumbered(0, Body::Comment(comment.to_owned())))?;
        }
        records::scan(self.session.file(), false, |scanned| {
            if self.is_past_the_session() {
                return Ok(());
            }
            match scanned {
                Scanned::Record(location, record) => self.copy_record(location, record, progress),
                Scanned::Damage(damage) => self.write_gap(damage),
                Scanned::Pause => Ok(()),
            }
        })
    }

    /// A live capture may have grown since its session was loaded.
    fn is_past_the_session(&self) -> bool {
        self.frames_seen > self.session.frame_count()
    }

    fn copy_record(&mut self, location: Location, record: Record<'_>, progress: &Progress) -> Result<()> {
        self.time = record.time;
        if !record.numbered {
            return self.copy_unnumbered(location, record);
        }
        progress.tick(self.frames_seen);
        let frame = FrameId::at(self.frames_seen);
        self.frames_seen += 1;
        if self.is_past_the_session() || self.selection.is_some_and(|selection| !selection.has_frame(frame)) {
            return Ok(());
        }
        match &record.body {
            Body::Payload(fragment) if fragment.flags.contains(PayloadFlags::MORE) => {
                self.redact_whole_frame(frame, location)?;
                self.write_fragment(location, &record, fragment)
            }
            // The screening found its frames by the index, which is not to be trusted with secrets.
            _ if self.session.locations(frame) == [location] => {
                self.write_screened(record, self.priors[frame.index()])
            }
            _ => self.redact_and_write(record),
        }
    }

    /// Copies a record that starts no frame, such as an HTTP head or a later fragment.
    fn copy_unnumbered(&mut self, location: Location, record: Record<'_>) -> Result<()> {
        let is_kept = match (&record.body, self.selection) {
            (Body::Start(_), _) => false,
            (Body::Clock(wall), _) => self.set_wall_clock(*wall),
            (_, None) => true,
            (Body::RequestHead(head), Some(selection)) => {
                selection.has_request_head(location) && self.exchanges.insert(head.exchange)
            }
            (body, Some(_)) => {
                let exchange = redact::exchange_of(body);
                exchange == NO_EXCHANGE || self.exchanges.contains(&exchange)
            }
        };
        if !is_kept {
            return Ok(());
        }
        match &record.body {
            Body::Payload(fragment) => self.write_fragment(location, &record, fragment),
            _ => self.redact_and_write(record),
        }
    }

    /// Returns true if the clock has jumped. Otherwise its record says nothing new.
    fn set_wall_clock(&mut self, wall: i64) -> bool {
        let origin = wall.saturating_sub_unsigned(self.time);
        let has_jumped = origin != self.wall_origin;
        self.wall_origin = origin;
        has_jumped
    }

    /// A secret can span two fragments, so they are joined before they are redacted.
    fn redact_whole_frame(&mut self, frame: FrameId, first: Location) -> Result<()> {
        let locations = self.session.locations(frame);
        ensure!(locations.first() == Some(&first), "the capture's index does not match its records");
        let last = locations[locations.len() - 1];

        let payload = self.payloads.payload(frame)?;
        let mut record = Record::frame(self.time, Body::Payload(payload)).into_owned();
        self.redact(&mut record, Prior::Unknown);
        if let Body::Payload(redacted) = record.body {
            self.fragmented.insert(redacted.stream, FragmentedFrame { redacted, written: 0, last });
        }
        Ok(())
    }

    fn write_fragment(
        &mut self,
        location: Location,
        original: &Record<'_>,
        fragment: &Payload<'_>,
    ) -> Result<()> {
        // If the start of its frame was lost or left out, the fragment is left out too.
        let Some(frame) = self.fragmented.get_mut(&fragment.stream) else { return Ok(()) };
        let is_last = location == frame.last;

        let mut record = Record::frame(original.time, Body::Payload(frame.next_piece(location, fragment)));
        record.numbered = original.numbered;
        if let Some(output) = &mut self.output {
            output.queue.push(record)?;
        }
        if is_last {
            self.fragmented.remove(&fragment.stream);
        }
        Ok(())
    }

    /// The copy is a sound file, which says where the original was not.
    fn write_gap(&mut self, damage: Damage) -> Result<()> {
        let loss = self.session.losses.get(self.losses_seen);
        self.losses_seen += 1;
        if loss.is_some_and(Loss::is_harmless) {
            return Ok(());
        }
        let gap = match damage.frames {
            Some(frames) => Gap::new(frames, 0, "the original capture was damaged here"),
            None => Gap::new(0, 0, "the original capture was cut off here"),
        };
        self.redact_and_write(Record::frame(self.time, Body::Gap(gap)))
    }

    fn redact_and_write(&mut self, record: Record<'_>) -> Result<()> {
        self.write_screened(record, Prior::Unknown)
    }

    fn write_screened(&mut self, mut record: Record<'_>, prior: Prior) -> Result<()> {
        self.redact(&mut record, prior);
        if let Some(output) = &mut self.output {
            output.queue.push(record)?;
        }
        Ok(())
    }

    fn redact(&mut self, record: &mut Record<'_>, prior: Prior) {
        self.redactor.redact_screened(record, prior);
        if let Some(Output { leftovers: Some(leftovers), .. }) = &mut self.output {
            leftovers.scan(record);
        }
    }
}

/// A redacted frame that is being written piece by piece, where its fragments were.
struct FragmentedFrame {
    redacted: Payload<'static>,
    /// How many of its bytes have been written.
    written: usize,
    /// Where its last fragment is in the original.
    last: Location,
}

impl FragmentedFrame {
    /// As many bytes as the original fragment had. The last piece takes all that are left.
    fn next_piece(&mut self, location: Location, original: &Payload<'_>) -> Payload<'_> {
        let is_last = location == self.last;
        let rest = &self.redacted.bytes[self.written..];
        let length = if is_last { rest.len() } else { rest.len().min(original.bytes.len()) };
        self.written += length;

        let mut piece = Payload::new(self.redacted.stream, &rest[..length]);
        piece.flags = original.flags | (self.redacted.flags & PayloadFlags::REDACTED);
        if is_last {
            piece.original_size = self.redacted.original_size;
            piece.tail = self.redacted.tail.clone();
        }
        piece
    }
}
