//! Values that are computed from sessions. Nothing here prints.

pub mod answers;
pub mod check;
pub mod diff;
pub mod doctor;
pub mod probe;
pub mod stats;
pub mod toolset;
mod verdict;

pub use verdict::Verdict;
