//! Feeds a session from its capture.

use super::{Builder, Session, State};
use crate::source::{CaptureFile, POLL, Source, Update};
use anyhow::{Context, Result};
use std::sync::{Arc, mpsc};

/// Keeps a session up with a capture that may be growing.
pub struct Loader {
    session: Arc<Session>,
    builder: Builder,
    source: Source,
}

impl Loader {
    pub fn new(file: CaptureFile) -> Self {
        Self {
            builder: Builder::default(),
            source: Source::new(file.clone()),
            session: Arc::new(Session::new(file)),
        }
    }

    /// It must be dropped before the next [`Self::catch_up`].
    pub fn session(&self) -> Arc<Session> {
        Arc::clone(&self.session)
    }

    /// Reads all that the capture holds by now. Columns are decoded on one thread while this one
    /// pairs them.
    pub fn catch_up(&mut self) -> Result<()> {
        let session = Arc::get_mut(&mut self.session).context("the session is in use, so it cannot grow")?;
        let source = &mut self.source;
        let (sender, updates) = mpsc::sync_channel(2);
        std::thread::scope(|scope| {
            scope.spawn(move || decode_available(source, &sender));
            for update in updates {
                self.builder.apply(session, update?)?;
            }
            Ok(())
        })
    }

    fn finish(self) -> Result<Session> {
        Arc::into_inner(self.session).context("the session is in use")
    }
}

fn decode_available(source: &mut Source, sender: &mpsc::SyncSender<Result<Update>>) {
    loop {
        let update = source.next_update();
        let is_last = matches!(update, Err(_) | Ok(Update::CaughtUp | Update::Ended));
        if sender.send(update).is_err() || is_last {
            return;
        }
    }
}

impl Session {
    /// A file as it stands, or a pipe to its end.
    pub fn load(file: CaptureFile) -> Result<Self> {
        let is_pipe = file.is_spooled();
        let mut loader = Loader::new(file);
        loader.catch_up()?;
        while is_pipe && loader.session.state == State::Live {
            std::thread::sleep(POLL);
            loader.catch_up()?;
        }
        loader.finish()
    }

    /// As it stands, even if it is a pipe.
    pub fn load_so_far(file: CaptureFile) -> Result<Self> {
        let mut loader = Loader::new(file);
        loader.catch_up()?;
        loader.finish()
    }
}
