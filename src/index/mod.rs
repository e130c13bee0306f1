//! The index of a capture. An [`Entry`] is what tables need to know of one record, and [`columns`]
//! stores the entries of a chunk.

pub mod capture;
pub mod columns;
pub mod entry;

pub use entry::Entry;
