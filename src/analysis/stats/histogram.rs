//! How many calls took how long.

use crate::text::units;
use serde::Serialize;
use std::time::Duration;

/// The upper end of each bucket, exclusive. One more bucket holds the rest.
const BUCKET_ENDS: [Duration; 10] = [
    Duration::from_micros(100),
    Duration::from_millis(1),
    Duration::from_millis(3),
    Duration::from_millis(10),
    Duration::from_millis(30),
    Duration::from_millis(100),
    Duration::from_millis(300),
    Duration::from_secs(1),
    Duration::from_secs(3),
    Duration::from_secs(10),
];

#[derive(Serialize)]
pub struct Bucket {
    /// `None` for the last bucket.
    #[serde(rename = "below_ms", serialize_with = "units::serialize_optional_milliseconds")]
    pub below: Option<Duration>,
    pub calls: usize,
}

#[derive(Default)]
pub struct Histogram {
    counts: [usize; BUCKET_ENDS.len() + 1],
}

impl Histogram {
    #[inline]
    pub fn add(&mut self, duration: Duration) {
        let index = BUCKET_ENDS.iter().take_while(|&&end| end <= duration).count();
        self.counts[index] += 1;
    }

    pub fn buckets(&self) -> Vec<Bucket> {
        let counts = self.counts.into_iter().enumerate();
        counts.map(|(index, calls)| Bucket { below: BUCKET_ENDS.get(index).copied(), calls }).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_at_the_end_of_a_bucket_counts_in_the_next() {
        let mut histogram = Histogram::default();
        histogram.add(Duration::from_micros(99));
        histogram.add(Duration::from_micros(100));
        histogram.add(Duration::from_secs(10));
        let buckets = histogram.buckets();
        let json = |index: usize| serde_json::to_string(&buckets[index]).unwrap();
        assert_eq!(json(0), r#"{"below_ms":0.1,"calls":1}"#);
        assert_eq!(json(1), r#"{"below_ms":1.0,"calls":1}"#);
        assert_eq!(json(10), r#"{"below_ms":null,"calls":1}"#);
    }
}
