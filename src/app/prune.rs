//! Removing old sessions. [`plan`] says what would go, and [`Pruning::execute`] removes it.

pub use crate::store::Entry;
pub use crate::store::prune::Pruning;
pub use crate::store::settings::{Age, Size};

use super::Workspace;
use crate::store::EntryReader;
use crate::store::settings::{Parsed, Retention};
use anyhow::{Result, ensure};

/// With neither limit, those of the settings apply.
pub fn plan(workspace: &Workspace, older_than: Option<Age>, max_size: Option<Size>) -> Result<Pruning> {
    let retention = if older_than.is_none() && max_size.is_none() {
        workspace.strict_settings()?.retention
    } else {
        Retention { older_than: older_than.map(Parsed), max_size: max_size.map(Parsed), keep_free: None }
    };
    ensure!(retention.has_limit(), "say what to remove, with --older-than 30d or --max-size 2gb");
    let store = workspace.store()?;
    store.sweep_cache();
    store.plan_pruning(&retention)
}

/// The label of the session in a file, if it can be read.
pub fn label_of(entry: &Entry) -> Option<String> {
    let saved = EntryReader::default().read(&entry.path).pop()?;
    Some(saved.start.label)
}
