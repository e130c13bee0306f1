//! Spaces out the looks at a live session, so that costly ones do not keep a core busy.

use crate::session::Time;
use std::time::{Duration, Instant};

/// A look is followed by a rest of this many times its duration.
const REST_WITH_TRAFFIC: u32 = 3;
/// Without traffic, only waiting can change what a look finds, as when it makes a call slow.
const REST_WITHOUT_TRAFFIC: u32 = 100;

#[derive(Default)]
pub struct Pace {
    last_look: Option<Look>,
}

struct Look {
    ended: Instant,
    duration: Duration,
    last_record: Time,
    found_traffic: bool,
}

impl Pace {
    /// `last_record` is the time of the session's last record.
    pub fn is_due(&self, last_record: Time, now: Instant) -> bool {
        let Some(look) = &self.last_look else { return true };
        let has_traffic = look.found_traffic || look.last_record != last_record;
        let rest = if has_traffic { REST_WITH_TRAFFIC } else { REST_WITHOUT_TRAFFIC };
        now >= look.ended + look.duration * rest
    }

    pub fn note_look(&mut self, last_record: Time, began: Instant, ended: Instant) {
        let found_traffic = self.last_look.as_ref().is_none_or(|look| look.last_record != last_record);
        self.last_look = Some(Look { ended, duration: ended - began, last_record, found_traffic });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn traffic_cuts_a_long_rest_short() {
        let start = Instant::now();
        let second = |count| start + Duration::from_secs(count);
        let mut pace = Pace::default();
        assert!(pace.is_due(Time::START, start));
        pace.note_look(Time::START, second(0), second(1));
        assert!(!pace.is_due(Time::START, second(3)));
        assert!(pace.is_due(Time::START, second(4)));

        pace.note_look(Time::START, second(4), second(5));
        assert!(!pace.is_due(Time::START, second(104)));
        assert!(pace.is_due(Time::START, second(105)));
        assert!(pace.is_due(Time::from_micros(1), second(8)));
    }
}
