//! Showing, accepting and forgetting changes to a server's tools.

use super::baselines::BaselineFile;
use super::{CaptureName, Workspace};
use crate::analysis::Verdict;
use crate::analysis::toolset::{ToolChange, Toolset};
use crate::text::units;
use anyhow::{Result, ensure};
use mcpcap::Traits;
use serde::Serialize;
use std::path::PathBuf;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Show,
    Accept,
    Reset,
}

pub struct Request {
    pub capture: CaptureName,
    pub action: Action,
    /// `None` for `tool-baselines` in the state folder.
    pub folder: Option<PathBuf>,
}

/// The JSON of `baseline --json`.
#[derive(Serialize)]
pub struct Report {
    pub server: String,
    pub path: String,
    pub outcome: Outcome,
    pub changes: Vec<ToolChange>,
    #[serde(skip)]
    pub verdict: Verdict,
    /// What the user may do about the changes.
    #[serde(skip)]
    pub advice: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Created,
    Unchanged,
    Changed,
    Accepted,
    Reset,
}

pub fn run(workspace: &Workspace, request: &Request) -> Result<Report> {
    let session = workspace.find(&request.capture)?.load(workspace)?;
    let label = &session.start.label;
    let file = BaselineFile::of(workspace, request.folder.as_deref(), label)?;
    if request.action == Action::Reset {
        let headline = if file.remove()? { "Forgot the baseline of" } else { "There was no baseline of" };
        return Ok(report(&file, Outcome::Reset, format!("{headline} {label}"), Vec::new()));
    }

    let tools = Toolset::of(&session);
    ensure!(
        tools.is_whole,
        "the session holds no whole list of tools; name one in which the client listed them"
    );
    ensure!(
        !session.start.traits.contains(Traits::STRUCTURE_ONLY),
        "this copy keeps only the structure of messages"
    );
    let count = units::count(tools.len(), "tool");
    if request.action == Action::Accept {
        // Accepting is also the way to replace a file that is damaged.
        let changes = file.load().ok().flatten().map(|baseline| baseline.changes_in(&tools));
        file.save(&tools)?;
        let headline = format!("Accepted the {count} of {label} as its baseline");
        return Ok(report(&file, Outcome::Accepted, headline, changes.unwrap_or_default()));
    }
    let Some(baseline) = file.load()? else {
        file.save(&tools)?;
        let headline = format!("Saved the {count} of {label} as its first baseline");
        return Ok(report(&file, Outcome::Created, headline, Vec::new()));
    };
    let changes = baseline.changes_in(&tools);
    if changes.is_empty() {
        return Ok(report(
            &file,
            Outcome::Unchanged,
            format!("No drift: {label} matches its baseline"),
            changes,
        ));
    }
    let headline =
        format!("Drift: {label} differs from its baseline in {}", units::count(changes.len(), "tool"));
    let advice = Some(baseline.advice(&session.command_name()));
    Ok(Report { advice, ..report(&file, Outcome::Changed, headline, changes) })
}

fn report(file: &BaselineFile, outcome: Outcome, headline: String, changes: Vec<ToolChange>) -> Report {
    let verdict = match outcome {
        Outcome::Changed => Verdict::Failed { headline },
        _ => Verdict::Passed { headline, has_warnings: false },
    };
    let path = file.path.display().to_string();
    Report { server: file.label.clone(), path, outcome, changes, verdict, advice: None }
}
