//! Checks the sessions of the state folder, and remembers the results of those that have ended.

use super::Workspace;
use crate::analysis::check::{CheckedSession, Expectations, SavedCheck};
use crate::analysis::stats::Tokenizer;
use crate::analysis::toolset::{SharedToolsets, Toolset};
use crate::store::{CacheKey, EntryReader, SavedSession, Store};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

pub(super) struct Checker<'a> {
    /// Silent, since damage to a capture is among its findings.
    workspace: Workspace,
    store: &'a Store,
    /// Another build may have other rules.
    program: Option<FileStamp>,
    toolsets: SharedToolsets,
    reader: EntryReader,
    tokenizer: Option<Tokenizer>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct FileStamp {
    bytes: u64,
    modified: SystemTime,
}

impl FileStamp {
    fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        Some(Self { bytes: metadata.len(), modified: metadata.modified().ok()? })
    }
}

/// The checks of one file's sessions, with all that they depend on.
#[derive(Serialize, Deserialize)]
struct CachedChecks {
    program: FileStamp,
    slow: Duration,
    /// That of `--home`, which the commands in its fixes repeat.
    home: Option<PathBuf>,
    /// For a pointer, the capture that it led to.
    elsewhere: Option<PathBuf>,
    file: FileStamp,
    checks: Vec<SavedCheck>,
}

#[derive(Serialize, Deserialize)]
struct CachedTokens {
    program: Option<FileStamp>,
    counts: Vec<usize>,
}

impl<'a> Checker<'a> {
    pub fn new(workspace: &'a Workspace) -> Result<Self> {
        Ok(Self {
            workspace: workspace.silent(),
            store: workspace.store()?,
            program: std::env::current_exe().ok().and_then(|path| FileStamp::of(&path)),
            toolsets: SharedToolsets::default(),
            reader: EntryReader::default(),
            tokenizer: None,
        })
    }

    /// The sessions in a file of the sessions folder, if they have been checked as they now are.
    pub fn cached(&mut self, entry: &Path) -> Option<Vec<CheckedSession>> {
        let cached: CachedChecks = self.store.cached(CacheKey::Check(entry))?;
        let is_current = Some(cached.program) == self.program
            && cached.slow == self.workspace.slow()
            && cached.home.as_deref() == self.workspace.given_home()
            && Some(cached.file) == FileStamp::of(cached.elsewhere.as_deref().unwrap_or(entry));
        if !is_current {
            return None;
        }
        let mut sessions = Vec::new();
        for mut check in cached.checks {
            check.profile.tools = self.toolset(check.tools)?;
            sessions.push(check.restore());
        }
        Some(sessions)
    }

    fn toolset(&mut self, fingerprint: u64) -> Option<Arc<Toolset>> {
        if let Some(tools) = self.toolsets.get(fingerprint) {
            return Some(tools);
        }
        let mut tools = Arc::new(self.store.cached(CacheKey::Tools(fingerprint))?);
        self.toolsets.share(&mut tools);
        self.toolsets.get(fingerprint)
    }

    /// Reads and checks the sessions in a file of the sessions folder. It may hold none.
    pub fn check(&mut self, entry: &Path) -> Result<Vec<CheckedSession>> {
        let sessions = self.reader.read(entry);
        let Some(first) = sessions.first() else { return Ok(Vec::new()) };
        // Before reading, so that a file which grows meanwhile is not taken to be as it was checked.
        let file = if first.is_live() { None } else { FileStamp::of(&first.path) };
        let elsewhere = first.pointer.is_some().then(|| first.path.clone());

        let mut checks = Vec::new();
        for saved in sessions {
            checks.push(self.check_session(saved)?);
        }
        if let Some(file) = file
            && let Some(program) = self.program
        {
            let home = self.workspace.given_home().map(Path::to_owned);
            let cached = CachedChecks { program, home, slow: self.workspace.slow(), elsewhere, file, checks };
            self.store.cache(CacheKey::Check(entry), &cached);
            checks = cached.checks;
        }
        Ok(checks.into_iter().map(SavedCheck::restore).collect())
    }

    fn check_session(&mut self, saved: SavedSession) -> Result<SavedCheck> {
        let capture = self.workspace.open_saved(saved)?;
        let analysis = capture.analyze(&self.workspace)?;
        let session = &analysis.session;
        let mut checked = CheckedSession::of(session, analysis.timing, &Expectations::default())
            .with_context(|| capture.name())?;
        checked.trace_credentials(session).with_context(|| capture.name())?;

        let mut check = SavedCheck::of(checked);
        if self.toolset(check.tools).is_none() {
            self.store.cache(CacheKey::Tools(check.tools), &*check.profile.tools);
        }
        self.toolsets.share(&mut check.profile.tools);
        Ok(check)
    }

    /// What each tool costs in a model's context, in their order.
    pub fn tokens(&mut self, tools: &Toolset) -> Result<Vec<usize>> {
        let key = CacheKey::Tokens(tools.fingerprint());
        if let Some(CachedTokens { program, counts }) = self.store.cached(key)
            && program == self.program
        {
            return Ok(counts);
        }
        let tokenizer = match &self.tokenizer {
            Some(tokenizer) => tokenizer,
            None => self.tokenizer.insert(Tokenizer::load()?),
        };
        let counts = tools.iter().map(|(_, definition)| tokenizer.count_definition(definition)).collect();
        let cached = CachedTokens { program: self.program, counts };
        self.store.cache(key, &cached);
        Ok(cached.counts)
    }
}
