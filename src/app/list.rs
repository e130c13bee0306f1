//! Listing the saved sessions.

use super::checker::Checker;
use super::{Workspace, lookup};
use crate::analysis::check::{CheckedSession, Gate};
use crate::analysis::stats::Overview;
use crate::source::{CaptureFile, tail};
use crate::store::{self, SavedSession};
use crate::text::units;
use anyhow::Result;
use chrono::{DateTime, Utc};
use indexmap::IndexSet;
use mcpcap::Traits;
use serde::{Serialize, Serializer};
use std::collections::HashMap;
use std::path::PathBuf;

/// A list must come at once, so it checks only this many of the newest sessions, and only small ones. For the
/// others it shows what `doctor` has found.
const CHECKED_SESSIONS: usize = 200;
const CHECKED_SIZE_LIMIT: u64 = 256 << 10;
/// What a capture that cannot be read at all is listed with.
const DAMAGED: &str = "capture-damaged";

pub struct Listing {
    /// Newest first.
    pub sessions: Vec<Listed>,
    /// How many files the folder holds, and their size.
    pub file_count: usize,
    pub bytes: u64,
    pub folder: PathBuf,
    /// What to tell the user if there are no sessions.
    pub advice: String,
}

/// One element of `ls --json`.
#[derive(Serialize)]
pub struct Listed {
    pub id: String,
    pub label: String,
    pub path: String,
    #[serde(serialize_with = "as_rfc3339")]
    pub started: DateTime<Utc>,
    pub frames: u64,
    pub live: bool,
    pub transport: &'static str,
    pub bytes: u64,
    pub replay: bool,
    /// The rules of the findings that would fail `check`, the likeliest cause first. `None` if it has not
    /// been checked.
    pub faults: Option<IndexSet<&'static str>>,
    /// It is part of a log of the Go mcpsnoop.
    #[serde(skip)]
    pub is_logged: bool,
}

fn as_rfc3339<S: Serializer>(time: &DateTime<Utc>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&units::rfc3339(*time))
}

/// The newest `limit` sessions.
pub fn run(workspace: &Workspace, limit: usize) -> Result<Listing> {
    let store = workspace.store()?;
    // Broken settings stop all recording, so this is where a user looks for the reason.
    workspace.settings();
    let entries = store.entries()?;
    let mut faults = Faults { checker: Checker::new(workspace)?, by_file: HashMap::new() };
    let mut sessions = Vec::new();
    for saved in store::sessions(&entries).take(limit) {
        let faults = faults.of(&saved, sessions.len() < CHECKED_SESSIONS);
        sessions.push(Listed { faults, ..describe(saved) });
    }
    Ok(Listing {
        sessions,
        file_count: entries.len(),
        bytes: entries.iter().map(|entry| entry.bytes).sum(),
        folder: store.sessions_folder(),
        advice: lookup::no_sessions_yet(store),
    })
}

struct Faults<'a> {
    checker: Checker<'a>,
    /// A log holds many sessions, which are checked at once.
    by_file: HashMap<PathBuf, Vec<CheckedSession>>,
}

impl Faults<'_> {
    fn of(&mut self, saved: &SavedSession, may_check: bool) -> Option<IndexSet<&'static str>> {
        let entry = saved.entry();
        let is_small = || saved.path.metadata().is_ok_and(|metadata| metadata.len() < CHECKED_SIZE_LIMIT);
        let mut sessions = match self.by_file.remove(entry).or_else(|| self.checker.cached(entry)) {
            Some(sessions) => sessions,
            None if may_check && is_small() => match self.checker.check(entry) {
                Ok(sessions) => sessions,
                Err(_) => return Some(IndexSet::from([DAMAGED])),
            },
            None => return None,
        };
        // A capture whose first record is damaged is listed under a made-up id.
        let index = match saved.logged_frames {
            Some(_) => sessions.iter().position(|checked| checked.profile.id() == saved.start.id)?,
            None => sessions.len().checked_sub(1)?,
        };
        let mut findings = sessions.swap_remove(index).findings;
        if !sessions.is_empty() {
            self.by_file.insert(entry.to_owned(), sessions);
        }
        findings.rank();
        let gate = Gate::default();
        Some(
            findings
                .findings
                .iter()
                .filter(|finding| gate.fails(finding))
                .map(|finding| finding.rule)
                .collect(),
        )
    }
}

fn describe(saved: SavedSession) -> Listed {
    let file = CaptureFile::open(&saved.path).ok();
    let frames = match (saved.logged_frames, &file) {
        (Some(frames), _) => frames,
        (None, Some(file)) => tail::frame_count(file).unwrap_or(0),
        (None, None) => 0,
    };
    Listed {
        path: saved.path.to_string_lossy().into_owned(),
        started: units::wall(saved.start.wall),
        frames,
        live: file.is_some_and(|file| file.is_growing()),
        transport: Overview::transport(&saved.start),
        bytes: saved.path.metadata().map_or(0, |metadata| metadata.len()),
        replay: saved.start.traits.contains(Traits::REPLAY),
        is_logged: saved.logged_frames.is_some(),
        faults: None,
        id: saved.start.id,
        label: saved.start.label,
    }
}
