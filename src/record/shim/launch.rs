//! What to start, and where.

use std::ffi::{OsStr, OsString};
use std::path::Path;

pub struct Launch<'a> {
    pub program: &'a OsStr,
    pub arguments: &'a [OsString],
    /// The working folder, if it is not ours.
    pub directory: Option<&'a Path>,
    /// `PATH`, if it is not ours.
    pub path: Option<&'a OsStr>,
    #[cfg_attr(unix, allow(dead_code))]
    pub origin: Origin,
}

impl<'a> Launch<'a> {
    /// In our own folder and environment.
    pub fn here(program: &'a OsStr, arguments: &'a [OsString], origin: Origin) -> Self {
        Self { program, arguments, directory: None, path: None, origin }
    }

    pub(super) fn set_folder_and_path(&self, command: &mut std::process::Command) {
        if let Some(directory) = self.directory {
            command.current_dir(directory);
        }
        if let Some(path) = self.path {
            command.env("PATH", path);
        }
    }
}

/// Decides on Windows whether the working folder is searched before `PATH` or after it.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// A client would take the folder first.
    Config,
    /// A stranger's folder must not decide what a typed `claude` or `node` is.
    Typed,
}
