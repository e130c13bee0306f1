//! Runs the rules over a session, in one pass for each kind of check.

use super::collector::Collector;
use super::evidence::{self, Evidence, Expectations, ParsedMessage};
use super::mechanisms::credentials::Credentials;
use super::mechanisms::profile::Profile;
use super::mechanisms::story;
use super::reporter::Reporter;
use super::{Check, Findings, rules, unchecked};
use crate::session::{Session, Timing};
use anyhow::Result;

/// The findings of one session, before they are joined with those of others.
pub struct CheckedSession {
    pub profile: Profile,
    pub findings: Findings,
}

impl CheckedSession {
    pub fn of(session: &Session, timing: Timing, expectations: &Expectations) -> Result<Self> {
        let evidence = Evidence::new(session, timing, expectations)?;
        let mut collector = Collector::default();
        check_invalid_bytes(&evidence, &mut collector)?;
        check_tools(&evidence, &mut collector);
        check_exchanges(&evidence, &mut collector)?;
        check_messages(&evidence, &mut collector)?;
        check_session(&evidence, &mut collector)?;

        let mut findings = collector.finish(session);
        let unchecked = unchecked::of(&evidence, &findings);
        findings.unchecked.splice(..0, unchecked);
        let story = story::of(&evidence);
        let profile = Profile::of(session, story.reached, &findings.findings);
        findings.stories.push(story);
        Ok(Self { profile, findings })
    }

    /// Lets credentials be followed from one session to another. That reads every call again.
    pub fn trace_credentials(&mut self, session: &Session) -> Result<()> {
        self.profile.credentials = Credentials::of(session)?;
        Ok(())
    }

    /// Oldest first.
    pub fn split(mut sessions: Vec<Self>) -> (Vec<Profile>, Vec<Findings>) {
        sessions.sort_by_key(|session| session.profile.began);
        sessions.into_iter().map(|session| (session.profile, session.findings)).unzip()
    }

    /// For a copy of another session, whose findings must not be taken for that one's.
    pub fn rename(&mut self, id: &str) {
        id.clone_into(&mut self.profile.start.id);
        // Or the two would look like two processes of one client.
        self.profile.start.parent = None;
        for finding in &mut self.findings.findings {
            finding.sessions = vec![id.to_owned()];
            for effect in &mut finding.effects {
                effect.sessions = vec![id.to_owned()];
            }
        }
    }
}

fn check_invalid_bytes(evidence: &Evidence<'_>, collector: &mut Collector) -> Result<()> {
    evidence::for_each_invalid(evidence, |invalid| {
        for rule in rules() {
            let Check::InvalidBytes(check) = rule.check else { continue };
            let mut reporter = Reporter::new(rule, collector);
            check(invalid, &mut reporter);
            if reporter.is_explained(invalid.frames[0]) {
                break;
            }
        }
    })
}

fn check_tools(evidence: &Evidence<'_>, collector: &mut Collector) {
    for tool in evidence.tools.distinct(evidence.session) {
        for rule in rules() {
            if let Check::Tool(check) = rule.check {
                check(&tool, &mut Reporter::new(rule, collector));
            }
        }
    }
}

fn check_exchanges(evidence: &Evidence<'_>, collector: &mut Collector) -> Result<()> {
    let mut checks = Vec::new();
    for rule in rules() {
        if let Check::Exchange(check) = rule.check {
            checks.push((rule, check));
        }
    }
    evidence::for_each_exchange(evidence, |exchange| {
        for (rule, check) in &checks {
            check(exchange, &mut Reporter::new(rule, collector));
        }
    })
}

fn check_messages(evidence: &Evidence<'_>, collector: &mut Collector) -> Result<()> {
    let mut checks = Vec::new();
    for rule in rules() {
        if let Check::Message(check) = rule.check {
            checks.push((rule, check));
        }
    }
    // Findings depend on those before them, so only a dry run can go ahead on other threads.
    let is_suspect = |message: &ParsedMessage<'_>| {
        checks.iter().any(|(rule, check)| {
            let mut reporter = Reporter::dry_run(rule);
            check(message, &mut reporter);
            reporter.was_used()
        })
    };
    evidence::for_each_suspect(evidence, is_suspect, |message| {
        for (rule, check) in &checks {
            check(message, &mut Reporter::new(rule, collector));
        }
    })
}

fn check_session(evidence: &Evidence<'_>, collector: &mut Collector) -> Result<()> {
    for rule in rules() {
        if let Check::Session(check) = rule.check {
            check(evidence, &mut Reporter::new(rule, collector))?;
        }
    }
    Ok(())
}
