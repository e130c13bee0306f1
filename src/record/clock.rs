//! The two clocks of a session: a monotonic one that times every record, and the wall clock.

use std::time::Duration;

/// How far the wall clock may drift from the monotonic one before the capture notes it.
const DRIFT_LIMIT: Duration = Duration::from_secs(1);

/// The time since the session began, on the monotonic clock.
#[derive(Clone, Copy, Default)]
pub struct Timestamp {
    micros: u64,
}

impl Timestamp {
    pub const fn from_micros(micros: u64) -> Self {
        Self { micros }
    }

    /// The form in which a capture stores it.
    #[inline]
    pub fn as_micros(self) -> u64 {
        self.micros
    }

    pub fn duration_since(self, earlier: Self) -> Duration {
        Duration::from_micros(self.micros.saturating_sub(earlier.micros))
    }
}

/// A reading of the wall clock.
#[derive(Clone, Copy)]
pub struct WallTime {
    pub unix_micros: i64,
}

impl WallTime {
    pub fn now() -> Self {
        Self { unix_micros: chrono::Utc::now().timestamp_micros() }
    }
}

/// Notices when the two clocks part. The monotonic one stands still while a laptop sleeps.
pub struct DriftDetector {
    /// The wall time that readers of the capture take for timestamp zero.
    origin: WallTime,
}

impl DriftDetector {
    pub fn new(origin: WallTime) -> Self {
        Self { origin }
    }

    /// Takes a reading of each clock. True if they have drifted apart, in which case later drift
    /// is measured from these readings.
    pub fn update(&mut self, time: Timestamp, wall: WallTime) -> bool {
        let origin = wall.unix_micros.saturating_sub_unsigned(time.as_micros());
        let drift = Duration::from_micros(origin.abs_diff(self.origin.unix_micros));
        if drift <= DRIFT_LIMIT {
            return false;
        }
        self.origin = WallTime { unix_micros: origin };
        true
    }
}
