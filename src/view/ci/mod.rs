//! Findings in the formats that CI systems read.

mod junit;
mod sarif;

pub use junit::junit;
pub use sarif::sarif;
