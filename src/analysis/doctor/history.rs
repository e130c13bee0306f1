//! How a server's tools have changed: since its baseline, or else since its first recent session.

use super::server::Server;
use super::setup::Lookup;
use crate::analysis::check::{ANNOTATIONS_LOOSENED, BASELINE_DRIFT, Fault, Finding, Profile, Signal};
use crate::analysis::toolset::{self, ToolChange};
use crate::text::{self, units};
use anyhow::Result;
use std::sync::Arc;

const CHANGES_SHOWN: usize = 3;

/// Changes to a server's tools, in words.
struct Drift<'a> {
    rule: &'static str,
    /// The session that shows them.
    session: &'a Profile,
    /// The start of a sentence about them.
    opening: String,
    changes: Vec<ToolChange>,
    fix: String,
}

pub fn changes(server: &Server<'_>, all: &[Server<'_>], lookup: &mut impl Lookup) -> Result<Vec<Finding>> {
    let Some(latest) = server.listing().filter(|_| !server.is_off()) else { return Ok(Vec::new()) };
    let Some(baseline) = lookup.baseline(latest.label())? else {
        return Ok(since_first_listing(server, latest).map(Drift::into_findings).unwrap_or_default());
    };
    // All clients share a server's baseline, and one that has not run since an upgrade saw the old tools.
    let mut listings = all.iter().filter_map(Server::listing);
    if listings.any(|other| other.label() == latest.label() && other.began > latest.began) {
        return Ok(Vec::new());
    }
    let drift = Drift {
        rule: BASELINE_DRIFT.name,
        session: latest,
        opening: "Its tools differ from its baseline".to_owned(),
        changes: baseline.changes_in(&latest.tools),
        fix: baseline.advice(&latest.command_name),
    };
    Ok(drift.into_findings())
}

fn since_first_listing<'a>(server: &Server<'a>, latest: &'a Profile) -> Option<Drift<'a>> {
    // A server may offer each client other tools.
    let mut listings = server.sessions.clone();
    listings.retain(|other| other.tools.is_whole && other.client_name == latest.client_name);
    listings.dedup_by(|later, earlier| Arc::ptr_eq(&later.tools, &earlier.tools));
    let (&first, later) = listings.split_first()?;
    let changed = later.iter().find(|session| !toolset::drift(&first.tools, &session.tools).is_empty())?;
    let time = units::day_and_minute(changed.began);
    let when = if later.len() == 1 { format!("on {time}") } else { format!("from {time} on") };
    let version =
        |profile: &Profile| Some(text::excerpt(profile.server_version.as_deref()?, 40).into_owned());
    let versions = match (version(first), version(latest)) {
        (Some(old), Some(new)) if old != new => format!(", as it went from {old} to {new}"),
        (Some(_), Some(same)) => format!(", though its version stayed {same}"),
        _ => String::new(),
    };
    let name = &latest.command_name;
    Some(Drift {
        rule: "tools-changed",
        session: latest,
        opening: format!("Its tools changed {when}{versions}"),
        changes: toolset::drift(&first.tools, &latest.tools),
        fix: format!(
            "Read the change with `mcpsnoop diff {} {name}`. If it is wanted, run `mcpsnoop baseline {name} \
             --accept`.",
            first.id()
        ),
    })
}

impl Drift<'_> {
    fn into_findings(self) -> Vec<Finding> {
        let opening = &self.opening;
        let mut claims = Vec::new();
        for change in self.changes.iter().filter(|change| !change.loosened.is_empty()) {
            claims.push(format!("{} is now {}", change.tool, change.loosened.join(", ")));
        }
        let mut findings = Vec::new();
        if !claims.is_empty() {
            let message =
                format!("{opening}, and claim less risk: {}.", text::some_of(claims, CHANGES_SHOWN));
            let rule = ANNOTATIONS_LOOSENED;
            findings.push(self.finding(rule.name, rule.signal, message, rule.fix));
        }
        if !self.changes.is_empty() {
            let message = format!("{opening}: {}.", text::some_of(&self.changes, CHANGES_SHOWN));
            findings.push(self.finding(self.rule, Signal::Drift, message, &self.fix));
        }
        findings
    }

    fn finding(&self, rule: &'static str, signal: Signal, message: String, fix: &str) -> Finding {
        let listing = self.session.listing;
        Finding {
            sessions: vec![self.session.id().to_owned()],
            frames: listing.iter().map(|place| place.number).collect(),
            marked: listing.iter().map(|place| place.frame).collect(),
            ..Finding::new(rule, signal, Fault::Server, message, fix.to_owned())
        }
    }
}
