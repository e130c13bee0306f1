//! The sessions that the UI knows, and their loading.
//!
//! A thread for each session decodes its updates, and the UI's thread applies them. Jobs share a
//! session through its `Arc`, and updates wait while one does. So nothing ever takes a lock.

use super::{Wake, Waker};
use crate::analysis::stats::Counts;
use crate::session::{Builder, FrameFlags, FrameId, Session, State, summary};
use crate::source::import::{self, Conversion};
use crate::source::live::Found;
use crate::source::{CaptureFile, POLL, Source, Update};
use crate::store::Saved;
use anyhow::Result;
use foldhash::HashMap;
use mcpcap::Start;
use std::cell::{Cell, RefCell};
use std::ops::Index;
use std::sync::{Arc, Weak, mpsc};
use std::time::{Duration, Instant};

/// How long updates may take before keys get their turn.
const APPLY_BUDGET: Duration = Duration::from_millis(8);
const SUMMARY_CACHE: usize = 2048;

/// Stays the same while sessions come and go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(u32);

pub struct Tracked {
    pub start: Start,
    /// Its place in the sessions folder. A file that was given to `open` has none.
    pub saved: Option<Saved>,
    file: Option<CaptureFile>,
    pub loaded: Option<Loaded>,
    pub failure: Option<String>,
    is_removed: bool,
}

impl Tracked {
    /// Whether a recorder is at work on it, which is known before it has been loaded.
    pub fn is_growing(&self) -> bool {
        self.loaded.as_ref().is_some_and(|loaded| match loaded.session.state {
            State::Loading => !loaded.session.file().is_spooled() && loaded.session.file().is_growing(),
            state => state == State::Live,
        })
    }
}

pub struct Loaded {
    pub session: Arc<Session>,

    /// Changes whenever the session does.
    pub version: u64,
    pub findings: RefCell<super::derived::Derived<(), Arc<crate::analysis::check::Findings>>>,
    updates: mpsc::Receiver<Result<Update>>,
    waiting: Option<Result<Update>>,
    builder: Builder,
    /// While a feed is read again, the session that stays on show until this one has caught up.
    successor: Option<Session>,
    summaries: RefCell<HashMap<FrameId, String>>,
    counts: Cell<Option<(u64, Counts)>>,
    _wanted: Arc<()>,
}

impl Loaded {
    fn start(file: CaptureFile, conversion: Option<Conversion>, waker: &Waker) -> Self {
        let ((sender, updates), wanted) = (mpsc::sync_channel(2), Arc::new(()));
        let (source, waker, is_wanted) = (Source::new(file.clone()), waker.clone(), Arc::downgrade(&wanted));
        std::thread::spawn(move || match conversion.map(Conversion::run).transpose() {
            Ok(_) => decode(source, &sender, &waker, &is_wanted),
            Err(error) => _ = (sender.send(Err(error)), waker.send(Wake::Work)),
        });
        Self {
            session: Session::new(file).into(),
            version: 0,
            findings: RefCell::default(),
            updates,
            waiting: None,
            builder: Builder::default(),
            successor: None,
            summaries: RefCell::default(),
            counts: Cell::new(None),
            _wanted: wanted,
        }
    }

    /// The session for a job, unless updates are waiting for other jobs to let go of it.
    pub fn share(&self) -> Option<Arc<Session>> {
        self.waiting.is_none().then(|| Arc::clone(&self.session))
    }

    /// Says whether more may be ready.
    fn apply_next(&mut self) -> Result<bool> {
        self.waiting = self.waiting.take().or_else(|| self.updates.try_recv().ok());
        let session = self.successor.as_mut().or_else(|| Arc::get_mut(&mut self.session));
        let Some((session, update)) = session.and_then(|session| Some((session, self.waiting.take()?)))
        else {
            return Ok(false);
        };
        self.builder.apply(session, update?)?;
        let frames = self.session.frame_count();
        if let Some(successor) = self.successor.take_if(|successor| successor.frame_count() >= frames) {
            self.session = successor.into();
        }
        self.version += 1;
        Ok(true)
    }

    pub fn counts(&self) -> Counts {
        let counts = self.counts.get().filter(|cached| cached.0 == self.version).map(|cached| cached.1);
        let counts = counts.unwrap_or_else(|| {
            let mut counts = Counts::default();
            self.session
                .calls()
                .filter(|(_, call)| call.is_counted())
                .for_each(|(_, call)| counts.add(call.status(), false));
            counts
        });
        self.counts.set(Some((self.version, counts)));
        counts
    }

    /// `None` if it is not cached and `deadline` has passed.
    pub fn summary(&self, frame: FrameId, deadline: Instant) -> Option<String> {
        let mut cache = self.summaries.borrow_mut();
        if cache.contains_key(&frame) || Instant::now() > deadline {
            return cache.get(&frame).cloned();
        }
        let summary = summary::of_frame(&mut self.session.payloads(), frame)
            .unwrap_or_else(|error| format!("({error})"));
        if cache.len() >= SUMMARY_CACHE {
            cache.clear();
        }
        if !self.session[frame].flags.contains(FrameFlags::UNFINISHED) {
            cache.insert(frame, summary.clone());
        }
        Some(summary)
    }
}

fn decode(mut source: Source, updates: &mpsc::SyncSender<Result<Update>>, waker: &Waker, wanted: &Weak<()>) {
    let mut idle_polls = 0;
    while wanted.strong_count() > 0 {
        let update = source.next_update();
        let is_last = matches!(update, Err(_) | Ok(Update::Ended));
        idle_polls = if matches!(update, Ok(Update::CaughtUp)) { idle_polls + 1 } else { 0 };
        if idle_polls > 1 {
            std::thread::sleep(POLL * (1 + idle_polls / 200).min(6));
        } else if updates.send(update).is_err() || waker.send(Wake::Work).is_err() || is_last {
            return;
        }
    }
}

pub struct Library {
    tracked: Vec<Tracked>,
    by_id: HashMap<String, Key>,
    waker: Waker,
    pub is_paused: bool,
    /// The sessions whose replay the user has agreed to.
    pub may_replay: Vec<Key>,
    /// The size of the sessions folder, once it has been listed.
    pub bytes: Option<u64>,
}

impl Index<Key> for Library {
    type Output = Tracked;

    fn index(&self, key: Key) -> &Tracked {
        &self.tracked[key.0 as usize]
    }
}

impl Library {
    pub fn new(waker: Waker) -> Self {
        Self {
            tracked: Vec::new(),
            by_id: HashMap::default(),
            waker,
            is_paused: false,
            may_replay: Vec::new(),
            bytes: None,
        }
    }

    /// In the order in which they were found.
    pub fn keys(&self) -> impl DoubleEndedIterator<Item = Key> {
        (0..self.tracked.len() as u32).map(Key).filter(|&key| !self[key].is_removed)
    }

    pub fn loaded(&self, key: Key) -> Option<&Loaded> {
        self[key].loaded.as_ref()
    }

    pub fn is_live(&self, key: Key) -> bool {
        self.loaded(key).is_some_and(|loaded| loaded.session.state == State::Live)
    }

    fn add(&mut self, start: Start, saved: Option<Saved>, file: Option<CaptureFile>) -> Key {
        let key = Key(self.tracked.len() as u32);
        let is_live = file.is_some() || saved.as_ref().is_some_and(Saved::is_live);
        self.by_id.insert(start.id.clone(), key);
        self.tracked.push(Tracked { start, saved, file, loaded: None, failure: None, is_removed: false });
        if is_live {
            self.load(key);
        }
        key
    }

    pub fn add_file(&mut self, name: String, file: CaptureFile) -> Key {
        let mut start = Start::default();
        start.label = name;
        self.add(start, None, Some(file))
    }

    /// Says whether anything changed.
    pub fn take(&mut self, found: Found) -> bool {
        match found {
            Found::Saved(saved) if self.by_id.contains_key(&saved.start.id) => return false,
            Found::Saved(saved) => _ = self.add(saved.start.clone(), Some(saved), None),
            Found::Feed { start, file, saved } => {
                match self.by_id.get(&start.id).filter(|&&key| self[key].start == *start) {
                    Some(&key) => self.reload(key, file),
                    None => _ = self.add(*start, saved, Some(file)),
                }
            }
            Found::Removed(entry) => {
                let is_gone = |&key: &Key| {
                    self[key].saved.as_ref().is_some_and(|saved| saved.entry() == entry) && !self.is_live(key)
                };
                self.keys().filter(is_gone).collect::<Vec<_>>().into_iter().for_each(|key| self.forget(key));
            }
            Found::Listed { bytes } => return self.bytes.replace(bytes) != Some(bytes),
            Found::Problem(_) => {}
        }
        true
    }

    fn reload(&mut self, key: Key, file: CaptureFile) {
        let tracked = &mut self.tracked[key.0 as usize];
        let mut fresh = Loaded::start(file.clone(), None, &self.waker);
        if let Some(old) = tracked.loaded.take() {
            (fresh.session, fresh.version) = (old.session, old.version);
            fresh.successor = Some(Session::new(file));
        }
        (tracked.loaded, tracked.failure, tracked.is_removed) = (Some(fresh), None, false);
    }

    /// Takes it off the list. A pane that shows it goes on doing so.
    pub fn forget(&mut self, key: Key) {
        self.tracked[key.0 as usize].is_removed = true;
    }

    pub fn load(&mut self, key: Key) {
        let tracked = &mut self.tracked[key.0 as usize];
        if tracked.loaded.is_none() && tracked.failure.is_none() {
            match tracked
                .file
                .take()
                .map(|file| Ok((file, None)))
                .or_else(|| tracked.saved.as_ref().map(import::open_saved))
            {
                Some(Ok((file, conversion))) => {
                    tracked.loaded = Some(Loaded::start(file, conversion, &self.waker))
                }
                Some(Err(error)) => tracked.failure = Some(format!("{error:#}")),
                None => {}
            }
        }
    }

    /// Gives back the file and memory of a finished session that can be loaded again.
    pub fn unload(&mut self, key: Key) {
        let tracked = &mut self.tracked[key.0 as usize];
        let is_finished =
            |loaded: &mut Loaded| matches!(loaded.session.state, State::Closed | State::Unclosed);
        tracked.loaded.take_if(|loaded| tracked.saved.is_some() && is_finished(loaded));
    }

    /// Applies the updates that are ready, for a bounded time.
    pub fn advance(&mut self) {
        let (began, mut has_more) = (Instant::now(), true);
        while std::mem::take(&mut has_more) {
            for tracked in &mut self.tracked {
                let Some(loaded) = tracked.loaded.as_mut() else { continue };
                if self.is_paused && loaded.session.state != State::Loading {
                    continue;
                }
                match loaded.apply_next() {
                    Ok(applied) => has_more |= applied,
                    Err(error) => tracked.failure = Some(format!("{error:#}")),
                }
                if tracked.start.wall == 0 && loaded.session.start.wall != 0 {
                    tracked.start = loaded.session.start.clone();
                }
            }
            if has_more && began.elapsed() > APPLY_BUDGET {
                let _ = self.waker.send(Wake::Work);
                return;
            }
        }
    }
}
