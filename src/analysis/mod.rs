//! Values that are computed from sessions. Nothing here prints.

pub mod answers;
pub mod check;
pub mod diff;
pub mod stats;
mod verdict;

pub use verdict::Verdict;
