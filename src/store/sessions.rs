//! Lists the folder's sessions, newest first, reading as few files as it can.

use super::entry::Entry;
use super::saved::{EntryReader, SavedSession, unix_micros};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

/// File systems stamp files by a coarser clock than ours.
const TIMESTAMP_SLACK: Duration = Duration::from_secs(2);

/// The sessions of these entries, newest first. The entries must be sorted with the last written first.
pub fn sessions(entries: &[Entry]) -> impl Iterator<Item = SavedSession> {
    NewestFirst { unread: entries, reader: EntryReader::default(), waiting: BTreeMap::new(), read_count: 0 }
}

/// Sorts sessions by when they began. Of two that began together, the one that was read first is greater.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SortKey {
    began: i64,
    read_order: Reverse<usize>,
}

struct NewestFirst<'a> {
    unread: &'a [Entry],
    reader: EntryReader,
    /// The sessions that have been read, but not returned yet.
    waiting: BTreeMap<SortKey, SavedSession>,
    read_count: usize,
}

impl NewestFirst<'_> {
    /// No session began after its file was last written, which rules a file out without reading it.
    fn may_hold_newest(&self, entry: &Entry) -> bool {
        match self.waiting.last_key_value() {
            Some((newest, _)) => unix_micros(entry.modified + TIMESTAMP_SLACK) >= newest.began,
            None => true,
        }
    }
}

impl Iterator for NewestFirst<'_> {
    type Item = SavedSession;

    fn next(&mut self) -> Option<SavedSession> {
        while let Some((entry, rest)) = self.unread.split_first()
            && self.may_hold_newest(entry)
        {
            self.unread = rest;
            for saved in self.reader.read(&entry.path) {
                self.read_count += 1;
                let key = SortKey { began: saved.start.wall, read_order: Reverse(self.read_count) };
                self.waiting.insert(key, saved);
            }
        }
        let (_, newest) = self.waiting.pop_last()?;
        Some(newest)
    }
}
