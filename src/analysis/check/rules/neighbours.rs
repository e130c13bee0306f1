//! What a client's servers do together. These rules need several sessions.

use super::contracts::TOOL_UNKNOWN;
use crate::analysis::check::joint::JointReporter;
use crate::analysis::check::mechanisms::neighbours::{Neighbours, ServerGroup};
use crate::analysis::check::mechanisms::profile::Profile;
use crate::analysis::check::{Check, Rule, Signal};
use crate::session::Side;
use crate::text::{self, units};
use foldhash::HashMap;
use indexmap::{IndexMap, IndexSet};
use std::cmp::Reverse;

pub const RULES: &[Rule] = &[TOOLS_TOO_MANY, TOOL_NAME_SHARED, CALL_MISROUTED];

pub const TOOLS_TOO_MANY: Rule = Rule {
    name: "tools-too-many",
    signal: Signal::Size,
    about: "A client's servers together list more tools than it, or its model's API, takes.",
    fix: "Turn off a server, or some of its tools.",
    check: Check::Neighbours(tools_too_many),
};

fn tools_too_many(neighbours: &Neighbours<'_>, reporter: &mut JointReporter<'_>) {
    for ServerGroup { limits, servers } in &neighbours.groups {
        let mut group = servers.clone();
        let total: usize = group.iter().map(|server| server.tools.len()).sum();
        let Some(limit) = limits.tools.filter(|&limit| total > limit) else { continue };
        group.sort_by_key(|server| Reverse(server.tools.len()));
        let shares = group.iter().map(|server| format!("{} from {}", server.tools.len(), server.label()));
        let message = format!(
            "The client has too many tools: {total} in all ({}). Above {limit}, {} or its model's API may \
             fail every request, or drop tools.",
            text::some_of(shares, 4),
            limits.title
        );
        reporter.add(Side::Client, &group, group[0].listing, message);
        if let Some(fix) = what_to_turn_off(neighbours, &group, total - limit) {
            reporter.set_fix(fix);
        }
    }
}

/// Names the least used servers that have `excess` tools. `None` if that would leave none.
fn what_to_turn_off(
    neighbours: &Neighbours<'_>,
    largest_first: &[&Profile],
    excess: usize,
) -> Option<String> {
    let mut servers: Vec<_> =
        largest_first.iter().map(|&server| (server, neighbours.tool_calls(server))).collect();
    servers.sort_by_key(|&(_, calls)| calls);
    // From the most used, keep each server that the others can make room for.
    let mut removed: usize = servers.iter().map(|(server, _)| server.tools.len()).sum();
    let mut chosen = Vec::new();
    for (server, calls) in servers.into_iter().rev() {
        if removed - server.tools.len() >= excess {
            removed -= server.tools.len();
            continue;
        }
        let tools = units::count(server.tools.len(), "tool");
        let usage = if calls == 0 { "never called".to_owned() } else { units::count(calls, "call") };
        chosen.push(format!("{} ({tools}, {usage})", server.label()));
    }
    if chosen.len() == largest_first.len() {
        return None;
    }
    chosen.reverse();
    Some(format!(
        "Turn off {}, or {} in the client's settings.",
        chosen.join(" and "),
        units::count(excess, "tool")
    ))
}

const TOOL_NAME_SHARED: Rule = Rule {
    name: "tool-name-shared",
    signal: Signal::Suspect,
    about: "Two servers of one client list a tool of the same name, and the client is not known to prefix \
            names.",
    fix: "Prefix the names on one server or in the client, or enable only one of the two.",
    check: Check::Neighbours(tool_name_shared),
};

fn tool_name_shared(neighbours: &Neighbours<'_>, reporter: &mut JointReporter<'_>) {
    let mut clashes = IndexMap::<_, (_, IndexSet<_>)>::new();
    for group in &neighbours.groups {
        if group.limits.name_pattern.is_some() {
            continue;
        }
        let mut owners = HashMap::default();
        for &server in &group.servers {
            for tool in server.tools.names() {
                let owner: &Profile = owners.entry(tool).or_insert(server);
                if owner.label() != server.label() {
                    let (_, tools) = clashes
                        .entry((owner.label(), server.label()))
                        .or_insert(([owner, server], IndexSet::new()));
                    tools.insert(text::excerpt(tool, 60));
                }
            }
        }
    }
    for ((one, other), (pair, tools)) in clashes {
        let message = format!(
            "{one} and {other} both list {} to the same client. The names collide: a client that keys tools \
             by name sends every call to one of the two, and model APIs refuse a duplicate.",
            text::some_of(tools, 3)
        );
        reporter.add(Side::Client, &pair, pair[0].listing, message);
    }
}

const CALL_MISROUTED: Rule = Rule {
    name: "call-misrouted",
    signal: Signal::Suspect,
    about: "A client calls a tool on a server that does not list it, while another of its servers does.",
    fix: "Route each call to the server that listed the tool.",
    check: Check::Neighbours(call_misrouted),
};

fn call_misrouted(neighbours: &Neighbours<'_>, reporter: &mut JointReporter<'_>) {
    let profiles = neighbours.profiles;
    for called in profiles {
        let Some((tool, place)) = &called.unlisted_call else { continue };
        let is_neighbour = |other: &&Profile| {
            other.label() != called.label()
                && other.has_client_of(called)
                && (other.runs_at(called.began) || called.runs_at(other.began))
        };
        let Some(owner) = profiles.iter().filter(is_neighbour).find(|other| other.tools.get(tool).is_some())
        else {
            continue;
        };
        let message = format!(
            "The client sent {} to the wrong server: {} lists it, and {} does not.",
            text::excerpt(tool, 60),
            owner.label(),
            called.label()
        );
        reporter.add(Side::Client, &[called], Some(*place), message);
        reporter.explain(|finding| finding.rule == TOOL_UNKNOWN.name);
    }
}
