//! Files that hold a session without being a capture: a zip of one, or a log of the Go mcpsnoop.
//! Each becomes a temporary capture, so that nothing else needs to know of them.

mod exchanges;
mod log;
mod order;

pub use log::Conversion;

use super::{CaptureFile, POLL, Spool};
use crate::files;
use crate::go_log::{self as lines, Logged};
use crate::store::Saved;
use crate::text;
use anyhow::{Context, Result, bail, ensure};
use std::io::{self, Read, Seek};
use std::path::Path;

const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
const UNZIPPED_LIMIT: u64 = 2 << 30;

pub enum Contents {
    Capture(CaptureFile),
    /// With its sessions, newest first.
    Log(CaptureFile, Vec<Logged>),
}

impl Contents {
    pub fn open(path: &Path) -> Result<Self> {
        let mut file = CaptureFile::open(path)?;
        if beginning(&file)?.starts_with(ZIP_MAGIC) {
            file = unzip(&file).context("cannot open the zip")?;
        }
        let beginning = beginning(&file)?;
        if is_capture(&beginning) || !lines::is_log(crate::files::encoding::decoded(&*beginning))? {
            return Ok(Self::Capture(file));
        }
        let sessions = lines::sessions(crate::files::encoding::decoded(whole(&file)?))?;
        Ok(Self::Log(file, sessions))
    }
}

/// A session's capture, which the conversion has yet to fill if there is one.
pub fn open_saved(saved: &Saved) -> Result<(CaptureFile, Option<Conversion>)> {
    let file = saved.open().map(|(file, path)| CaptureFile::on_disk(file, path))?;
    match saved.logged_frames {
        Some(_) => Conversion::new(file, saved.start.clone())
            .map(|conversion| (conversion.capture(), Some(conversion))),
        None => Ok((file, None)),
    }
}

fn is_capture(beginning: &[u8]) -> bool {
    let mut decoder = mcpcap::Decoder::new();
    decoder.feed(&beginning[..beginning.len().min(16)]);
    !beginning.is_empty() && decoder.next_event(mcpcap::Input::Flowing).is_ok()
}

/// Enough bytes to tell what a file is. Those of a pipe are waited for.
fn beginning(file: &CaptureFile) -> Result<Vec<u8>> {
    loop {
        let (is_arriving, mut bytes) = (file.is_spooled() && file.is_growing(), vec![0; lines::SNIFF_LEN]);
        let length = files::read_at(file.handle(), &mut bytes, 0)?;
        bytes.truncate(length);
        if !is_arriving || length == lines::SNIFF_LEN || is_capture(&bytes) {
            return Ok(bytes);
        }
        std::thread::sleep(POLL / 10);
    }
}

/// From its first byte, once a pipe has ended.
fn whole(file: &CaptureFile) -> Result<&std::fs::File> {
    while file.is_spooled() && file.is_growing() {
        std::thread::sleep(POLL);
    }
    file.handle().rewind()?;
    Ok(file.handle())
}

fn unzip(file: &CaptureFile) -> Result<CaptureFile> {
    let mut archive = zip::ZipArchive::new(whole(file)?)?;
    let names = archive.file_names().map(|name| Ok(name?.into_owned())).collect::<Result<Vec<_>>>()?;
    let is_session = |name: &str| {
        !name.starts_with("__MACOSX/") && (name.ends_with(".mcpcap") || name.ends_with(".jsonl"))
    };
    let entry = match Vec::from_iter(names.iter().filter(|name| is_session(name)))[..] {
        [only] => archive.by_name(only)?,
        [] => bail!("it holds no .mcpcap file"),
        ref several => bail!("it holds several captures, so unpack it first: {}", text::some_of(several, 5)),
    };
    let (size, mut spool) = (entry.size(), Spool::new()?);
    ensure!(size <= UNZIPPED_LIMIT, "its capture is over {} GiB, so unpack it first", UNZIPPED_LIMIT >> 30);
    ensure!(
        io::copy(&mut entry.take(size + 1), &mut spool)? == size,
        "its capture is not of the size that it claims"
    );
    Ok(spool.capture())
}
