//! A session in the sessions folder, and how each kind of file there is read as sessions.

use super::entry::EntryKind;
use super::pointer::Resolver;
use super::start::{read_start, start_of};
use super::{Store, cache};
use crate::files::{self, encoding};
use crate::go_log;
use anyhow::{Context, Result};
use chrono::{DateTime, Utc};
use mcpcap::Start;
use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// A session in the folder, known by its first record.
#[derive(Clone, Debug)]
pub struct SavedSession {
    pub start: Start,
    pub path: PathBuf,
    /// The folder's pointer, if the capture lies elsewhere.
    pub pointer: Option<PathBuf>,
    /// How many frames it has, if the file is a log.
    pub logged_frames: Option<u64>,
}

impl SavedSession {
    /// A capture that lies in the folder itself.
    pub fn in_folder(start: Start, path: &Path) -> Self {
        Self { start, path: path.to_owned(), pointer: None, logged_frames: None }
    }

    /// Its file in the sessions folder.
    pub fn entry(&self) -> &Path {
        self.pointer.as_ref().unwrap_or(&self.path)
    }

    /// Opens its file, and says where that was found.
    pub fn open(&self) -> io::Result<(File, PathBuf)> {
        let Some(pointer) = &self.pointer else {
            return Ok((File::open(&self.path)?, self.path.clone()));
        };
        // A later session with the same `-w` may move the file aside at any moment, so its id is checked
        // once it is open. It moves only once, so the second attempt needs no check.
        if let Ok(mut file) = File::open(&self.path)
            && let Some((start, _)) = read_start(&mut file)
            && start.id == self.start.id
        {
            file.rewind()?;
            return Ok((file, self.path.clone()));
        }
        let moved = Resolver::default().resolve(pointer).ok_or(io::ErrorKind::NotFound)?;
        Ok((File::open(&moved.path)?, moved.path))
    }

    pub fn is_live(&self) -> bool {
        self.open().is_ok_and(|(file, path)| files::is_being_recorded(&file, &path))
    }

    /// Takes it out of the folder. A capture that the user had written elsewhere stays.
    pub fn remove(&self) -> Result<()> {
        let entry = self.entry();
        cache::forget(entry);
        fs::remove_file(entry).with_context(|| format!("cannot delete {}", entry.display()))
    }
}

impl Store {
    pub fn saved(&self, id: &str) -> Option<SavedSession> {
        let mut reader = EntryReader::default();
        let in_folder = reader.read(&self.capture_path(id)).pop();
        in_folder.or_else(|| reader.read(&self.pointer_path(id)).pop())
    }
}

/// Turns the folder's files into sessions.
#[derive(Default)]
pub struct EntryReader {
    pointers: Resolver,
}

impl EntryReader {
    /// The sessions in one file of the folder. Only a log can hold more than one.
    pub fn read(&mut self, entry: &Path) -> Vec<SavedSession> {
        let saved = match EntryKind::of(entry) {
            Some(EntryKind::Capture) => read_capture(entry),
            Some(EntryKind::Pointer) => self.read_pointer(entry),
            Some(EntryKind::Log) => return read_log(entry).unwrap_or_default(),
            None => None,
        };
        Vec::from_iter(saved)
    }

    fn read_pointer(&mut self, pointer: &Path) -> Option<SavedSession> {
        let target = self.pointers.resolve(pointer)?;
        Some(SavedSession {
            start: target.start,
            path: target.path,
            pointer: Some(pointer.to_owned()),
            logged_frames: None,
        })
    }
}

fn read_capture(path: &Path) -> Option<SavedSession> {
    let start = start_of(path).or_else(|| start_of_damaged(path))?;
    Some(SavedSession::in_folder(start, path))
}

/// Makes up a first record for a damaged capture, so that it can still be listed, opened and pruned.
fn start_of_damaged(path: &Path) -> Option<Start> {
    let metadata = fs::metadata(path).ok()?;
    let may_be_starting = metadata.len() == 0 || files::is_live(path);
    if may_be_starting {
        return None;
    }
    let mut start = Start::default();
    start.id = path.file_stem()?.to_string_lossy().into_owned();
    start.label = "(unreadable)".to_owned();
    start.wall = unix_micros(metadata.modified().ok()?);
    Some(start)
}

fn read_log(path: &Path) -> Result<Vec<SavedSession>> {
    let log = encoding::decoded(File::open(path)?);
    let mut sessions = Vec::new();
    for logged in go_log::sessions(log)? {
        sessions.push(SavedSession {
            logged_frames: Some(logged.frames),
            ..SavedSession::in_folder(logged.start, path)
        });
    }
    Ok(sessions)
}

/// A time as [`Start::wall`] holds it.
pub(super) fn unix_micros(time: SystemTime) -> i64 {
    DateTime::<Utc>::from(time).timestamp_micros()
}

#[cfg(test)]
mod tests {
    use super::*;
    use mcpcap::{Body, Record, Writer};

    /// Starts a session as `-w path` does. It is live until the writer is dropped.
    fn record(store: &Store, id: &str, path: &Path) -> (SavedSession, Writer<File>) {
        let mut start = Start::default();
        start.id = id.to_owned();
        let mut writer = Writer::new(files::create_live_rotating(path).unwrap()).unwrap();
        writer.write(&Record::unnumbered(0, Body::Start(start.into()))).unwrap();
        writer.flush().unwrap();
        store.add_pointer(id, path).unwrap();
        (store.saved(id).unwrap(), writer)
    }

    #[test]
    fn a_session_that_was_moved_aside_is_found_past_a_missing_number() {
        let home = tempfile::tempdir().unwrap();
        let store = Store::at(home.path().to_owned());
        store.create().unwrap();
        let path = home.path().join("t.mcpcap");
        let (first, _) = record(&store, "a", &path);
        let (second, _still_recording) = record(&store, "b", &path);
        record(&store, "c", &path);
        fs::remove_file(home.path().join("t.1.mcpcap")).unwrap();

        let (_, found_at) = second.open().unwrap();
        assert_eq!(found_at, home.path().join("t.2.mcpcap"));
        assert!(second.is_live());
        assert_eq!(first.open().unwrap_err().kind(), io::ErrorKind::NotFound);
    }
}
