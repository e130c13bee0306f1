//! Comparing two sessions.

use super::{CaptureName, Workspace};
use crate::analysis::diff::{Diff, Options, Sides};
use crate::session::Session;
use anyhow::Result;

pub struct Compared {
    pub before: Session,
    pub after: Session,
    pub diff: Diff,
}

impl Compared {
    pub fn sessions(&self) -> Sides<&Session> {
        Sides { before: &self.before, after: &self.after }
    }
}

pub fn run(workspace: &Workspace, names: Sides<&CaptureName>, options: &Options) -> Result<Compared> {
    let before = workspace.find(names.before)?.load(workspace)?;
    let after = workspace.find(names.after)?.load(workspace)?;
    let progress = workspace.progress("comparing", before.calls().len() + after.calls().len());
    let diff = Diff::of(Sides { before: &before, after: &after }, options, &progress)?;
    Ok(Compared { before, after, diff })
}
