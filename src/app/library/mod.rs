//! The sessions of a front end that stays open: saved ones, live ones, and files that it was given.
//!
//! Background threads watch the state folder and decode captures. They call the front end's
//! [`Notify`], and it answers by calling [`Library::update`]. Sessions change only in that call.

mod entry;
mod growing;
mod search;
#[cfg(test)]
mod tests;

pub use entry::Entry;
pub use growing::{GrowingSession, Notify, Version};
pub use search::Searchable;

use super::{Analysis, Capture, Workspace};
use crate::session::{Session, State, Timing};
use crate::source::live::{self, Found};
use crate::source::{CaptureFile, import};
use crate::store::SavedSession;
use anyhow::{Result, bail};
use foldhash::HashMap;
use mcpcap::Start;
use std::ops::Index;
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

/// How long one call of [`Library::update`] may work.
const UPDATE_BUDGET: Duration = Duration::from_millis(8);

/// Names one session of a library for good. Sessions that were found later have greater keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SessionKey(u32);

pub struct Library {
    /// While this is set, sessions that have been loaded do not grow and their clocks stand still.
    pub is_paused: bool,
    workspace: Workspace,
    notify: Notify,
    entries: Vec<Entry>,
    by_id: HashMap<String, SessionKey>,
    found: Option<mpsc::Receiver<Found>>,
    folder_size: Option<u64>,
    warning: Option<String>,
}

impl Index<SessionKey> for Library {
    type Output = Entry;

    fn index(&self, key: SessionKey) -> &Entry {
        &self.entries[key.0 as usize]
    }
}

impl Library {
    pub fn new(workspace: Workspace, notify: Notify) -> Self {
        Self {
            is_paused: false,
            workspace,
            notify,
            entries: Vec::new(),
            by_id: HashMap::default(),
            found: None,
            folder_size: None,
            warning: None,
        }
    }

    /// Adds the sessions of the state folder and of the live socket, as they appear. Live ones are loaded.
    pub fn watch_state_folder(&mut self) -> Result<()> {
        let (sender, receiver) = mpsc::channel();
        let notify = Arc::clone(&self.notify);
        live::watch(self.workspace.store()?, move |found| {
            let is_wanted = sender.send(found).is_ok();
            notify();
            is_wanted
        });
        self.found = Some(receiver);
        Ok(())
    }

    /// Adds a capture, and starts to load it.
    pub fn add_capture(&mut self, capture: Capture) -> SessionKey {
        let mut start = Start::default();
        start.label = capture.name();
        let mut entry = Entry::new(start, None);
        entry.loaded = Some(GrowingSession::start(capture.file, None, capture.command_name, &self.notify));
        self.add(entry)
    }

    /// Takes in what the background threads have ready. If that takes long, it stops and notifies.
    pub fn update(&mut self) {
        let deadline = Instant::now() + UPDATE_BUDGET;
        loop {
            let has_found = self.take_found(deadline);
            let has_grown = self.apply_updates();
            if !has_found && !has_grown {
                return;
            }
            if Instant::now() > deadline {
                (self.notify)();
                return;
            }
        }
    }

    /// In the order in which they were found, without those that have been deleted.
    pub fn keys(&self) -> impl DoubleEndedIterator<Item = SessionKey> {
        (0..self.entries.len() as u32).map(SessionKey).filter(|&key| !self[key].is_removed)
    }

    pub fn key_of(&self, session_id: &str) -> Option<SessionKey> {
        self.by_id.get(session_id).copied()
    }

    /// The size of the state folder's sessions, once it has been listed.
    pub fn folder_size(&self) -> Option<u64> {
        self.folder_size
    }

    /// What has gone wrong with watching since the last call.
    pub fn take_warning(&mut self) -> Option<String> {
        self.warning.take()
    }

    /// As much of a session as has been loaded, or the reason why there is none.
    pub fn session(&self, key: SessionKey) -> Result<&Arc<Session>> {
        let entry = &self[key];
        match (entry.loaded(), &entry.failure) {
            (Some(loaded), _) => Ok(loaded.session()),
            (None, Some(failure)) => bail!("{failure}"),
            (None, None) => bail!("the session is not loaded"),
        }
    }

    pub fn timing(&self, session: &Session) -> Timing {
        let mut timing = session.timing(self.workspace.slow());
        if self.is_paused {
            timing.now = session.last_time();
        }
        timing
    }

    /// A loaded session for another thread to read. All callers share one for each [`Version`].
    /// Returns `None` while an update waits for earlier readers, since new ones could hold it up for ever.
    pub fn analysis(&self, key: SessionKey) -> Option<Arc<Analysis>> {
        let loaded = self[key].loaded()?;
        if loaded.is_update_waiting() && !self.is_paused {
            return None;
        }
        Some(loaded.analysis(self.timing(loaded.session())))
    }

    /// A session for another thread to search, whether or not it is loaded. `None` means not yet.
    pub fn searchable(&self, key: SessionKey) -> Option<Searchable> {
        let entry = &self[key];
        if let Some(failure) = &entry.failure {
            return Some(Searchable::unreadable(failure.clone()));
        }
        if entry.is_loading() {
            return None;
        }
        if entry.loaded.is_some() {
            return self.analysis(key).map(Searchable::in_memory);
        }
        Some(Searchable::on_disk(entry.saved.clone()?, self.workspace.slow()))
    }

    /// Starts to load a saved session, unless that has been done or tried.
    pub fn load(&mut self, key: SessionKey) {
        let entry = &self[key];
        if entry.loaded.is_some() || entry.failure.is_some() {
            return;
        }
        let Some(saved) = &entry.saved else { return };
        match import::open_saved(saved) {
            Ok((file, conversion)) => {
                let loaded = GrowingSession::start(file, conversion, self.given_name(saved), &self.notify);
                self.entry_mut(key).loaded = Some(loaded);
            }
            Err(error) => self.entry_mut(key).failure = Some(format!("{error:#}")),
        }
    }

    /// Frees the file and the memory of a session, if it has ended and can be loaded again.
    pub fn unload(&mut self, key: SessionKey) {
        let entry = self.entry_mut(key);
        let state = entry.session().map(|session| session.state);
        if entry.saved.is_some() && matches!(state, Some(State::Closed | State::Unclosed)) {
            entry.loaded = None;
        }
    }

    /// Removes a finished session from the state folder.
    pub fn delete(&mut self, key: SessionKey) -> Result<()> {
        self[key].deletable()?.remove()?;
        self.unload(key);
        self.entry_mut(key).is_removed = true;
        Ok(())
    }

    fn entry_mut(&mut self, key: SessionKey) -> &mut Entry {
        &mut self.entries[key.0 as usize]
    }

    fn add(&mut self, entry: Entry) -> SessionKey {
        let key = SessionKey(self.entries.len() as u32);
        self.by_id.insert(entry.start.id.clone(), key);
        self.entries.push(entry);
        key
    }

    /// What names a saved session in a command, if its id alone would not find it.
    fn given_name(&self, saved: &SavedSession) -> Option<String> {
        let home = self.workspace.given_home()?.to_string_lossy();
        Some(shell_words::join([saved.start.id.as_str(), "--home", &home]))
    }

    /// Gives each session one update, and returns true if any had one.
    fn apply_updates(&mut self) -> bool {
        let mut has_grown = false;
        for entry in &mut self.entries {
            if !self.is_paused || entry.is_loading() {
                has_grown |= entry.apply_next();
            }
        }
        has_grown
    }

    /// Returns true if anything had been found.
    fn take_found(&mut self, deadline: Instant) -> bool {
        let mut has_found = false;
        while let Some(receiver) = &self.found
            && let Ok(found) = receiver.try_recv()
        {
            has_found = true;
            match found {
                Found::Saved(saved) => self.add_saved(saved),
                Found::Feed { start, file, saved } => self.add_feed(*start, file, saved),
                Found::Removed(path) => self.remove_file(&path),
                Found::Listed { bytes } => self.folder_size = Some(bytes),
                Found::Problem(problem) => self.warning = Some(problem),
            }
            if Instant::now() > deadline {
                break;
            }
        }
        has_found
    }

    fn add_saved(&mut self, saved: SavedSession) {
        if self.by_id.contains_key(&saved.start.id) {
            return;
        }
        let is_live = saved.is_live();
        let key = self.add(Entry::new(saved.start.clone(), Some(saved)));
        if is_live {
            self.load(key);
        }
    }

    /// A feed that resumes keeps its key.
    fn add_feed(&mut self, start: Start, file: CaptureFile, saved: Option<SavedSession>) {
        let given_name = saved.as_ref().and_then(|saved| self.given_name(saved));
        let key = match self.by_id.get(&start.id) {
            Some(&known) if self[known].start == start => known,
            _ => self.add(Entry::new(start, saved)),
        };
        let entry = &mut self.entries[key.0 as usize];
        entry.failure = None;
        entry.is_removed = false;
        match &mut entry.loaded {
            Some(loaded) => loaded.restart(file, &self.notify),
            None => entry.loaded = Some(GrowingSession::start(file, None, given_name, &self.notify)),
        }
    }

    /// The sessions stay loaded, since the user may be looking at one.
    fn remove_file(&mut self, path: &Path) {
        for entry in &mut self.entries {
            let was_in_file = entry.saved.as_ref().is_some_and(|saved| saved.entry() == path);
            if was_in_file && !entry.is_live() {
                entry.is_removed = true;
            }
        }
    }
}
