//! The program that a wrapped entry runs in place of its server.

use crate::store::Store;
use anyhow::{Context, Result};
use std::env;
use std::path::{Path, PathBuf};

pub struct Shim {
    pub path: String,
    /// The state folder, if it is not the default one. Clients do not pass `MCPSNOOP_HOME` on.
    pub home: Option<String>,
}

impl Shim {
    pub fn this_program(store: Option<&Store>) -> Result<Self> {
        let binary = env::current_exe().context("cannot find mcpsnoop's own path")?;
        // A package manager's link outlives an upgrade, but the file behind it does not.
        let program = link_on_path(&binary).unwrap_or(binary);
        let path = to_utf8(&program)?;
        let home = match store.and_then(Store::chosen_root) {
            Some(root) => Some(to_utf8(root)?),
            None => None,
        };
        Ok(Self { path, home })
    }
}

/// The first file on `PATH` that has the binary's name and leads to it.
fn link_on_path(binary: &Path) -> Option<PathBuf> {
    let name = binary.file_name().unwrap_or_default();
    let real_path = binary.canonicalize().ok();
    env::split_paths(&env::var_os("PATH")?)
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(name))
        .find(|link| link.canonicalize().ok() == real_path)
}

fn to_utf8(path: &Path) -> Result<String> {
    let text = path.to_str().with_context(|| format!("{} is not UTF-8", path.display()))?;
    Ok(text.to_owned())
}
