//! Pointers, which list a capture in the sessions folder when `-w` has put it elsewhere.
//!
//! A later session with the same `-w` moves the earlier capture aside to a numbered name, so a
//! pointer's path may hold another session by the time that it is followed.

use super::Store;
use super::entry::EntryKind;
use super::start::start_of;
use crate::files;
use mcpcap::Start;
use std::collections::HashMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

impl Store {
    /// Does nothing for a capture in the sessions folder, which is listed without a pointer.
    pub fn add_pointer(&self, id: &str, capture: &Path) -> io::Result<()> {
        let has_capture_name = EntryKind::of(capture) == Some(EntryKind::Capture);
        let capture = std::path::absolute(capture)?;
        // Only the folder is resolved, since the capture itself may have been moved aside already.
        let folder = capture.parent().unwrap_or(&capture).canonicalize()?;
        if has_capture_name && folder == self.sessions_folder().canonicalize()? {
            return Ok(());
        }
        let mut pointer = files::create_private(&self.pointer_path(id))?;
        pointer.write_all(capture.to_string_lossy().as_bytes())
    }
}

/// The capture that a pointer leads to.
pub(super) struct Target {
    pub start: Start,
    pub path: PathBuf,
}

/// Follows pointers. It searches the numbered names of a path only once, however many pointers hold it.
#[derive(Default)]
pub(super) struct Resolver {
    /// For each `-w` path, the captures that were moved aside from it, by session id.
    moved_aside: HashMap<PathBuf, HashMap<String, Target>>,
}

impl Resolver {
    pub(super) fn resolve(&mut self, pointer: &Path) -> Option<Target> {
        let id = pointer.file_stem()?.to_string_lossy();
        let path = PathBuf::from(fs::read_to_string(pointer).ok()?);
        if let Some(start) = start_of(&path)
            && start.id == id
        {
            return Some(Target { start, path });
        }
        let moved = self.moved_aside.entry(path).or_insert_with_key(|path| moved_aside_from(path));
        moved.remove(id.as_ref())
    }
}

fn moved_aside_from(original: &Path) -> HashMap<String, Target> {
    let mut by_id = HashMap::new();
    for path in files::rotated_copies(original) {
        if let Some(start) = start_of(&path) {
            by_id.insert(start.id.clone(), Target { start, path });
        }
    }
    by_id
}
