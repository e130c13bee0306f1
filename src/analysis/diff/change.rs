//! One difference between two sessions.

use super::sides::Sides;
use super::values::Detail;
use serde::Serialize;

/// In the order of the report.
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Impact {
    /// Callers that worked before can fail now.
    Breaking,
    /// The model or the user is told something other than what was approved.
    Trust,
}

#[derive(Debug, Serialize)]
pub struct Change {
    pub kind: Kind,
    pub subject: String,
    pub regression: bool,
    pub impact: Option<Impact>,
    pub summary: String,
    /// How many calls changed in just this way.
    pub count: usize,
    pub frames: Sides<Option<u64>>,
    pub details: Vec<Detail>,
}

impl Change {
    pub(super) fn new(
        kind: Kind,
        subject: impl Into<String>,
        summary: impl Into<String>,
        details: Vec<Detail>,
    ) -> Self {
        Self {
            kind,
            subject: subject.into(),
            regression: false,
            impact: None,
            summary: summary.into(),
            count: 1,
            frames: Sides::default(),
            details,
        }
    }

    /// A change with an impact is always a regression.
    pub(super) fn set_impact(&mut self, impact: Impact) {
        self.impact = Some(impact);
        self.regression = true;
    }
}
