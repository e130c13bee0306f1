//! Watches the free space on the capture's disk, so that the recorder is not what fills it.

use std::path::PathBuf;

/// The space that is left to other programs, unless the settings say otherwise.
const DEFAULT_RESERVE: u64 = 64 << 20;
/// On a small disk, the default reserve is at most one part in this many.
const SMALL_DISK_DIVISOR: u64 = 20;

pub struct DiskSpace {
    /// `None` if the capture goes to a pipe or a device.
    folder: Option<PathBuf>,
    /// The reserve that the settings ask for, in bytes.
    reserve: Option<u64>,
    is_low: bool,
}

impl DiskSpace {
    pub fn new(folder: Option<PathBuf>, reserve: Option<u64>) -> Self {
        Self { folder, reserve, is_low: false }
    }

    /// True if free space was low at the last [`refresh`](Self::refresh).
    pub fn is_low(&self) -> bool {
        self.is_low
    }

    pub fn refresh(&mut self) {
        self.is_low = self.is_low_now();
    }

    fn is_low_now(&self) -> bool {
        let Some(folder) = &self.folder else { return false };
        let Ok(disk) = fs4::statvfs(folder) else { return false };
        // Some file systems do not report a size.
        if disk.total_space() == 0 {
            return false;
        }
        let default_reserve = DEFAULT_RESERVE.min(disk.total_space() / SMALL_DISK_DIVISOR);
        let reserve = self.reserve.unwrap_or(default_reserve);
        // Recording resumes only with room to spare, so that it does not stop and start in turns.
        let margin = if self.is_low { reserve.min(DEFAULT_RESERVE) } else { 0 };
        disk.available_space() < reserve.saturating_add(margin)
    }
}
