//! Chooses finished sessions to delete, by their age and by the folder's size.

use super::entry::{Entry, EntryKind};
use super::saved::{EntryReader, SavedSession};
use super::settings::{Age, Parsed, Retention, Size};
use super::start::start_of;
use super::{Store, cache};
use crate::files;
use anyhow::{Context, Result};
use std::time::Duration;
use std::{fs, io};

/// Nothing marks a log as live, so it counts as finished once it has gone unwritten for this long.
const LOG_FINISHED_AFTER: Duration = Duration::from_secs(24 * 3600);
/// A new capture is empty for a moment before its recorder locks it.
const EMPTY_FINISHED_AFTER: Duration = Duration::from_secs(60);

pub struct Pruning {
    /// The files to delete, oldest first.
    pub to_delete: Vec<Entry>,
    /// The folder's size without them.
    pub bytes_left: u64,
}

impl Store {
    /// A session's age counts from its last write.
    pub fn plan_pruning(&self, retention: &Retention) -> Result<Pruning> {
        let entries = self.entries()?;
        let mut bytes_left: u64 = entries.iter().map(|entry| entry.bytes).sum();
        let mut to_delete = Vec::new();
        for entry in entries.into_iter().rev() {
            let is_too_old = retention.older_than.is_some_and(|Parsed(Age(limit))| entry.age() > limit);
            let is_over_size = retention.max_size.is_some_and(|Parsed(Size(limit))| bytes_left > limit);
            let frees_space = entry.kind != EntryKind::Pointer;
            let is_unwanted = is_too_old || (is_over_size && frees_space);
            if is_unwanted && is_finished(&entry) && !is_named_by_user(&entry) {
                bytes_left -= entry.bytes;
                to_delete.push(entry);
            }
        }
        Ok(Pruning { to_delete, bytes_left })
    }
}

impl Pruning {
    /// Deletes the files, and returns those that it deleted.
    pub fn execute(mut self) -> Result<Vec<Entry>> {
        // A live feed may have resumed since the plan was made.
        self.to_delete.retain(is_finished);
        for entry in &self.to_delete {
            cache::forget(&entry.path);
            if let Err(error) = fs::remove_file(&entry.path)
                && error.kind() != io::ErrorKind::NotFound
            {
                return Err(error).with_context(|| format!("cannot delete {}", entry.path.display()));
            }
        }
        Ok(self.to_delete)
    }
}

fn is_finished(entry: &Entry) -> bool {
    match entry.kind {
        EntryKind::Capture => {
            let may_be_starting = entry.bytes == 0 && entry.age() <= EMPTY_FINISHED_AFTER;
            !may_be_starting && !files::is_live(&entry.path)
        }
        EntryKind::Pointer => !EntryReader::default().read(&entry.path).iter().any(SavedSession::is_live),
        EntryKind::Log => entry.age() > LOG_FINISHED_AFTER,
    }
}

/// A capture that is not named after its id was put in the folder by the user.
fn is_named_by_user(entry: &Entry) -> bool {
    let Some(start) = start_of(&entry.path) else { return false };
    entry.path.file_stem() != Some(start.id.as_ref())
}
