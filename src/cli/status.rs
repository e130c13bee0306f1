//! The exit status.

use crate::analysis::Verdict;
use anyhow::{Result, bail};
use std::io;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Success = 0,
    /// Findings or differences.
    Found = 1,
    /// The job could not be done.
    Error = 2,
}

impl Status {
    /// `printed` is the result of printing the report. A verdict stands even if the reader of the
    /// report has left before its end.
    pub fn of_verdict(verdict: Verdict, printed: io::Result<()>) -> Result<Self> {
        if let Err(error) = printed
            && error.kind() != io::ErrorKind::BrokenPipe
        {
            return Err(error.into());
        }
        match verdict {
            Verdict::Passed { .. } => Ok(Self::Success),
            Verdict::Failed { .. } => Ok(Self::Found),
            Verdict::CouldNotJudge { reason } => bail!(reason),
        }
    }
}
