//! Timestamps that follow the clock. One that does not, such as a due date, is a value like any other.

use crate::analysis::diff::Sides;
use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Utc};

/// ISO 8601, the dates of HTTP and of JavaScript, a time of day, and seconds since 1970 with a fraction.
pub const PATTERN: &str = concat!(
    "[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-9]{2}(?:\\.[0-9]+)?(?:Z|[+-][0-9]{2}:?[0-9]{2})?",
    "|[A-Z][a-z]{2}, [0-9]{2} [A-Z][a-z]{2} [0-9]{4} [0-9:]{8} GMT",
    "|[A-Z][a-z]{2} [A-Z][a-z]{2} [0-9]{2} [0-9]{4} [0-9:]{8} GMT[+-][0-9]{4}",
    "|[0-9]{1,2}:[0-9]{2}:[0-9]{2}(?:\\.[0-9]+)?(?: [AP]M)?",
    "|[0-9]{10}\\.[0-9]+",
);

/// A server's data is often set up shortly before a session.
const RECENT: TimeDelta = TimeDelta::hours(1);
/// How far a local time can be from UTC.
const ZONES: TimeDelta = TimeDelta::hours(14);
/// How exactly a time such as an expiry must keep its distance from the clock.
const SLACK: TimeDelta = TimeDelta::seconds(5);
const LONGEST: usize = 40;

/// How an exact time is written. Whoever reads one notation may fail on another.
#[derive(PartialEq)]
enum Notation {
    Iso,
    Http,
    JavaScript,
    /// The number of digits tells the unit.
    Since1970 {
        digits: usize,
    },
}

enum Stamp {
    Exact(DateTime<Utc>, Notation),
    /// Read as UTC, since it names no zone.
    Local(DateTime<Utc>),
    Day(NaiveDate),
    TimeOfDay(NaiveTime),
}

/// True if both texts are times that moved as the clock did. `clocks` say when each was written.
pub fn follow_clock(texts: Sides<&str>, clocks: Sides<DateTime<Utc>>) -> bool {
    let (Some(before), Some(after)) = (parse(texts.before), parse(texts.after)) else { return false };
    let elapsed = clocks.after - clocks.before;
    let are_within = |before: DateTime<Utc>, after: DateTime<Utc>, distance: TimeDelta| {
        let are_recent = (before - clocks.before).abs() < distance && (after - clocks.after).abs() < distance;
        are_recent || (after - before - elapsed).abs() < SLACK
    };
    match (before, after) {
        (Stamp::Exact(before, old_notation), Stamp::Exact(after, new_notation)) => {
            old_notation == new_notation && are_within(before, after, RECENT)
        }
        (Stamp::Local(before), Stamp::Local(after)) => {
            // Zones differ from UTC by quarters of an hour, which leaves the minutes and seconds to go by.
            let is_now = |time: DateTime<Utc>, clock: DateTime<Utc>| {
                (time - clock).abs() < ZONES + SLACK && is_multiple(time - clock, TimeDelta::minutes(15))
            };
            are_within(before, after, RECENT)
                || (is_now(before, clocks.before) && is_now(after, clocks.after))
        }
        (Stamp::Day(before), Stamp::Day(after)) => {
            after - before == clocks.after.date_naive() - clocks.before.date_naive()
        }
        (Stamp::TimeOfDay(before), Stamp::TimeOfDay(after)) => {
            is_multiple(after - before - elapsed, TimeDelta::minutes(15))
                && is_multiple(before - clocks.before.time(), TimeDelta::minutes(15))
        }
        _ => false,
    }
}

fn is_multiple(distance: TimeDelta, period: TimeDelta) -> bool {
    let shifted = (distance + SLACK).num_seconds();
    shifted.rem_euclid(period.num_seconds()) <= 2 * SLACK.num_seconds()
}

fn parse(text: &str) -> Option<Stamp> {
    if text.len() > LONGEST {
        return None;
    }
    if let Ok(time) = text.parse() {
        return Some(Stamp::Exact(time, Notation::Iso));
    }
    if let Ok(time) = DateTime::parse_from_rfc2822(text) {
        return Some(Stamp::Exact(time.to_utc(), Notation::Http));
    }
    if let Ok(time) = DateTime::parse_from_str(text, "%a %b %d %Y %T GMT%z") {
        return Some(Stamp::Exact(time.to_utc(), Notation::JavaScript));
    }
    if let Ok(time) = text.replacen(' ', "T", 1).parse::<NaiveDateTime>() {
        return Some(Stamp::Local(time.and_utc()));
    }
    if let Ok(day) = text.parse() {
        return Some(Stamp::Day(day));
    }
    if let Ok(time) =
        NaiveTime::parse_from_str(text, "%T%.f").or_else(|_| NaiveTime::parse_from_str(text, "%r"))
    {
        return Some(Stamp::TimeOfDay(time));
    }
    let digits = text.find('.').unwrap_or(text.len());
    Some(Stamp::Exact(since_1970(text)?, Notation::Since1970 { digits }))
}

/// Seconds, or their thousandths, millionths or billionths.
pub fn since_1970(text: &str) -> Option<DateTime<Utc>> {
    let whole = text.split('.').next()?;
    if !matches!(whole.len(), 10 | 13 | 16 | 19)
        || !text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
    {
        return None;
    }
    DateTime::from_timestamp(whole[..10].parse().ok()?, 0)
}
