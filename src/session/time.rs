//! Time within a session.

use chrono::{DateTime, Utc};
use std::ops::Add;
use std::time::Duration;

/// A moment in a session, on the recorder's monotonic clock. It takes half the room of a
/// [`Duration`], which matters since every frame has one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(u64);

impl Time {
    pub const START: Self = Self(0);

    /// From a record's time.
    #[inline]
    pub fn from_micros(micros: u64) -> Self {
        Self(micros)
    }

    #[inline]
    pub fn as_micros(self) -> u64 {
        self.0
    }

    /// Zero if `earlier` is in fact later.
    #[inline]
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0))
    }
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        let micros = u64::try_from(duration.as_micros()).unwrap_or(u64::MAX);
        Self(self.0.saturating_add(micros))
    }
}

/// What "so far" and "slow" mean for one look at a session.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub now: Time,
    pub slow: Duration,
}

impl Timing {
    pub const DEFAULT_SLOW: Duration = Duration::from_secs(1);
}

/// Turns a session's times into dates. The wall clock can jump, as when a laptop wakes, so a
/// capture restates it from time to time.
#[derive(Default)]
pub(super) struct WallClock {
    anchors: Vec<Anchor>,
}

struct Anchor {
    valid_from: Time,
    /// The wall clock at [`Time::START`], in microseconds since 1970.
    origin: i64,
}

impl WallClock {
    /// Notes that the wall clock read `wall_micros` at `time`.
    pub fn set(&mut self, time: Time, wall_micros: i64, valid_from: Time) {
        let origin = wall_micros.saturating_sub_unsigned(time.0);
        if self.anchors.last().is_none_or(|anchor| anchor.origin != origin) {
            self.anchors.push(Anchor { valid_from, origin });
        }
    }

    pub fn at(&self, time: Time) -> DateTime<Utc> {
        let index = self.anchors.partition_point(|anchor| anchor.valid_from <= time).saturating_sub(1);
        let origin = self.anchors.get(index).map_or(0, |anchor| anchor.origin);
        DateTime::from_timestamp_micros(origin.saturating_add_unsigned(time.0)).unwrap_or_default()
    }
}
