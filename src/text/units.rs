//! Durations, sizes, counts and dates as people read them, and as our JSON spells them.

use chrono::{DateTime, Local, SecondsFormat, Timelike, Utc};
use serde::{Serialize, Serializer};
use std::time::Duration;

const SECONDS_PER_MINUTE: u64 = 60;
const SECONDS_PER_HOUR: u64 = 60 * SECONDS_PER_MINUTE;
const SECONDS_PER_DAY: u64 = 24 * SECONDS_PER_HOUR;

/// From here on a value would be shown as 1000, so the next unit takes over.
const ROUNDS_TO_1000: f64 = 999.5;
/// From here on a value has three digits without a decimal.
const ROUNDS_TO_100: f64 = 99.95;

/// `1.5ms`, `15.0ms`, `150ms`.
fn three_digits(value: f64, unit: &str) -> String {
    if value < ROUNDS_TO_100 { format!("{value:.1}{unit}") } else { format!("{value:.0}{unit}") }
}

/// `850µs`, `1.5s`, `2m05s`, `1d01h`.
pub fn duration(duration: Duration) -> String {
    let micros = duration.as_micros();
    let seconds = duration.as_secs();
    if micros < 1000 {
        format!("{micros}µs")
    } else if milliseconds(duration) < ROUNDS_TO_1000 {
        three_digits(milliseconds(duration), "ms")
    } else if seconds < SECONDS_PER_MINUTE {
        three_digits(micros as f64 / 1e6, "s")
    } else if seconds < SECONDS_PER_HOUR {
        format!("{}m{:02}s", seconds / SECONDS_PER_MINUTE, seconds % SECONDS_PER_MINUTE)
    } else if seconds < SECONDS_PER_DAY {
        format!("{}h{:02}m", seconds / SECONDS_PER_HOUR, seconds % SECONDS_PER_HOUR / SECONDS_PER_MINUTE)
    } else {
        format!("{}d{:02}h", seconds / SECONDS_PER_DAY, seconds % SECONDS_PER_DAY / SECONDS_PER_HOUR)
    }
}

/// `7 days`, or like [`duration`] if it is no whole number of days, hours or minutes.
pub fn age(age: Duration) -> String {
    let seconds = age.as_secs();
    for (length, unit) in
        [(SECONDS_PER_DAY, "day"), (SECONDS_PER_HOUR, "hour"), (SECONDS_PER_MINUTE, "minute")]
    {
        if seconds > 0 && seconds.is_multiple_of(length) {
            return count(seconds / length, unit);
        }
    }
    duration(age)
}

/// To the microsecond, which is as exact as a capture is.
pub fn milliseconds(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1e3
}

/// For serde's `serialize_with`, on a field whose JSON name ends in `_ms`.
pub fn serialize_milliseconds<S: Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    milliseconds(*duration).serialize(serializer)
}

/// Like [`serialize_milliseconds`], with `null` for `None`.
pub fn serialize_optional_milliseconds<S: Serializer>(
    duration: &Option<Duration>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    duration.map(milliseconds).serialize(serializer)
}

/// `999B`, `1.5kB`, in powers of 1000.
pub fn size(bytes: u64) -> String {
    let kilobytes = bytes as f64 / 1e3;
    let megabytes = bytes as f64 / 1e6;
    if bytes < 1000 {
        format!("{bytes}B")
    } else if kilobytes < ROUNDS_TO_1000 {
        three_digits(kilobytes, "kB")
    } else if megabytes < ROUNDS_TO_1000 {
        three_digits(megabytes, "MB")
    } else {
        three_digits(bytes as f64 / 1e9, "GB")
    }
}

/// `1,234,567`.
pub fn grouped(number: u64) -> String {
    if number < 1000 {
        return number.to_string();
    }
    format!("{},{:03}", grouped(number / 1000), number % 1000)
}

/// `1 call`, `2 calls`.
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(0);
    let plural = if number == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", grouped(number))
}

/// `14:05:09.123`, in local time.
pub fn time_of_day(time: DateTime<Utc>) -> String {
    // Each row of a table has one, and `format` would parse its pattern again for each.
    let time = time.with_timezone(&Local).time();
    let millisecond = time.nanosecond() / 1_000_000;
    format!("{:02}:{:02}:{:02}.{millisecond:03}", time.hour(), time.minute(), time.second())
}

/// `2026-03-01 14:05:09`, in local time.
pub fn date_and_time(time: DateTime<Utc>) -> String {
    time.with_timezone(&Local).format("%Y-%m-%d %H:%M:%S").to_string()
}

/// `2026-03-01 14:05`, in local time.
pub fn date_and_minute(time: DateTime<Utc>) -> String {
    time.with_timezone(&Local).format("%Y-%m-%d %H:%M").to_string()
}

/// `Sunday 2026-03-01 14:05`, in local time.
pub fn day_and_minute(time: DateTime<Utc>) -> String {
    time.with_timezone(&Local).format("%A %Y-%m-%d %H:%M").to_string()
}

/// `2026-03-01T14:05:09.123456Z`.
pub fn rfc3339(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::Micros, true)
}

/// Reads a capture's wall clock, which counts microseconds since 1970.
pub fn wall(micros: i64) -> DateTime<Utc> {
    DateTime::from_timestamp_micros(micros).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_that_rounds_up_takes_the_next_unit() {
        let cases = [
            (999, "999µs"),
            (1_000, "1.0ms"),
            (99_960, "100ms"),
            (999_499, "999ms"),
            (999_500, "1.0s"),
            (61_000_000, "1m01s"),
            (3_720_000_000, "1h02m"),
            (90_000_000_000, "1d01h"),
        ];
        for (micros, expected) in cases {
            assert_eq!(duration(Duration::from_micros(micros)), expected);
        }
    }

    #[test]
    fn a_size_that_rounds_up_takes_the_next_unit() {
        assert_eq!(size(999), "999B");
        assert_eq!(size(1_500), "1.5kB");
        assert_eq!(size(999_499), "999kB");
        assert_eq!(size(999_500), "1.0MB");
        assert_eq!(size(999_500_000), "1.0GB");
    }

    #[test]
    fn counts_are_grouped_by_thousands() {
        assert_eq!(count(1, "frame"), "1 frame");
        assert_eq!(count(1_002_003, "frame"), "1,002,003 frames");
    }
}
