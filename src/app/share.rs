//! Making a copy of a capture that is fit for a public bug report.

pub use crate::share::{Report, SharedCopy, has_copy_extension};

use super::{Capture, Redaction, Workspace};
use crate::query::Query;
use crate::redact::Rules;
use crate::share::{self, Options};
use anyhow::{Result, ensure};
use std::path::Path;

#[derive(Default)]
pub struct Request {
    pub query: Query,
    /// Credentials and the home folder are removed whatever this says.
    pub redaction: Redaction,
    pub comment: Option<String>,
    /// Also drop the values of all arguments and results, and the text of stderr.
    pub structure_only: bool,
}

pub fn to_file(workspace: &Workspace, capture: &Capture, request: &Request, path: &Path) -> Result<Report> {
    ensure!(
        path.extension().is_none() || has_copy_extension(path),
        "a copy's name ends in .mcpcap or .zip; `mcpsnoop export` writes other formats"
    );
    capture.check_overwrite(path)?;
    let mut shared = copy(workspace, capture, request)?;
    shared.save(path)?;
    Ok(shared.report)
}

/// The copy, in a temporary file.
pub fn copy(workspace: &Workspace, capture: &Capture, request: &Request) -> Result<SharedCopy> {
    let mut rules = workspace.redaction_rules(request.redaction.clone())?;
    rules.structure_only = request.structure_only;
    let options = Options { rules, comment: request.comment.clone() };
    let analysis = capture.analyze(workspace)?;
    let progress = workspace.progress("redacting", share::steps(&analysis.session));
    let shared = SharedCopy::of(&analysis.filter(&request.query)?, options, &progress)?;
    drop(progress);

    // A rule with a typing error would leave in what the user meant to remove.
    let own_rules = Rules { secrets: false, ..request.redaction.given.clone() };
    if !own_rules.is_empty() && !request.structure_only && !shared.report.has_requested_removals() {
        workspace.warn("your --redact rules removed nothing");
    }
    Ok(shared)
}
