//! What a diff could not compare, so that to have found no change is not taken for more than it is.

use super::{Gate, Severity};
use serde::Serialize;
use std::fmt;

#[derive(Clone, Debug, Serialize)]
pub struct Uncompared {
    pub subject: String,
    pub why: String,
    #[serde(skip)]
    pub(super) need: Need,
}

/// Which verdicts cannot be given without something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Need {
    All,
    /// Those on the results of calls.
    Results,
    None,
}

impl Uncompared {
    pub fn new(subject: impl Into<String>, why: impl Into<String>) -> Self {
        Self { subject: subject.into(), why: why.into(), need: Need::None }
    }

    pub(super) fn needed_by(self, need: Need) -> Self {
        Self { need, ..self }
    }

    /// Without it, nobody can say that nothing fails this gate.
    pub fn prevents_verdict(&self, gate: &Gate) -> bool {
        match self.need {
            Need::All => true,
            Need::Results => gate.fails(Severity::Result) || gate.fails(Severity::Slow),
            Need::None => false,
        }
    }
}

impl fmt::Display for Uncompared {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", self.subject, self.why)
    }
}
