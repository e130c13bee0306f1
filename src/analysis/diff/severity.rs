//! How much a change matters, and which changes fail a comparison.

use clap::ValueEnum;
use serde::Serialize;

// The gravest come first. The doc comments are the help of `--fail-on`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Callers that worked before can fail now
    Breaking,
    /// The model or the user is told something other than what was approved
    Trust,
    /// A call has another result
    Result,
    /// A call takes longer
    Slow,
    /// No caller is harmed, as by an addition
    Harmless,
}

impl Severity {
    pub fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }
}

/// The severities that fail a comparison.
#[derive(Clone)]
pub struct Gate(pub Vec<Severity>);

impl Default for Gate {
    fn default() -> Self {
        Self(vec![Severity::Breaking, Severity::Trust, Severity::Result, Severity::Slow])
    }
}

impl Gate {
    pub fn fails(&self, severity: Severity) -> bool {
        self.0.contains(&severity)
    }
}
