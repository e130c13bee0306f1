//! The recorder thread.

use super::destination::Destination;
use super::disk::Disk;
use super::disk_space::Room;
use super::output::Output;
use super::queue::{Admission, Batch, Item, Loss, Queue};
use super::recording::Recording;
use super::track::Track;
use crate::index::capture::CaptureWriter;
use crate::redact::Redactor;
use crate::store::settings::Settings;
use crate::store::{self, Store};
use anyhow::Result;
use mcpcap::{Body, EndCause, Gap, Record, Start, Stream, Traits};
use std::collections::BTreeMap;
use std::fs::File;
use std::time::Duration;

const TICK: Duration = Duration::from_millis(8);
const REST_AFTER: Duration = Duration::from_secs(1);
const RETRY_AFTER: Duration = Duration::from_secs(1);
/// The zstd level from each amount of unwritten traffic on: the further behind, the more speed matters.
const LEVELS: [(usize, i32); 3] = [(16 << 20, -20), (2 << 20, -1), (0, zstd::DEFAULT_COMPRESSION_LEVEL)];
const DRAIN_AT: usize = 1 << 20;
/// How far the wall clock may stray from the monotonic one, in microseconds.
const DRIFT_LIMIT: u64 = 1_000_000;

pub struct Worker<'a> {
    queue: &'a Queue,
    tracks: BTreeMap<Stream, Track>,
    output: Output<'a>,
    room: Room,
    wall_origin: i64,
}

impl<'a> Worker<'a> {
    pub fn open(queue: &'a Queue, recording: Recording, mut start: Start) -> Result<Self> {
        let store = recording.store.as_ref().ok();
        // Broken settings may hold rules, so nothing is recorded without them.
        let settings = if recording.redaction.ignores_settings {
            Settings::load(store).unwrap_or_default()
        } else {
            Settings::load(store)?
        };
        let redactor =
            Some(recording.redaction.under(&settings)).filter(|rules| !rules.is_empty()).map(Redactor::new);
        start.id = store::new_session_id();
        let disk = Disk::new(recording.destination.open(recording.store.clone(), &start.id)?, store);
        start.label = recording.label.unwrap_or(start.label);
        start.recorder = concat!("mcpsnoop ", env!("CARGO_PKG_VERSION")).to_owned();
        start.origin = store.and_then(Store::origin);
        start.traits.set(Traits::EPHEMERAL, matches!(recording.destination, Destination::Nowhere));
        let wall_origin = start.wall;
        let mut output =
            Output { queue, capture: CaptureWriter::new(Vec::new())?, redactor, disk, failure: None };
        output.write(Record::unnumbered(0, Body::Start(Box::new(start))));
        let room =
            Room::new(recording.destination.folder(store), settings.retention.keep_free.map(|size| size.0.0));
        let mut worker = Self { queue, tracks: BTreeMap::new(), output, room, wall_origin };
        worker.heed_room();
        if let Some(store) = store
            && settings.retention.has_limit()
        {
            worker.output.drain();
            // What cannot be removed now is no reason not to record.
            let _ = store.plan_pruning(&settings.retention).and_then(|pruning| pruning.carry_out());
        }
        Ok(worker)
    }

    /// The gap is marked at once, since a recorder that is killed never gets to count it.
    fn heed_room(&mut self) {
        const REASON: &str = "the disk is nearly full";
        if self.room.look() {
            self.queue.set_admission(if self.room.is_short {
                Admission::Refused(REASON)
            } else {
                Admission::Open
            });
            if self.room.is_short {
                self.queue.note(true, Body::Gap(Gap::new(0, 0, REASON)));
                self.queue.warning.raise(format_args!(
                    "{REASON}, so recording has stopped until there is room (see `mcpsnoop prune`)"
                ));
            }
        }
    }

    pub fn run(mut self) -> Result<File> {
        let mut batch = Batch::default();
        let (mut closed, mut bytes_wait) = (false, false);
        while !closed {
            while !self.output.drain() {
                if self.queue.wait_for_close(RETRY_AFTER) {
                    break;
                }
            }
            if !bytes_wait && !self.queue.wait_for_anything(REST_AFTER) && !self.room.is_short {
                self.rest(&mut batch);
            }
            self.queue.gather(TICK);
            // Read before the batch is taken, so that no framer gives up on bytes that are queued.
            let now = self.queue.now();
            closed = self.queue.take(&mut batch);
            self.write_batch(&mut batch);
            let emit = &mut |record: Record<'_>| self.output.write(record);
            bytes_wait =
                self.tracks.values_mut().fold(false, |waiting, track| track.framer.tick(now, emit) | waiting);
            self.output.capture.flush()?;
            self.output.failure.take().map_or(Ok(()), Err)?;
            if !closed {
                self.heed_room();
            }
        }
        for track in self.tracks.into_values() {
            track.end(self.queue.now(), EndCause::Stopped, &mut |record: Record<'_>| {
                self.output.write(record)
            });
        }
        self.output.capture.finish()?;
        self.output.drain();
        Ok(self.output.disk.close(|| self.queue.beat()))
    }

    /// Gives back the memory of the last burst and sleeps until the next.
    fn rest(&mut self, batch: &mut Batch) {
        self.queue.shrink(batch);
        self.tracks.values_mut().for_each(|track| track.framer.shrink());
        self.output.capture.output().shrink_to(4096);
        self.queue.wait_for_anything(Duration::MAX);
    }

    fn write_batch(&mut self, batch: &mut Batch) {
        LEVELS
            .into_iter()
            .find(|level| batch.weight >= level.0)
            .into_iter()
            .for_each(|level| self.output.capture.set_level(level.1));
        self.anchor_clock();
        let (mut bytes, is_redacted) = (batch.bytes.as_slice(), self.output.redactor.is_some());
        for item in batch.items.drain(..) {
            match item {
                Item::Bytes { time, stream, length } => {
                    let track =
                        self.tracks.entry(stream).or_insert_with(|| Track::stdio(stream, is_redacted));
                    track.push(time, &bytes[..length], &mut |record: Record<'_>| self.output.write(record));
                    bytes = &bytes[length..];
                }
                Item::Open { time, stream, shape } => {
                    let mut track =
                        Track::http(time, stream, shape, &mut |record: Record<'_>| self.output.write(record));
                    track.framer.keeps_frames_whole = is_redacted;
                    self.tracks.insert(stream, track);
                }
                Item::Record(record) => self.write_record(record),
                Item::Lost(loss) => self.write_gap(&loss),
            }
            self.queue.beat();
            if self.output.capture.output().len() >= DRAIN_AT {
                self.output.drain();
            }
        }
    }

    fn write_record(&mut self, record: Record<'_>) {
        if let Body::End(end) = &record.body
            && let Some(track) = self.tracks.remove(&end.stream)
        {
            track.end(record.time, end.cause, &mut |record: Record<'_>| self.output.write(record));
        }
        self.output.write(record);
    }

    fn write_gap(&mut self, loss: &Loss) {
        let mut bytes = loss.bytes;
        for stream in &loss.streams {
            if let Some(track) = self.tracks.get_mut(stream) {
                bytes += track.interrupt(loss.time, &mut |record: Record<'_>| self.output.write(record));
            }
        }
        self.output.write(Record::frame(loss.time, Body::Gap(Gap::new(loss.frames, bytes, loss.reason))));
    }

    /// The monotonic clock stands still while a laptop sleeps.
    fn anchor_clock(&mut self) {
        let (time, wall) = (self.queue.now(), chrono::Utc::now().timestamp_micros());
        let origin = wall.saturating_sub_unsigned(time);
        if origin.abs_diff(self.wall_origin) > DRIFT_LIMIT {
            self.wall_origin = origin;
            self.output.write(Record::unnumbered(time, Body::Clock(wall)));
        }
    }
}
