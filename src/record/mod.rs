//! The recording half. Whoever forwards traffic shows each read to a [`Tap`], which stamps and
//! queues it. One thread splits the queue into frames, compresses them and writes the capture.
//! Nothing that goes wrong on that thread reaches the traffic.

mod decoding;
mod destination;
mod disk;
mod disk_space;
mod framer;
mod label;
mod launchers;
mod live;
mod output;
pub mod proxy;
mod queue;
mod recorder;
mod recording;
pub mod shim;
mod tap;
mod track;
mod warning;
mod worker;

pub use destination::Destination;
#[cfg(any(test, fuzzing))]
pub use framer::{Framer, Framing};
pub use recorder::Recorder;
pub use recording::Recording;
pub use tap::Tap;
