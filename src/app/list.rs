//! Listing the saved sessions.

use super::{Workspace, lookup};
use crate::analysis::stats::Overview;
use crate::source::{CaptureFile, tail};
use crate::store::{self, SavedSession};
use crate::text::units;
use anyhow::Result;
use chrono::{DateTime, Utc};
use mcpcap::Traits;
use serde::{Serialize, Serializer};
use std::path::PathBuf;

pub struct Listing {
    /// Newest first.
    pub sessions: Vec<Listed>,
    /// How many files the folder holds, and their size.
    pub file_count: usize,
    pub bytes: u64,
    pub folder: PathBuf,
    /// What to tell the user if there are no sessions.
    pub advice: String,
}

/// One element of `ls --json`.
#[derive(Serialize)]
pub struct Listed {
    pub id: String,
    pub label: String,
    pub path: String,
    #[serde(serialize_with = "as_rfc3339")]
    pub started: DateTime<Utc>,
    pub frames: u64,
    pub live: bool,
    pub transport: &'static str,
    pub bytes: u64,
    pub replay: bool,
    /// It is part of a log of the Go mcpsnoop.
    #[serde(skip)]
    pub is_logged: bool,
}

fn as_rfc3339<S: Serializer>(time: &DateTime<Utc>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&units::rfc3339(*time))
}

/// The newest `limit` sessions.
pub fn run(workspace: &Workspace, limit: usize) -> Result<Listing> {
    let store = workspace.store()?;
    // Broken settings stop all recording, so this is where a user looks for the reason.
    workspace.settings();
    let entries = store.entries()?;
    Ok(Listing {
        sessions: store::sessions(&entries).take(limit).map(describe).collect(),
        file_count: entries.len(),
        bytes: entries.iter().map(|entry| entry.bytes).sum(),
        folder: store.sessions_folder(),
        advice: lookup::no_sessions_yet(store),
    })
}

fn describe(saved: SavedSession) -> Listed {
    let file = CaptureFile::open(&saved.path).ok();
    let frames = match (saved.logged_frames, &file) {
        (Some(frames), _) => frames,
        (None, Some(file)) => tail::frame_count(file).unwrap_or(0),
        (None, None) => 0,
    };
    Listed {
        path: saved.path.to_string_lossy().into_owned(),
        started: units::wall(saved.start.wall),
        frames,
        live: file.is_some_and(|file| file.is_growing()),
        transport: Overview::transport(&saved.start),
        bytes: saved.path.metadata().map_or(0, |metadata| metadata.len()),
        replay: saved.start.traits.contains(Traits::REPLAY),
        is_logged: saved.logged_frames.is_some(),
        id: saved.start.id,
        label: saved.start.label,
    }
}
