//! A capture whose clock the test sets.

use crate::index::capture::CaptureWriter;
use crate::redact;
use mcpcap::{Body, Record, Start};
use std::time::Duration;

const STEP: Duration = Duration::from_micros(300);

pub struct Timeline {
    writer: CaptureWriter<Vec<u8>>,
    withholder: redact::http::Withholder,
    now: Duration,
}

impl Timeline {
    pub fn new(start: Start) -> Self {
        let mut timeline = Self {
            writer: CaptureWriter::new(Vec::new()).unwrap(),
            withholder: Default::default(),
            now: Duration::ZERO,
        };
        timeline.context(Body::Start(start.into()));
        timeline
    }

    pub fn wait(&mut self, millis: u64) {
        self.now += Duration::from_millis(millis);
    }

    pub fn frame(&mut self, body: Body<'_>) {
        self.write(Record::frame(self.now.as_micros() as u64, body));
    }

    /// A record that is no frame.
    pub fn context(&mut self, body: Body<'_>) {
        self.write(Record::unnumbered(self.now.as_micros() as u64, body));
    }

    fn write(&mut self, mut record: Record<'_>) {
        self.withholder.withhold(&mut record, chrono::Utc::now);
        self.writer.write(&record).unwrap();
        self.now += STEP;
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.writer.finish().unwrap();
        std::mem::take(self.writer.output())
    }
}
