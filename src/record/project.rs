//! What `.mcpsnoop.toml` changes about a recording.

use super::destination::Destination;
use super::recording::Recording;
use crate::store::project::{FILE_NAME, ProjectFile};
use crate::{files, store};
use anyhow::{Context, Result, ensure};
use std::path::{Component, Path, PathBuf};

/// Adds the file's choices to those of the flags, which come first. Returns what the user should hear of.
///
/// A file that cannot be read is an error, since it may hold a redaction rule that the user counts on.
pub fn apply(folder: &Path, recording: &mut Recording) -> Result<Option<String>> {
    let file = match ProjectFile::load(folder) {
        Ok(file) => file,
        Err(_) if recording.redaction.ignores_settings => return Ok(None),
        Err(error) => return Err(error),
    };
    if !recording.redaction.ignores_settings {
        recording.redaction.given = recording.redaction.given.clone().and(file.rules);
    }
    if recording.label.is_none() {
        recording.label = file.label;
    }
    if !matches!(recording.destination, Destination::Sessions) {
        return Ok(None);
    }
    if file.no_trace {
        recording.destination = Destination::Nowhere;
        return Ok(Some(format!("{FILE_NAME} sets no-trace, so this session is not saved")));
    }
    let Some(written) = file.trace_file else { return Ok(None) };
    match prepare_trace_file(folder, &written) {
        Ok(path) => {
            recording.destination = Destination::File(path);
            Ok(None)
        }
        Err(error) => Ok(Some(format!(
            "recording to the state folder, and not to the trace-file of {FILE_NAME}: {error:#}"
        ))),
    }
}

/// Makes the folders that are missing, once it is sure that they are inside `folder`.
fn prepare_trace_file(folder: &Path, written: &Path) -> Result<PathBuf> {
    const OUTSIDE: &str = "it is outside the working folder";

    ensure!(!written.components().any(|part| part == Component::ParentDir), OUTSIDE);
    ensure!(!written.starts_with("~"), OUTSIDE);
    let path = folder.join(written);
    // A link on the way may lead anywhere, so the part that exists is resolved.
    let existing = path.ancestors().find(|part| part.symlink_metadata().is_ok()).context(OUTSIDE)?;
    ensure!(existing.canonicalize()?.starts_with(folder.canonicalize()?), OUTSIDE);
    if existing == path {
        // It is about to be renamed.
        ensure!(store::holds_recording(&path), "another kind of file has that name");
    } else if let Some(parent) = path.parent() {
        files::create_private_folder(parent)?;
    }
    Ok(path)
}
