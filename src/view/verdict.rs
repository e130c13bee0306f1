//! The first line of a report.

use super::{Line, Tone};
use crate::analysis::Verdict;

pub fn headline(verdict: &Verdict) -> Line {
    match verdict {
        Verdict::Passed { headline, has_warnings: false } => Line::of(Tone::Good, headline),
        Verdict::Passed { headline, has_warnings: true } => Line::of(Tone::Warning, headline),
        Verdict::Failed { headline } => Line::of(Tone::Error, headline),
        Verdict::CouldNotJudge { reason } => Line::of(Tone::Error, format!("Could not judge: {reason}")),
    }
}
