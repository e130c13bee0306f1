//! A capture that has been found, and the ways to load it.

use super::{Analysis, Workspace};
use crate::redact::Rules;
use crate::session::{Loader, Session, State};
use crate::share;
use crate::source::CaptureFile;
use crate::store;
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};

/// An open capture. [`Workspace::find`] gives one for a name.
#[derive(Clone)]
pub struct Capture {
    /// `-` for stdin, and empty for a snapshot.
    pub(super) path: PathBuf,
    pub(super) file: CaptureFile,
    /// The words that name it in a command, if its session's id would not do.
    pub(super) command_name: Option<String>,
    /// Whether to read a pipe or a live feed only as far as it has come, and not to its end.
    pub(super) is_snapshot: bool,
}

impl Capture {
    /// The capture of a session that is on show. A job loads that for itself, so that the session
    /// can go on growing meanwhile.
    pub fn snapshot_of(session: &Session) -> Self {
        Self {
            path: PathBuf::new(),
            file: session.file().clone(),
            command_name: session.given_name.clone(),
            is_snapshot: true,
        }
    }

    pub fn of_file(file: CaptureFile) -> Self {
        Self { path: PathBuf::new(), file, command_name: None, is_snapshot: false }
    }

    /// For messages.
    pub fn name(&self) -> String {
        match self.path.to_str() {
            Some("-") => "stdin".to_owned(),
            Some("") => "the session".to_owned(),
            _ => self.path.display().to_string(),
        }
    }

    /// `None` if its first record cannot be read yet.
    pub(super) fn label(&self) -> Option<String> {
        let (start, _) = store::read_start(&mut self.file.sequential())?;
        Some(start.label)
    }

    /// Loads the session, and warns of any damage to the file.
    pub fn analyze(&self, workspace: &Workspace) -> Result<Analysis> {
        Ok(workspace.analysis_of(self.load(workspace)?.into()))
    }

    pub(super) fn load(&self, workspace: &Workspace) -> Result<Session> {
        let file = self.file.clone();
        let loaded = if self.is_snapshot { Session::load_so_far(file) } else { Session::load(file) };
        self.finish_loading(loaded, workspace)
    }

    /// Loads only as much of a large capture as one frame needs.
    pub(super) fn load_around(&self, frame_number: u64, workspace: &Workspace) -> Result<Session> {
        self.finish_loading(Session::load_around(self.file.clone(), frame_number), workspace)
    }

    fn finish_loading(&self, loaded: Result<Session>, workspace: &Workspace) -> Result<Session> {
        let mut session = loaded.with_context(|| self.name())?;
        session.given_name.clone_from(&self.command_name);
        for loss in &session.losses {
            workspace.warn(loss);
        }
        Ok(session)
    }

    /// Shows the session to `look` until it has ended, and calls `wait` between two looks.
    pub(super) fn follow(
        &self,
        workspace: &Workspace,
        wait: impl Fn(),
        mut look: impl FnMut(&Analysis) -> Result<()>,
    ) -> Result<()> {
        let mut loader = Loader::new(self.file.clone());
        let mut warnings_given = 0;
        loop {
            loader.catch_up().with_context(|| self.name())?;
            let session = loader.session();
            for loss in session.losses.iter().skip(warnings_given) {
                workspace.warn(loss);
                warnings_given += 1;
            }
            let is_live = session.state == State::Live;
            look(&workspace.analysis_of(session))?;
            if !is_live {
                return Ok(());
            }
            wait();
        }
    }

    /// A temporary copy under these rules, if there are any.
    pub(super) fn redacted(&self, rules: Rules, workspace: &Workspace) -> Result<Self> {
        if rules.is_empty() {
            return Ok(self.clone());
        }
        let session = self.load(workspace)?;
        let progress = workspace.progress("redacting", share::steps(&session));
        Ok(Self { file: share::redacted(&session, rules, &progress)?, ..self.clone() })
    }

    /// Fails if writing to `output` would destroy this capture, or another one that is being recorded.
    pub(super) fn check_overwrite(&self, output: &Path) -> Result<()> {
        store::check_overwrite(&self.path, output)
    }
}
