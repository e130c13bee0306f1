//! The built-in client and server.

pub use crate::demo::LABEL;
pub use crate::demo::server::serve;

use super::Workspace;
use crate::demo;
use anyhow::Result;
use std::path::Path;

/// Plays the whole demo at once, into a file.
pub fn record(workspace: &Workspace, file: &Path) -> Result<()> {
    demo::record(workspace.given_home(), file)
}

/// Plays the demo slowly into the state folder, for a viewer to watch.
pub fn start_in_background(workspace: &Workspace) -> Result<()> {
    demo::start_in_background(workspace.given_home())
}
