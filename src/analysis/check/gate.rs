//! Which findings fail a check.

use super::rules::is_expectation;
use super::{Finding, Findings, Signal};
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

    pub fn verdict(&self, findings: &Findings) -> Verdict {
        if findings.findings.is_empty() {
            return Verdict::Passed { headline: "no findings".to_owned(), has_warnings: false };
        }
        let headline = units::count(findings.findings.len(), "finding");
        if findings.findings.iter().any(|finding| self.fails(finding)) {
            Verdict::Failed { headline }
        } else {
            Verdict::Passed { headline, has_warnings: true }
        }
    }
}
