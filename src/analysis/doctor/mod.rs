//! The state of a user's whole setup: every server of every client, from their configs and their sessions.
//!
//! [`examine`] pairs config entries with sessions, as `Server`s. `config` finds the mistakes in the entries,
//! `check` those in the sessions, `client_tools` sums up each client's tools, and `history` says how they
//! changed.

mod absence;
mod client_tools;
mod config;
mod cost;
mod entry;
mod history;
mod judgement;
mod problems;
mod report;
mod server;
mod setup;

pub use report::{ClientReport, Problem, Report, ServerReport, State};
pub use setup::{Lookup, Setup};

use crate::analysis::check::{CheckedSession, Findings, Neighbours, Unchecked};
use crate::clients::secrets_in;
use anyhow::Result;
use cost::Cost;
use problems::Problems;

pub fn examine(setup: &Setup, sessions: Vec<CheckedSession>, lookup: &mut impl Lookup) -> Result<Report> {
    let (profiles, findings) = CheckedSession::split(sessions);
    let servers = server::pair(setup, &profiles);
    let clients = client_tools::of_clients(&servers);
    let groups = clients.iter().map(|client| client.group(&servers)).collect();
    let findings = Findings::among(&Neighbours { profiles: &profiles, groups }, findings);

    let mut problems = Problems::new(&servers);
    problems.add_configs(setup);
    problems.add_sessions(findings.findings);
    let mut unchecked = setup.unchecked.clone();
    let mut usages = Vec::new();
    for server in &servers {
        let cost = Cost::of(server, lookup)?;
        problems.add(cost.as_ref().and_then(|cost| cost.unused_tools(server)));
        usages.push(cost.map(|cost| cost.usage));
        match history::changes(server, &servers, lookup) {
            Ok(changes) => problems.add(changes),
            Err(error) => {
                unchecked.push(Unchecked::new(format!("drift of {}", server.name), format!("{error:#}")))
            }
        }
    }
    for client in &clients {
        problems.add(client.ambiguous_names(&servers));
    }

    let states = judgement::states(&servers, &problems.found);
    let mut report = Report {
        since: setup.since,
        sessions: servers.iter().map(|server| server.sessions.len()).sum(),
        servers: Vec::new(),
        clients: clients.iter().map(|client| client.report(&usages)).collect(),
        findings: judgement::ranked(&servers, &states, problems.found),
        unchecked,
        next: String::new(),
    };
    for ((server, usage), state) in servers.iter().zip(usages).zip(states) {
        report.servers.push(server.report(state, usage));
    }
    report.servers.sort_by_key(|server| server.state);
    report.hide(&secrets_in(&setup.configs));
    report.next = report.next_step(setup.client);
    for problem in &mut report.findings {
        problem.name_servers();
    }
    Ok(report)
}
