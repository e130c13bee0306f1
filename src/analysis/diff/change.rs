//! One difference between two sessions.

use super::severity::Severity;
use super::sides::Sides;
use super::values::Detail;
use crate::session::CallId;
use serde::Serialize;

/// In the order of the report, among changes of one severity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Revision,
    Identity,
    Capabilities,
    Instructions,
    Removed,
    Added,
    Schema,
    Description,
    Annotations,
    Definition,
    Outcome,
    Result,
    OnlyBefore,
    OnlyAfter,
    /// A tool's calls that found no match on the other side, taken together.
    Leftover,
    Latency,
    Ending,
}

impl Kind {
    /// True for a change in what the server declares or lists, and not in a call.
    fn is_declared(self) -> bool {
        self <= Self::Definition
    }
}

#[derive(Debug, Serialize)]
pub struct Change {
    pub kind: Kind,
    pub subject: String,
    pub severity: Severity,
    pub regression: bool,
    /// The severity again, for a regression in what the server declares or lists.
    impact: Option<Severity>,
    pub summary: String,
    /// How many calls changed in just this way.
    pub count: usize,
    pub frames: Sides<Option<u64>>,
    pub details: Vec<Detail>,
    /// Those calls in the later session, if their outcomes or results changed.
    #[serde(skip)]
    pub later_calls: Vec<CallId>,
    /// It comes of an argument that the user changed.
    #[serde(skip)]
    pub is_asked_for: bool,
}

impl Change {
    /// A harmless change.
    pub(super) fn new(
        kind: Kind,
        subject: impl Into<String>,
        summary: impl Into<String>,
        details: Vec<Detail>,
    ) -> Self {
        Self {
            kind,
            subject: subject.into(),
            severity: Severity::Harmless,
            regression: false,
            impact: None,
            summary: summary.into(),
            count: 1,
            frames: Sides::default(),
            details,
            later_calls: Vec::new(),
            is_asked_for: false,
        }
    }

    pub(super) fn set_severity(&mut self, severity: Severity) {
        self.severity = severity;
        self.regression = severity != Severity::Harmless;
        self.impact = if self.regression && self.kind.is_declared() { Some(severity) } else { None };
    }
}
