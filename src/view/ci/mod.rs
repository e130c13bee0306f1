//! Findings in the formats that CI systems read.

mod fingerprint;
mod junit;
mod sarif;

pub use junit::{junit, junit_of_probe};
pub use sarif::sarif;
