//! Files that appear whole or not at all.

use anyhow::{Context, Result, anyhow};
use std::fs::{self, File};
use std::path::Path;

/// Has `write` fill a temporary file, which then takes the place of `path`. A link is followed, and
/// a file keeps its mode and owner.
pub fn replace<T>(path: &Path, write: impl FnOnce(&File) -> Result<T>) -> Result<T> {
    let cannot = || format!("cannot write {}", path.display());
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return write(&File::options().write(true).open(path).with_context(cannot)?);
    }
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path)).with_context(cannot)?;
    let draft = tempfile::Builder::new().prefix(".mcpsnoop-").tempfile_in(target.parent().unwrap_or(&target));
    // The error would name the temporary file.
    let draft = draft.map_err(|error| match error.kind() {
        std::io::ErrorKind::NotFound => anyhow!("its folder does not exist"),
        kind => anyhow!(kind),
    });
    let draft = draft.with_context(cannot)?;
    let written = write(draft.as_file())?;
    if let Some(existing) = existing {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            let _ = fchown(draft.as_file(), Some(existing.uid()), Some(existing.gid()));
        }
        draft.as_file().set_permissions(existing.permissions()).with_context(cannot)?;
    }
    draft.as_file().sync_all().with_context(cannot)?;
    draft.persist(&target).map_err(|failure| failure.error).with_context(cannot)?;
    Ok(written)
}
