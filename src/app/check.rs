//! Checking a session for faults.

use super::{Analysis, Capture, CaptureName, Workspace};
use crate::analysis::Verdict;
use crate::analysis::check::{self, Expectations, Findings, Gate, Signal, Unchecked};
use crate::session::{ItemKind, Session};
use anyhow::{Result, ensure};
use std::time::Duration;

#[derive(Default)]
pub struct Request {
    pub capture: CaptureName,
    pub gate: Gate,
    /// The names of rules whose findings are left out.
    pub allowed: Vec<String>,
    /// A capture whose tools the session's must match.
    pub baseline: Option<CaptureName>,
    pub max_duration: Option<Duration>,
    pub expected_tools: Vec<String>,
    pub forbidden_tools: Vec<String>,
}

pub struct Checked {
    pub capture: Capture,
    pub analysis: Analysis,
    pub findings: Findings,
    pub verdict: Verdict,
}

pub fn run(workspace: &Workspace, request: &Request) -> Result<Checked> {
    let mut allowed = Vec::new();
    for name in &request.allowed {
        allowed.push(check::rule_named(name)?.name);
    }
    let expectations = Expectations {
        baseline: load_baseline(workspace, request)?,
        max_duration: request.max_duration,
        called: request.expected_tools.clone(),
        not_called: request.forbidden_tools.clone(),
    };
    let capture = workspace.find(&request.capture)?;
    let analysis = capture.analyze(workspace)?;
    let mut findings = Findings::against(&analysis.session, analysis.timing, &expectations)?;
    findings.allow(&allowed);
    if request.gate.0.contains(&Signal::Drift) && request.baseline.is_none() {
        findings.unchecked.push(Unchecked::drift_between_sessions());
    }

    // A misspelt name would otherwise pass for ever.
    for name in &request.forbidden_tools {
        if analysis.session.catalog.get(ItemKind::Tool, name).is_none() {
            workspace.warn(format_args!("--forbid-tool {name} names no tool that was listed"));
        }
    }
    let verdict = request.gate.verdict(&findings);
    Ok(Checked { capture, analysis, findings, verdict })
}

fn load_baseline(workspace: &Workspace, request: &Request) -> Result<Option<Session>> {
    let Some(name) = &request.baseline else { return Ok(None) };
    let baseline = workspace.find(name)?.load(workspace)?;
    let has_tools = baseline.catalog.listing(ItemKind::Tool).is_some();
    ensure!(has_tools, "the baseline holds no list of tools to compare with");
    Ok(Some(baseline))
}
