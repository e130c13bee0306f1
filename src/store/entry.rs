//! The files of the sessions folder, before they are read.

use super::Store;
use anyhow::{Context, Result};
use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, io};

const CAPTURE: &str = "mcpcap";
const POINTER: &str = "pointer";
const LOG: &str = "jsonl";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum EntryKind {
    /// `<id>.mcpcap`
    Capture,
    /// `<id>.pointer`, which holds the path of a capture that is kept elsewhere.
    Pointer,
    /// A `.jsonl` log of the Go mcpsnoop.
    Log,
}

impl EntryKind {
    pub(super) fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()? {
            CAPTURE => Some(Self::Capture),
            POINTER => Some(Self::Pointer),
            LOG => Some(Self::Log),
            _ => None,
        }
    }
}

/// A file of the sessions folder.
pub struct Entry {
    pub path: PathBuf,
    pub bytes: u64,
    pub modified: SystemTime,
    pub(super) kind: EntryKind,
}

impl Entry {
    fn at(path: PathBuf) -> Option<Self> {
        let kind = EntryKind::of(&path)?;
        let metadata = fs::metadata(&path).ok()?;
        if !metadata.is_file() {
            return None;
        }
        let modified = metadata.modified().ok()?;
        Some(Self { path, bytes: metadata.len(), modified, kind })
    }

    /// Its capture lies elsewhere, and the user may have deleted that.
    pub fn is_pointer(&self) -> bool {
        self.kind == EntryKind::Pointer
    }

    /// The time since its last write.
    pub fn age(&self) -> Duration {
        self.modified.elapsed().unwrap_or_default()
    }
}

impl Store {
    pub fn capture_path(&self, id: &str) -> PathBuf {
        self.sessions_folder().join(id).with_added_extension(CAPTURE)
    }

    pub(super) fn pointer_path(&self, id: &str) -> PathBuf {
        self.capture_path(id).with_extension(POINTER)
    }

    /// The files of the sessions folder, with the last written first.
    pub fn entries(&self) -> Result<Vec<Entry>> {
        let folder = self.sessions_folder();
        let listing = match fs::read_dir(&folder) {
            Ok(listing) => listing,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            Err(error) => return Err(error).with_context(|| format!("cannot list {}", folder.display())),
        };
        let mut entries: Vec<Entry> = listing.flatten().filter_map(|file| Entry::at(file.path())).collect();
        entries.sort_unstable_by_key(|entry| Reverse(entry.modified));
        Ok(entries)
    }
}
