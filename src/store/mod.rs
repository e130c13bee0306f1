//! The state folder, where recorders and viewers find each other.

pub mod prune;
mod sessions;
pub mod settings;
pub mod socket;

pub use sessions::{Entry, EntryReader, Saved, ensure_spares, read_start, sessions};

use crate::files;
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::{fs, io};

#[derive(Clone, Debug)]
pub struct Store {
    root: PathBuf,
}

/// What `--home` has said.
static GIVEN: std::sync::OnceLock<PathBuf> = std::sync::OnceLock::new();

impl Store {
    pub const VARIABLE: &str = "MCPSNOOP_HOME";

    /// `XDG_*` and `TMPDIR` play no part: the SDKs strip them from a server's environment, so the
    /// shim and the viewer would disagree.
    pub fn locate() -> Result<Self> {
        if let Some(root) = Self::chosen() {
            return Ok(Self::at(std::path::absolute(root)?));
        }
        let home = std::env::home_dir().context("there is no home folder; set MCPSNOOP_HOME")?;
        ensure!(home.is_dir(), "the home folder {} does not exist; set MCPSNOOP_HOME", home.display());
        Ok(Self { root: home.join(".local").join("state").join("mcpsnoop") })
    }

    pub fn at(root: PathBuf) -> Self {
        Self { root }
    }

    /// For the rest of this process.
    pub fn choose(root: PathBuf) {
        let _ = GIVEN.set(root);
    }

    /// The folder that the user wants in place of the usual one.
    pub fn chosen() -> Option<PathBuf> {
        GIVEN
            .get()
            .cloned()
            .or_else(|| std::env::var_os(Self::VARIABLE).filter(|root| !root.is_empty()).map(PathBuf::from))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn sessions_folder(&self) -> PathBuf {
        self.root.join("sessions")
    }

    /// Makes the folders and the origin, if they are not there yet.
    pub fn create(&self) -> Result<()> {
        let made = files::create_private_folder(&self.sessions_folder()).and_then(|()| self.create_origin());
        made.with_context(|| format!("cannot write to {}", self.root.display()))
    }

    fn create_origin(&self) -> io::Result<()> {
        if self.origin().is_some() {
            return Ok(());
        }
        let draft = tempfile::NamedTempFile::new_in(&self.root)?;
        fs::write(&draft, random_hex::<16>())?;
        // Of several shims that start at once, the first one's origin stands.
        match draft.persist_noclobber(self.root.join("origin")) {
            Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => Err(failure.error),
            _ => Ok(()),
        }
    }

    /// The random id by which this folder knows its own captures from a stranger's.
    pub fn origin(&self) -> Option<String> {
        fs::read_to_string(self.root.join("origin")).ok().filter(|origin| !origin.is_empty())
    }
}

pub fn new_session_id() -> String {
    random_hex::<6>()
}

pub fn random_hex<const BYTES: usize>() -> String {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).expect("the system provides random numbers");
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
