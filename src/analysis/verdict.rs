//! What a command concludes.

/// The conclusion of `check`, `diff` or `replay`. Both the headline of the report and the exit
/// status come from it, so that they cannot disagree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Passed {
        headline: String,
        /// It found something, but nothing that fails.
        has_warnings: bool,
    },
    Failed {
        headline: String,
    },
    /// It could not do all of its job, so to have found nothing would prove nothing.
    CouldNotJudge {
        reason: String,
    },
}
