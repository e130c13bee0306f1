//! Which findings fail a check.

use super::{Finding, Signal, rules};

/// Which findings fail the check.
pub struct Gate(pub Vec<Signal>);

impl Gate {
    /// What the user asked for by a flag fails whatever the signals.
    pub fn fails(&self, finding: &Finding) -> bool {
        self.0.contains(&finding.signal) || rules::is_expectation(finding.rule)
    }
}
