//! Whether calls went better or worse in the later half of their sessions.

use super::tally::Group;
use crate::text::units;
use chrono::{DateTime, Utc};
use serde::Serialize;
use std::time::Duration;

/// A smaller shift in the share of calls that fail, or in their median time, is taken for noise.
const FAILURE_SHIFT: f64 = 0.1;
const LATENCY_SHIFT: Duration = Duration::from_millis(10);
const LATENCY_FACTOR: u32 = 2;

#[derive(Serialize)]
pub struct Trend {
    pub direction: Direction,
    /// When the later half began.
    pub split: DateTime<Utc>,
    pub earlier: Half,
    pub later: Half,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Direction {
    MoreFailures,
    Slower,
    FewerFailures,
    Faster,
    Steady,
}

#[derive(Serialize)]
pub struct Half {
    pub calls: usize,
    pub errors: usize,
    #[serde(rename = "p50_ms", serialize_with = "units::serialize_optional_milliseconds")]
    pub p50: Option<Duration>,
}

impl Half {
    fn of(group: &Group) -> Self {
        Self { calls: group.calls, errors: group.errors, p50: group.p50 }
    }

    pub fn failure_rate(&self) -> f64 {
        self.errors as f64 / self.calls as f64
    }

    fn fails_more_than(&self, other: &Self) -> bool {
        // One failure is no trend.
        self.errors > 1 && self.failure_rate() - other.failure_rate() >= FAILURE_SHIFT
    }

    fn is_slower_than(&self, other: &Self) -> bool {
        let (Some(own), Some(its)) = (self.p50, other.p50) else { return false };
        self.calls > 1 && own >= its * LATENCY_FACTOR && own - its >= LATENCY_SHIFT
    }
}

impl Trend {
    /// Failures count before speed, since a call that fails is often quick.
    pub fn of(earlier: &Group, later: &Group, split: DateTime<Utc>) -> Self {
        let earlier = Half::of(earlier);
        let later = Half::of(later);
        let direction = if later.fails_more_than(&earlier) {
            Direction::MoreFailures
        } else if earlier.fails_more_than(&later) {
            Direction::FewerFailures
        } else if later.is_slower_than(&earlier) {
            Direction::Slower
        } else if earlier.is_slower_than(&later) {
            Direction::Faster
        } else {
            Direction::Steady
        };
        Self { direction, split, earlier, later }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_clear_shift_is_a_trend() {
        let group = |(errors, millis)| Group {
            calls: 100,
            errors,
            p50: Some(Duration::from_millis(millis)),
            ..Group::default()
        };
        let cases = [
            ((0, 20), (5, 39), Direction::Steady),
            ((0, 1), (0, 9), Direction::Steady),
            ((0, 20), (0, 40), Direction::Slower),
            ((0, 40), (0, 20), Direction::Faster),
            ((0, 40), (50, 1), Direction::MoreFailures),
            ((50, 1), (0, 40), Direction::FewerFailures),
        ];
        for (earlier, later, direction) in cases {
            assert_eq!(Trend::of(&group(earlier), &group(later), DateTime::default()).direction, direction);
        }
    }
}
