//! Where a capture goes.

use crate::files;
use crate::store::{NoStore, Store};
use anyhow::{Context, Result, ensure};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, Default)]
pub enum Destination {
    /// The state folder.
    #[default]
    Sessions,
    File(PathBuf),
    /// A file without a name, which only a live viewer gets to see.
    Nowhere,
}

impl Destination {
    /// A folder on the disk that the capture is on. `None` if it goes to a pipe or a device.
    pub(super) fn folder(&self, store: Option<&Store>) -> Option<PathBuf> {
        match self {
            Self::Sessions => store.map(Store::sessions_folder),
            Self::File(path) => folder_of_file(path),
            Self::Nowhere => Some(temporary_folder(store)),
        }
    }

    pub(super) fn open(&self, store: Result<Store, NoStore>, id: &str) -> Result<File> {
        match self {
            Self::Sessions => {
                let store = store?;
                store.create()?;
                let path = store.capture_path(id);
                files::create_live(&path).with_context(|| format!("cannot create {}", path.display()))
            }
            Self::File(path) => {
                open_named(path, store.ok(), id).with_context(|| format!("cannot write {}", path.display()))
            }
            Self::Nowhere => {
                let folder = temporary_folder(store.as_ref().ok());
                tempfile::tempfile_in(folder).context("cannot create a temporary file")
            }
        }
    }
}

fn folder_of_file(path: &Path) -> Option<PathBuf> {
    let path = path.canonicalize().ok()?;
    if !path.is_file() {
        return None;
    }
    path.parent().map(Path::to_owned)
}

/// Prefers the state folder, which is on disk. The system's temporary folder may be in memory.
fn temporary_folder(store: Option<&Store>) -> PathBuf {
    match store {
        Some(store) if store.root().is_dir() => store.root().to_owned(),
        _ => std::env::temp_dir(),
    }
}

/// Opens the path that the user chose, which may be a pipe or a device.
fn open_named(path: &Path, store: Option<Store>, id: &str) -> Result<File> {
    if let Ok(existing) = fs::metadata(path) {
        ensure!(!carries_traffic(&existing), "it is one of the shim's own standard streams");
        if !existing.is_file() {
            return Ok(File::options().write(true).open(path)?);
        }
    }
    let file = files::create_live_rotating(path)?;
    // The pointer only makes the capture show in lists, so failing to add it is harmless.
    if let Some(store) = store
        && store.create().is_ok()
    {
        let _ = store.add_pointer(id, path);
    }
    Ok(file)
}

/// True if writing to `target` would mix the capture into our stdin, stdout or stderr.
#[cfg(unix)]
fn carries_traffic(target: &fs::Metadata) -> bool {
    use rustix::stdio::{stderr, stdin, stdout};
    use std::os::unix::fs::{FileTypeExt, MetadataExt};

    // A terminal or /dev/null can be shared.
    if target.file_type().is_char_device() {
        return false;
    }
    for stream in [stdin(), stdout(), stderr()] {
        if let Ok(duplicate) = rustix::io::dup(stream)
            && let Ok(metadata) = File::from(duplicate).metadata()
            && metadata.dev() == target.dev()
            && metadata.ino() == target.ino()
        {
            return true;
        }
    }
    false
}

#[cfg(windows)]
fn carries_traffic(_: &fs::Metadata) -> bool {
    false
}
