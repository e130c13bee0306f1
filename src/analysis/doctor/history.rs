//! How a server's tools have changed: since its baseline, or else since its earlier sessions.

use super::server::Server;
use super::setup::Lookup;
use crate::analysis::check::{ANNOTATIONS_LOOSENED, BASELINE_DRIFT, Fault, Finding, Profile, Signal};
use crate::analysis::toolset::ToolChange;
use crate::text::{self, units};
use anyhow::Result;
use std::sync::Arc;

const CHANGES_SHOWN: usize = 3;

pub fn changes(server: &Server<'_>, lookup: &mut impl Lookup) -> Result<Vec<Finding>> {
    let Some(latest) = server.listing().filter(|_| !server.is_off()) else { return Ok(Vec::new()) };
    if let Some(baseline) = lookup.baseline(latest.label())? {
        let changes = baseline.changes_in(&latest.tools);
        let opening = "Its tools differ from its baseline";
        return Ok(findings(
            BASELINE_DRIFT.name,
            latest,
            opening,
            &changes,
            baseline.advice(&latest.command_name),
        ));
    }

    // A server may offer each client other tools.
    let mut listings = server.sessions.clone();
    listings.retain(|other| other.tools.is_whole && other.client_name == latest.client_name);
    for &[before, after] in listings.array_windows().rev() {
        if Arc::ptr_eq(&before.tools, &after.tools) {
            continue;
        }
        let changes = after.tools.changes_since(&before.tools);
        if changes.is_empty() {
            continue;
        }
        let fix = format!(
            "Read the change with `mcpsnoop diff {} {}`. If it is wanted, run `mcpsnoop baseline {} \
             --accept`.",
            before.id(),
            after.command_name,
            latest.command_name
        );
        return Ok(findings("tools-changed", after, &describe(before, after), &changes, fix));
    }
    Ok(Vec::new())
}

fn describe(before: &Profile, after: &Profile) -> String {
    let time = units::day_and_minute(after.began);
    let version =
        |profile: &Profile| Some(text::excerpt(profile.server_version.as_deref()?, 40).into_owned());
    match (version(before), version(after)) {
        (Some(old), Some(new)) if old != new => {
            format!("Its tools changed on {time}, when it went from {old} to {new}")
        }
        (Some(_), Some(same)) => format!("Its tools changed on {time}, though its version stayed {same}"),
        _ => format!("Its tools changed on {time}"),
    }
}

fn findings(
    rule: &'static str,
    session: &Profile,
    opening: &str,
    changes: &[ToolChange],
    fix: String,
) -> Vec<Finding> {
    let finding = |rule, signal, message, fix| Finding {
        sessions: vec![session.id().to_owned()],
        frames: session.listing.iter().map(|place| place.number).collect(),
        marked: session.listing.iter().map(|place| place.frame).collect(),
        ..Finding::new(rule, signal, Fault::Server, message, fix)
    };
    let mut findings = Vec::new();
    let loosened: Vec<_> = changes.iter().filter(|change| !change.loosened.is_empty()).collect();
    if !loosened.is_empty() {
        let claims =
            loosened.iter().map(|change| format!("{} is now {}", change.tool, change.loosened.join(", ")));
        let message = format!("{opening}, and claim less risk: {}.", text::some_of(claims, CHANGES_SHOWN));
        let rule = ANNOTATIONS_LOOSENED;
        findings.push(finding(rule.name, rule.signal, message, rule.fix.to_owned()));
    }
    if !changes.is_empty() {
        let message = format!("{opening}: {}.", text::some_of(changes, CHANGES_SHOWN));
        findings.push(finding(rule, Signal::Drift, message, fix));
    }
    findings
}
