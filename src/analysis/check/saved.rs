//! A session's check in a form that can be kept, so that `doctor` and `ls` need not repeat it.
//!
//! It lacks the story, what was not checked, and all but the first frames of each finding. Only the binary
//! that wrote it reads it again, so it may change freely.

use super::mechanisms::profile::Profile;
use super::run::CheckedSession;
use super::{Fault, Finding, Findings, rule_named};
use crate::session::FrameId;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct SavedCheck {
    pub profile: Profile,
    /// The fingerprint of the profile's tools.
    pub tools: u64,
    findings: Vec<SavedFinding>,
}

#[derive(Serialize, Deserialize)]
struct SavedFinding {
    rule: String,
    side: Fault,
    frames: Vec<u64>,
    marked: Vec<FrameId>,
    message: String,
    fix: String,
    count: usize,
    is_symptom: bool,
    effects: Vec<SavedFinding>,
}

impl SavedCheck {
    pub fn of(checked: CheckedSession) -> Self {
        Self {
            tools: checked.profile.tools.fingerprint(),
            profile: checked.profile,
            findings: checked.findings.findings.into_iter().map(SavedFinding::of).collect(),
        }
    }

    pub fn restore(self) -> CheckedSession {
        let findings = restore_all(self.findings, self.profile.id());
        CheckedSession { profile: self.profile, findings: Findings { findings, ..Findings::default() } }
    }
}

impl SavedFinding {
    fn of(mut finding: Finding) -> Self {
        finding.marked.truncate(finding.frames.len());
        Self {
            rule: finding.rule.to_owned(),
            side: finding.side,
            frames: finding.frames,
            marked: finding.marked,
            message: finding.message,
            fix: finding.fix,
            count: finding.count,
            is_symptom: finding.is_symptom,
            effects: finding.effects.into_iter().map(Self::of).collect(),
        }
    }
}

fn restore_all(saved: Vec<SavedFinding>, session: &str) -> Vec<Finding> {
    let mut findings = Vec::new();
    for saved in saved {
        let Ok(rule) = rule_named(&saved.rule) else { continue };
        findings.push(Finding {
            rule: rule.name,
            signal: rule.signal,
            side: saved.side,
            frames: saved.frames,
            marked: saved.marked,
            message: saved.message,
            fix: saved.fix,
            count: saved.count,
            is_symptom: saved.is_symptom,
            sessions: vec![session.to_owned()],
            effects: restore_all(saved.effects, session),
        });
    }
    findings
}
