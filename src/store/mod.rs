//! The state folder, where recorders and viewers find each other.
//!
//! A [`Store`] is the folder. Each file in its `sessions` folder is an `Entry`, and reading one yields
//! [`SavedSession`] sessions. The folder also holds the [`settings`] and the live [`socket`].

mod cache;
mod entry;
mod overwrite;
mod pointer;
pub mod project;
pub mod prune;
mod saved;
mod sessions;
pub mod settings;
pub mod socket;
mod start;

pub use cache::CacheKey;
pub use entry::Entry;
pub use overwrite::{check_overwrite, holds_recording};
pub use saved::{EntryReader, SavedSession};
pub use sessions::sessions;
pub use start::read_start;

use crate::files;
use crate::text;
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};
use std::{env, fmt, fs, io};
use tempfile::NamedTempFile;

#[derive(Clone, Debug)]
pub struct Store {
    root: PathBuf,
    is_default: bool,
}

/// Why there is no state folder. A command that does not need one still works.
#[derive(Clone, Debug)]
pub struct NoStore(String);

impl fmt::Display for NoStore {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for NoStore {}

impl Store {
    pub const VARIABLE: &str = "MCPSNOOP_HOME";

    /// The folder of `--home`, or else that of `MCPSNOOP_HOME`, or else the default one.
    ///
    /// `XDG_*` and `TMPDIR` play no part: the SDKs strip them from a server's environment, so the
    /// shim and the viewer would disagree.
    pub fn locate(given: Option<PathBuf>) -> Result<Self, NoStore> {
        let from_variable = env::var_os(Self::VARIABLE).filter(|root| !root.is_empty());
        if let Some(root) = given.or(from_variable.map(PathBuf::from)) {
            let root = std::path::absolute(root).map_err(|error| NoStore(error.to_string()))?;
            return Ok(Self::at(root));
        }
        let Some(home) = env::home_dir() else {
            return Err(NoStore("there is no home folder; set MCPSNOOP_HOME".to_owned()));
        };
        if !home.is_dir() {
            let home = home.display();
            return Err(NoStore(format!("the home folder {home} does not exist; set MCPSNOOP_HOME")));
        }
        Ok(Self { root: home.join(".local").join("state").join("mcpsnoop"), is_default: true })
    }

    pub fn at(root: PathBuf) -> Self {
        Self { root, is_default: false }
    }

    /// The folder, if the user chose it. A shim that we set up must then be told of it.
    pub fn chosen_root(&self) -> Option<&Path> {
        if self.is_default { None } else { Some(&self.root) }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn sessions_folder(&self) -> PathBuf {
        self.root.join("sessions")
    }

    /// Where a copy of this program can stay. Each version has its own, since Windows cannot replace a
    /// program that is running.
    pub fn program_path(&self) -> PathBuf {
        let name = format!("mcpsnoop{}", env::consts::EXE_SUFFIX);
        self.root.join("bin").join(env!("CARGO_PKG_VERSION")).join(name)
    }

    /// Creates the folders and the [origin](Self::origin), unless they exist.
    pub fn create(&self) -> Result<()> {
        let cannot_write = || format!("cannot write to {}", self.root.display());
        files::create_private_folder(&self.sessions_folder()).with_context(cannot_write)?;
        self.create_origin().with_context(cannot_write)
    }

    fn create_origin(&self) -> io::Result<()> {
        if self.origin().is_some() {
            return Ok(());
        }
        let draft = NamedTempFile::new_in(&self.root)?;
        fs::write(&draft, random_hex::<16>())?;
        // If several shims start at once, the first one's origin is kept.
        match draft.persist_noclobber(self.origin_path()) {
            Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => Err(failure.error),
            _ => Ok(()),
        }
    }

    fn origin_path(&self) -> PathBuf {
        self.root.join("origin")
    }

    /// A random id that this folder's recorders put in their captures, to tell those from a stranger's.
    pub fn origin(&self) -> Option<String> {
        fs::read_to_string(self.origin_path()).ok().filter(|origin| !origin.is_empty())
    }
}

pub fn new_session_id() -> String {
    random_hex::<6>()
}

pub fn random_hex<const BYTES: usize>() -> String {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).expect("the system provides random numbers");
    text::hex(&bytes)
}
