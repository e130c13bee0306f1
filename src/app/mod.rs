//! What a user can do, apart from how they ask for it. The front ends call this module and show
//! what it returns.

mod analysis;
pub mod export;

pub use analysis::Analysis;
