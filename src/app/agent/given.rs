//! The sessions in the files and folders that the user named.

use super::shelved::{Shelved, Source, Version};
use crate::app::selection::files_in;
use crate::app::{CaptureName, Workspace};
use crate::store;
use anyhow::{Context, Result, ensure};
use foldhash::HashMap;
use std::path::{Path, PathBuf};

pub struct Given {
    paths: Vec<PathBuf>,
    /// A HAR is converted as it is opened, which is too slow to do for each question.
    opened: HashMap<PathBuf, (Version, Result<Vec<Shelved>>)>,
}

impl Given {
    /// A bad file is refused now, while the user is there to read the error.
    pub fn new(workspace: &Workspace, paths: Vec<PathBuf>) -> Result<Self> {
        let mut opened = HashMap::default();
        for path in &paths {
            ensure!(path.is_file() || path.is_dir(), "{}: no such file or folder", path.display());
            if path.is_file() {
                opened.insert(path.clone(), (Version::of(path), Ok(sessions_in(workspace, path)?)));
            }
        }
        Ok(Self { paths, opened })
    }

    /// Catches up with the files that have come, gone or changed.
    pub fn refresh(&mut self, workspace: &Workspace) {
        let mut earlier = std::mem::take(&mut self.opened);
        for path in self.paths.iter().flat_map(|path| files_at(path)) {
            let version = Version::of(&path);
            let known = earlier.remove(&path).filter(|(known, _)| *known == version);
            let entry = known.unwrap_or_else(|| (version, sessions_in(workspace, &path)));
            self.opened.insert(path, entry);
        }
    }

    pub fn sessions(&self) -> impl Iterator<Item = &Shelved> {
        self.opened.values().filter_map(|(_, sessions)| sessions.as_ref().ok()).flatten()
    }

    /// Why some files could not be read.
    pub fn errors(&self) -> impl Iterator<Item = &anyhow::Error> {
        self.opened.values().filter_map(|(_, sessions)| sessions.as_ref().err())
    }
}

fn files_at(path: &Path) -> Vec<PathBuf> {
    if path.is_file() {
        return vec![path.to_owned()];
    }
    let mut files = Vec::new();
    for extension in ["mcpcap", "har"] {
        files.extend(files_in(path, extension).unwrap_or_default());
    }
    // A link could lead out of the folder.
    files.retain(|file| !file.is_symlink());
    files
}

fn sessions_in(workspace: &Workspace, path: &Path) -> Result<Vec<Shelved>> {
    // With its whole path, a file is never taken for a label or for stdin.
    let name = CaptureName::from(std::path::absolute(path)?);
    let mut sessions = Vec::new();
    for capture in workspace.find_up_to(usize::MAX, &name)? {
        let read = store::read_start(&mut capture.file.sequential());
        let (start, _) = read.with_context(|| format!("{}: it holds no session", path.display()))?;
        sessions.push(Shelved { start, path: path.to_owned(), source: Source::Named(capture) });
    }
    Ok(sessions)
}
