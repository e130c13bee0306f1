//! The tools that a server offered at one time, and how they differ from those of another time.

mod baseline;
mod changes;
pub mod hints;
mod tools;

pub use baseline::{Baseline, BaselineSource, drift};
pub use changes::{ChangeKind, ToolChange, describe_changes};
pub use tools::{SharedToolsets, Toolset};
