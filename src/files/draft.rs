//! Atomic writes: a file appears whole or not at all, except where Windows forbids that.

use anyhow::{Context, Result, anyhow, bail};
use std::fs::{self, File, Metadata};
use std::io;
use std::path::Path;
use tempfile::NamedTempFile;

/// Has `write` fill a temporary file, which then takes the place of `path`. A link is followed, and
/// an existing file keeps its mode and owner.
pub fn replace<T>(path: &Path, write: impl FnOnce(&File) -> Result<T>) -> Result<T> {
    let cannot_write = || format!("cannot write {}", path.display());
    let existing = fs::metadata(path).ok();
    // A device or a pipe must be written to, not replaced.
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        let device = File::options().write(true).open(path).with_context(cannot_write)?;
        return write(&device);
    }
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path)).with_context(cannot_write)?;
    let draft = create_beside(&target).with_context(cannot_write)?;
    let result = write(draft.as_file())?;
    if let Some(metadata) = existing {
        copy_owner_and_mode(&metadata, draft.as_file()).with_context(cannot_write)?;
    }
    draft.as_file().sync_all().with_context(cannot_write)?;
    put_in_place(draft, &target).with_context(cannot_write)?;
    Ok(result)
}

fn put_in_place(draft: NamedTempFile, target: &Path) -> Result<()> {
    let Err(failure) = draft.persist(target) else { return Ok(()) };
    // Windows cannot replace a file that another program has open, but it may allow writing to it.
    if cfg!(windows) && failure.error.kind() == io::ErrorKind::PermissionDenied {
        return overwrite(failure.file, target);
    }
    Err(failure.error.into())
}

fn overwrite(draft: NamedTempFile, target: &Path) -> Result<()> {
    let mut content = draft.reopen()?;
    let mut old = File::options().write(true).open(target)?;
    // It is cut only afterwards, so that whoever watches it never finds it empty.
    if let Err(error) = io::copy(&mut content, &mut old).and_then(|length| old.set_len(length)) {
        let (_, kept) = draft.keep()?;
        bail!("{error}; what it should hold is in {}", kept.display());
    }
    Ok(())
}

fn create_beside(target: &Path) -> Result<NamedTempFile> {
    let folder = target.parent().unwrap_or(target);
    // The library's own error would name the temporary file, which means nothing to the user.
    match tempfile::Builder::new().prefix(".mcpsnoop-").tempfile_in(folder) {
        Ok(draft) => Ok(draft),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err(anyhow!("its folder does not exist")),
        Err(error) => Err(anyhow!(error.kind())),
    }
}

fn copy_owner_and_mode(from: &Metadata, to: &File) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away, and the write is worth having anyway.
        let _ = fchown(to, Some(from.uid()), Some(from.gid()));
    }
    to.set_permissions(from.permissions())
}
