//! Contrast: in what a failure differs from the nearest thing that worked.

pub mod calls;
pub mod requests;
pub mod sessions;
