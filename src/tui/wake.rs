//! What wakes the UI's thread. All other threads reach it through one channel.

use crossterm::event::Event;
use std::sync::mpsc;

pub enum Wake {
    Input(Event),

    /// The library or a job has something ready.
    Work,
    Signal(i32),
}

pub type Waker = mpsc::Sender<Wake>;
