//! Keeps the few calls with the highest values.

use crate::session::CallId;

const LIMIT: usize = 5;

#[derive(Default)]
pub struct Top<T> {
    /// Highest first. Of equal values, the earlier call comes first.
    entries: Vec<Entry<T>>,
}

struct Entry<T> {
    call: CallId,
    value: T,
}

impl<T: Ord> Top<T> {
    #[inline]
    pub fn add(&mut self, call: CallId, value: T) {
        if let Some(lowest) = self.entries.get(LIMIT - 1)
            && value <= lowest.value
        {
            return;
        }
        let index = self.entries.partition_point(|entry| entry.value >= value);
        self.entries.insert(index, Entry { call, value });
        self.entries.truncate(LIMIT);
    }

    pub fn calls(&self) -> impl Iterator<Item = CallId> {
        self.entries.iter().map(|entry| entry.call)
    }
}
