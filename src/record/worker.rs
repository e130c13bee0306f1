//! The recorder thread. It opens the capture, and turns each batch from the queue into records.

use super::batch::{Batch, Item, Loss};
use super::clock::{DriftDetector, Timestamp, WallTime};
use super::destination::Destination;
use super::disk::Disk;
use super::disk_space::DiskSpace;
use super::output::Output;
use super::project;
use super::queue::{Admission, Queue};
use super::recording::Recording;
use super::track::{BodyShape, Track};
use crate::redact::Redactor;
use crate::store::settings::{Retention, Settings};
use crate::store::{self, Store};
use anyhow::Result;
use mcpcap::{Body, EndCause, Gap, Record, Start, Stream, Traits};
use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;
use std::time::Duration;

/// How long a batch fills before it is written.
const TICK: Duration = Duration::from_millis(8);
/// How long without traffic before the thread frees its buffers and sleeps.
const IDLE_TIMEOUT: Duration = Duration::from_secs(1);
/// How often a failed write to disk is tried again.
const RETRY_INTERVAL: Duration = Duration::from_secs(1);
const DISK_NEARLY_FULL: &str = "the disk is nearly full";

pub struct Worker<'a> {
    queue: &'a Queue,
    /// The streams that are open.
    tracks: BTreeMap<Stream, Track>,
    output: Output<'a>,
    disk_space: DiskSpace,
    drift: DriftDetector,
}

impl<'a> Worker<'a> {
    /// Opens the capture, and writes `start` to it with what only the recorder knows filled in.
    pub fn open(queue: &'a Queue, mut recording: Recording, mut start: Start) -> Result<Self> {
        if recording.reads_project_file
            && let Some(notice) = project::apply(Path::new("."), &mut recording)?
        {
            queue.warning.notify(notice);
        }
        let store = recording.store.as_ref().ok();
        let settings = load_settings(&recording)?;
        let rules = recording.redaction.with_settings(&settings);
        let redactor = if rules.is_empty() { None } else { Some(Redactor::new(rules)) };

        start.id = store::new_session_id();
        let file = recording.destination.open(recording.store.clone(), &start.id)?;
        let disk = Disk::new(file, store);
        if let Some(opened) = recording.opened
            && let Some(file) = disk.reader()
        {
            let _ = opened.send(file);
        }

        if let Some(label) = recording.label {
            start.label = label;
        }
        start.recorder = concat!("mcpsnoop ", env!("CARGO_PKG_VERSION")).to_owned();
        start.origin = store.and_then(Store::origin);
        start.traits.set(Traits::EPHEMERAL, matches!(recording.destination, Destination::Nowhere));
        let drift = DriftDetector::new(WallTime { unix_micros: start.wall });
        let mut output = Output::new(queue, disk, redactor)?;
        output.write(Record::unnumbered(0, Body::Start(Box::new(start))));

        let reserve = settings.retention.keep_free.map(|size| size.0.0);
        let disk_space = DiskSpace::new(recording.destination.folder(store), reserve);
        let mut worker = Self { queue, tracks: BTreeMap::new(), output, disk_space, drift };
        worker.check_disk_space();
        if let Some(store) = store
            && settings.retention.has_limit()
        {
            worker.output.write_backlog();
            prune(store, &settings.retention);
        }
        Ok(worker)
    }

    /// Records until the queue closes, and returns the finished capture.
    pub fn run(mut self) -> Result<File> {
        let mut batch = Batch::default();
        let mut has_pending_bytes = false;
        loop {
            self.write_backlog_with_retries();
            if !has_pending_bytes {
                self.wait_for_traffic(&mut batch);
            }
            self.queue.wait_for_batch(TICK);
            // The clock is read before the swap, so that no framer times out on a frame whose
            // end is already in the queue.
            let now = self.queue.now();
            let is_last = self.queue.swap_batch(&mut batch);
            self.write_batch(&mut batch);
            has_pending_bytes = self.tick_framers(now);
            self.output.flush()?;
            if is_last {
                return self.finish();
            }
            self.check_disk_space();
        }
    }

    fn finish(mut self) -> Result<File> {
        for track in self.tracks.into_values() {
            track.end(self.queue.now(), EndCause::Stopped, &mut self.output.emitter());
        }
        self.output.close()
    }

    /// Returns once the backlog is on disk or the queue has closed.
    fn write_backlog_with_retries(&mut self) {
        while !self.output.write_backlog() {
            if self.queue.wait_for_close(RETRY_INTERVAL) {
                return;
            }
        }
    }

    /// Waits for something to record. If that takes long, frees the memory of the last burst first.
    fn wait_for_traffic(&mut self, batch: &mut Batch) {
        if self.queue.wait_for_item(IDLE_TIMEOUT) {
            return;
        }
        // Refused traffic would not wake this thread, so it stays up to watch for free space.
        if self.disk_space.is_low() {
            return;
        }
        self.queue.shrink(batch);
        for track in self.tracks.values_mut() {
            track.framer.shrink();
        }
        self.output.shrink();
        // The allocator would keep what was just freed until it is next used.
        #[cfg(target_os = "linux")]
        mimalloc::collect(true);
        self.queue.wait_for_item(Duration::MAX);
    }

    /// Stops recording when the disk becomes nearly full, and resumes when there is room again.
    fn check_disk_space(&mut self) {
        let was_low = self.disk_space.is_low();
        self.disk_space.refresh();
        let is_low = self.disk_space.is_low();
        if is_low && !was_low {
            self.queue.set_admission(Admission::Refused(DISK_NEARLY_FULL));
            // The gap is marked at once, since a recorder that is killed never gets to count it.
            self.queue.push_frame(Body::Gap(Gap::new(0, 0, DISK_NEARLY_FULL)));
            self.queue.warning.raise(format_args!(
                "{DISK_NEARLY_FULL}, so recording has stopped until there is room (see `mcpsnoop prune`)"
            ));
        } else if was_low && !is_low {
            self.queue.set_admission(Admission::Open);
        }
    }

    /// Writes the partial frames that have waited long enough. True if some wait for a later tick.
    fn tick_framers(&mut self, now: Timestamp) -> bool {
        let mut has_pending_bytes = false;
        for track in self.tracks.values_mut() {
            has_pending_bytes |= track.framer.tick(now, &mut self.output.emitter());
        }
        has_pending_bytes
    }

    fn write_batch(&mut self, batch: &mut Batch) {
        self.output.adapt_compression(batch.size);
        self.record_clock_drift();
        let mut bytes = batch.bytes.as_slice();
        for item in batch.items.drain(..) {
            match item {
                Item::Bytes { time, stream, length } => {
                    let (read, rest) = bytes.split_at(length);
                    self.write_bytes(time, stream, read);
                    bytes = rest;
                }
                Item::BodyStart { time, stream, shape } => self.start_body(time, stream, shape),
                Item::Record(record) => self.write_record(record),
                Item::Loss(loss) => self.write_gap(&loss),
            }
            self.queue.report_progress();
            if self.output.has_large_backlog() {
                self.output.write_backlog();
            }
        }
    }

    #[inline]
    fn write_bytes(&mut self, time: Timestamp, stream: Stream, bytes: &[u8]) {
        // A stdio stream starts with its first bytes. An HTTP body has its track already.
        let track = self.tracks.entry(stream).or_insert_with(|| {
            let mut track = Track::stdio(stream);
            track.framer.keeps_frames_whole = self.output.has_redactor();
            track
        });
        track.push(time, bytes, &mut self.output.emitter());
    }

    fn start_body(&mut self, time: Timestamp, stream: Stream, shape: BodyShape) {
        let mut track = Track::http(time, stream, shape, &mut self.output.emitter());
        track.framer.keeps_frames_whole = self.output.has_redactor();
        self.tracks.insert(stream, track);
    }

    fn write_record(&mut self, record: Record<'_>) {
        if let Body::End(end) = &record.body
            && let Some(track) = self.tracks.remove(&end.stream)
        {
            let time = Timestamp::from_micros(record.time);
            track.end(time, end.cause, &mut self.output.emitter());
        }
        self.output.write(record);
    }

    fn write_gap(&mut self, loss: &Loss) {
        let mut lost_bytes = loss.bytes;
        for stream in &loss.streams {
            if let Some(track) = self.tracks.get_mut(stream) {
                lost_bytes += track.interrupt(loss.time, &mut self.output.emitter());
            }
        }
        let gap = Gap::new(loss.frames, lost_bytes, loss.reason);
        self.output.write(Record::frame(loss.time.as_micros(), Body::Gap(gap)));
    }

    fn record_clock_drift(&mut self) {
        let time = self.queue.now();
        let wall = WallTime::now();
        if self.drift.update(time, wall) {
            self.output.write(Record::unnumbered(time.as_micros(), Body::Clock(wall.unix_micros)));
        }
    }
}

/// Settings that cannot be read may hold redaction rules, so nothing is recorded without them,
/// unless the user has chosen to ignore those rules.
fn load_settings(recording: &Recording) -> Result<Settings> {
    let settings = Settings::load(recording.store.as_ref().ok());
    if recording.redaction.ignores_settings {
        return Ok(settings.unwrap_or_default());
    }
    settings
}

/// Removes the sessions that are over the limits. A failure to do so is no reason not to record.
fn prune(store: &Store, retention: &Retention) {
    if let Ok(pruning) = store.plan_pruning(retention) {
        let _ = pruning.execute();
    }
}
