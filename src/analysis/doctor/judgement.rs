//! Gives each server its state, and ranks the findings.

use super::config::Harm;
use super::problems::Found;
use super::report::{ENTRY_DISABLED, Problem, State};
use super::server::Server;
use crate::analysis::check::{Signal, Stage, TOOLS_TOO_MANY, Trouble};
use indexmap::IndexSet;

/// What to deal with first comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    BrokenConfig,
    Failure,
    /// It may fail every request of the client, though no session shows that.
    TooManyTools,
    LikelyMistake,
    /// The user may have removed the server since.
    UnlistedFailure,
    Other(Signal),
    Deliberate,
}

pub fn states(servers: &[Server<'_>], all_found: &[Found]) -> Vec<State> {
    let mut states: Vec<_> = servers.iter().map(state_by_itself).collect();
    for found in all_found {
        let state = match found.harm {
            Some(Harm::Certain) => State::Failing,
            Some(Harm::Likely) => State::Suspect,
            None if found.finding.signal <= Signal::Loosened => State::Suspect,
            Some(Harm::None) | None => continue,
        };
        for &index in &found.servers {
            states[index] = states[index].min(state);
        }
    }
    states
}

/// By its file and its latest session.
fn state_by_itself(server: &Server<'_>) -> State {
    if server.is_off() {
        return State::Unseen;
    }
    if server.entry.is_some_and(|entry| entry.is_refused) {
        return State::Failing;
    }
    let Some(latest) = server.latest() else { return State::Unseen };
    match latest.trouble {
        Trouble::Failed => State::Failing,
        Trouble::Passing if server.has_broken_tool() => State::Failing,
        _ if latest.reached < Stage::Opened => State::Suspect,
        _ => State::Ok,
    }
}

pub fn ranked(servers: &[Server<'_>], states: &[State], mut all_found: Vec<Found>) -> Vec<Problem> {
    all_found.sort_by_cached_key(|found| rank(found, servers, states));
    let mut problems = Vec::new();
    for found in all_found {
        let own = || found.servers.iter().map(|&index| &servers[index]);
        let names: IndexSet<_> = own().map(|server| server.name.to_owned()).collect();
        let clients: IndexSet<_> = own().filter_map(Server::client).map(str::to_owned).collect();
        problems.push(Problem {
            servers: names.into_iter().collect(),
            clients: clients.into_iter().collect(),
            finding: found.finding,
            config: found.config,
        });
    }
    problems
}

fn rank(found: &Found, servers: &[Server<'_>], states: &[State]) -> Rank {
    let finding = &found.finding;
    let is_failing =
        finding.is_failure() && found.servers.iter().any(|&index| states[index] == State::Failing);
    let is_unlisted = found.servers.iter().all(|&index| servers[index].is_unlisted);
    match found.harm {
        Some(Harm::Certain) => Rank::BrokenConfig,
        Some(Harm::Likely) => Rank::LikelyMistake,
        _ if finding.rule == ENTRY_DISABLED => Rank::Deliberate,
        _ if finding.rule == TOOLS_TOO_MANY.name => Rank::TooManyTools,
        _ if is_failing && is_unlisted => Rank::UnlistedFailure,
        _ if is_failing => Rank::Failure,
        _ => Rank::Other(finding.signal),
    }
}
