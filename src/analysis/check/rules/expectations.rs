//! What the user asked for with a flag. These findings fail a check whatever signals are chosen.

use crate::analysis::check::evidence::{Comparison, Evidence};
use crate::analysis::check::reporter::{Reporter, Wording};
use crate::analysis::check::{Check, Fault, Rule, Signal};
use crate::session::{CallId, ItemKind, Round, Session, Side};
use crate::text::units;
use anyhow::Result;
use std::time::Duration;

pub const RULES: &[Rule] =
    &[MAX_DURATION, MAX_SERVER_DURATION, MAX_ROUND_TRIPS, EXPECT_TOOL, FORBID_TOOL, BASELINE_CREATED];

const MAX_DURATION: Rule = Rule {
    name: "max-duration",
    signal: Signal::Error,
    about: "A call took longer than `--max-duration`.",
    fix: "Make the call faster, or raise the limit.",
    check: Check::Session(max_duration),
};

fn max_duration(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    let Some(limit) = evidence.expectations.max_duration else { return Ok(()) };
    for (_, call) in session.calls() {
        // The opening request also waits for the server to start.
        if !call.is_counted() || call.method.is_opening() {
            continue;
        }
        let duration = session.duration(call, evidence.timing);
        if duration > limit {
            reporter.add(call.from.other(), (call.method, call.tool), [call.request], || {
                let name = evidence.describe_call(call);
                let duration = units::duration(duration);
                format!("{name} took {duration}, over the limit of {}.", units::duration(limit))
            });
        }
    }
    Ok(())
}

const MAX_SERVER_DURATION: Rule = Rule {
    name: "max-server-duration",
    signal: Signal::Error,
    about: "A finished tool call took longer than `--max-server-duration`, not counting its waits for the \
            client's input.",
    fix: "Make the tool faster, or raise the limit.",
    check: Check::Session(max_server_duration),
};

fn max_server_duration(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    let Some(limit) = evidence.expectations.max_server_duration else { return Ok(()) };
    for (id, call) in session.calls() {
        if call.tool.is_none() || call.end.is_none() {
            continue;
        }
        let duration = session.duration(call, evidence.timing).saturating_sub(time_with_client(session, id));
        if duration > limit {
            reporter.add(Side::Server, call.tool, [call.request], || {
                let name = evidence.describe_call(call);
                let duration = units::duration(duration);
                format!(
                    "The server spent {duration} on {name}, over the limit of {}.",
                    units::duration(limit)
                )
            });
        }
    }
    Ok(())
}

/// The time from each request for input to the round that brings it.
fn time_with_client(session: &Session, call: CallId) -> Duration {
    let mut total = Duration::ZERO;
    for pair in rounds_without_polls(session, call).windows(2) {
        if let Some(response) = pair[0].response {
            total += session[pair[1].request.frame].time.since(session[response.frame].time);
        }
    }
    total
}

/// Between the polls of a task, the server is at work.
fn rounds_without_polls(session: &Session, call: CallId) -> Vec<Round> {
    let mut rounds = session.rounds(call).into_owned();
    rounds.retain(|round| session.message(round.request).method == Some(session[call].method));
    rounds
}

const MAX_ROUND_TRIPS: Rule = Rule {
    name: "max-round-trips",
    signal: Signal::Error,
    about: "A tool call took more requests than `--max-round-trips`. The polls of a task do not count.",
    fix: "Have the tool ask for all of its input at once, or raise the limit.",
    check: Check::Session(max_round_trips),
};

fn max_round_trips(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    let Some(limit) = evidence.expectations.max_round_trips else { return Ok(()) };
    for (id, call) in session.calls().filter(|(_, call)| call.tool.is_some()) {
        let count = rounds_without_polls(session, id).len();
        if count > limit {
            reporter.add(Side::Server, call.tool, [call.request], || {
                format!(
                    "{} took {count} round trips, over the limit of {limit}.",
                    evidence.describe_call(call)
                )
            });
        }
    }
    Ok(())
}

pub const EXPECT_TOOL: Rule = Rule {
    name: "expect-tool",
    signal: Signal::Error,
    about: "A tool named by `--expect-tool` was never called.",
    fix: "`mcpsnoop stats` says why each tool went unused.",
    check: Check::Session(expect_tool),
};

fn expect_tool(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    for name in &evidence.expectations.called {
        if evidence.calls_to(name).next().is_some() || !evidence.has_all_calls() {
            continue;
        }
        reporter.add(Side::Client, name, [], || {
            let listed =
                if evidence.tools.contains(name) { "it was listed" } else { "it was not listed either" };
            let message = format!("{name} was never called; {listed}.");
            let fix = format!("`mcpsnoop stats {}` says why each tool went unused.", session.command_name());
            Wording::with_fix(message, fix)
        });
    }
    Ok(())
}

const FORBID_TOOL: Rule = Rule {
    name: "forbid-tool",
    signal: Signal::Error,
    about: "A tool named by `--forbid-tool` was called.",
    fix: "Find what led to the call, or stop offering the tool.",
    check: Check::Session(forbid_tool),
};

fn forbid_tool(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    for name in &evidence.expectations.not_called {
        for call in evidence.calls_to(name) {
            reporter.add(Side::Client, name, [call.request], || format!("{name} was called."));
        }
    }
    Ok(())
}

const BASELINE_CREATED: Rule = Rule {
    name: "baseline-created",
    signal: Signal::Drift,
    about: "`--fail-on` names `drift` or `loosened`, and the server had no baseline until this check made \
            one.",
    fix: "Read the new file, and keep it for the next check: in CI, commit its folder.",
    check: Check::Session(baseline_created),
};

fn baseline_created(evidence: &Evidence<'_>, reporter: &mut Reporter<'_>) -> Result<()> {
    let session = evidence.session;
    let Some(listing) = session.catalog.listing(ItemKind::Tool) else { return Ok(()) };
    if matches!(evidence.expectations.baseline, Comparison::Missing { fails: true }) && listing.is_whole() {
        reporter.add(Fault::Capture, (), [listing.last_page], || {
            let label = &session.start.label;
            format!("{label} had no baseline, so nothing was compared. Its tools are now saved as one.")
        });
    }
    Ok(())
}
