//! One session of the library, whether or not it is in memory.

use super::growing::GrowingSession;
use crate::session::{Session, State};
use crate::store::SavedSession;
use anyhow::{Context, Result, ensure};
use mcpcap::{Start, Traits};
use std::path::Path;

pub struct Entry {
    pub start: Start,
    /// Why the capture, or the rest of it, cannot be read.
    pub failure: Option<String>,
    /// Its place in the state folder, if it has one.
    pub(super) saved: Option<SavedSession>,
    pub(super) loaded: Option<GrowingSession>,
    pub(super) is_removed: bool,
}

impl Entry {
    pub(super) fn new(start: Start, saved: Option<SavedSession>) -> Self {
        Self { start, failure: None, saved, loaded: None, is_removed: false }
    }

    pub fn loaded(&self) -> Option<&GrowingSession> {
        self.loaded.as_ref()
    }

    /// As much of the session as has been loaded.
    pub fn session(&self) -> Option<&Session> {
        Some(self.loaded()?.session())
    }

    /// True if it has been read as far as it goes, and more may come.
    pub fn is_live(&self) -> bool {
        self.session().is_some_and(|session| session.state == State::Live)
    }

    /// True until it has been read as far as it goes, or has failed.
    pub fn is_loading(&self) -> bool {
        self.failure.is_none() && self.session().is_some_and(|session| session.state == State::Loading)
    }

    /// Like [`Self::is_live`], but also true of a file that is being recorded and is still loading.
    pub fn is_being_recorded(&self) -> bool {
        let Some(session) = self.session() else { return false };
        match session.state {
            State::Loading => !session.file().is_spooled() && session.file().is_growing(),
            State::Live => true,
            State::Closed | State::Unclosed => false,
        }
    }

    pub fn is_replay(&self) -> bool {
        self.start.traits.contains(Traits::REPLAY)
    }

    /// The size of a saved session's file.
    pub fn file_size(&self) -> Option<u64> {
        let metadata = self.saved.as_ref()?.path.metadata().ok()?;
        Some(metadata.len())
    }

    /// The capture's file, if the state folder only points to it. Deleting the session leaves that file.
    pub fn external_file(&self) -> Option<&Path> {
        let saved = self.saved.as_ref()?;
        if saved.pointer.is_some() { Some(&saved.path) } else { None }
    }

    pub fn ensure_deletable(&self) -> Result<()> {
        self.deletable()?;
        Ok(())
    }

    pub(super) fn deletable(&self) -> Result<&SavedSession> {
        let saved =
            self.saved.as_ref().context("only sessions in the state folder can be deleted from here")?;
        ensure!(
            saved.logged_frames.is_none(),
            "this is a log of the Go mcpsnoop, which may hold other sessions too"
        );
        ensure!(!saved.is_live(), "the session is still being recorded");
        Ok(saved)
    }

    /// Applies one update, and returns true if there was one.
    pub(super) fn apply_next(&mut self) -> bool {
        let Some(loaded) = &mut self.loaded else { return false };
        let outcome = loaded.apply_next();
        // A capture that was opened by name has only that name until its first record is read.
        let start = &loaded.session().start;
        if self.start.wall == 0 && start.wall != 0 {
            self.start = start.clone();
        }
        match outcome {
            Ok(was_applied) => was_applied,
            Err(error) => {
                self.failure = Some(format!("{error:#}"));
                false
            }
        }
    }
}
