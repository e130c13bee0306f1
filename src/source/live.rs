//! Finds sessions for a viewer: those in the sessions folder, and those that arrive on the socket.
//!
//! A feed whose file is in the folder is only drained, and read from that file. Any other is spooled
//! to a file first, so a viewer knows one way to read a session.

use super::{CaptureFile, Spool};
use crate::files;
use crate::store::socket::Connection;
use crate::store::{self, EntryReader, Saved, Store};
use anyhow::Result;
use mcpcap::{Start, Traits};
use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::PathBuf;
use std::time::Duration;

const SCAN_EVERY: Duration = Duration::from_millis(200);
/// File systems stamp a folder coarsely, and a new capture takes a moment to get its first record.
const SETTLED_AFTER: Duration = Duration::from_secs(3);
const FIRST_SCREEN: usize = 100;
/// The signature, version and random marker, by which a capture is told from any other.
const HEADER_LEN: usize = 38;

#[derive(Clone)]
pub enum Found {
    /// In the sessions folder.
    Saved(Saved),
    /// A feed that is spooled anew, or further. It replaces what was known under its id.
    Feed {
        start: Box<Start>,
        file: CaptureFile,
        saved: Option<Saved>,
    },
    Removed(PathBuf),
    /// The folder has been listed once, and holds this many bytes.
    Listed {
        bytes: u64,
    },
    Problem(String),
}

/// Gives false once nobody listens.
pub trait Report: Fn(Found) -> bool + Clone + Send + 'static {}
impl<F: Fn(Found) -> bool + Clone + Send + 'static> Report for F {}

pub fn watch(store: &Store, report: impl Report) {
    let (folder, folder_report) = (store.clone(), report.clone());
    std::thread::spawn(move || watch_folder(&folder, &folder_report));
    let store = store.clone();
    std::thread::spawn(move || {
        if let Err(error) = accept_feeds(&store, &report) {
            report(Found::Problem(format!(
                "cannot listen for live feeds, so only saved sessions show: {error:#}"
            )));
        }
    });
}

fn watch_folder(store: &Store, report: &impl Report) -> Option<()> {
    let (mut known, mut scanned_at) = (HashSet::<PathBuf>::new(), None);
    loop {
        let changed_at = store.sessions_folder().metadata().and_then(|folder| folder.modified()).ok();
        let is_fresh = changed_at.is_some_and(|time| time.elapsed().is_ok_and(|age| age < SETTLED_AFTER));
        if scanned_at.replace(changed_at) != Some(changed_at) || is_fresh {
            let entries = store.entries().unwrap_or_default();
            let present: HashSet<_> = entries.iter().map(|entry| &entry.path).collect();
            for gone in known.extract_if(|path| !present.contains(path)) {
                report(Found::Removed(gone)).then_some(())?;
            }
            let (mut reader, bytes) = (EntryReader::default(), entries.iter().map(|entry| entry.bytes).sum());
            for (index, entry) in entries.iter().enumerate() {
                for saved in if known.contains(&entry.path) { Vec::new() } else { reader.read(&entry.path) } {
                    known.insert(entry.path.clone());
                    report(Found::Saved(saved)).then_some(())?;
                }
                if index == FIRST_SCREEN {
                    report(Found::Listed { bytes });
                }
            }
            report(Found::Listed { bytes }).then_some(())?;
        }
        std::thread::sleep(SCAN_EVERY);
    }
}

fn accept_feeds(store: &Store, report: &impl Report) -> Result<()> {
    store.create()?;
    let listener = loop {
        match store.listen()? {
            Some(listener) => break listener,
            // Until the other viewer quits, this one follows the growing files.
            None => std::thread::sleep(Duration::from_secs(1)),
        }
    };
    loop {
        let (feed, store, report) = (listener.accept()?, store.clone(), report.clone());
        std::thread::Builder::new().spawn(move || {
            if let Err(error) = receive(feed, &store, &report) {
                report(Found::Problem(format!("a live feed was lost: {error:#}")));
            }
        })?;
    }
}

fn receive(mut feed: Connection, store: &Store, report: &impl Report) -> Result<()> {
    let Some((start, beginning)) = store::read_start(&mut feed) else { return Ok(()) };
    let mut feed = beginning.as_slice().chain(feed);
    // An id is a stranger's text, and becomes a file name only if it looks like one of ours.
    let is_plain =
        (1..=64).contains(&start.id.len()) && start.id.bytes().all(|byte| byte.is_ascii_hexdigit());
    let path = (is_plain && !start.traits.contains(Traits::EPHEMERAL)).then(|| store.capture_path(&start.id));
    if path.is_some()
        && start.origin == store.origin()
        && let Some(saved) = store.saved(&start.id)
    {
        report(Found::Saved(saved));
        let _ = io::copy(&mut feed, &mut io::sink());
    } else if let Some(path) = path
        && let Some(mut copy) = resume_copy(&path, &beginning[..HEADER_LEN])?
    {
        let held = copy.seek(io::SeekFrom::End(0))?;
        let saved = Saved { start: start.clone(), path: path.clone(), pointer: None, logged_frames: None };
        report(Found::Feed { start: start.into(), file: CaptureFile::open(&path)?, saved: Some(saved) });
        io::copy(&mut feed.by_ref().take(held), &mut io::sink())?;
        io::copy(&mut feed, &mut copy)?;
    } else {
        let mut spool = Spool::new()?;
        report(Found::Feed { start: start.into(), file: spool.capture(), saved: None });
        io::copy(&mut feed, &mut spool)?;
    }
    Ok(())
}

/// The local copy of a feed, live until it is closed. `None` if another capture has its name.
fn resume_copy(path: &std::path::Path, header: &[u8]) -> io::Result<Option<File>> {
    match files::create_live(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
        created => return created.map(Some),
    }
    let (copy, mut held) = (File::options().read(true).write(true).open(path)?, Vec::new());
    (&copy).take(HEADER_LEN as u64).read_to_end(&mut held)?;
    let is_same = header.starts_with(&held) && !files::is_live(path);
    Ok(is_same.then(|| files::mark_live(copy)))
}
