//! Why a call got no answer. A JSON-RPC error counts as an answer.

use crate::text::units;
use std::time::Duration;

pub enum CallError {
    TimedOut,
    /// This call failed, but the next may work.
    Failed(String),
    /// Nothing more can be sent.
    Fatal(String),
    /// The user stopped us.
    Interrupted,
}

impl CallError {
    pub fn is_final(&self) -> bool {
        matches!(self, Self::Fatal(_) | Self::Interrupted)
    }

    pub fn describe(&self, call: &str, timeout: Duration) -> String {
        match self {
            Self::TimedOut => format!("{call} got no answer within {} (--timeout)", units::duration(timeout)),
            Self::Failed(cause) | Self::Fatal(cause) => format!("{call} failed: {cause}"),
            Self::Interrupted => format!("it was stopped during {call}"),
        }
    }
}
