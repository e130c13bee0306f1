//! What fails a replay.

use crate::analysis::diff::{Change, Gate, Kind, Severity};

#[derive(Clone, Default)]
pub enum Failing {
    /// A regression, and any other difference in a definition, an outcome or a result.
    #[default]
    Differences,
    Regressions,
    Only(Gate),
}

impl Failing {
    /// A replay starts cold and sends one call at a time, so its timing counts only if the user says so.
    pub(super) fn gate(&self) -> Gate {
        match self {
            Self::Only(gate) => gate.clone(),
            _ => Gate(vec![Severity::Breaking, Severity::Trust, Severity::Result]),
        }
    }

    pub(super) fn fails(&self, change: &Change) -> bool {
        let is_difference = (Kind::Removed..=Kind::Result).contains(&change.kind) && !change.is_asked_for;
        self.gate().fails(change.severity) || (is_difference && matches!(self, Self::Differences))
    }
}
