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
    /// `printed` is the result of printing a report. Its reader may leave before the end.
    pub fn of_printing(printed: io::Result<()>) -> Result<Self> {
        match printed {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(Self::Success),
        }
    }

    pub fn of_verdict(verdict: Verdict, printed: io::Result<()>) -> Result<Self> {
        Self::of_printing(printed)?;
        match verdict {
            Verdict::Passed { .. } => Ok(Self::Success),
            Verdict::Failed { .. } => Ok(Self::Found),
            Verdict::CouldNotJudge { reason } => bail!(reason),
        }
    }
}
