//! Files that hold a session without being a capture: a zip of one, a log of the Go mcpsnoop, or a HAR.
//! Each becomes a temporary capture, so that nothing else needs to know of them. `har` converts the last.

mod exchanges;
mod frame;
mod log;
mod order;

pub use crate::go_log::Logged;
pub use log::Conversion;

use super::POLL;
use super::input::{CaptureFile, Spool};
use crate::files::{self, encoding};
use crate::go_log::{self, SNIFF_LEN};
use crate::store::SavedSession;
use crate::text;
use anyhow::{Context, Result, ensure};
use mcpcap::{Decoder, Input};
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::thread;
use zip::ZipArchive;

const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
const UNZIPPED_LIMIT: u64 = 2 << 30;
/// This many bytes are enough for the decoder to reject a file that is not a capture.
const SIGNATURE_LEN: usize = 16;

/// What a file turns out to hold.
pub enum Contents {
    Capture(CaptureFile),
    /// A log and its sessions, newest first.
    Log(CaptureFile, Vec<Logged>),
    /// All of it has arrived.
    Har(CaptureFile),
}

impl Contents {
    /// A file of no known kind counts as a capture, whose decoder will say what is wrong with it.
    pub fn open(path: &Path) -> Result<Self> {
        let mut file = CaptureFile::open(path)?;
        if first_bytes(&file)?.starts_with(ZIP_MAGIC) {
            file = unzip(&file).context("cannot open the zip")?;
        }
        let beginning = first_bytes(&file)?;
        if is_capture(&beginning) {
            return Ok(Self::Capture(file));
        }
        let mut text = Vec::new();
        encoding::decoded(beginning.as_slice()).read_to_end(&mut text)?;
        if is_har(&text) {
            wait_for_whole(&file)?;
            return Ok(Self::Har(file));
        }
        if !go_log::is_log(&text) {
            return Ok(Self::Capture(file));
        }
        let sessions = go_log::sessions(encoding::decoded(wait_for_whole(&file)?))?;
        Ok(Self::Log(file, sessions))
    }
}

/// Opens a session's capture. If the session is in a log, the capture is empty until the conversion runs.
pub fn open_saved(saved: &SavedSession) -> Result<(CaptureFile, Option<Conversion>)> {
    let (file, path) = saved.open()?;
    let file = CaptureFile::on_disk(file, path);
    if saved.logged_frames.is_none() {
        return Ok((file, None));
    }
    let conversion = Conversion::new(file, saved.start.clone())?;
    Ok((conversion.capture(), Some(conversion)))
}

fn is_capture(beginning: &[u8]) -> bool {
    if beginning.is_empty() {
        return false;
    }
    let mut decoder = Decoder::new();
    decoder.feed(&beginning[..beginning.len().min(SIGNATURE_LEN)]);
    decoder.next_event(Input::Flowing).is_ok()
}

/// A HAR is an object whose one member is `log`.
fn is_har(beginning: &[u8]) -> bool {
    let members = beginning.trim_ascii_start().strip_prefix(b"{");
    members.is_some_and(|members| members.trim_ascii_start().starts_with(b"\"log\""))
}

fn is_open_pipe(file: &CaptureFile) -> bool {
    file.is_spooled() && file.is_growing()
}

/// Enough bytes to tell what a file is. It waits for those of a pipe.
fn first_bytes(file: &CaptureFile) -> Result<Vec<u8>> {
    loop {
        let more_may_come = is_open_pipe(file);
        let mut bytes = vec![0; SNIFF_LEN];
        let length = files::read_at(file.handle(), &mut bytes, 0)?;
        bytes.truncate(length);
        if !more_may_come || length == SNIFF_LEN || is_capture(&bytes) {
            return Ok(bytes);
        }
        thread::sleep(POLL / 10);
    }
}

/// Waits for a pipe to end, and returns the file rewound to its first byte.
fn wait_for_whole(file: &CaptureFile) -> Result<&File> {
    while is_open_pipe(file) {
        thread::sleep(POLL);
    }
    file.handle().rewind()?;
    Ok(file.handle())
}

fn unzip(file: &CaptureFile) -> Result<CaptureFile> {
    let mut archive = ZipArchive::new(wait_for_whole(file)?)?;
    let name = only_session_in(&archive)?;
    let entry = archive.by_name(&name)?;
    let size = entry.size();
    ensure!(size <= UNZIPPED_LIMIT, "its capture is over {} GiB, so unpack it first", UNZIPPED_LIMIT >> 30);
    let mut spool = Spool::new()?;
    // One byte more than it claims is enough to show that the claim is false.
    let copied = io::copy(&mut entry.take(size + 1), &mut spool)?;
    ensure!(copied == size, "its capture is not of the size that it claims");
    Ok(spool.capture())
}

/// The name of the archive's one capture, log or HAR.
fn only_session_in(archive: &ZipArchive<&File>) -> Result<String> {
    let mut names = Vec::new();
    for name in archive.file_names() {
        let name = name?;
        let is_macos_metadata = name.starts_with("__MACOSX/");
        if !is_macos_metadata && [".mcpcap", ".jsonl", ".har"].iter().any(|ending| name.ends_with(ending)) {
            names.push(name.into_owned());
        }
    }
    ensure!(names.len() < 2, "it holds several captures, so unpack it first: {}", text::some_of(&names, 5));
    names.pop().context("it holds no .mcpcap file")
}
