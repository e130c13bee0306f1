//! From what a person calls a capture to its file.

use super::{Capture, Workspace, lookup};

use crate::har::{self, Har};
use crate::source::CaptureFile;
use crate::source::import::{Contents, Conversion, Logged};
use crate::store::{self, SavedSession};
use crate::text::{self, units};
use anyhow::{Context, Result, bail, ensure};
use mcpcap::{Start, Traits};
use std::path::{Path, PathBuf};

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct CaptureName {
    /// A file, `-` for stdin, a session's id or the start of it, or a label. `None` is the newest session.
    pub name: Option<PathBuf>,
    /// Which session of a file that holds several, by its id or label or the start of that. `None` is the
    /// newest.
    pub log_session: Option<String>,
}

impl From<PathBuf> for CaptureName {
    fn from(name: PathBuf) -> Self {
        Self { name: Some(name), log_session: None }
    }
}

/// Which sessions to take from a log that holds several.
#[derive(Clone, Copy)]
pub(super) enum LogSessions {
    Newest,
    All,
}

/// The file that a name stands for.
struct Located {
    path: PathBuf,
    contents: Contents,
    log_session: Option<String>,
    /// It was found in the state folder, and not by its path.
    is_saved: bool,
}

impl Workspace {
    pub fn find(&self, name: &CaptureName) -> Result<Capture> {
        let mut captures = self.find_up_to(1, name)?;
        captures.pop().context("the log holds no session")
    }

    /// Like [`Self::find`], but of a log it gives up to `limit` sessions, newest first.
    pub(super) fn find_up_to(&self, limit: usize, name: &CaptureName) -> Result<Vec<Capture>> {
        self.open_located(&self.locate(name)?, limit)
    }

    pub(super) fn open_saved(&self, saved: SavedSession) -> Result<Capture> {
        let mut captures = self.open_located(&Located::of_saved(saved)?, 1)?;
        captures.pop().context("the log holds no session")
    }

    /// Like [`Self::find`], but of a HAR it gives every server's session. The oldest comes first.
    pub(super) fn find_all(&self, name: &CaptureName, of_log: LogSessions) -> Result<Vec<Capture>> {
        let located = self.locate(name)?;
        let limit = match (&located.contents, of_log) {
            (Contents::Log(..), LogSessions::Newest) => 1,
            _ => usize::MAX,
        };
        let mut captures = self.open_located(&located, limit)?;
        captures.reverse();
        Ok(captures)
    }

    fn open_located(&self, located: &Located, limit: usize) -> Result<Vec<Capture>> {
        match &located.contents {
            Contents::Capture(file) => {
                located.ensure_is_wanted(file)?;
                Ok(vec![self.capture(located, file.clone(), None)])
            }
            Contents::Log(log, sessions) => self.open_log(located, log, sessions, limit),
            Contents::Har(file) => self.open_har(located, file, limit),
        }
    }

    fn open_har(&self, located: &Located, file: &CaptureFile, limit: usize) -> Result<Vec<Capture>> {
        let har = Har::read(file).with_context(|| located.path.display().to_string())?;
        for warning in &har.warnings {
            self.warn(format_args!("{}: {warning}", located.path.display()));
        }
        let starts: Vec<_> = har.servers.iter().map(|server| &server.start).collect();
        let mut captures = Vec::new();
        for index in self.choose_sessions("HAR", &starts, located.log_session.as_deref(), limit)? {
            let id = if starts.len() > 1 { Some(starts[index].id.as_str()) } else { None };
            captures.push(self.capture(located, har::capture_of(&har.servers[index])?, id));
        }
        Ok(captures)
    }

    fn open_log(
        &self,
        located: &Located,
        log: &CaptureFile,
        sessions: &[Logged],
        limit: usize,
    ) -> Result<Vec<Capture>> {
        let starts: Vec<_> = sessions.iter().map(|logged| &logged.start).collect();
        let mut captures = Vec::new();
        for index in self.choose_sessions("log", &starts, located.log_session.as_deref(), limit)? {
            let logged = &sessions[index];
            let conversion = Conversion::new(log.clone(), logged.start.clone())?;
            let file = conversion.capture();
            let warnings = conversion.run()?;
            // They are about the whole log, so once is enough.
            if captures.is_empty() {
                for warning in warnings {
                    self.warn(format_args!("{}: {warning}", located.path.display()));
                }
            }
            let id = if sessions.len() > 1 { Some(logged.start.id.as_str()) } else { None };
            captures.push(self.capture(located, file, id));
        }
        Ok(captures)
    }

    fn locate(&self, name: &CaptureName) -> Result<Located> {
        let Some(path) = &name.name else {
            return match &name.log_session {
                Some(id) => self.locate_saved(id),
                None => Located::of_saved(self.announce(lookup::newest(self.store()?)?)),
            };
        };
        let is_file = path == Path::new("-") || path.exists() && !path.is_dir();
        if !is_file {
            return self.locate_saved(&path.to_string_lossy());
        }
        let contents = open(path);
        // A server's program often has the name of its label, and lies in the working folder.
        if !contents.as_ref().is_ok_and(holds_sessions)
            && let Ok(Some(saved)) = self.saved_named(&path.to_string_lossy())
        {
            return Located::of_saved(saved);
        }
        Ok(Located {
            path: path.clone(),
            contents: contents?,
            log_session: name.log_session.clone(),
            is_saved: false,
        })
    }

    fn locate_saved(&self, name: &str) -> Result<Located> {
        match self.saved_named(name)? {
            Some(saved) => Located::of_saved(saved),
            None if Path::new(name).is_dir() => bail!("{name}: it is a folder, not a capture"),
            None => bail!("{name}: no such file, session id or label; `mcpsnoop ls` lists the sessions"),
        }
    }

    fn saved_named(&self, name: &str) -> Result<Option<SavedSession>> {
        let store = self.store()?;
        if let Some(saved) = lookup::by_exact_id(store, name) {
            return Ok(Some(saved));
        }
        Ok(lookup::by_name(store, name)?.map(|saved| self.announce(saved)))
    }

    /// Tells the user which session was chosen for them.
    fn announce(&self, saved: SavedSession) -> SavedSession {
        let started = units::date_and_time(units::wall(saved.start.wall));
        self.note(format_args!("session {} ({}, {started})", saved.start.id, saved.start.label));
        saved
    }

    /// Gives indexes into `all`, which has the newest first. `kind` says what holds them.
    fn choose_sessions(
        &self,
        kind: &str,
        all: &[&Start],
        wanted: Option<&str>,
        limit: usize,
    ) -> Result<Vec<usize>> {
        let names = text::some_of(all.iter().map(|start| name_of(start)), 8);
        let count = all.len();
        let Some(wanted) = wanted else {
            if count > limit {
                self.note(format_args!(
                    "the {kind} holds {count} sessions, so taking the newest; --session chooses from {names}"
                ));
            }
            return Ok((0..count).take(limit).collect());
        };
        let matching = |is_match: fn(&str, &str) -> bool| -> Vec<usize> {
            let is_wanted = |start: &Start| is_match(&start.id, wanted) || is_match(name_of(start), wanted);
            (0..count).filter(|&index| is_wanted(all[index])).collect()
        };
        let mut chosen = matching(|name, wanted| name == wanted);
        if chosen.is_empty() {
            chosen = matching(|name, wanted| name.starts_with(wanted));
        }
        ensure!(chosen.len() == 1, "--session {wanted} must name one of the {kind}'s sessions: {names}");
        Ok(chosen)
    }

    fn capture(&self, located: &Located, file: CaptureFile, log_session: Option<&str>) -> Capture {
        let mut words = Vec::new();
        if !located.is_saved {
            words.push(located.path.to_string_lossy().into_owned());
            if let Some(id) = log_session {
                words.extend(["--session".to_owned(), id.to_owned()]);
            }
        } else if let Some(home) = self.given_home() {
            let id = located.log_session.clone().or_else(|| session_id(&file)).unwrap_or_default();
            words.extend([id, "--home".to_owned(), home.to_string_lossy().into_owned()]);
        }
        let command_name = if words.is_empty() { None } else { Some(shell_words::join(words)) };
        Capture { path: located.path.clone(), file, command_name, is_snapshot: false }
    }
}

impl Located {
    fn of_saved(saved: SavedSession) -> Result<Self> {
        let contents = open(&saved.path)?;
        let is_in_log = saved.logged_frames.is_some();
        let log_session = is_in_log.then_some(saved.start.id);
        Ok(Self { path: saved.path, contents, log_session, is_saved: true })
    }

    fn ensure_is_wanted(&self, file: &CaptureFile) -> Result<()> {
        if let Some(wanted) = &self.log_session {
            let is_wanted = session_id(file).unwrap_or_default().starts_with(wanted);
            ensure!(is_wanted, "{} holds one session, and that is not {wanted}", self.path.display());
        }
        Ok(())
    }
}

/// A HAR has one session for each server, and ids that mean nothing to the user.
fn name_of(start: &Start) -> &str {
    if start.traits.contains(Traits::HAR) { &start.label } else { &start.id }
}

fn open(path: &Path) -> Result<Contents> {
    Contents::open(path).with_context(|| path.display().to_string())
}

fn holds_sessions(contents: &Contents) -> bool {
    match contents {
        // A pipe's first record may not have come yet.
        Contents::Capture(file) => file.is_spooled() || session_id(file).is_some(),
        Contents::Log(..) | Contents::Har(_) => true,
    }
}

fn session_id(file: &CaptureFile) -> Option<String> {
    let (start, _) = store::read_start(&mut file.sequential())?;
    Some(start.id)
}
