//! Saying what is wrong with the user's whole setup.

use super::Workspace;
use super::baselines::BaselineFile;
use super::checker::Checker;
use super::wrap::{self, Search};
use crate::analysis::check::{CheckedSession, Unchecked};
use crate::analysis::doctor::{self, Lookup, Report, Setup};
use crate::analysis::toolset::{Baseline, Toolset};
use crate::clients::ConfigFile;
use crate::files::{self, short_path};
use crate::store::Entry;
use anyhow::{Result, anyhow, ensure};
use foldhash::HashSet;
use std::env;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

#[derive(Clone)]
pub struct Request {
    /// Only the sessions that were active within this time count.
    pub since: Duration,
    pub search: Search,
}

impl Default for Request {
    fn default() -> Self {
        Self { since: Duration::from_hours(7 * 24), search: Search::default() }
    }
}

pub fn run(workspace: &Workspace, request: &Request, cancelled: &AtomicBool) -> Result<Report> {
    let mut setup = Setup {
        configs: Vec::new(),
        broken_configs: Vec::new(),
        broken_settings: workspace.strict_settings().err().map(|error| format!("{error:#}")),
        unchecked: Vec::new(),
        client: request.search.client,
        since: request.since,
        directory: env::current_dir()?,
        state_folder: workspace.store()?.root().to_owned(),
    };
    for file in config_files(&request.search)? {
        match file.clone().load() {
            Ok(config) => setup.configs.push(config),
            Err(error) => setup.broken_configs.push((file, error.root_cause().to_string())),
        }
    }
    let mut checker = Checker::new(workspace)?;
    let sessions = recent_sessions(workspace, &mut checker, &mut setup, cancelled)?;
    doctor::examine(&setup, sessions, &mut StateFolder { workspace, checker })
}

fn config_files(search: &Search) -> Result<Vec<ConfigFile>> {
    let mut files = wrap::sources(search)?;
    if let Some(path) = &search.config {
        ensure!(!path.is_dir(), "{}: it is a folder, not a config", path.display());
        ensure!(path.exists(), "{}: no such file", path.display());
        // One that is not among the clients' usual files.
        if files[0].path == *path {
            files[0] = ConfigFile::recognise(path, files[0].client);
        }
    }
    Ok(files)
}

fn recent_sessions(
    workspace: &Workspace,
    checker: &mut Checker<'_>,
    setup: &mut Setup,
    cancelled: &AtomicBool,
) -> Result<Vec<CheckedSession>> {
    let mut entries = workspace.store()?.entries()?;
    entries.retain(|entry| entry.age() <= setup.since);
    let progress = workspace.progress("checking", entries.len());
    let mut ids = HashSet::default();
    let mut sessions = Vec::new();
    for entry in &entries {
        ensure!(!cancelled.load(Ordering::Relaxed), "it was cancelled");
        progress.advance(1);
        let checked = sessions_in(entry, checker).unwrap_or_else(|error| {
            setup.unchecked.push(Unchecked::unreadable(&error));
            Vec::new()
        });
        for mut session in checked.into_iter().filter(|session| !session.profile.start.is_own_client) {
            // A copy of a capture has the id of its original.
            if !ids.insert(session.profile.id().to_owned()) {
                session.rename(&entry.path.display().to_string());
            }
            sessions.push(session);
        }
    }
    Ok(sessions)
}

fn sessions_in(entry: &Entry, checker: &mut Checker<'_>) -> Result<Vec<CheckedSession>> {
    if let Some(sessions) = checker.cached(&entry.path) {
        return Ok(sessions);
    }
    let sessions = checker.check(&entry.path)?;
    if sessions.is_empty() && !entry.is_pointer() && !files::is_live(&entry.path) {
        return Err(anyhow!("{}: it holds no session", short_path(&entry.path)));
    }
    Ok(sessions)
}

struct StateFolder<'a> {
    workspace: &'a Workspace,
    checker: Checker<'a>,
}

impl Lookup for StateFolder<'_> {
    fn tokens(&mut self, tools: &Toolset) -> Result<Vec<usize>> {
        self.checker.tokens(tools)
    }

    fn baseline(&mut self, label: &str) -> Result<Option<Baseline>> {
        BaselineFile::of(self.workspace, None, label)?.load()
    }
}
