//! How sessions read, wherever they are shown. Reports are built as a [`Page`] of toned [`Line`]s,
//! which the command line prints and the TUI draws. A line escapes what is put into it, so captured
//! text cannot reach a terminal as control codes.

pub mod ci;
pub mod detail;
pub mod diff;
pub mod doctor;
pub mod findings;
pub mod frame_json;
pub mod history;
mod line;
pub mod offer;
pub mod overview;
mod page;
pub mod probe;
pub mod readable;
pub mod row;
pub mod state;
pub mod stats;
pub mod story;
mod table;
#[cfg(test)]
mod tests;
pub mod verdict;

pub use line::{Align, Line, Tone};
pub use page::Page;
pub use table::Table;
