//! Showing, accepting and forgetting changes to a server's tools.

use super::{CaptureName, Workspace};
use crate::analysis::Verdict;
use crate::analysis::toolset::{Baseline, BaselineSource, ToolChange, Toolset};
use crate::files::{self, draft, encoding};
use crate::text::units;
use anyhow::{Context, Result, ensure};
use mcpcap::Traits;
use ring::digest;
use serde::Serialize;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::{fs, io};

const SIZE_LIMIT: u64 = 256 << 20;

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
        return Ok(file.report(Outcome::Reset, format!("{headline} {label}"), Vec::new()));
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
        return Ok(file.report(Outcome::Accepted, headline, changes.unwrap_or_default()));
    }
    let Some(baseline) = file.load()? else {
        file.save(&tools)?;
        let headline = format!("Saved the {count} of {label} as its first baseline");
        return Ok(file.report(Outcome::Created, headline, Vec::new()));
    };
    let changes = baseline.changes_in(&tools);
    if changes.is_empty() {
        return Ok(file.report(
            Outcome::Unchanged,
            format!("No drift: {label} matches its baseline"),
            changes,
        ));
    }
    let headline =
        format!("Drift: {label} differs from its baseline in {}", units::count(changes.len(), "tool"));
    let mut report = file.report(Outcome::Changed, headline, changes);
    report.advice = Some(baseline.advice(&session.command_name()));
    Ok(report)
}

/// Where the baseline of one server is kept, whether or not it exists.
pub(super) struct BaselineFile {
    label: String,
    folder: PathBuf,
    pub path: PathBuf,
    source: BaselineSource,
}

impl BaselineFile {
    pub fn of(workspace: &Workspace, given_folder: Option<&Path>, label: &str) -> Result<Self> {
        let folder = match given_folder {
            Some(folder) => folder.to_owned(),
            None => workspace.store()?.root().join("tool-baselines"),
        };
        ensure!(!folder.is_file(), "{} is a file, and not a folder of baselines", folder.display());
        // The name that the Go mcpsnoop gives it. A label from a stranger's capture cannot choose a path.
        let hash = digest::digest(&digest::SHA256, label.as_bytes());
        let name: String = hash.as_ref()[..16].iter().map(|byte| format!("{byte:02x}")).collect();
        let source = BaselineSource::File(given_folder.map(|folder| folder.display().to_string()));
        Ok(Self { label: label.to_owned(), path: folder.join(name + ".json"), folder, source })
    }

    pub fn load(&self) -> Result<Option<Baseline>> {
        let context = || format!("cannot read the baseline of {}, {}", self.label, self.path.display());
        match self.path.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            metadata => self.read(metadata).map(Some).with_context(context),
        }
    }

    fn read(&self, metadata: io::Result<fs::Metadata>) -> Result<Baseline> {
        ensure!(metadata?.len() <= SIZE_LIMIT, "it is over {} MiB", SIZE_LIMIT >> 20);
        Baseline::parse(&encoding::read(&self.path)?, self.source.clone())
    }

    pub fn save(&self, tools: &Toolset) -> Result<()> {
        files::create_private_folder(&self.folder)
            .with_context(|| format!("cannot create {}", self.folder.display()))?;
        let text = Baseline::file_for(&self.label, tools);
        draft::replace(&self.path, |mut draft| Ok(draft.write_all(text.as_bytes())?))
    }

    /// Returns false if there was none.
    fn remove(&self) -> Result<bool> {
        match fs::remove_file(&self.path) {
            Ok(()) => Ok(true),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            Err(error) => Err(error).with_context(|| format!("cannot delete {}", self.path.display())),
        }
    }

    fn report(&self, outcome: Outcome, headline: String, changes: Vec<ToolChange>) -> Report {
        let verdict = match outcome {
            Outcome::Changed => Verdict::Failed { headline },
            _ => Verdict::Passed { headline, has_warnings: false },
        };
        let path = self.path.display().to_string();
        Report { server: self.label.clone(), path, outcome, changes, verdict, advice: None }
    }
}
