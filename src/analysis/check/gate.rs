//! Which findings fail a check.

use super::findings::NeededBy;
use super::rules::is_expectation;
use super::{Finding, Findings, Signal, Unchecked};
use crate::analysis::Verdict;
use crate::text::units;

/// The signals whose findings fail a check.
pub struct Gate(pub Vec<Signal>);

impl Default for Gate {
    fn default() -> Self {
        Self(Signal::FAILING.to_vec())
    }
}

impl Gate {
    /// A finding fails by its own signal, or by that of an effect. What the user asked for by a flag fails
    /// whatever the signals.
    pub fn fails(&self, finding: &Finding) -> bool {
        finding.with_effects().any(|finding| self.0.contains(&finding.signal)) || is_expectation(finding.rule)
    }

    /// Whether the gate cannot be applied without this.
    pub fn needs(&self, unchecked: &Unchecked) -> bool {
        match unchecked.needed_by {
            NeededBy::Nothing => false,
            NeededBy::Signal(Signal::Drift) => self.needs_baseline(),
            NeededBy::Signal(signal) => self.0.contains(&signal),
            NeededBy::Flag => true,
            NeededBy::AllButRule(rule) => !self.0.contains(&rule.signal),
        }
    }

    pub fn needs_baseline(&self) -> bool {
        self.0.contains(&Signal::Drift) || self.0.contains(&Signal::Loosened)
    }

    pub fn verdict(&self, findings: &Findings) -> Verdict {
        let headline = units::count(findings.findings.len(), "finding");
        if findings.findings.iter().any(|finding| self.fails(finding)) {
            return Verdict::Failed { headline };
        }
        if let Some(Unchecked { what, why, .. }) = findings.unchecked.iter().find(|item| self.needs(item)) {
            return Verdict::CouldNotJudge { reason: format!("{what} could not be checked, since {why}") };
        }
        if findings.findings.is_empty() {
            return Verdict::Passed { headline: "no findings".to_owned(), has_warnings: false };
        }
        Verdict::Passed { headline, has_warnings: true }
    }
}
