//! The sessions that a model may read: those of the state folder, and of the files that the user named.

use crate::app::selection::captures_in;
use crate::app::{Analysis, Capture, CaptureName, Workspace, lookup};
use crate::launch::program_name;
use crate::redact::Rules;
use crate::session::{Session, State};
use crate::share;
use crate::store::{self, SavedSession};
use crate::text;
use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexSet;
use mcpcap::{Start, Traits};
use std::cmp::Reverse;
use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

/// How many redacted copies are kept for the next question.
const COPIES_KEPT: usize = 4;
const LABELS_SHOWN: usize = 30;

pub struct Shelf {
    workspace: Workspace,
    paths: Vec<PathBuf>,
    rules: Rules,
    /// The latest first.
    copies: Mutex<VecDeque<(Version, Arc<Analysis>)>>,
}

/// A session that has not been read yet.
pub struct Shelved {
    pub start: Start,
    pub path: PathBuf,
    source: Source,
}

enum Source {
    Saved(Box<SavedSession>),
    /// From a file that the user named.
    Named(Capture),
}

/// Tells whether a session is still as it was.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Version {
    id: String,
    path: PathBuf,
    pub bytes: u64,
    modified: Option<SystemTime>,
}

impl Shelved {
    pub fn version(&self) -> Version {
        let metadata = self.path.metadata().ok();
        Version {
            id: self.start.id.clone(),
            path: self.path.clone(),
            bytes: metadata.as_ref().map_or(0, |metadata| metadata.len()),
            modified: metadata.and_then(|metadata| metadata.modified().ok()),
        }
    }

    pub fn is_named(&self) -> bool {
        matches!(self.source, Source::Named(_))
    }

    pub fn is_live(&self) -> bool {
        match &self.source {
            Source::Saved(saved) => saved.is_live(),
            Source::Named(capture) => capture.file.is_growing(),
        }
    }

    pub fn was_active_within(&self, age: Duration) -> bool {
        let idle = self.version().modified.and_then(|modified| modified.elapsed().ok());
        idle.is_none_or(|idle| idle <= age) || self.is_live()
    }

    /// False for a replay, and for a process that a client started only to ask for its revisions.
    pub fn is_real_use(&self) -> bool {
        match &self.source {
            Source::Saved(saved) => {
                !self.start.traits.contains(Traits::REPLAY) && !lookup::is_only_discovery(saved)
            }
            Source::Named(_) => true,
        }
    }
}

impl Shelf {
    pub fn new(workspace: &Workspace, paths: Vec<PathBuf>) -> Result<Self> {
        for path in &paths {
            ensure!(path.is_file() || path.is_dir(), "{}: no such file or folder", path.display());
        }
        let rules = workspace.redaction_rules(Default::default())?;
        let shelf = Self { workspace: workspace.silent(), paths, rules, copies: Mutex::default() };
        // Now, while the user is there to read the error.
        for path in shelf.paths.iter().filter(|path| path.is_file()) {
            shelf.sessions_in(path)?;
        }
        Ok(shelf)
    }

    /// Newest first.
    pub fn sessions(&self) -> Result<Vec<Shelved>> {
        let mut sessions = Vec::new();
        for path in self.named_files() {
            // One bad file in a folder must not hide the others.
            sessions.extend(self.sessions_in(&path).unwrap_or_default());
        }
        let named: IndexSet<_> = sessions.iter().map(|named| named.start.id.clone()).collect();
        if let Ok(store) = self.workspace.store() {
            for saved in store::sessions(&store.entries()?).filter(|saved| !named.contains(&saved.start.id)) {
                let start = saved.start.clone();
                sessions.push(Shelved {
                    start,
                    path: saved.path.clone(),
                    source: Source::Saved(saved.into()),
                });
            }
        }
        sessions.retain(|shelved| !is_own(&shelved.start));
        sessions.sort_by_key(|shelved| Reverse(shelved.start.wall));
        Ok(sessions)
    }

    fn named_files(&self) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for path in &self.paths {
            if path.is_file() {
                files.push(path.clone());
            } else {
                // A link could lead out of the folder.
                files.extend(
                    captures_in(path).unwrap_or_default().into_iter().filter(|file| !file.is_symlink()),
                );
            }
        }
        files
    }

    fn sessions_in(&self, path: &Path) -> Result<Vec<Shelved>> {
        let mut sessions = Vec::new();
        // With its whole path, a file is never taken for a label or for stdin.
        for capture in
            self.workspace.find_up_to(usize::MAX, &CaptureName::from(std::path::absolute(path)?))?
        {
            let read = store::read_start(&mut capture.file.sequential());
            let (start, _) = read.with_context(|| format!("{}: it holds no session", path.display()))?;
            sessions.push(Shelved { start, path: path.to_owned(), source: Source::Named(capture) });
        }
        Ok(sessions)
    }

    /// The redacted copy of a session. Without a name, that of the newest.
    pub fn open_named(&self, name: Option<&str>) -> Result<Arc<Analysis>> {
        let sessions = self.sessions()?;
        ensure!(!sessions.is_empty(), NO_SESSIONS);
        let found = match name.map(str::trim) {
            Some(name) => find(&sessions, name)?,
            None => sessions.iter().find(|shelved| shelved.is_real_use()).unwrap_or(&sessions[0]),
        };
        self.open(found)
    }

    /// The redacted copy of a session, up to its newest frame.
    pub fn open(&self, shelved: &Shelved) -> Result<Arc<Analysis>> {
        let version = shelved.version();
        let copies = || self.copies.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, copy)) = copies().iter().find(|(known, _)| *known == version) {
            return Ok(Arc::clone(copy));
        }
        let original = self.load_unredacted(shelved)?;
        let mut copy = Session::load(share::for_strangers(&original, self.rules.clone())?)?;
        copy.state = original.state;
        let copy = Arc::new(self.workspace.analysis_of(copy.into()));
        // In a live session, a call has waited longer by the next question.
        if original.state != State::Live {
            let mut copies = copies();
            copies.push_front((version, Arc::clone(&copy)));
            copies.truncate(COPIES_KEPT);
        }
        Ok(copy)
    }

    /// Only for what quotes nothing of the session.
    pub fn load_unredacted(&self, shelved: &Shelved) -> Result<Session> {
        match &shelved.source {
            Source::Saved(saved) => self.workspace.open_saved((**saved).clone())?.load(&self.workspace),
            Source::Named(capture) => capture.load(&self.workspace),
        }
    }

    pub fn slow(&self) -> Duration {
        self.workspace.slow()
    }

    /// For text that does not come from a redacted copy, such as a label or an error.
    pub fn redact(&self, text: &str) -> String {
        share::text_for_strangers(text, self.rules.clone())
    }
}

pub const NO_SESSIONS: &str = "nothing has been recorded yet; the user can run `mcpsnoop wrap --all`, restart \
                               their client, and make the problem happen again";

/// Whether the session's server was `mcpsnoop mcp-server` itself.
fn is_own(start: &Start) -> bool {
    let mut words = start.command.iter().flat_map(|word| word.split_whitespace());
    words.any(|word| program_name(word).starts_with("mcpsnoop")) && words.any(|word| word == "mcp-server")
}

fn find<'a>(sessions: &'a [Shelved], name: &str) -> Result<&'a Shelved> {
    if let Some(found) =
        sessions.iter().find(|shelved| shelved.start.id == name || is_file_named(shelved, name))
    {
        return Ok(found);
    }
    let has_label = |label: &str| sessions.iter().any(|shelved| shelved.start.label == label);
    let (label, skipped) = lookup::split_label(name, has_label);
    if has_label(label) {
        let mut own = sessions.iter().filter(|shelved| shelved.start.label == label && shelved.is_real_use());
        return own.nth(skipped).with_context(|| {
            format!("{label} has too few sessions for {name}; list_sessions gives their ids")
        });
    }
    let matching: Vec<_> = sessions.iter().filter(|shelved| shelved.start.id.starts_with(name)).collect();
    if let [only] = matching[..] {
        return Ok(only);
    }
    bail!(
        "{name} names no one session that may be read. Give an id from list_sessions, or one of the labels: {}. \
         A file can be read only if the user has named it, or its folder, on this server's command line",
        labels(sessions)
    )
}

fn is_file_named(shelved: &Shelved, name: &str) -> bool {
    if !shelved.is_named() || name.is_empty() {
        return false;
    }
    let whole = std::path::absolute(&shelved.path).unwrap_or_default();
    let name = name.strip_prefix("~/").or(name.strip_prefix("./")).unwrap_or(name);
    whole.ends_with(name)
}

pub fn labels(sessions: &[Shelved]) -> String {
    let labels: IndexSet<_> =
        sessions.iter().map(|shelved| text::excerpt(&shelved.start.label, 60)).collect();
    text::some_of(labels, LABELS_SHOWN)
}
