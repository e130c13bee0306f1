//! What changed between two sessions. [`Diff`] is the JSON that scripts depend on, and `report` is
//! its text.

mod breaking;
mod calls;
mod catalog;
mod handshake;
mod ignore;
mod matching;
#[cfg(test)]
mod tests;
mod values;

pub use catalog::of_definition;
pub use ignore::Ignore;
pub use values::Detail;

use super::Verdict;
use crate::progress::Progress;
use crate::session::{CallId, Session};
use crate::text::units;
use anyhow::Result;
use serde::Serialize;
use std::time::Duration;

#[derive(Clone)]
pub struct Options {
    pub ignore: Ignore,
    /// A shift in latency counts if it is past both.
    pub duration_threshold: Duration,
    pub duration_ratio: f64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            ignore: Ignore::default(),
            duration_threshold: Duration::from_millis(100),
            duration_ratio: 2.0,
        }
    }
}

/// Something of each side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Sides<T> {
    pub before: T,
    pub after: T,
}

impl<T> Sides<T> {
    pub fn map<U>(self, mut change: impl FnMut(T) -> U) -> Sides<U> {
        Sides { before: change(self.before), after: change(self.after) }
    }

    fn zip<U>(self, other: Sides<U>) -> Sides<(T, U)> {
        Sides { before: (self.before, other.before), after: (self.after, other.after) }
    }

    fn as_ref(&self) -> Sides<&T> {
        Sides { before: &self.before, after: &self.after }
    }
}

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
    /// The model or the user is told something else than what was approved.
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
    fn new(kind: Kind, subject: impl Into<String>, summary: impl Into<String>, details: Vec<Detail>) -> Self {
        let (subject, summary) = (subject.into(), summary.into());
        Self {
            kind,
            subject,
            regression: false,
            impact: None,
            summary,
            count: 1,
            frames: Sides::default(),
            details,
        }
    }

    fn with_impact(self, impact: Option<Impact>) -> Self {
        Self { regression: impact.is_some(), impact, ..self }
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Diff {
    /// How many calls were matched with one on the other side.
    pub compared: usize,
    pub changes: Vec<Change>,
    /// What could not be compared.
    pub notes: Vec<String>,
}

impl Diff {
    pub fn of(sessions: Sides<&Session>, options: &Options, progress: &Progress) -> Result<Self> {
        let matched = matching::of_sessions(sessions, &options.ignore, progress)?;
        let mut diff = Self::of_matched(sessions, &matched, options)?;
        diff.changes.extend(handshake::ending(sessions));
        diff.changes.extend(handshake::early_ending(sessions));
        Ok(diff)
    }

    /// For a replay, which knows what answers to what.
    pub fn of_pairs(sessions: Sides<&Session>, pairs: &[Sides<CallId>], options: &Options) -> Result<Self> {
        Self::of_matched(sessions, &matching::of_pairs(sessions, pairs, &options.ignore)?, options)
    }

    fn of_matched(sessions: Sides<&Session>, matched: &matching::Matched, options: &Options) -> Result<Self> {
        let mut diff = Self { changes: handshake::changes(sessions, &options.ignore), ..Self::default() };
        catalog::compare(sessions, &options.ignore, &mut diff);
        calls::compare(sessions, matched, options, &mut diff)?;
        diff.changes.sort_by_key(|change| change.kind);
        for (side, session) in [("first", sessions.before), ("second", sessions.after)] {
            if session.dropped() > 0 || !session.damage.is_empty() || !session.cut_frames.is_empty() {
                diff.notes.push(format!(
                    "the {side} capture is incomplete, so a difference may be missed or false"
                ));
            }
        }
        Ok(diff)
    }

    pub fn headline(&self) -> String {
        let changes = units::count(self.changes.len(), "change");
        match self.regressions() {
            0 if self.changes.is_empty() => "No changes".to_owned(),
            0 => format!("{changes}, no regression"),
            regressions => format!("{changes}, {}", units::count(regressions, "regression")),
        }
    }

    pub fn verdict(&self) -> Verdict {
        if self.regressions() > 0 {
            return Verdict::Failed { headline: self.headline() };
        }
        Verdict::Passed { headline: self.headline(), has_warnings: !self.changes.is_empty() }
    }

    pub fn regressions(&self) -> usize {
        self.changes.iter().filter(|change| change.regression).count()
    }
}
