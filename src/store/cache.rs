//! The `cache` folder, which holds only what can be worked out again from the sessions.

use super::Store;
use crate::files;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

const CHECKS: &str = "cache/checks";

#[derive(Clone, Copy)]
pub enum CacheKey<'a> {
    /// The check of the sessions in this file of the sessions folder.
    Check(&'a Path),
    /// A set of tools, by its fingerprint, and what each of them costs.
    Tools(u64),
    Tokens(u64),
}

impl Store {
    /// `None` if it is missing or damaged.
    pub fn cached<T: DeserializeOwned>(&self, key: CacheKey<'_>) -> Option<T> {
        let bytes = fs::read(path_of(&self.root, key)).ok()?;
        serde_json::from_slice(&bytes).ok()
    }

    /// Forgets the sessions whose files have been deleted by other means than ours.
    pub fn sweep_cache(&self) {
        let Ok(checks) = fs::read_dir(self.root.join(CHECKS)) else { return };
        for check in checks.flatten() {
            let entry = self.sessions_folder().join(check.file_name()).with_extension("");
            if !entry.exists() {
                forget(&entry);
            }
        }
    }

    /// A folder that cannot be written only makes the next run slower.
    pub fn cache(&self, key: CacheKey<'_>, value: &impl Serialize) {
        let _ = write(&path_of(&self.root, key), value);
    }
}

fn path_of(root: &Path, key: CacheKey<'_>) -> PathBuf {
    match key {
        CacheKey::Check(entry) => {
            root.join(CHECKS).join(entry.file_name().unwrap_or_default()).with_added_extension("json")
        }
        CacheKey::Tools(fingerprint) => tools_folder(root).join(format!("{fingerprint:016x}.json")),
        CacheKey::Tokens(fingerprint) => tools_folder(root).join(format!("{fingerprint:016x}.tokens.json")),
    }
}

fn tools_folder(root: &Path) -> PathBuf {
    root.join("cache/tools")
}

/// Does not wait for the disk, since a file that a crash has torn is simply not used.
fn write(path: &Path, value: &impl Serialize) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    files::create_private_folder(folder)?;
    let mut draft = NamedTempFile::new_in(folder)?;
    draft.write_all(&serde_json::to_vec(value)?)?;
    draft.persist(path)?;
    Ok(())
}

/// For a file of the sessions folder that is being deleted, whose text must not live on here. Other sessions
/// may share its tools, and checking one of them brings those back.
pub(super) fn forget(entry: &Path) {
    let Some(root) = entry.ancestors().nth(2) else { return };
    if fs::remove_file(path_of(root, CacheKey::Check(entry))).is_ok() {
        let _ = fs::remove_dir_all(tools_folder(root));
    }
}
