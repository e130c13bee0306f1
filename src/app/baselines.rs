//! Where baselines come from: a capture, or a folder with a file for each server.

use super::{CaptureName, Workspace, selection};
use crate::analysis::check::{Comparison, Gate, Signal};
use crate::analysis::toolset::{Baseline, BaselineSource, Toolset};
use crate::files::{self, draft, encoding};
use crate::session::{ItemKind, Session};
use crate::text;
use anyhow::{Context, Result, ensure};
use mcpcap::Traits;
use ring::digest;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

const SIZE_LIMIT: u64 = 256 << 20;

/// What `check` compares each session's tools with.
pub(super) struct Baselines<'a> {
    workspace: &'a Workspace,
    gate: &'a Gate,
    source: Source<'a>,
}

enum Source<'a> {
    Capture(Arc<Baseline>),
    Folder(&'a Path),
    StateFolder,
}

impl<'a> Baselines<'a> {
    /// `given` is the value of `--baseline`.
    pub fn of(workspace: &'a Workspace, given: Option<&'a Path>, gate: &'a Gate) -> Result<Self> {
        let source = match given {
            Some(path) if is_folder(workspace, path) => {
                let has_captures = selection::captures_in(path).is_ok();
                ensure!(
                    !has_captures || holds_json(path),
                    "{} holds captures and no baseline; name one of them, or another folder",
                    path.display()
                );
                Source::Folder(path)
            }
            Some(name) => Source::Capture(Arc::new(load_capture(workspace, name)?)),
            None => Source::StateFolder,
        };
        Ok(Self { workspace, gate, source })
    }

    /// Creates a missing baseline only if the user asked for baselines, so that to check a stranger's capture
    /// leaves nothing behind.
    pub fn for_session(&self, session: &Session) -> Result<Comparison> {
        let folder = match &self.source {
            Source::Capture(baseline) => return Ok(Comparison::With(Arc::clone(baseline))),
            Source::Folder(folder) => Some(*folder),
            Source::StateFolder => None,
        };
        let is_wanted = folder.is_some() || self.gate.0.contains(&Signal::Loosened);
        let has_no_tools =
            session.is_only_discovery() || session.start.traits.contains(Traits::STRUCTURE_ONLY);
        if has_no_tools || (!is_wanted && self.workspace.store().is_err()) {
            return Ok(Comparison::None);
        }
        let label = &session.start.label;
        let file = BaselineFile::of(self.workspace, folder, label)?;
        match file.load() {
            Ok(Some(baseline)) => return Ok(Comparison::With(Arc::new(baseline))),
            Ok(None) => {}
            Err(error) if is_wanted || self.gate.needs_baseline() => return Err(error),
            Err(error) => self.workspace.warn(format_args!("{error:#}")),
        }
        if !is_wanted {
            return Ok(Comparison::None);
        }
        let tools = Toolset::of(session);
        if tools.is_whole {
            file.save(&tools)?;
            self.workspace.note(format_args!("saved the baseline of {label} as {}", file.path.display()));
        }
        Ok(Comparison::Missing { fails: self.gate.needs_baseline() })
    }
}

/// A folder that does not exist yet must be written as a path, so that a misspelt label is still an error.
fn is_folder(workspace: &Workspace, path: &Path) -> bool {
    if workspace.is_saved_name(path) {
        return false;
    }
    let is_path = path.to_string_lossy().contains(std::path::is_separator);
    path.is_dir() || (is_path && !path.exists() && path.extension().is_none())
}

fn holds_json(folder: &Path) -> bool {
    let Ok(files) = fs::read_dir(folder) else { return false };
    files.flatten().any(|file| file.path().extension().is_some_and(|extension| extension == "json"))
}

fn load_capture(workspace: &Workspace, name: &Path) -> Result<Baseline> {
    let capture = workspace.find(&CaptureName::from(name.to_owned()));
    let context = "--baseline takes a capture, or the path of a folder such as ./baselines";
    let session = capture.context(context)?.load(workspace)?;
    let has_tools = session.catalog.listing(ItemKind::Tool).is_some();
    ensure!(has_tools, "the baseline holds no list of tools to compare with");
    Ok(Baseline::of_capture(&session))
}

/// Where the baseline of one server is kept, whether or not it exists.
pub(super) struct BaselineFile {
    pub label: String,
    folder: PathBuf,
    pub path: PathBuf,
    source: BaselineSource,
}

impl BaselineFile {
    pub fn of(workspace: &Workspace, given_folder: Option<&Path>, label: &str) -> Result<Self> {
        let folder = match given_folder {
            Some(folder) => folder.to_owned(),
            None => workspace.store()?.root().join("tool-baselines"),
        };
        ensure!(!folder.is_file(), "{} is a file, and not a folder of baselines", folder.display());
        // The name that the Go mcpsnoop gives it. A label from a stranger's capture cannot choose a path.
        let hash = digest::digest(&digest::SHA256, label.as_bytes());
        let name = text::hex(&hash.as_ref()[..16]);
        let source = BaselineSource::File(given_folder.map(|folder| folder.display().to_string()));
        Ok(Self { label: label.to_owned(), path: folder.join(name + ".json"), folder, source })
    }

    pub fn load(&self) -> Result<Option<Baseline>> {
        let context = || format!("cannot read the baseline of {}, {}", self.label, self.path.display());
        match self.path.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            metadata => self.read(metadata).map(Some).with_context(context),
        }
    }

    fn read(&self, metadata: io::Result<fs::Metadata>) -> Result<Baseline> {
        ensure!(metadata?.len() <= SIZE_LIMIT, "it is over {} MiB", SIZE_LIMIT >> 20);
        Baseline::parse(&encoding::read(&self.path)?, self.source.clone())
    }

    pub fn save(&self, tools: &Toolset) -> Result<()> {
        files::create_private_folder(&self.folder)
            .with_context(|| format!("cannot create {}", self.folder.display()))?;
        let text = Baseline::file_for(&self.label, tools);
        draft::replace(&self.path, |mut draft| Ok(draft.write_all(text.as_bytes())?))
    }

    /// Returns false if there was none.
    pub fn remove(&self) -> Result<bool> {
        match fs::remove_file(&self.path) {
            Ok(()) => Ok(true),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            Err(error) => Err(error).with_context(|| format!("cannot delete {}", self.path.display())),
        }
    }
}
