//! Capture files: private to their owner, and marked live while their recorder has them open.

pub mod draft;
pub mod encoding;

use std::fs::{self, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

pub fn create_private(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true).create_new(true).open(path)
}

/// A new capture, live until the file is closed.
pub fn create_live(path: &Path) -> io::Result<File> {
    create_private(path).map(mark_live)
}

pub fn mark_live(file: File) -> File {
    // A file system without locks only makes the session look finished. On Windows a lock would
    // keep readers out, and having the file open is mark enough.
    if cfg!(unix) {
        let _ = file.lock();
    }
    file
}

/// Like [`create_live`], but a file that is in the way moves to the next free numbered name.
pub fn create_live_rotating(path: &Path) -> io::Result<File> {
    loop {
        match create_live(path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => move_aside(path)?,
            created => return created,
        }
    }
}

fn move_aside(path: &Path) -> io::Result<()> {
    for name in numbered_names(path) {
        // Creating the name first claims it against another shim that is doing the same.
        match create_private(&name).map(drop) {
            Ok(()) => {
                return fs::rename(path, &name).or_else(|error| {
                    fs::remove_file(&name)?;
                    if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) }
                });
            }
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// The files that this one may have been moved aside to. Their numbers can have gaps.
pub fn namesakes(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let prefix = [path.file_stem().unwrap_or_default().as_encoded_bytes(), b"."].concat();
    let siblings = path.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
    siblings
        .filter(move |sibling| {
            let name = sibling.file_name();
            let number = name.as_encoded_bytes().strip_prefix(&*prefix).and_then(<[u8]>::first);
            number.is_some_and(u8::is_ascii_digit) && sibling.file_type().is_ok_and(|kind| kind.is_file())
        })
        .map(|sibling| sibling.path())
}

/// `NAME.1.mcpcap`, `NAME.2.mcpcap` and so on.
fn numbered_names(path: &Path) -> impl Iterator<Item = PathBuf> {
    (1_u64..).map(|number| {
        let numbered = path.with_extension("").with_added_extension(number.to_string());
        numbered.with_added_extension(path.extension().unwrap_or_default())
    })
}

#[cfg(unix)]
pub fn is_being_recorded(file: &File, _: &Path) -> bool {
    matches!(file.try_lock_shared().map(|()| file.unlock()), Err(fs::TryLockError::WouldBlock))
}

#[cfg(windows)]
pub fn is_being_recorded(_: &File, path: &Path) -> bool {
    use std::os::windows::fs::OpenOptionsExt;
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
    return std::os::unix::fs::FileExt::read_at(file, buffer, offset);
    #[cfg(windows)]
    return std::os::windows::fs::FileExt::seek_read(file, buffer, offset);
}

/// Writes at an offset, since on Windows [`read_at`] moves the file's cursor.
pub fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<usize> {
    #[cfg(unix)]
    return std::os::unix::fs::FileExt::write_at(file, bytes, offset);
    #[cfg(windows)]
    return std::os::windows::fs::FileExt::seek_write(file, bytes, offset);
}
