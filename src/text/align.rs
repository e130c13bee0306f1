//! Aligns two sequences or texts, to show how they differ.

use foldhash::quality::FixedState;
use similar::{Algorithm, ChangeTag, DiffOp};
use std::hash::{BuildHasher, Hash};
use std::time::{Duration, Instant};

/// After this long, the rest is aligned more coarsely.
const TIME_LIMIT: Duration = Duration::from_millis(300);

/// The steps that turn `before` into `after`.
pub fn steps<T: Hash>(before: &[T], after: &[T]) -> Vec<DiffOp> {
    // Every type is compared through its hashes, since each instance of the library's generic
    // algorithms adds a quarter of a megabyte to the binary.
    let before = hashes(before);
    let after = hashes(after);
    let deadline = Instant::now() + TIME_LIMIT;
    similar::capture_diff_slices_deadline(Algorithm::Myers, &before, &after, Some(deadline))
}

fn hashes<T: Hash>(items: &[T]) -> Vec<u64> {
    let hasher = FixedState::with_seed(0);
    items.iter().map(|item| hasher.hash_one(item)).collect()
}

/// How similar two texts are, character by character, from 0 to 100.
pub fn similarity(one: &str, other: &str) -> u32 {
    let one: Vec<char> = one.chars().collect();
    let other: Vec<char> = other.chars().collect();
    let ratio = similar::diff_ratio(&steps(&one, &other), one.len(), other.len());
    (ratio * 100.0) as u32
}

/// Lines that changed, with some around them.
pub struct Hunk<'a> {
    /// The number of its first line in the later text.
    pub line: usize,
    pub changes: Vec<(ChangeTag, &'a str)>,
}

/// The changed lines of two texts, with `context` unchanged lines on either side.
pub fn hunks<'a>(before: &'a str, after: &'a str, context: usize) -> Vec<Hunk<'a>> {
    let before: Vec<&str> = before.split_inclusive('\n').collect();
    let after: Vec<&str> = after.split_inclusive('\n').collect();
    let mut hunks = Vec::new();
    for group in similar::group_diff_ops(steps(&before, &after), context) {
        let mut changes = Vec::new();
        for step in &group {
            changes.extend(step.iter_changes(&before, &after).map(|change| (change.tag(), change.value())));
        }
        hunks.push(Hunk { line: group[0].new_range().start + 1, changes });
    }
    hunks
}
