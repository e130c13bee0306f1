//! How a call ended.

/// How a call ended, or how it stands if it has not. [`Call::outcome`](super::Call::outcome) decides it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Outcome {
    Ok,
    /// An error, a tool result with `isError`, or an HTTP exchange that ended without an answer.
    Err,
    /// An error that is a normal way to say no: an older server's answer to `server/discover`, a user's
    /// refusal of sampling, or the answer to what `probe` got wrong on purpose.
    Declined,
    /// The requester no longer wanted the answer.
    Cancelled,
    /// The requester cancelled it and gave a timeout as the reason.
    TimedOut,
    /// An answer is owed.
    Pending,
    /// It is open, but no answer is owed: a task, a subscription, or a call that waits for input.
    InProgress,
    /// The server responded, but the HAR that the session comes from lacks what it said.
    Unrecorded,
}

impl Outcome {
    pub fn is_answered(self) -> bool {
        matches!(self, Self::Ok | Self::Declined | Self::Err)
    }

    pub fn status(self) -> Status {
        match self {
            Self::Ok | Self::Declined => Status::Ok,
            Self::Err => Status::Err,
            Self::Cancelled | Self::TimedOut => Status::Cancelled,
            Self::Pending | Self::InProgress => Status::Pending,
            Self::Unrecorded => Status::Unknown,
        }
    }
}

/// An [`Outcome`] in the words that JSON output and queries use, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    Unknown,
    Cancelled,
    Pending,
    Err,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Unknown => "unknown",
            Self::Cancelled => "cancelled",
            Self::Pending => "pending",
            Self::Err => "err",
        }
    }
}
