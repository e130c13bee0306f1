//! Copies of one server that get in each other's way. These rules need several sessions.

use super::process::{SERVER_DIED, SERVER_LEFT};
use crate::analysis::check::joint::JointReporter;
use crate::analysis::check::mechanisms::neighbours::Neighbours;
use crate::analysis::check::mechanisms::profile::{Fate, Profile};
use crate::analysis::check::mechanisms::rhythm;
use crate::analysis::check::{Check, Finding, Rule, Signal, Stage};
use crate::session::Side;
use crate::text::units;
use chrono::TimeDelta;
use indexmap::IndexMap;

pub const RULES: &[Rule] = &[COPIES_CONFLICT, COPIES_PILE_UP, RESTART_LOOP];

/// The sessions of each server, in the order of their starts.
fn by_server(profiles: &[Profile]) -> impl Iterator<Item = Vec<&Profile>> {
    let mut servers = IndexMap::<_, Vec<_>>::new();
    for profile in
        profiles.iter().filter(|profile| !profile.is_only_discovery && !profile.start.command.is_empty())
    {
        servers.entry(profile.label()).or_default().push(profile);
    }
    servers.into_values().map(|mut copies| {
        copies.sort_by_key(|copy| copy.began);
        copies
    })
}

const COPIES_CONFLICT: Rule = Rule {
    name: "copies-conflict",
    signal: Signal::Suspect,
    about: "A server dies as another copy of it starts, or cannot start while another runs.",
    fix: "Give each instance its own port, lock and files, or run one shared instance over HTTP. A client \
          must end one attempt before the next.",
    check: Check::Neighbours(copies_conflict),
};

fn copies_conflict(neighbours: &Neighbours<'_>, reporter: &mut JointReporter<'_>) {
    const STARTING: TimeDelta = TimeDelta::seconds(5);

    let is_death = |finding: &Finding| [SERVER_DIED.name, SERVER_LEFT.name].contains(&finding.rule);
    for copies in by_server(neighbours.profiles) {
        let label = copies[0].label();
        let mut displaced = Vec::new();
        let mut blocked = Vec::new();
        for pair in copies.windows(2) {
            let (old, new) = (pair[0], pair[1]);
            let holder = || copies.iter().find(|other| other.began < new.began && other.runs_at(new.ended));
            if new.fate == Fate::Exited && new.reached < Stage::Opened {
                blocked.extend(holder().map(|&holder| (new, holder)));
            } else if old.runs_at(new.began)
                && old.reached >= Stage::Opened
                && old.fate != Fate::Normal
                && old.ended - new.began < STARTING
                && new.ended > old.ended
            {
                displaced.push(old);
            }
        }
        // A client that signals its servers itself may replace one in just this way.
        if displaced.len() > 1 || displaced.iter().any(|copy| reporter.has_failure_in(copy)) {
            let message = format!(
                "{label} was killed {}, each just as another instance of it started. Each new instance ends \
                 the old one, as they fight over one port, lock or pid file.",
                units::count(displaced.len(), "time")
            );
            reporter.add(Side::Server, &displaced, displaced[0].exit, message);
            reporter.explain(is_death);
        }
        if let Some(&(first, holder)) = blocked.first() {
            let sessions: Vec<_> = blocked.iter().map(|&(copy, _)| copy).collect();
            let failed = format!(
                "{label} failed to start while another instance of it was still running, so the two most \
                 likely need the same port, lock or file."
            );
            if first.client_process().is_some()
                && first.has_client_of(holder)
                && holder.reached < Stage::Opened
            {
                let message =
                    format!("{failed} The client had started it again without ending its first attempt.");
                reporter.add(Side::Client, &sessions, first.exit, message);
                reporter.explain(is_death);
            } else {
                reporter.add(Side::Server, &sessions, first.exit, failed);
                reporter.explain(|finding| is_death(finding) && finding.is_symptom);
            }
        }
    }
}

const COPIES_PILE_UP: Rule = Rule {
    name: "copies-pile-up",
    signal: Signal::Suspect,
    about: "One client process runs three or more copies of a server at once.",
    fix: "Have the client reuse one process, or close the old one. See whether the server is in several of \
          its config files.",
    check: Check::Neighbours(copies_pile_up),
};

fn copies_pile_up(neighbours: &Neighbours<'_>, reporter: &mut JointReporter<'_>) {
    const PILE: usize = 3;

    for copies in by_server(neighbours.profiles) {
        let mut running: Vec<&Profile> = Vec::new();
        let mut most = Vec::new();
        let is_counted = |copy: &&Profile| copy.reached >= Stage::Opened && copy.client_process().is_some();
        for newest in copies.into_iter().filter(is_counted) {
            running.retain(|copy| copy.runs_at(newest.began));
            running.push(newest);
            let is_sibling = |copy: &&Profile| copy.has_client_process_of(newest);
            let siblings: Vec<_> = running.iter().copied().filter(is_sibling).collect();
            if siblings.len() > most.len() {
                most = siblings;
            }
        }
        if most.len() >= PILE {
            let unused = most.iter().filter(|copy| copy.tool_calls == 0).count();
            let message = format!(
                "One client process had {} copies of {} running at once, {unused} of them unused. It starts \
                 duplicates and never closes the earlier ones.",
                most.len(),
                most[0].label()
            );
            reporter.add(Side::Client, &most, most[0].listing, message);
        }
    }
}

const RESTART_LOOP: Rule = Rule {
    name: "restart-loop",
    signal: Signal::Suspect,
    about: "One client process ends a server and starts it again, over and over.",
    fix: "Have the client keep one process and session, wait longer for an answer, and back off between \
          restarts.",
    check: Check::Neighbours(restart_loop),
};

fn restart_loop(neighbours: &Neighbours<'_>, reporter: &mut JointReporter<'_>) {
    const RESTARTS: usize = 3;
    const SOON: TimeDelta = TimeDelta::seconds(10);

    let follows = |old: &&Profile, new: &&Profile| {
        new.has_client_process_of(old)
            && old.fate == Fate::Normal
            && old.ended <= new.began
            && new.began - old.began < SOON
    };
    for copies in by_server(neighbours.profiles) {
        let Some(run) = copies.chunk_by(follows).max_by_key(|run| run.len()) else { continue };
        if run.len() < RESTARTS || run.iter().any(|copy| copy.tool_calls > 1) {
            continue;
        }
        let started = format!("The client started {} {}", run[0].label(), units::count(run.len(), "time"));
        let waits: Vec<_> = run.iter().filter_map(|copy| copy.left_waiting.as_ref()).collect();
        let lengths: Vec<_> = waits.iter().map(|(_, wait)| *wait).collect();
        if let Some(wait) = rhythm::common_length(&lengths) {
            let message = format!(
                "{started}. Each time it gave up on {} after {}, a timeout or a health check of its own, \
                 and restarted the server at once.",
                waits[0].0,
                units::duration(wait)
            );
            reporter.add(Side::Client, run, run[0].exit, message);
        } else if run.iter().filter(|copy| copy.tool_calls == 1).count() >= RESTARTS - 1 {
            let message = format!(
                "{started}: a new process and session for each call, so the server's state is lost between \
                 calls."
            );
            reporter.add(Side::Client, run, run[0].exit, message);
            reporter.explain(|finding| finding.is_symptom);
        } else if run.len() > RESTARTS + 1 && !run.iter().any(|copy| reporter.has_failure_in(copy)) {
            reporter.add(
                Side::Client,
                run,
                run[0].exit,
                format!("{started} in a row, and ended it each time: a restart loop."),
            );
        }
    }
}
