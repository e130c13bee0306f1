//! Opening captures for a viewer.

use super::{Capture, CaptureName, Redaction, Workspace};
use crate::source::Source;
use anyhow::{Context, Result};

/// How many sessions of one log are opened, since each holds a file open.
const LOG_SESSION_LIMIT: usize = 200;

/// Every session that these names stand for, under the redaction that the user gave for this once.
pub fn captures(workspace: &Workspace, names: &[CaptureName], redaction: &Redaction) -> Result<Vec<Capture>> {
    let mut captures = Vec::new();
    for name in names {
        for capture in workspace.find_up_to(LOG_SESSION_LIMIT, name)? {
            let capture = capture.redacted(redaction.given.clone(), workspace)?;
            // What is no capture is refused now, before the viewer takes over the screen.
            Source::new(capture.file.clone()).next_update().with_context(|| capture.name())?;
            captures.push(capture);
        }
    }
    Ok(captures)
}
