//! Every input becomes a [`CaptureFile`] that may still be growing, and a [`Source`] turns such a file
//! into one stream of entries. Nothing after this point can tell a live feed from a saved capture.
//!
//! The entries hold no payloads. A [`Reader`] fetches those when they are needed, by their [`Location`].

mod events;
pub mod import;
mod input;
pub mod live;
mod reader;
pub mod records;
pub mod tail;
mod updates;

pub use input::{CaptureFile, Growth, Spool};
pub use reader::{Location, Reader};
pub use updates::{Batch, Source, Update};

use std::time::Duration;

/// How often a growing file is checked for more bytes.
pub const POLL: Duration = Duration::from_millis(25);
