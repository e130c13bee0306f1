//! Matched calls that became slower or faster.

use super::matching::{Digest, is_housekeeping};
use super::{CHANGE_LIMIT, Change, Detail, Kind, Options, Severity, Sides};
use crate::session::{CallId, Session, Timing};
use crate::text::units;
use indexmap::IndexMap;
use std::time::Duration;

/// In the order of the report.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Shift {
    Slower,
    Faster,
}

impl Shift {
    /// `None` if the difference is too small to count.
    pub fn of(durations: Sides<Duration>, options: &Options) -> Option<Self> {
        let shorter = durations.before.min(durations.after);
        let longer = durations.before.max(durations.after);
        let exceeds_threshold = longer - shorter > options.duration_threshold;
        let exceeds_ratio = longer.as_micros() as f64 > shorter.as_micros() as f64 * options.duration_ratio;
        if !exceeds_threshold || !exceeds_ratio {
            return None;
        }
        Some(if durations.after > durations.before { Self::Slower } else { Self::Faster })
    }

    fn name(self) -> &'static str {
        match self {
            Self::Slower => "slower",
            Self::Faster => "faster",
        }
    }
}

/// How long a call took, or has taken so far.
pub fn duration(session: &Session, call: CallId) -> Duration {
    session.duration(&session[call], session.timing(Timing::DEFAULT_SLOW))
}

/// The calls of one tool or method that shifted the same way, and the pair that shifted most.
struct Shifted {
    count: usize,
    calls: Sides<CallId>,
    durations: Sides<Duration>,
}

impl Shifted {
    fn add(&mut self, calls: Sides<CallId>, durations: Sides<Duration>) {
        self.count += 1;
        if difference(durations) > difference(self.durations) {
            self.calls = calls;
            self.durations = durations;
        }
    }

    fn to_change(&self, sessions: Sides<&Session>, name: &str, shift: Shift) -> Change {
        let shown = self.durations.map(units::duration);
        let summary = format!("{}, {} → {}", shift.name(), shown.before, shown.after);
        let details = vec![Detail::milliseconds("duration_ms", self.durations)];
        let mut change = Change::new(Kind::Latency, name, summary, details);
        change.count = self.count;
        change.frames =
            sessions.zip_with(self.calls, |session, call| Some(session.number(session[call].request)));
        if shift == Shift::Slower {
            change.set_severity(Severity::Slow);
        }
        change
    }
}

fn difference(durations: Sides<Duration>) -> Duration {
    durations.before.abs_diff(durations.after)
}

/// One change for each tool or method and each direction.
pub fn changes(sessions: Sides<&Session>, pairs: &[Sides<Digest>], options: &Options) -> Vec<Change> {
    let mut groups: IndexMap<(&str, Shift), Shifted> = IndexMap::new();
    for pair in pairs {
        let calls = pair.map(|digest| digest.call);
        let before = &sessions.before[calls.before];
        let after = &sessions.after[calls.after];
        if !before.outcome().is_answered() || !after.outcome().is_answered() || is_housekeeping(before) {
            continue;
        }
        let durations = sessions.zip_with(calls, duration);
        let Some(shift) = Shift::of(durations, options) else { continue };
        let name = sessions.after.call_name(after);
        let group = groups.entry((name, shift)).or_insert(Shifted { count: 0, calls, durations });
        group.add(calls, durations);
    }
    groups.sort_by_key(|&(_, shift), _| shift);
    let listed = groups.into_iter().take(CHANGE_LIMIT);
    listed.map(|((name, shift), group)| group.to_change(sessions, name, shift)).collect()
}
