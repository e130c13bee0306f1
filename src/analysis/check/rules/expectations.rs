//! What the user asked for with a flag. These findings fail a check whatever signals are chosen.

use crate::analysis::check::evidence::{Comparison, Evidence};
use crate::analysis::check::reporter::{Reporter, Wording};
use crate::analysis::check::{Check, Fault, Rule, Signal};
use crate::session::{ItemKind, Side};
use crate::text::units;
use anyhow::Result;

pub const RULES: &[Rule] = &[MAX_DURATION, EXPECT_TOOL, FORBID_TOOL, BASELINE_CREATED];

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
