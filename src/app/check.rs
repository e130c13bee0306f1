//! Checking sessions for faults.

use super::baselines::Baselines;
use super::{Selection, Workspace};
use crate::analysis::Verdict;
use crate::analysis::check::{
    self, CheckedSession, Comparison, Expectations, Findings, Gate, Signal, Unchecked,
};
use crate::analysis::toolset::SharedToolsets;
use crate::session::ItemKind;
use anyhow::Result;
use indexmap::IndexMap;
use std::path::PathBuf;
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
    pub max_server_duration: Option<Duration>,
    pub max_round_trips: Option<usize>,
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
    let allowed = check::rule_names(&request.allowed)?;
    let baselines = Baselines::of(workspace, request.baseline.as_deref(), &request.gate)?;
    let mut has_baseline = request.baseline.is_some();
    let mut expectations = Expectations {
        baseline: Comparison::None,
        needs_hints: request.gate.0.contains(&Signal::Annotations),
        needs_descriptions: request.gate.0.contains(&Signal::Schema),
        forbids_duplicates: request.gate.0.contains(&Signal::Duplicate),
        max_duration: request.max_duration,
        max_server_duration: request.max_server_duration,
        max_round_trips: request.max_round_trips,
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
        expectations.baseline = baselines.for_session(&session)?;
        has_baseline |= !matches!(expectations.baseline, Comparison::None);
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
