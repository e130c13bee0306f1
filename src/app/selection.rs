//! Several captures at once: by their names, by their folder, or by their age.

use super::find::LogSessions;
use super::{Capture, CaptureName, Workspace, lookup};
use crate::text::units;
use crate::{files, store};
use anyhow::{Context, Result, ensure};
use indexmap::IndexSet;
use mcpcap::Traits;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub enum Selection {
    /// Each may also be a folder, which stands for the captures directly in it.
    Named(Vec<CaptureName>),
    /// The same, with the other sessions of each log, and the captures that `-w` has moved aside.
    WithEarlier(Vec<CaptureName>),
    /// The saved sessions that were active within this time, except replays and probes, oldest first.
    Since(Duration),
}

impl Default for Selection {
    /// The newest session.
    fn default() -> Self {
        Self::Named(vec![CaptureName::default()])
    }
}

impl Workspace {
    /// Opens one capture after another, since there may be more than a process can have open. Fails if
    /// there is none. Returns why each capture that was not asked for by name could not be read, so that one
    /// bad file does not hide all the others.
    pub(super) fn for_each_capture(
        &self,
        selection: &Selection,
        mut visit: impl FnMut(Capture) -> Result<()>,
    ) -> Result<Vec<anyhow::Error>> {
        let mut outcomes = Vec::new();
        match selection {
            Selection::Named(names) | Selection::WithEarlier(names) => {
                let only_name = self.only_name(selection);
                if let Some(name) = only_name {
                    self.note_earlier(name);
                }
                let of_log = if only_name.is_some() { LogSessions::Newest } else { LogSessions::All };
                for name in self.expand(names, selection)? {
                    let found = self.find_all(&name, of_log);
                    match found.and_then(|captures| captures.into_iter().try_for_each(&mut visit)) {
                        Err(error) if names.contains(&name) => return Err(error),
                        outcome => outcomes.push(outcome),
                    }
                }
            }
            Selection::Since(age) => {
                let mut entries = self.store()?.entries()?;
                let period = if *age == Duration::MAX {
                    String::new()
                } else {
                    format!(" in the last {}", units::age(*age))
                };
                let hint = if entries.is_empty() { "" } else { "; `mcpsnoop ls` lists the older ones" };
                entries.retain(|entry| entry.age() <= *age);
                let mut newest_first: Vec<_> = lookup::without_replays(&entries).collect();
                newest_first.retain(|saved| !saved.start.traits.contains(Traits::PROBE));
                for saved in newest_first.into_iter().rev() {
                    outcomes.push(self.open_saved(saved).and_then(&mut visit));
                }
                ensure!(!outcomes.is_empty(), "no session was active{period}{hint}");
            }
        }
        let count = outcomes.len();
        let mut errors: Vec<_> = outcomes.into_iter().filter_map(Result::err).collect();
        if errors.len() == count {
            return Err(errors.swap_remove(0));
        }
        Ok(errors)
    }

    /// `None` if the selection may stand for several captures.
    pub fn only_name<'a>(&self, selection: &'a Selection) -> Option<&'a CaptureName> {
        let Selection::Named(names) = selection else { return None };
        let [name] = names.as_slice() else { return None };
        if self.folder_of(name).is_some() { None } else { Some(name) }
    }

    /// A server's folder often has the name of its label, which then counts.
    fn folder_of<'a>(&self, name: &'a CaptureName) -> Option<&'a Path> {
        name.name.as_deref().filter(|path| path.is_dir() && !self.is_saved_name(path))
    }

    fn note_earlier(&self, name: &CaptureName) {
        if let Some(path) = &name.name
            && let Some(earlier) = files::earlier_captures(path).last()
        {
            self.note(format_args!(
                "{} holds an earlier session; --with-earlier takes it too",
                earlier.display()
            ));
        }
    }

    fn expand(&self, names: &[CaptureName], selection: &Selection) -> Result<IndexSet<CaptureName>> {
        let mut expanded = IndexSet::new();
        for name in names {
            if let Some(folder) = self.folder_of(name) {
                expanded.extend(captures_in(folder)?.into_iter().map(CaptureName::from));
                continue;
            }
            if let (Selection::WithEarlier(_), Some(path)) = (selection, &name.name) {
                expanded.extend(files::earlier_captures(path).into_iter().map(CaptureName::from));
            }
            expanded.insert(name.clone());
        }
        Ok(expanded)
    }

    pub(super) fn is_saved_name(&self, path: &Path) -> bool {
        let Ok(store) = self.store() else { return false };
        !matches!(lookup::by_name(store, &path.to_string_lossy()), Ok(None))
    }
}

/// HARs count only where there is no capture, since they may well be exports of those.
pub(super) fn captures_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = files_in(folder, "mcpcap")?;
    for path in files_in(folder, "jsonl")? {
        let is_empty = path.metadata()?.len() == 0;
        if !is_empty && store::holds_recording(&path) {
            paths.push(path);
        }
    }
    if paths.is_empty() {
        paths = files_in(folder, "har")?;
    }
    ensure!(!paths.is_empty(), "{}: the folder holds no .mcpcap file", folder.display());
    Ok(paths)
}

pub(super) fn files_in(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder).with_context(|| format!("cannot list {}", folder.display()))? {
        let path = entry?.path();
        // macOS leaves a hidden `._NAME` beside each file that it copies to another file system.
        let is_hidden = path.file_name().is_some_and(|name| name.to_string_lossy().starts_with('.'));
        let has_extension = path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension));
        if has_extension && path.is_file() && !is_hidden {
            paths.push(path);
        }
    }
    paths.sort();
    Ok(paths)
}
