//! The sessions folder: `<id>.mcpcap`, `<id>.pointer` with the path of a capture kept elsewhere, and
//! any `.jsonl` logs of the Go mcpsnoop.

use super::Store;
use crate::files;
use crate::go_log;
use anyhow::{Context, Result, ensure};
use mcpcap::{Body, Decoder, Event, Input, Start};
use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

const CAPTURE: &str = "mcpcap";
const POINTER: &str = "pointer";
const LOG: &str = "jsonl";
/// Nothing marks a log as live, so it counts as finished once it has lain this long.
const LOG_SETTLED_AFTER: Duration = Duration::from_secs(24 * 3600);
/// File systems stamp files by a coarser clock than ours.
const STAMP_SLACK: Duration = Duration::from_secs(2);

/// A session in the folder, known by its first record.
#[derive(Clone, Debug)]
pub struct Saved {
    pub start: Start,
    pub path: PathBuf,
    /// The folder's pointer, if the capture lies elsewhere.
    pub pointer: Option<PathBuf>,
    /// Its frames, if the file is a log.
    pub logged_frames: Option<u64>,
}

impl Saved {
    /// Its file in the sessions folder.
    pub fn entry(&self) -> &Path {
        self.pointer.as_ref().unwrap_or(&self.path)
    }

    /// Its file, and where that is. A later session with the same `-w` may move it aside at any
    /// moment, though only once, so a file is known to be the right one only when it is open.
    pub fn open(&self) -> io::Result<(File, PathBuf)> {
        let found = File::open(&self.path);
        let Some(pointer) = &self.pointer else { return Ok((found?, self.path.clone())) };
        if let Ok(mut file) = found
            && read_start(&mut file).is_some_and(|(start, _)| start.id == self.start.id)
        {
            file.rewind()?;
            return Ok((file, self.path.clone()));
        }
        let moved = EntryReader::default().read(pointer).pop().ok_or(io::ErrorKind::NotFound)?;
        Ok((File::open(&moved.path)?, moved.path))
    }

    pub fn is_live(&self) -> bool {
        self.open().is_ok_and(|(file, path)| files::is_being_recorded(&file, &path))
    }

    /// Takes it out of the folder. A capture that the user had written elsewhere stays.
    pub fn remove(&self) -> Result<()> {
        fs::remove_file(self.entry()).with_context(|| format!("cannot delete {}", self.entry().display()))
    }
}

impl Store {
    pub fn saved(&self, id: &str) -> Option<Saved> {
        let mut reader = EntryReader::default();
        reader
            .read(&self.capture_path(id))
            .pop()
            .or_else(|| reader.read(&self.capture_path(id).with_extension(POINTER)).pop())
    }

    pub fn capture_path(&self, id: &str) -> PathBuf {
        self.sessions_folder().join(id).with_added_extension(CAPTURE)
    }

    /// One that lies in the folder is listed without.
    pub fn add_pointer(&self, id: &str, capture: &Path) -> io::Result<()> {
        let is_capture = capture.extension().is_some_and(|ending| ending == CAPTURE);
        // The capture itself may have been moved aside already.
        let capture = std::path::absolute(capture)?;
        let folder = capture.parent().unwrap_or(&capture).canonicalize()?;
        if is_capture && folder == self.sessions_folder().canonicalize()? {
            return Ok(());
        }
        let mut pointer = files::create_private(&self.capture_path(id).with_extension(POINTER))?;
        pointer.write_all(capture.to_string_lossy().as_bytes())
    }

    /// The files of the sessions folder, unread, with the last written first.
    pub fn entries(&self) -> Result<Vec<Entry>> {
        let mut entries: Vec<_> = match fs::read_dir(self.sessions_folder()) {
            Ok(entries) => entries.flatten().filter_map(|entry| Entry::at(entry.path())).collect(),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            Err(error) => {
                return Err(error)
                    .with_context(|| format!("cannot list {}", self.sessions_folder().display()));
            }
        };
        entries.sort_unstable_by_key(|entry| std::cmp::Reverse(entry.modified));
        Ok(entries)
    }
}

/// The sessions of these entries, newest first. No session began after its file was last written,
/// so only as many files are read as the sessions that are taken need.
pub fn sessions(entries: &[Entry]) -> impl Iterator<Item = Saved> {
    let (mut unread, mut reader, mut read) =
        (entries.iter().peekable(), EntryReader::default(), BTreeMap::new());
    let mut count = 0;
    std::iter::from_fn(move || {
        let newest =
            |read: &BTreeMap<(i64, i32), Saved>| read.last_key_value().map_or(i64::MIN, |(key, _)| key.0);
        while let Some(entry) = unread.next_if(|entry| wall(entry.modified + STAMP_SLACK) >= newest(&read)) {
            for saved in reader.read(&entry.path) {
                count += 1;
                read.insert((saved.start.wall, -count), saved);
            }
        }
        Some(read.pop_last()?.1)
    })
}

fn wall(time: SystemTime) -> i64 {
    chrono::DateTime::<chrono::Utc>::from(time).timestamp_micros()
}

/// A file of the sessions folder.
pub struct Entry {
    pub path: PathBuf,
    pub bytes: u64,
    pub modified: SystemTime,
}

impl Entry {
    fn at(path: PathBuf) -> Option<Self> {
        [CAPTURE, POINTER, LOG].contains(&path.extension()?.to_str()?).then_some(())?;
        let metadata = fs::metadata(&path).ok().filter(fs::Metadata::is_file)?;
        Some(Self { bytes: metadata.len(), modified: metadata.modified().ok()?, path })
    }

    pub fn age(&self) -> Duration {
        self.modified.elapsed().unwrap_or_default()
    }

    pub fn is_pointer(&self) -> bool {
        self.path.extension().is_some_and(|ending| ending == POINTER)
    }

    /// A capture that is not called by its id has been put here by the user.
    pub fn is_users_own(&self) -> bool {
        start_of(&self.path).is_some_and(|start| self.path.file_stem().is_none_or(|stem| *stem != *start.id))
    }

    pub fn is_finished(&self) -> bool {
        match self.path.extension().and_then(|ending| ending.to_str()) {
            Some(POINTER) => EntryReader::default().read(&self.path).iter().all(|saved| !saved.is_live()),
            Some(LOG) => self.age() > LOG_SETTLED_AFTER,
            // A new capture is empty for the moment before its recorder has locked it.
            _ => !files::is_live(&self.path) && (self.bytes > 0 || self.age() > Duration::from_secs(60)),
        }
    }
}

/// Turns the folder's files into sessions.
#[derive(Default)]
pub struct EntryReader {
    /// For each `-w` path, the sessions that later ones have moved to its numbered names.
    moved_aside: HashMap<PathBuf, HashMap<String, (Start, PathBuf)>>,
}

impl EntryReader {
    /// Only a log can hold more than one.
    pub fn read(&mut self, entry: &Path) -> Vec<Saved> {
        let id = entry.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let here =
            |start, logged_frames| Saved { start, path: entry.to_owned(), pointer: None, logged_frames };
        match entry.extension().and_then(|ending| ending.to_str()) {
            Some(CAPTURE) => Vec::from_iter(
                start_of(entry).or_else(|| unreadable_start(entry, id)).map(|start| here(start, None)),
            ),
            Some(POINTER) => {
                let found = fs::read_to_string(entry).ok().and_then(|target| self.follow(&id, target.into()));
                Vec::from_iter(found.map(|(start, path)| Saved {
                    path,
                    pointer: Some(entry.to_owned()),
                    ..here(start, None)
                }))
            }
            Some(LOG) => {
                let sessions = File::open(entry)
                    .ok()
                    .and_then(|file| go_log::sessions(crate::files::encoding::decoded(file)).ok());
                sessions.into_iter().flatten().map(|logged| here(logged.start, Some(logged.frames))).collect()
            }
            _ => Vec::new(),
        }
    }

    fn follow(&mut self, id: &str, target: PathBuf) -> Option<(Start, PathBuf)> {
        if let Some(start) = start_of(&target).filter(|start| start.id == id) {
            return Some((start, target));
        }
        let moved = self.moved_aside.entry(target).or_insert_with_key(|target| {
            let names = files::namesakes(target);
            names.filter_map(|name| start_of(&name).map(|start| (start.id.clone(), (start, name)))).collect()
        });
        moved.remove(id)
    }
}

/// A damaged capture is still listed, so that it can be opened and pruned.
fn unreadable_start(path: &Path, id: String) -> Option<Start> {
    let metadata = fs::metadata(path).ok().filter(|metadata| metadata.len() > 0 && !files::is_live(path))?;
    let mut start = Start::default();
    start.wall = wall(metadata.modified().ok()?);
    (start.id, start.label) = (id, "(unreadable)".to_owned());
    Some(start)
}

pub(super) fn start_of(path: &Path) -> Option<Start> {
    Some(read_start(&mut File::open(path).ok()?)?.0)
}

/// A capture's first record, and the bytes that were read to get it.
pub fn read_start(capture: &mut impl Read) -> Option<(Start, Vec<u8>)> {
    let (mut decoder, mut buffer, mut read) = (Decoder::new(), [0; 4096], Vec::new());
    loop {
        let length = capture.read(&mut buffer).ok().filter(|_| read.len() < mcpcap::RECORD_LIMIT)?;
        decoder.feed(&buffer[..length]);
        read.extend_from_slice(&buffer[..length]);
        let records =
            match decoder.next_event(if length == 0 { Input::Ended } else { Input::Flowing }).ok()? {
                Some(Event::Chunk(chunk)) => chunk.records().ok()?,
                Some(Event::Records(records)) => records,
                None if length > 0 => continue,
                _ => return None,
            };
        return match records.iter().next()?.ok()?.1.body {
            Body::Start(start) => Some((*start, read)),
            _ => None,
        };
    }
}

/// Fails if writing `output` would cost a capture that cannot be made again.
pub fn ensure_spares(input: &Path, output: &Path) -> Result<()> {
    let Some(target) = fs::canonicalize(output).ok().filter(|target| target.is_file()) else { return Ok(()) };
    let input = if input == Path::new("-") { Path::new("/dev/stdin") } else { input };
    ensure!(
        fs::canonicalize(input).ok() != Some(target),
        "{} is the input; choose another name",
        output.display()
    );
    ensure!(!crate::files::is_live(output), "{} is being recorded; choose another name", output.display());
    let is_recording = start_of(output).is_some_and(|start| start.origin.is_some());
    ensure!(!is_recording, "{} is another recording; choose another name", output.display());
    Ok(())
}

#[test]
fn a_session_that_was_moved_aside_is_found_past_a_missing_number() {
    let home = tempfile::tempdir().unwrap();
    let (store, path) = (Store::at(home.path().to_owned()), home.path().join("t.mcpcap"));
    store.create().unwrap();
    let record = |id: &str| {
        let mut start = Start::default();
        start.id = id.to_owned();
        let mut writer = mcpcap::Writer::new(files::create_live_rotating(&path).unwrap()).unwrap();
        writer.write(&mcpcap::Record::unnumbered(0, Body::Start(start.into()))).unwrap();
        writer.flush().unwrap();
        store.add_pointer(id, &path).unwrap();
        (store.saved(id).unwrap(), writer)
    };
    let (first, (second, _still_recording), _) = (record("a").0, record("b"), record("c").0);
    fs::remove_file(home.path().join("t.1.mcpcap")).unwrap();

    assert_eq!(second.open().unwrap().1, home.path().join("t.2.mcpcap"));
    assert!(second.is_live());
    assert_eq!(first.open().unwrap_err().kind(), io::ErrorKind::NotFound);
}
