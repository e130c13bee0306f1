//! Posting spans to a collector while this process records. A thread of its own reads the capture as any
//! viewer would, so a collector that is slow or down never holds up the traffic or the recorder.

use super::export::post_as_calls_end;
use super::{Capture, Workspace};
use crate::export::otlp::Collector;
use crate::query::Query;
use crate::record::Warning;
use crate::redact::Rules;
use crate::source::{CaptureFile, Growth};
use anyhow::{Context, Result};
use std::fs::File;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

/// How long the last spans may delay the end of the process. SDK clients wait two seconds for that.
const FINISH_TIMEOUT: Duration = Duration::from_secs(1);

/// A collector, as the user named it.
#[derive(Clone)]
pub struct Endpoint {
    pub url: String,
    pub headers: Vec<String>,
}

impl Endpoint {
    pub(super) fn collector(&self) -> Result<Collector> {
        Collector::new(&self.url, &self.headers, None)
    }
}

pub(super) struct SpanFeed {
    growth: Growth,
    /// Dropped to cut the thread's wait short. Parking would not do, since loading a session unparks it too.
    recording: mpsc::Sender<()>,
    /// Disconnects when the thread ends.
    finished: mpsc::Receiver<()>,
    warning: Arc<Warning>,
}

impl SpanFeed {
    /// `opened` is to receive the capture from the recorder.
    pub fn start(workspace: &Workspace, endpoint: Endpoint, opened: mpsc::Receiver<File>) -> Self {
        let growth = Growth::default();
        let warning = Arc::new(Warning::default());
        let (recording, recording_ended) = mpsc::channel();
        let poster = Poster {
            recording_ended,
            workspace: workspace.clone(),
            endpoint,
            growth: growth.clone(),
            warning: Arc::clone(&warning),
        };
        let (finished_sender, finished) = mpsc::channel::<()>();
        thread::spawn(move || {
            if let Err(error) = poster.run(&opened) {
                poster.warning.raise(format_args!("no spans are sent: {error:#}"));
            }
            drop(finished_sender);
        });
        Self { growth, recording, finished, warning }
    }

    /// Call this once the recorder has finished.
    pub fn finish(self) {
        self.growth.end();
        drop(self.recording);
        if self.finished.recv_timeout(FINISH_TIMEOUT) == Err(mpsc::RecvTimeoutError::Timeout) {
            self.warning.raise("the last spans are lost, since the collector is down or slow");
        }
        self.warning.flush();
    }
}

/// The thread's side of a [`SpanFeed`].
struct Poster {
    recording_ended: mpsc::Receiver<()>,
    workspace: Workspace,
    endpoint: Endpoint,
    growth: Growth,
    warning: Arc<Warning>,
}

impl Poster {
    fn run(&self, opened: &mpsc::Receiver<File>) -> Result<()> {
        let collector = self.endpoint.collector()?;
        let file = opened.recv().ok().context("there is no capture file to make them from")?;
        let capture = Capture::of_file(CaptureFile::written_here(file, self.growth.clone()));
        // The recorder has applied the user's rules already.
        let rules = Rules::default();
        let wait = |interval| {
            let _ = self.recording_ended.recv_timeout(interval);
        };
        post_as_calls_end(
            &self.workspace.silent(),
            &capture,
            rules,
            &Query::default(),
            &collector,
            wait,
            |posted| {
                // The collector may be back in time for later calls.
                if let Err(error) = posted {
                    self.warning.raise(format_args!("some spans are lost: {error:#}"));
                }
                Ok(())
            },
        )
    }
}
