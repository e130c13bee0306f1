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
    /// A folder on the disk that the capture is on.
    pub(super) fn folder(&self, store: Option<&Store>) -> Option<PathBuf> {
        match self {
            Self::File(path) => {
                Some(path.canonicalize().ok().filter(|path| path.is_file())?.parent()?.to_owned())
            }
            Self::Sessions => Some(store?.sessions_folder()),
            // The state folder is on disk, where a temporary folder may be in memory.
            Self::Nowhere => store
                .map(|store| store.root().to_owned())
                .filter(|root| root.is_dir())
                .or_else(|| Some(std::env::temp_dir())),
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
            Self::Nowhere => tempfile::tempfile_in(self.folder(store.as_ref().ok()).unwrap_or_default())
                .context("cannot create a temporary file"),
        }
    }
}

fn open_named(path: &Path, store: Option<Store>, id: &str) -> Result<File> {
    if let Ok(existing) = fs::metadata(path) {
        ensure!(!carries_traffic(&existing), "it is one of the shim's own standard streams");
        if !existing.is_file() {
            return Ok(File::options().write(true).open(path)?);
        }
    }
    let file = files::create_live_rotating(path)?;
    // The capture is safe without its pointer, which only makes it show in lists.
    if let Some(store) = store.filter(|store| store.create().is_ok()) {
        let _ = store.add_pointer(id, path);
    }
    Ok(file)
}

#[cfg(unix)]
fn carries_traffic(target: &fs::Metadata) -> bool {
    use rustix::stdio::{stderr, stdin, stdout};
    use std::os::unix::fs::{FileTypeExt, MetadataExt};
    let is_target = |stream| {
        let metadata = rustix::io::dup(stream).ok().and_then(|stream| File::from(stream).metadata().ok());
        metadata.is_some_and(|stream| (stream.dev(), stream.ino()) == (target.dev(), target.ino()))
    };
    !target.file_type().is_char_device() && [stdin(), stdout(), stderr()].into_iter().any(is_target)
}

#[cfg(windows)]
fn carries_traffic(_: &fs::Metadata) -> bool {
    false
}
