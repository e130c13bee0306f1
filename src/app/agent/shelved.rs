//! A session that the model may read, known so far by its first record.

use crate::app::{Capture, Workspace, lookup};
use crate::session::Session;
use crate::store::SavedSession;
use anyhow::Result;
use mcpcap::{Start, Traits};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

#[derive(Clone)]
pub struct Shelved {
    /// The shelf redacts it before it gives it out.
    pub start: Start,
    pub path: PathBuf,
    pub source: Source,
}

#[derive(Clone)]
pub enum Source {
    Saved(Box<SavedSession>),
    /// From a file that the user named.
    Named(Capture),
}

/// Tells whether a file is still as it was.
#[derive(Clone, PartialEq, Eq)]
pub struct Version {
    path: PathBuf,
    pub bytes: u64,
    modified: Option<SystemTime>,
}

impl Version {
    pub fn of(path: &Path) -> Self {
        let metadata = path.metadata().ok();
        Self {
            path: path.to_owned(),
            bytes: metadata.as_ref().map_or(0, |metadata| metadata.len()),
            modified: metadata.and_then(|metadata| metadata.modified().ok()),
        }
    }
}

impl Shelved {
    pub fn version(&self) -> Version {
        Version::of(&self.path)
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

    /// With all its secrets, so it must not leave the shelf.
    pub fn load(&self, workspace: &Workspace) -> Result<Session> {
        match &self.source {
            Source::Saved(saved) => workspace.open_saved((**saved).clone())?.load(workspace),
            Source::Named(capture) => capture.load(workspace),
        }
    }
}
