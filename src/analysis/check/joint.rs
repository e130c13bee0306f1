//! Takes what rules report about several sessions at once.

use super::mechanisms::place::Place;
use super::mechanisms::profile::Profile;
use super::{Fault, Finding, Rule};
use std::mem;

/// What a rule about neighbours reports to.
pub struct JointReporter<'a> {
    pub rule: &'static Rule,
    /// Those of the single sessions, and those of earlier such rules.
    pub findings: &'a mut Vec<Finding>,
}

impl JointReporter<'_> {
    /// `place` is in the first of `sessions`.
    pub fn add(
        &mut self,
        side: impl Into<Fault>,
        sessions: &[&Profile],
        place: Option<Place>,
        message: String,
    ) {
        let Rule { name, signal, fix, .. } = *self.rule;
        self.findings.push(Finding {
            frames: place.iter().map(|place| place.number).collect(),
            sessions: sessions.iter().map(|profile| profile.start.id.clone()).collect(),
            marked: place.iter().map(|place| place.frame).collect(),
            ..Finding::new(name, signal, side.into(), message, fix.to_owned())
        });
    }

    /// Gives the finding that was added last a fix of its own.
    pub fn set_fix(&mut self, fix: String) {
        if let Some(finding) = self.findings.last_mut() {
            finding.fix = fix;
        }
    }

    /// Makes the chosen findings of its sessions into effects of the finding that was added last.
    pub fn explain(&mut self, is_effect: impl Fn(&Finding) -> bool) {
        let Some(mut cause) = self.findings.pop() else { return };
        for mut finding in mem::take(self.findings) {
            if !is_effect(&finding) || !finding.sessions.iter().all(|id| cause.sessions.contains(id)) {
                self.findings.push(finding);
                continue;
            }
            let further = mem::take(&mut finding.effects);
            cause.effects.push(finding);
            cause.effects.extend(further);
        }
        self.findings.push(cause);
    }

    pub fn has_failure_in(&self, session: &Profile) -> bool {
        self.findings
            .iter()
            .any(|finding| finding.is_failure() && finding.sessions.contains(&session.start.id))
    }
}
