//! Numbers as people read them.

use chrono::{DateTime, Local, SecondsFormat, Utc};
use std::time::Duration;

fn three_digits(value: f64, unit: &str) -> String {
    let decimals = usize::from(value < 99.95);
    format!("{value:.decimals$}{unit}")
}

pub fn duration(duration: Duration) -> String {
    let micros = duration.as_micros();
    let seconds = duration.as_secs();
    match micros {
        ..1_000 => format!("{micros}µs"),
        1_000..999_500 => three_digits(micros as f64 / 1e3, "ms"),
        999_500..60_000_000 => three_digits(micros as f64 / 1e6, "s"),
        60_000_000..3_600_000_000 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        3_600_000_000..86_400_000_000 => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
        _ => format!("{}d{:02}h", seconds / 86_400, seconds / 3600 % 24),
    }
}

pub fn milliseconds(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1e3
}

pub fn size(bytes: u64) -> String {
    match bytes {
        ..1_000 => format!("{bytes}B"),
        1_000..999_500 => three_digits(bytes as f64 / 1e3, "kB"),
        999_500..999_500_000 => three_digits(bytes as f64 / 1e6, "MB"),
        _ => three_digits(bytes as f64 / 1e9, "GB"),
    }
}

/// `1,234,567`.
pub fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// `1 call`, `2 calls`.
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(0);
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

pub fn time_of_day(time: DateTime<Utc>) -> String {
    time.with_timezone(&Local).format("%H:%M:%S%.3f").to_string()
}

pub fn date_and_time(time: DateTime<Utc>) -> String {
    time.with_timezone(&Local).format("%Y-%m-%d %H:%M:%S").to_string()
}

pub fn rfc3339(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::Micros, true)
}

pub fn wall(micros: i64) -> DateTime<Utc> {
    DateTime::from_timestamp_micros(micros).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_moves_to_the_next_unit() {
        let durations = [999, 1_000, 99_960, 999_600, 61_000_000, 90_000_000_000]
            .map(Duration::from_micros)
            .map(duration);
        assert_eq!(durations, ["999µs", "1.0ms", "100ms", "1.0s", "1m01s", "1d01h"]);
        assert_eq!([999, 1_500, 999_600].map(size), ["999B", "1.5kB", "1.0MB"]);
        assert_eq!(count(1_002_003, "frame"), "1,002,003 frames");
    }
}
