//! The shape that the specification gives each message, in every revision.
//!
//! The shapes are data, in the words of `notation`. `methods` has those of each method's params and result,
//! built from the parts in `content`, `catalog`, `parties` and `inputs`. `validate` finds where a value does
//! not fit. An object may always have members that its shape does not name.

mod catalog;
mod content;
mod inputs;
mod methods;
mod notation;
mod parties;
mod problem;
#[cfg(test)]
mod tests;
mod validate;

pub use catalog::{LISTED_TOOL, TOOL_SCHEMA};
pub use methods::{
    CACHE_HINTS, COMPLETED_TASK, INPUT_REQUIRED, RESULT_TYPE, TASK_CREATED, TASK_HANDLE, TOOL_RESULT, method,
};
pub use notation::{OBJECT, Shape};
pub use problem::{Basis, Problem, describe};
pub use validate::problems;
