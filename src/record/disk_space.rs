//! Keeps the recorder from being what fills a disk.

use std::path::PathBuf;

/// What is left to other programs, unless that is over a twentieth of the disk.
const RESERVE: u64 = 64 << 20;

pub struct Room {
    /// `None` if the capture goes to no file system.
    folder: Option<PathBuf>,
    reserve: Option<u64>,
    pub is_short: bool,
}

impl Room {
    pub fn new(folder: Option<PathBuf>, reserve: Option<u64>) -> Self {
        Self { folder, reserve, is_short: false }
    }

    /// Says whether `is_short` has changed. A shortage ends only with room to spare, so that it does not flap.
    pub fn look(&mut self) -> bool {
        let disk = self
            .folder
            .as_ref()
            .and_then(|folder| fs4::statvfs(folder).ok())
            .filter(|disk| disk.total_space() > 0);
        let is_short = disk.is_some_and(|disk| {
            let reserve = self.reserve.unwrap_or(RESERVE.min(disk.total_space() / 20));
            disk.available_space()
                < reserve.saturating_add(if self.is_short { reserve.min(RESERVE) } else { 0 })
        });
        std::mem::replace(&mut self.is_short, is_short) != is_short
    }
}
