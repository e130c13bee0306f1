//! Why something failed. A rule finds the failure, and asks one of these modules for its [`Diagnosis`].
//!
//! Each tries the explanations that it knows, from the strongest evidence to the weakest, and gives `None`
//! if the capture bears none out. They run once for each finding and not for each occurrence, so they may
//! read payloads freely. A payload that cannot be read is just no evidence here; the rules report that.
//!
//! [`Diagnosis`]: super::diagnosis::Diagnosis

pub mod arguments;
mod callback;
pub mod complaint;
pub mod death;
pub mod failure;
pub mod http;
mod items;
pub mod logs;
mod spelling;
pub mod timer;
pub mod trials;
pub mod wait;
