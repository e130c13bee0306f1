//! Testing a server with no client.

pub use crate::caller::Address;
pub use crate::probe::DEFAULT_TIMEOUT;

use super::replay::ServerSettings;
use super::{Workspace, record};
use crate::analysis::Verdict;
use crate::analysis::check::{self, Expectations, Gate, Signal};
use crate::analysis::probe::Report;
use crate::clients::{CLIENTS, Client};
use crate::probe;
use anyhow::Result;
use indexmap::IndexMap;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

pub struct Request {
    pub address: Address,
    pub settings: ServerSettings,
    pub record: record::Options,
    pub timeout: Duration,
    /// Call the tools that are marked read-only.
    pub calls_tools: bool,
    /// The clients that must work. If there are none, all are reported on and none is required.
    pub clients: Vec<&'static Client>,
    pub gate: Gate,
    /// The names of rules whose findings are left out.
    pub allowed: Vec<String>,
}

pub struct Probed {
    /// What to call each session's capture, by the session's id.
    pub captures: IndexMap<String, String>,
    pub report: Report,
    pub verdict: Verdict,
}

/// Setting `cancelled` ends the probe, and its server, in good order.
pub fn run(workspace: &Workspace, request: &Request, cancelled: &AtomicBool) -> Result<Probed> {
    let allowed = check::rule_names(&request.allowed)?;
    let options = probe::Options {
        address: request.address.clone(),
        settings: request.settings.clone(),
        recording: request.record.clone().into_recording(workspace),
        timeout: request.timeout,
        calls_tools: request.calls_tools,
    };
    let sessions = probe::run(&options, cancelled)?;

    let needs_clients = !request.clients.is_empty();
    let clients = if needs_clients { request.clients.clone() } else { CLIENTS.iter().collect() };
    let needs_hints = request.gate.0.contains(&Signal::Annotations);
    let expectations = Expectations { needs_hints, ..Expectations::default() };
    let mut report = Report::of(&sessions, &clients, workspace.slow(), &expectations)?;
    report.needs_clients = needs_clients;
    report.findings.allow(&allowed);
    let verdict = report.verdict(&request.gate);
    let captures =
        sessions.iter().map(|session| (session.start.id.clone(), session.start.label.clone())).collect();
    Ok(Probed { captures, report, verdict })
}
