//! A session that loads in the background, and keeps up with a live capture.
//!
//! A thread decodes the capture into updates, and the owner of the session applies them. Other
//! threads read the session through an [`Analysis`], and updates wait while one is held. So reading
//! a session never takes a lock.

use crate::analysis::stats::Counts;
use crate::app::Analysis;
use crate::session::{Builder, Session, State, Time, Timing};
use crate::source::import::Conversion;
use crate::source::{CaptureFile, POLL, Source, Update};
use anyhow::Result;
use std::cell::{OnceCell, RefCell};
use std::sync::{Arc, Weak, mpsc};
use std::thread;

/// How many updates are decoded ahead of their use.
const READ_AHEAD: usize = 2;
/// An idle capture is polled less often: one [`POLL`] more for each this many polls, up to a limit.
const POLLS_PER_BACKOFF_STEP: u32 = 200;
const BACKOFF_LIMIT: u32 = 6;

/// Called from any thread when there is something to apply.
pub type Notify = Arc<dyn Fn() + Send + Sync>;

/// Whatever is computed from a session stays true while its version is the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Version {
    updates: u64,
    /// The second of the session's clock, while waiting can make a call slow or hung.
    second: Option<u64>,
}

impl Version {
    /// True if it will change even if no frame arrives.
    pub fn changes_with_time(self) -> bool {
        self.second.is_some()
    }
}

pub struct GrowingSession {
    session: Arc<Session>,
    /// While a feed is read again from its start, the new session. It replaces the one above once it
    /// has caught up.
    replacement: Option<Session>,
    decoder: Decoder,
    builder: Builder,
    /// An update that waits for other threads to let go of the session.
    waiting: Option<Result<Update>>,
    update_count: u64,
    counts: OnceCell<Counts>,
    analysis: RefCell<Option<(Version, Arc<Analysis>)>>,
}

impl GrowingSession {
    /// `conversion` fills `file`, if the session is in a log.
    pub(super) fn start(
        file: CaptureFile,
        conversion: Option<Conversion>,
        given_name: Option<String>,
        notify: &Notify,
    ) -> Self {
        let mut session = Session::new(file.clone());
        session.given_name = given_name;
        Self {
            session: Arc::new(session),
            replacement: None,
            decoder: Decoder::start(file, conversion, notify),
            builder: Builder::default(),
            waiting: None,
            update_count: 0,
            counts: OnceCell::new(),
            analysis: RefCell::default(),
        }
    }

    /// Reads the same session from another file, as when its feed has resumed.
    pub(super) fn restart(&mut self, file: CaptureFile, notify: &Notify) {
        let mut replacement = Session::new(file.clone());
        replacement.given_name.clone_from(&self.session.given_name);
        self.replacement = Some(replacement);
        self.decoder = Decoder::start(file, None, notify);
        self.builder = Builder::default();
        self.waiting = None;
    }

    /// The session cannot grow while a clone of this exists.
    pub fn session(&self) -> &Arc<Session> {
        &self.session
    }

    /// How its calls ended. The hung ones are not counted apart.
    pub fn counts(&self) -> Counts {
        *self.counts.get_or_init(|| {
            let mut counts = Counts::default();
            for (_, call) in self.session.calls() {
                if call.is_counted() {
                    counts.add(call.outcome(), false);
                }
            }
            counts
        })
    }

    /// For what depends on the frames alone.
    pub fn version(&self) -> Version {
        Version { updates: self.update_count, second: None }
    }

    /// For what also depends on how long calls have been pending.
    pub fn version_at(&self, timing: Timing) -> Version {
        let mut version = self.version();
        if self.session.state == State::Live && self.counts().pending > 0 {
            version.second = Some(timing.now.since(Time::START).as_secs());
        }
        version
    }

    /// All callers get the same analysis for one version, so the session is checked only once.
    pub(super) fn analysis(&self, timing: Timing) -> Arc<Analysis> {
        let version = self.version_at(timing);
        let mut cached = self.analysis.borrow_mut();
        if let Some((cached_version, analysis)) = &*cached
            && *cached_version == version
        {
            return Arc::clone(analysis);
        }
        let analysis = Arc::new(Analysis::new(Arc::clone(&self.session), timing));
        *cached = Some((version, Arc::clone(&analysis)));
        analysis
    }

    pub(super) fn is_update_waiting(&self) -> bool {
        self.waiting.is_some()
    }

    /// Returns false if no update is ready, or if another thread is reading the session.
    pub(super) fn apply_next(&mut self) -> Result<bool> {
        let next = self.waiting.take().or_else(|| self.decoder.updates.try_recv().ok());
        let Some(update) = next else { return Ok(false) };
        // The cached analysis is itself a reader.
        self.analysis.take();
        let target = self.replacement.as_mut().or_else(|| Arc::get_mut(&mut self.session));
        let Some(session) = target else {
            self.waiting = Some(update);
            return Ok(false);
        };
        self.update_count += 1;
        self.counts.take();
        self.builder.apply(session, update?)?;

        let frame_count = self.session.frame_count();
        if let Some(caught_up) = self.replacement.take_if(|new| new.frame_count() >= frame_count) {
            self.session = Arc::new(caught_up);
        }
        Ok(true)
    }
}

/// The thread that decodes a capture. It ends when this is dropped.
struct Decoder {
    updates: mpsc::Receiver<Result<Update>>,
    /// The thread of an idle capture sends nothing, so it watches this to learn that it may end.
    _alive: Arc<()>,
}

impl Decoder {
    fn start(file: CaptureFile, conversion: Option<Conversion>, notify: &Notify) -> Self {
        let (sender, updates) = mpsc::sync_channel(READ_AHEAD);
        let alive = Arc::new(());
        let owner = Arc::downgrade(&alive);
        let notify = Arc::clone(notify);
        thread::spawn(move || {
            if let Some(conversion) = conversion
                && let Err(error) = conversion.run()
            {
                let _ = sender.send(Err(error));
                notify();
                return;
            }
            decode(Source::new(file), &sender, &notify, &owner);
        });
        Self { updates, _alive: alive }
    }
}

fn decode(mut source: Source, sender: &mpsc::SyncSender<Result<Update>>, notify: &Notify, owner: &Weak<()>) {
    let mut idle_polls = 0;
    while owner.strong_count() > 0 {
        let update = source.next_update();
        if matches!(update, Ok(Update::CaughtUp)) {
            idle_polls += 1;
        } else {
            idle_polls = 0;
        }
        // The session needs to hear only once that it has caught up.
        if idle_polls > 1 {
            let backoff = 1 + idle_polls / POLLS_PER_BACKOFF_STEP;
            thread::sleep(POLL * backoff.min(BACKOFF_LIMIT));
            continue;
        }
        let is_last = matches!(update, Err(_) | Ok(Update::Ended));
        if sender.send(update).is_err() {
            return;
        }
        notify();
        if is_last {
            return;
        }
    }
}
