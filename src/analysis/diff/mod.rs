//! What changed between two sessions. [`Diff`] is the JSON that scripts depend on.
//!
//! `matching` pairs the calls of the two sessions. Then `handshake`, `catalog`, `calls`, `latency`,
//! `leftovers` and `exit` each find the changes of their own kinds, and `uncompared` says what is left.
//! `varying` knows the values that differ on each run.

mod breaking;
mod calls;
mod catalog;
mod change;
mod exit;
mod fate;
mod gaps;
mod handshake;
mod ignore;
mod latency;
mod leftovers;
mod matching;
mod severity;
mod sides;
#[cfg(test)]
mod tests;
mod uncompared;
mod values;
mod varying;

pub use catalog::of_definition;
pub use change::{Change, Kind};
pub use ignore::Ignore;
pub use severity::{Gate, Severity};
pub use sides::Sides;
pub use uncompared::Uncompared;
pub use values::Detail;
pub use varying::Carrier;

use super::Verdict;
use crate::progress::Progress;
use crate::session::{CallId, Session};
use crate::text::units;
use anyhow::Result;
use matching::Matched;
use mcpcap::Traits;
use serde::Serialize;
use std::mem;
use std::time::Duration;
use varying::Varying;

/// The most changes to calls that are listed for one kind.
const CHANGE_LIMIT: usize = 1000;

#[derive(Clone)]
pub struct Options {
    pub ignore: Ignore,
    /// A shift in latency counts only if it exceeds both this and the ratio.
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

/// What a replay knows of how its calls repeat the recorded ones.
#[derive(Default)]
pub struct Repetition {
    pub pairs: Vec<Sides<CallId>>,
    /// The recorded calls whose arguments the user changed.
    pub edited: Vec<CallId>,
    /// The texts of the arguments that were changed.
    pub edits: Vec<Sides<String>>,
    pub carrier: Carrier,
}

#[derive(Debug, Default, Serialize)]
pub struct Diff {
    /// How many calls were matched with one on the other side.
    pub compared: usize,
    /// The gravest first.
    pub changes: Vec<Change>,
    pub uncompared: Vec<Uncompared>,
    /// The same as `uncompared`, in sentences.
    notes: Vec<String>,
}

impl Diff {
    pub fn of(sessions: Sides<&Session>, options: &Options, progress: &Progress) -> Result<Self> {
        let matched = matching::of_sessions(sessions, &options.ignore, progress)?;
        let mut diff = Self::of_matched(sessions, matched, Vec::new(), options)?;
        diff.changes.extend(exit::changes(sessions));
        diff.rank();
        diff.add_uncompared(gaps::of_failed_sessions(sessions));
        Ok(diff)
    }

    pub fn of_replay(sessions: Sides<&Session>, repetition: Repetition, options: &Options) -> Result<Self> {
        let mut matched = matching::of_pairs(sessions, &repetition.pairs, &options.ignore)?;
        matched.carried = repetition.carrier.carried;
        matched.edited = repetition.edited.into_iter().collect();
        Self::of_matched(sessions, matched, repetition.edits, options)
    }

    fn of_matched(
        sessions: Sides<&Session>,
        mut matched: Matched,
        edits: Vec<Sides<String>>,
        options: &Options,
    ) -> Result<Self> {
        let mut varying = Varying::new(sessions, mem::take(&mut matched.carried), edits);
        let ignore = &options.ignore;
        let mut changes = handshake::changes(sessions, ignore);
        changes.extend(calls::changes(sessions, &matched, ignore, &mut varying)?);
        changes.extend(catalog::changes(sessions, ignore, &mut varying));
        changes.extend(leftovers::changes(sessions, &matched.leftovers, options));
        changes.extend(latency::changes(sessions, &matched.pairs, options));
        // Without their values, calls neither match nor differ in earnest.
        let traits = sessions.before.start.traits | sessions.after.start.traits;
        if traits.contains(Traits::STRUCTURE_ONLY) {
            changes.retain(|change| !(Kind::Result..=Kind::Leftover).contains(&change.kind));
        }

        let mut diff = Self { compared: matched.count_compared(sessions.before), changes, ..Self::default() };
        diff.rank();
        diff.add_uncompared(gaps::of_captures(sessions));
        diff.add_uncompared(gaps::of_lists(sessions));
        diff.add_uncompared(gaps::of_calls(sessions, &matched));
        diff.add_uncompared(varying.into_uncompared());
        Ok(diff)
    }

    fn rank(&mut self) {
        self.changes.sort_by_key(|change| (change.severity, change.kind));
    }

    pub fn add_uncompared(&mut self, uncompared: Vec<Uncompared>) {
        self.notes.extend(uncompared.iter().map(Uncompared::to_string));
        self.uncompared.extend(uncompared);
    }

    /// `6 changes: 1 breaking, 2 trust, 3 harmless`.
    pub fn headline(&self) -> String {
        if self.changes.is_empty() {
            return "No changes".to_owned();
        }
        let mut counts = Vec::new();
        for alike in self.changes.chunk_by(|one, next| one.severity == next.severity) {
            counts.push(format!("{} {}", units::grouped(alike.len() as u64), alike[0].severity.name()));
        }
        format!("{}: {}", units::count(self.changes.len(), "change"), counts.join(", "))
    }

    pub fn verdict(&self, gate: &Gate) -> Verdict {
        if self.fails(gate) {
            return Verdict::Failed { headline: self.headline() };
        }
        if let Some(uncompared) = self.uncompared.iter().find(|uncompared| uncompared.prevents_verdict(gate))
        {
            let reason = format!("no regression was found, but not all was compared ({uncompared})");
            return Verdict::CouldNotJudge { reason };
        }
        Verdict::Passed { headline: self.headline(), has_warnings: !self.changes.is_empty() }
    }

    pub fn fails(&self, gate: &Gate) -> bool {
        self.changes.iter().any(|change| gate.fails(change.severity))
    }
}
