//! Finds sessions for a viewer: those in the sessions folder, and those that arrive on the socket.
//!
//! A feed whose file is in the folder is only drained, and read from that file. Any other is copied
//! to a file first, so a viewer has one way to read a session.

use super::input::{CaptureFile, Spool};
use crate::files;
use crate::store::socket::{Connection, Listener};
use crate::store::{self, EntryReader, SavedSession, Store};
use anyhow::Result;
use mcpcap::{Start, Traits};
use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, SystemTime};

const SCAN_INTERVAL: Duration = Duration::from_millis(200);
/// How long the folder is still scanned after it has changed. File systems stamp a folder coarsely,
/// and a new capture takes a moment to get its first record.
const SETTLE_TIME: Duration = Duration::from_secs(3);
const LISTEN_RETRY_INTERVAL: Duration = Duration::from_secs(1);
/// After this many files, a viewer has enough to draw while the rest are read.
const FIRST_SCREEN: usize = 100;
/// The length of a capture's signature, version and random marker, which tell it from any other.
const HEADER_LEN: usize = 38;
const ID_LEN_LIMIT: usize = 64;

#[derive(Clone)]
pub enum Found {
    /// A session in the sessions folder.
    Saved(SavedSession),
    /// A feed that has begun or resumed. It replaces what was known under its id.
    Feed {
        start: Box<Start>,
        file: CaptureFile,
        saved: Option<SavedSession>,
    },
    /// This file has left the sessions folder.
    Removed(PathBuf),
    /// The folder has been listed, or enough of it to show. It holds this many bytes.
    Listed {
        bytes: u64,
    },
    Problem(String),
}

/// Takes what was found, and returns false once nobody listens.
pub trait Report: Fn(Found) -> bool + Clone + Send + 'static {}
impl<F: Fn(Found) -> bool + Clone + Send + 'static> Report for F {}

/// Starts one thread that watches the folder, and one that accepts feeds.
pub fn watch(store: &Store, report: impl Report) {
    thread::spawn({
        let store = store.clone();
        let report = report.clone();
        move || watch_folder(&store, &report)
    });
    let store = store.clone();
    thread::spawn(move || {
        if let Err(error) = accept_feeds(&store, &report) {
            let problem = format!("cannot listen for live feeds, so only saved sessions show: {error:#}");
            report(Found::Problem(problem));
        }
    });
}

fn watch_folder(store: &Store, report: &impl Report) {
    let mut known = HashSet::new();
    let mut modified = folder_modified(store);
    while scan_folder(store, &mut known, report) {
        modified = wait_for_change(store, modified);
    }
}

fn folder_modified(store: &Store) -> Option<SystemTime> {
    store.sessions_folder().metadata().ok()?.modified().ok()
}

/// Waits until the folder is worth scanning again, and returns its modification time.
fn wait_for_change(store: &Store, scanned: Option<SystemTime>) -> Option<SystemTime> {
    loop {
        thread::sleep(SCAN_INTERVAL);
        let modified = folder_modified(store);
        let age = modified.and_then(|time| time.elapsed().ok());
        let is_settling = age.is_some_and(|age| age < SETTLE_TIME);
        if modified != scanned || is_settling {
            return modified;
        }
    }
}

/// Reports how the folder differs from the `known` files. Returns false once nobody listens.
fn scan_folder(store: &Store, known: &mut HashSet<PathBuf>, report: &impl Report) -> bool {
    let entries = match store.entries() {
        Ok(entries) => entries,
        Err(error) => {
            report(Found::Problem(format!("{error:#}")));
            Vec::new()
        }
    };
    let present: HashSet<&PathBuf> = entries.iter().map(|entry| &entry.path).collect();
    for removed in known.extract_if(|path| !present.contains(path)) {
        if !report(Found::Removed(removed)) {
            return false;
        }
    }

    let bytes = entries.iter().map(|entry| entry.bytes).sum();
    let mut reader = EntryReader::default();
    for (index, entry) in entries.iter().enumerate() {
        if !known.contains(&entry.path) {
            // A file that has no session yet stays unknown, so the next scan reads it again.
            for saved in reader.read(&entry.path) {
                known.insert(entry.path.clone());
                if !report(Found::Saved(saved)) {
                    return false;
                }
            }
        }
        if index == FIRST_SCREEN {
            report(Found::Listed { bytes });
        }
    }
    report(Found::Listed { bytes })
}

fn accept_feeds(store: &Store, report: &impl Report) -> Result<()> {
    store.create()?;
    let listener = wait_for_socket(store)?;
    loop {
        let connection = listener.accept()?;
        let store = store.clone();
        let report = report.clone();
        thread::Builder::new().spawn(move || {
            if let Err(error) = receive(connection, &store, &report) {
                report(Found::Problem(format!("a live feed was lost: {error:#}")));
            }
        })?;
    }
}

/// Only one viewer has the socket. Until that one quits, the others follow the growing files.
fn wait_for_socket(store: &Store) -> io::Result<Listener> {
    loop {
        if let Some(listener) = store.listen()? {
            return Ok(listener);
        }
        thread::sleep(LISTEN_RETRY_INTERVAL);
    }
}

fn receive(mut connection: Connection, store: &Store, report: &impl Report) -> Result<()> {
    let Some((start, beginning)) = store::read_start(&mut connection) else { return Ok(()) };
    let mut feed = beginning.as_slice().chain(connection);
    if start.traits.contains(Traits::EPHEMERAL) || !is_safe_file_name(&start.id) {
        return receive_temporarily(start, feed, report);
    }
    if start.origin == store.origin()
        && let Some(saved) = store.saved(&start.id)
    {
        report(Found::Saved(saved));
        let _ = io::copy(&mut feed, &mut io::sink());
        return Ok(());
    }

    let path = store.capture_path(&start.id);
    let Some(mut copy) = open_copy(&path, &beginning[..HEADER_LEN])? else {
        return receive_temporarily(start, feed, report);
    };
    let already_copied = copy.seek(SeekFrom::End(0))?;
    let saved = SavedSession::in_folder(start.clone(), &path);
    report(Found::Feed { start: start.into(), file: CaptureFile::open(&path)?, saved: Some(saved) });
    // A feed always starts at its first byte, even when it resumes.
    io::copy(&mut feed.by_ref().take(already_copied), &mut io::sink())?;
    io::copy(&mut feed, &mut copy)?;
    Ok(())
}

/// Copies a feed to a temporary file, and not into the folder.
fn receive_temporarily(start: Start, mut feed: impl Read, report: &impl Report) -> Result<()> {
    let mut spool = Spool::new()?;
    report(Found::Feed { start: start.into(), file: spool.capture(), saved: None });
    io::copy(&mut feed, &mut spool)?;
    Ok(())
}

/// A feed's id is a stranger's text, so it becomes a file name only if it looks like one of our ids.
fn is_safe_file_name(id: &str) -> bool {
    (1..=ID_LEN_LIMIT).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Creates or reopens the folder's copy of a feed, which is live until it is closed. Returns `None` if
/// the file holds another capture, or is being written already.
fn open_copy(path: &Path, header: &[u8]) -> io::Result<Option<File>> {
    match files::create_live(path) {
        Ok(copy) => return Ok(Some(copy)),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
        Err(error) => return Err(error),
    }
    let copy = File::options().read(true).write(true).open(path)?;
    let mut copied_header = Vec::new();
    (&copy).take(HEADER_LEN as u64).read_to_end(&mut copied_header)?;
    if !header.starts_with(&copied_header) || files::is_live(path) {
        return Ok(None);
    }
    Ok(Some(files::mark_live(copy)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::mpsc;

    #[test]
    fn a_folder_that_cannot_be_listed_is_reported() {
        let home = tempfile::tempdir().unwrap();
        let store = Store::locate(Some(home.path().to_owned())).unwrap();
        std::fs::write(store.sessions_folder(), "a file in place of the folder").unwrap();

        let (sender, found) = mpsc::channel();
        scan_folder(&store, &mut HashSet::new(), &move |item| sender.send(item).is_ok());
        let Ok(Found::Problem(problem)) = found.try_recv() else { panic!("no problem was reported") };
        assert!(problem.starts_with("cannot list"), "{problem}");
    }
}
