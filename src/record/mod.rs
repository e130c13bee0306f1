//! Writes captures of traffic without disturbing it.
//!
//! The [`shim`], the reverse [`proxy`] and the [`forward`] proxy pass traffic on, and give each read to a
//! [`Tap`], which timestamps and queues it. The [`Recorder`] owns one thread that does all the rest:
//!
//! ```text
//! tap ► queue ► worker ► track (decode, split into frames) ► output (redact, compress) ► disk ► live
//! ```
//!
//! No failure on that thread reaches the traffic.

mod batch;
mod clock;
mod decoding;
mod destination;
mod disk;
mod disk_space;
pub mod forward;
mod framer;
pub mod http;
mod label;
mod live;
mod output;
mod project;
pub mod proxy;
mod queue;
mod recorder;
mod recording;
pub mod shim;
mod tap;
mod track;
mod transcript;
mod warning;
mod withheld;
mod worker;

#[cfg(any(test, fuzzing))]
pub use clock::Timestamp;
pub use destination::Destination;
#[cfg(any(test, fuzzing))]
pub use framer::{Framer, Framing};
pub use recorder::Recorder;
pub use recording::Recording;
pub use tap::Tap;
pub use transcript::{ResponseKind, Transcript};
pub use warning::Warning;
