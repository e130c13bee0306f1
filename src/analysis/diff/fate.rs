//! A call's outcome in the words that a diff uses.

use crate::session::{Call, Outcome};

/// From best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Fate {
    Ok,
    Unknown,
    Declined,
    Cancelled,
    Failed,
    Unanswered,
}

impl Fate {
    pub fn of(call: &Call) -> Self {
        match call.outcome() {
            Outcome::Ok => Self::Ok,
            Outcome::Unrecorded => Self::Unknown,
            Outcome::Declined => Self::Declined,
            Outcome::Cancelled => Self::Cancelled,
            Outcome::Err => Self::Failed,
            Outcome::TimedOut | Outcome::Pending | Outcome::InProgress => Self::Unanswered,
        }
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Unanswered)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Unknown => "unknown",
            Self::Declined => "declined",
            Self::Cancelled => "cancelled",
            Self::Failed => "failed",
            Self::Unanswered => "unanswered",
        }
    }
}
