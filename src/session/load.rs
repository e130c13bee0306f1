//! Feeds a session from its source.

use super::{Session, State};
use crate::source::{CaptureFile, POLL, Source, Update};
use anyhow::{Context, Result};
use std::sync::{Arc, mpsc};

pub struct Loader {
    pub session: Arc<Session>,
    source: Source,
}

impl Loader {
    pub fn new(file: CaptureFile) -> Self {
        Self { source: Source::new(file.clone()), session: Arc::new(Session::new(file)) }
    }

    /// Reads all that the capture holds by now. Columns are decoded on one thread while this one
    /// pairs them.
    pub fn catch_up(&mut self) -> Result<()> {
        let session = Arc::get_mut(&mut self.session).context("the session is in use, so it cannot grow")?;
        let (sender, updates) = mpsc::sync_channel(2);
        let source = &mut self.source;
        std::thread::scope(|scope| {
            scope.spawn(move || {
                loop {
                    let update = source.next_update();
                    let is_last = matches!(update, Err(_) | Ok(Update::CaughtUp | Update::Ended));
                    if sender.send(update).is_err() || is_last {
                        break;
                    }
                }
            });
            updates.into_iter().try_for_each(|update| session.apply(update?))
        })
    }

    /// Catches up again after a short wait.
    pub fn follow(&mut self) -> Result<()> {
        std::thread::sleep(POLL);
        self.catch_up()
    }
}

impl Session {
    /// A file as it stands, or a pipe to its end.
    pub fn load(file: CaptureFile) -> Result<Self> {
        let is_pipe = file.is_spooled();
        let mut loader = Loader::new(file);
        loader.catch_up()?;
        while is_pipe && loader.session.state == State::Live {
            loader.follow()?;
        }
        Arc::into_inner(loader.session).context("the session is in use")
    }
}
