//! How two sequences line up. All go through their hashes, since each instance of the library's
//! generic algorithms adds a quarter of a megabyte to the binary.

use crate::json::hash_of;
use similar::{Algorithm, ChangeTag, DiffOp};
use std::hash::Hash;
use std::time::{Duration, Instant};

/// After this, the rest is aligned more coarsely.
const PATIENCE: Duration = Duration::from_millis(300);

pub fn steps<T: Hash>(before: &[T], after: &[T]) -> Vec<DiffOp> {
    let [before, after] = [before, after].map(|items| Vec::from_iter(items.iter().map(hash_of)));
    similar::capture_diff_slices_deadline(Algorithm::Myers, &before, &after, Some(Instant::now() + PATIENCE))
}

/// From 0 to 100, by their letters.
pub fn likeness(one: &str, other: &str) -> u32 {
    let [one, other] = [one, other].map(|text| Vec::from_iter(text.chars()));
    (similar::diff_ratio(&steps(&one, &other), one.len(), other.len()) * 100.0) as u32
}

/// Lines that changed, with some around them.
pub struct Hunk<'a> {
    /// The number of its first line in the later text.
    pub line: usize,
    pub changes: Vec<(ChangeTag, &'a str)>,
}

pub fn hunks<'a>(before: &'a str, after: &'a str, context: usize) -> Vec<Hunk<'a>> {
    let [before, after] = [before, after].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let hunk = |steps: Vec<DiffOp>| Hunk {
        line: steps[0].new_range().start + 1,
        changes: steps
            .iter()
            .flat_map(|step| step.iter_changes(&before, &after))
            .map(|change| (change.tag(), change.value()))
            .collect(),
    };
    similar::group_diff_ops(steps(&before, &after), context).into_iter().map(hunk).collect()
}
