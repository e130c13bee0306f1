//! How two texts differ, word by word.

use super::{align, excerpt};
use similar::{ChangeTag, DiffableStr};
use std::fmt;

/// The most runs that a comparison gives.
const RUN_LIMIT: usize = 200;
/// The most bytes that are shown of words that were removed or added.
const CHANGE_LIMIT: usize = 2000;
/// The bytes that are shown at each end of a long run of unchanged words.
const CONTEXT: usize = 60;

/// Neighbouring words that were all kept, all removed or all added.
#[derive(Debug, PartialEq, Eq)]
pub enum Run {
    Kept(String),
    Removed(String),
    Added(String),
}

/// Shortened, and with git's marks, which read without colour too.
impl fmt::Display for Run {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Removed(words) => write!(formatter, "[-{}-]", excerpt(words, CHANGE_LIMIT)),
            Self::Added(words) => write!(formatter, "{{+{}+}}", excerpt(words, CHANGE_LIMIT)),
            Self::Kept(words) if words.len() > 3 * CONTEXT => {
                let tail = &words[words.ceil_char_boundary(words.len() - CONTEXT)..];
                write!(formatter, "{}{tail}", excerpt(words, CONTEXT))
            }
            Self::Kept(words) => formatter.write_str(words),
        }
    }
}

pub fn compare(before: &str, after: &str) -> Vec<Run> {
    let before = before.tokenize_words();
    let after = after.tokenize_words();
    let steps = align::steps(&before, &after);
    let changes: Vec<_> = steps.iter().flat_map(|step| step.iter_changes(&before, &after)).collect();

    let mut runs = Vec::new();
    for run in changes.chunk_by(|one, next| one.tag() == next.tag()).take(RUN_LIMIT) {
        let words = run.iter().map(|change| change.value()).collect();
        runs.push(match run[0].tag() {
            ChangeTag::Equal => Run::Kept(words),
            ChangeTag::Delete => Run::Removed(words),
            ChangeTag::Insert => Run::Added(words),
        });
    }
    runs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changed_words_are_marked() {
        let shown: String = compare("high tide", "low tide").iter().map(Run::to_string).collect();
        assert_eq!(shown, "[-high-]{+low+} tide");
    }

    #[test]
    fn a_long_unchanged_run_keeps_its_ends() {
        let run = Run::Kept("a".repeat(100) + &"z".repeat(100));
        assert_eq!(run.to_string(), format!("{}…{}", "a".repeat(CONTEXT), "z".repeat(CONTEXT)));
    }
}
