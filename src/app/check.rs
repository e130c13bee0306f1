//! Checking sessions for faults.

use super::baseline::BaselineFile;
use super::{CaptureName, Selection, Workspace};
use crate::analysis::Verdict;
use crate::analysis::check::{self, CheckedSession, Expectations, Findings, Gate, Signal, Unchecked};
use crate::analysis::toolset::{Baseline, SharedToolsets, Toolset};
use crate::session::{ItemKind, Session};
use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use mcpcap::Traits;
use std::path::{Path, PathBuf};
use std::time::Duration;

#[derive(Default)]
pub struct Request {
    pub captures: Selection,
    pub gate: Gate,
    /// The names of rules whose findings are left out.
    pub allowed: Vec<String>,
    /// A capture whose tools the sessions' must match, or a folder of baselines.
    pub baseline: Option<PathBuf>,
    pub max_duration: Option<Duration>,
    pub expected_tools: Vec<String>,
    pub forbidden_tools: Vec<String>,
}

pub struct Checked {
    /// The name of each session's capture, by the session's id.
    pub captures: IndexMap<String, String>,
    pub findings: Findings,
    pub verdict: Verdict,
}

pub fn run(workspace: &Workspace, request: &Request) -> Result<Checked> {
    let mut allowed = Vec::new();
    for name in &request.allowed {
        allowed.push(check::rule_named(name)?.name);
    }
    let baseline_folder = request.baseline.as_deref().filter(|path| is_folder_of_baselines(workspace, path));
    let baseline_capture = request.baseline.as_deref().filter(|_| baseline_folder.is_none());
    let mut has_baseline = request.baseline.is_some();
    let mut expectations = Expectations {
        baseline: baseline_capture.map(|name| load_capture(workspace, name)).transpose()?,
        lacks_baseline: false,
        needs_hints: request.gate.0.contains(&Signal::Annotations),
        max_duration: request.max_duration,
        called: request.expected_tools.clone(),
        not_called: request.forbidden_tools.clone(),
    };
    let mut captures = IndexMap::new();
    let mut sessions = Vec::new();
    let mut toolsets = SharedToolsets::default();
    let is_several = workspace.only_name(&request.captures).is_none();
    let mut unlisted: Vec<_> = request.forbidden_tools.iter().collect();
    // One at a time, so that memory does not grow with their number.
    let unreadable = workspace.for_each_capture(&request.captures, |capture| {
        let mut session = capture.load(workspace)?;
        // A filtered copy has the id of its original, and may say something else.
        while captures.contains_key(&session.start.id) {
            session.given_name = Some(session.command_name());
            session.start.id.push('+');
        }
        captures.insert(session.start.id.clone(), capture.name());
        unlisted.retain(|name| session.catalog.get(ItemKind::Tool, name).is_none());
        if baseline_capture.is_none() {
            use_saved_baseline(workspace, baseline_folder, &request.gate, &session, &mut expectations)?;
            has_baseline |= expectations.baseline.is_some() || expectations.lacks_baseline;
        }
        let analysis = workspace.analysis_of(session.into());
        let mut checked = CheckedSession::of(&analysis.session, analysis.timing, &expectations)?;
        if is_several {
            checked.trace_credentials(&analysis.session)?;
        }
        toolsets.share(&mut checked.profile.tools);
        sessions.push(checked);
        Ok(())
    })?;
    let mut findings = Findings::together(sessions);
    findings.allow(&allowed);
    findings.unchecked.extend(unreadable.iter().map(Unchecked::unreadable));
    if request.gate.0.contains(&Signal::Drift) && !has_baseline {
        findings.unchecked.push(Unchecked::drift_between_sessions());
    }

    // A misspelt name would otherwise pass for ever.
    for name in unlisted {
        workspace.warn(format_args!("--forbid-tool {name} names no tool that was listed"));
    }
    let verdict = request.gate.verdict(&findings);
    Ok(Checked { captures, findings, verdict })
}

/// A folder that does not exist yet must be written as a path, so that a misspelt label is still an error.
fn is_folder_of_baselines(workspace: &Workspace, path: &Path) -> bool {
    if workspace.is_saved_name(path) {
        return false;
    }
    let is_path = path.to_string_lossy().contains(std::path::is_separator);
    path.is_dir() || (is_path && !path.exists() && path.extension().is_none())
}

fn load_capture(workspace: &Workspace, name: &Path) -> Result<Baseline> {
    let capture = workspace.find(&CaptureName::from(name.to_owned()));
    let context = "--baseline takes a capture, or the path of a folder such as ./baselines";
    let session = capture.context(context)?.load(workspace)?;
    let has_tools = session.catalog.listing(ItemKind::Tool).is_some();
    ensure!(has_tools, "the baseline holds no list of tools to compare with");
    Ok(Baseline::of_capture(&session))
}

/// Sets the baseline of the session's server. One that is missing is created only if the user asked for
/// baselines, so that to check a stranger's capture leaves nothing behind.
fn use_saved_baseline(
    workspace: &Workspace,
    folder: Option<&Path>,
    gate: &Gate,
    session: &Session,
    expectations: &mut Expectations,
) -> Result<()> {
    expectations.baseline = None;
    expectations.lacks_baseline = false;
    let is_wanted = folder.is_some() || gate.0.contains(&Signal::Loosened);
    let has_no_tools = session.is_probe() || session.start.traits.contains(Traits::STRUCTURE_ONLY);
    if has_no_tools || (!is_wanted && workspace.store().is_err()) {
        return Ok(());
    }
    let file = BaselineFile::of(workspace, folder, &session.start.label)?;
    match file.load() {
        Ok(baseline) => expectations.baseline = baseline,
        Err(error) if is_wanted || gate.needs_baseline() => return Err(error),
        Err(error) => workspace.warn(format_args!("{error:#}")),
    }
    if expectations.baseline.is_some() || !is_wanted {
        return Ok(());
    }
    expectations.lacks_baseline = gate.needs_baseline();
    let tools = Toolset::of(session);
    if tools.is_whole {
        file.save(&tools)?;
        workspace.note(format_args!(
            "saved the baseline of {} as {}",
            session.start.label,
            file.path.display()
        ));
    }
    Ok(())
}
