//! Keeps a command's output from overwriting a recording.

use super::start::start_of;
use crate::files::{self, encoding};
use crate::go_log;
use anyhow::{Result, ensure};
use std::fs;
use std::io::Read;
use std::path::Path;

/// Fails if writing `output` would destroy the input, or a capture that cannot be made again.
pub fn check_overwrite(input: &Path, output: &Path) -> Result<()> {
    let Ok(target) = fs::canonicalize(output) else { return Ok(()) };
    if !target.is_file() {
        return Ok(());
    }
    let name = output.display();
    let input = if input == Path::new("-") { Path::new("/dev/stdin") } else { input };
    let is_input = fs::canonicalize(input).is_ok_and(|input| input == target);
    ensure!(!is_input, "{name} is the input; choose another name");
    ensure!(!files::is_live(output), "{name} is being recorded; choose another name");
    // A shared copy has no origin, and can be made again.
    let is_recording = start_of(output).is_some_and(|start| start.origin.is_some());
    ensure!(!is_recording, "{name} is another recording; choose another name");
    Ok(())
}

/// True for a capture or a log, and for the empty file that either begins as.
pub fn holds_recording(path: &Path) -> bool {
    if !path.is_file() {
        return false;
    }
    let Ok(file) = fs::File::open(path) else { return false };
    let mut beginning = Vec::new();
    if encoding::decoded(file).take(go_log::SNIFF_LEN as u64).read_to_end(&mut beginning).is_err() {
        return false;
    }
    if beginning.is_empty() {
        return path.extension().is_some_and(|extension| extension == "mcpcap" || extension == "jsonl");
    }
    start_of(path).is_some() || go_log::has_first_line(&beginning)
}
