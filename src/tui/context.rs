//! What all panes share: the sessions, the jobs, and what has been computed from the sessions.

use super::canvas::{Canvas, title_room};
use super::checkup::Checkup;
use super::derived::Derived;
use super::focus::Place;
use super::jobs::Scheduler;
use super::wake::{Wake, Waker};
use crate::analysis::check::{Finding, Findings};
use crate::app::library::{Library, SessionKey, Version};
use crate::app::replay::ServerOptions;
use crate::app::{Analysis, Redaction, Workspace};
use crate::session::{Call, FrameFlags, FrameId, Session, State, summary};
use crate::view::{Line, Tone};
use foldhash::{HashMap, HashSet};
use ratatui::layout::Rect;
use std::cell::RefCell;
use std::sync::Arc;
use std::time::{Duration, Instant};

const SUMMARY_CACHE_SIZE: usize = 2048;
/// How often to look whether waiting has made a call slow or hung.
const CLOCK_INTERVAL: Duration = Duration::from_millis(500);
/// A title that is too long loses its first parts, but keeps this many.
const TITLE_PARTS_KEPT: usize = 2;

pub struct Options {
    pub workspace: Workspace,
    /// Where replays go.
    pub server: ServerOptions,
    /// For exports, copies and the recordings of replays.
    pub redaction: Redaction,
}

/// The latest result of checking a session. It stays on show while the next is computed.
#[derive(Clone)]
pub enum Check {
    Pending,
    Done(Arc<Findings>),
    Failed(String),
}

impl Check {
    fn of(analysis: &Analysis) -> Self {
        match analysis.findings() {
            // A copy, since holding the analysis would keep the session from growing.
            Ok(findings) => Self::Done(Arc::new(findings.clone())),
            Err(error) => Self::Failed(format!("{error:#}")),
        }
    }

    /// The gravest first. There are none unless the check is done.
    pub fn of_frame(&self, frame: FrameId) -> Vec<&Finding> {
        match self {
            Self::Done(findings) => findings.of_frame(frame).collect(),
            Self::Pending | Self::Failed(_) => Vec::new(),
        }
    }
}

pub fn check_failure(error: &str) -> Line {
    Line::of(Tone::Error, format!("The session could not be checked: {error}"))
}

pub fn read_failure(error: &str) -> Line {
    Line::of(Tone::Error, format!("The session could not be read to its end: {error}"))
}

pub struct Context {
    pub library: Library,
    pub scheduler: Scheduler,
    pub options: Options,
    /// The sessions whose replay the user has agreed to.
    pub replay_consents: HashSet<SessionKey>,
    /// The titles of the panes that lead to the one being drawn.
    pub breadcrumbs: Vec<Line>,
    /// `None` if the UI shows captures that it was given, and not the state folder.
    pub checkup: Option<Checkup>,
    checks: RefCell<HashMap<SessionKey, Derived<(), Check, Version>>>,
    summaries: RefCell<HashMap<Place, String>>,
}

impl Context {
    pub fn new(options: Options, waker: Waker) -> Self {
        let scheduler = Scheduler::new(waker.clone());
        let notify = Arc::new(move || {
            let _ = waker.send(Wake::Work);
        });
        Self {
            library: Library::new(options.workspace.clone(), notify),
            scheduler,
            options,
            replay_consents: HashSet::default(),
            breadcrumbs: Vec::new(),
            checkup: None,
            checks: RefCell::default(),
            summaries: RefCell::default(),
        }
    }

    pub fn update(&mut self) {
        self.library.update();
        self.checks.get_mut().retain(|&key, _| self.library[key].loaded().is_some());
    }

    /// For a pane that shows it. Otherwise it does no work.
    pub fn update_checkup(&mut self) {
        let live = self.library.keys().filter(|&key| self.library[key].is_live());
        let live = live.map(|key| (key, self.version_with_time(key))).collect();
        if let Some(checkup) = &mut self.checkup {
            checkup.update(&self.library, live, &self.options.workspace, &self.scheduler);
        }
    }

    /// A session's version, for what depends on its frames alone.
    pub fn version(&self, key: SessionKey) -> Version {
        self.library[key].loaded().map(|loaded| loaded.version()).unwrap_or_default()
    }

    /// A session's version, for what also depends on how long calls have been pending.
    pub fn version_with_time(&self, key: SessionKey) -> Version {
        let Some(loaded) = self.library[key].loaded() else { return Version::default() };
        let version = loaded.version_at(self.library.timing(loaded.session()));
        if version.changes_with_time() && !self.library.is_paused {
            self.scheduler.draw_again_in(CLOCK_INTERVAL);
        }
        version
    }

    /// The latest check of a session. It starts another if that one is out of date.
    pub fn check(&self, key: SessionKey) -> Check {
        let entry = &self.library[key];
        if entry.loaded().is_some() && entry.failure.is_none() && !entry.is_loading() {
            let mut checks = self.checks.borrow_mut();
            checks.entry(key).or_default().update(&self.scheduler, (), self.version_with_time(key), || {
                let analysis = self.library.analysis(key)?;
                Some(self.scheduler.spawn(move |_| Check::of(&analysis)))
            });
        }
        self.last_check(key)
    }

    /// Like [`Self::check`], but it starts no work.
    pub fn last_check(&self, key: SessionKey) -> Check {
        if let Some(failure) = &self.library[key].failure {
            return Check::Failed(failure.clone());
        }
        let checks = self.checks.borrow();
        let latest = checks.get(&key).and_then(|check| check.value.clone());
        latest.unwrap_or(Check::Pending)
    }

    /// A frame in one line. Returns `None` if that would have to be read after `deadline`.
    pub fn summary(&self, session: &Session, place: Place, deadline: Instant) -> Option<String> {
        let mut cache = self.summaries.borrow_mut();
        if let Some(summary) = cache.get(&place) {
            return Some(summary.clone());
        }
        if Instant::now() > deadline {
            return None;
        }
        let summary = match summary::of_frame(&mut session.payloads(), place.frame) {
            Ok(summary) => summary,
            Err(error) => format!("({error})"),
        };
        if cache.len() >= SUMMARY_CACHE_SIZE {
            cache.clear();
        }
        if !session[place.frame].flags.contains(FrameFlags::UNFINISHED) {
            cache.insert(place, summary.clone());
        }
        Some(summary)
    }

    /// Keeps the duration of a call on the screen running.
    pub fn tick_if_pending(&self, session: &Session, call: Option<&Call>) {
        let is_pending = call.is_some_and(|call| call.end.is_none());
        if is_pending && session.state == State::Live && !self.library.is_paused {
            self.scheduler.tick();
        }
    }

    /// Draws the pane's box, with its filter and `note` in the top edge. Returns the room inside.
    pub fn draw_box(&self, canvas: &mut Canvas<'_>, area: Rect, filter: &str, note: &Line) -> Rect {
        let paused = if self.library.is_paused { "PAUSED  " } else { "" };
        let note = Line::of(Tone::Warning, paused).then(note);
        let mut title = self.title(title_room(area, &note));
        if !filter.is_empty() {
            title.push(Tone::Warning, format!("  /{filter}"));
        }
        canvas.bordered(area, title, &note)
    }

    fn title(&self, room: usize) -> Line {
        let mut parts = self.breadcrumbs.as_slice();
        let mut title = join(Line::default(), parts);
        while title.width() > room && parts.len() > TITLE_PARTS_KEPT {
            parts = &parts[1..];
            title = join(Line::of(Tone::Dim, "…"), parts);
        }
        title
    }
}

fn join(mut line: Line, parts: &[Line]) -> Line {
    for part in parts {
        if !line.text().is_empty() {
            line.push(Tone::Dim, " › ");
        }
        line = line.then(part);
    }
    line
}
