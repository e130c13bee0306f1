//! Capture files: private to their owner, and marked live while their recorder has them open.

pub mod draft;
pub mod encoding;

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind};
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
#[cfg(windows)]
use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    builder.mode(0o700);
    builder.recursive(true).create(path)
}

pub fn create_private(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    options.mode(0o600);
    options.read(true).write(true).create_new(true).open(path)
}

/// A new capture, live until the file is closed.
pub fn create_live(path: &Path) -> io::Result<File> {
    create_private(path).map(mark_live)
}

/// Marks a capture as being recorded, until the file is closed.
pub fn mark_live(file: File) -> File {
    // A file system without locks only makes the session look finished. On Windows a lock would
    // keep readers out, and having the file open is enough.
    if cfg!(unix) {
        let _ = file.lock();
    }
    file
}

/// Like [`create_live`], but a file that is in the way moves to the next free numbered name.
pub fn create_live_rotating(path: &Path) -> io::Result<File> {
    loop {
        match create_live(path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => move_aside(path)?,
            created => return created,
        }
    }
}

/// Renames the file to the first numbered name that is free.
fn move_aside(path: &Path) -> io::Result<()> {
    let new_path = claim_numbered_path(path)?;
    if let Err(error) = fs::rename(path, &new_path) {
        fs::remove_file(&new_path)?;
        // If the file is gone, another recorder has moved it first.
        if error.kind() != ErrorKind::NotFound {
            return Err(error);
        }
    }
    Ok(())
}

/// Creates an empty file under the name, so that another recorder cannot pick the same one.
fn claim_numbered_path(path: &Path) -> io::Result<PathBuf> {
    let mut number = 1;
    loop {
        let candidate = numbered_path(path, number);
        match create_private(&candidate) {
            Ok(_) => return Ok(candidate),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            Err(error) => return Err(error),
        }
    }
}

/// `NAME.1.mcpcap` for `NAME.mcpcap` and 1.
fn numbered_path(path: &Path, number: u64) -> PathBuf {
    let mut numbered = path.with_extension("");
    numbered.add_extension(number.to_string());
    numbered.add_extension(path.extension().unwrap_or_default());
    numbered
}

/// What `-w` has moved aside from this path, in the order of their numbers.
pub fn earlier_captures(path: &Path) -> Vec<PathBuf> {
    let mut numbers = BTreeSet::new();
    // A bare name has no folder to list.
    for copy in rotated_copies(&Path::new(".").join(path)) {
        let name = copy.file_name().unwrap_or_default().to_string_lossy();
        numbers
            .extend(name.split('.').filter_map(|part| part.parse::<u64>().ok()).filter(|&number| number > 0));
    }
    let candidates = numbers.into_iter().map(|number| numbered_path(path, number));
    candidates.filter(|candidate| candidate.is_file()).collect()
}

/// The files that this one may have been moved aside to. Their numbers can have gaps.
pub fn rotated_copies(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let stem = path.file_stem().unwrap_or_default();
    let mut found = Vec::new();
    if let Some(folder) = path.parent()
        && let Ok(entries) = folder.read_dir()
    {
        for entry in entries.flatten() {
            if has_number_after(&entry.file_name(), stem)
                && entry.file_type().is_ok_and(|kind| kind.is_file())
            {
                found.push(entry.path());
            }
        }
    }
    found.into_iter()
}

/// True if `name` begins with `stem`, a dot and a digit.
fn has_number_after(name: &OsStr, stem: &OsStr) -> bool {
    let rest = name.as_encoded_bytes().strip_prefix(stem.as_encoded_bytes());
    matches!(rest, Some([b'.', b'0'..=b'9', ..]))
}

/// True if a recorder holds its lock on the file.
#[cfg(unix)]
pub fn is_being_recorded(file: &File, _: &Path) -> bool {
    match file.try_lock_shared() {
        Ok(()) => {
            let _ = file.unlock();
            false
        }
        Err(fs::TryLockError::WouldBlock) => true,
        Err(fs::TryLockError::Error(_)) => false,
    }
}

/// True if a recorder has the file open for writing.
#[cfg(windows)]
pub fn is_being_recorded(_: &File, path: &Path) -> bool {
    const SHARE_READ_AND_DELETE: u32 = 1 | 4;
    const SHARING_VIOLATION: i32 = 32;
    let opened = OpenOptions::new().read(true).share_mode(SHARE_READ_AND_DELETE).open(path);
    opened.is_err_and(|error| error.raw_os_error() == Some(SHARING_VIOLATION))
}

pub fn is_live(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| is_being_recorded(&file, path))
}

/// Reads at an offset, so that threads can share one open file.
pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    #[cfg(unix)]
    return file.read_at(buffer, offset);
    #[cfg(windows)]
    return file.seek_read(buffer, offset);
}

/// Writes at an offset, since on Windows [`read_at`] moves the file's cursor.
pub fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<usize> {
    #[cfg(unix)]
    return file.write_at(bytes, offset);
    #[cfg(windows)]
    return file.seek_write(bytes, offset);
}

/// With `~` for the home folder, where shells know that.
pub fn short_path(path: &Path) -> String {
    if cfg!(unix)
        && let Some(home) = std::env::home_dir()
        && let Ok(within_home) = path.strip_prefix(home)
    {
        return Path::new("~").join(within_home).display().to_string();
    }
    path.display().to_string()
}
