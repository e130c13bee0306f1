//! The program that a wrapped entry runs in place of its server.

use crate::files::{self, draft};
use crate::store::Store;
use anyhow::{Context, Result};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::{env, io};

/// Folders whose contents are soon deleted: those of `npx`, `pnpm dlx`, `yarn dlx` and `bunx`, and the one
/// that fnm makes for each shell. A dash and a number may follow the name.
const TEMPORARY_FOLDERS: [&str; 4] = ["_npx", "dlx", "bunx", "fnm_multishells"];

pub struct Shim {
    pub path: String,
    /// The state folder, if it is not the default one. Clients do not pass `MCPSNOOP_HOME` on.
    pub home: Option<String>,
    /// This program, if it lies in a cache, so that `path` is to be a copy of it.
    pub cached: Option<PathBuf>,
}

impl Shim {
    pub fn this_program(store: Result<&Store>) -> Result<Self> {
        let binary = env::current_exe().context("cannot find mcpsnoop's own path")?;
        let home = match store.as_ref().ok().and_then(|store| store.chosen_root()) {
            Some(root) => Some(to_utf8(root)?),
            None => None,
        };
        // On macOS, the path may be that of a link.
        if is_in_cache(&binary.canonicalize()?) {
            let path = to_utf8(&store?.program_path())?;
            return Ok(Self { path, home, cached: Some(binary) });
        }
        // A package manager's link outlives an upgrade, but the file behind it does not.
        let program = link_on_path(&binary).unwrap_or(binary);
        Ok(Self { path: to_utf8(&program)?, home, cached: None })
    }

    /// Makes sure that `path` exists. True if this has copied the program there.
    pub fn install(&self) -> Result<bool> {
        let Some(cached) = &self.cached else { return Ok(false) };
        let path = Path::new(&self.path);
        if path.exists() {
            return Ok(false);
        }
        if let Some(folder) = path.parent() {
            files::create_private_folder(folder)
                .with_context(|| format!("cannot create {}", folder.display()))?;
        }
        let mut original = File::open(cached)?;
        draft::replace(path, |mut copy| {
            io::copy(&mut original, &mut copy)?;
            Ok(copy.set_permissions(original.metadata()?.permissions())?)
        })?;
        Ok(true)
    }
}

fn is_in_cache(path: &Path) -> bool {
    let is_temporary = |folder: &Path| {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        let unnumbered = name.split_once('-').filter(|(_, rest)| rest.starts_with(char::is_numeric));
        TEMPORARY_FOLDERS.contains(&unnumbered.map_or(&*name, |(start, _)| start))
    };
    if path.ancestors().any(is_temporary) {
        return true;
    }
    // `uvx` and `pipx run` keep a virtual environment in a folder that they mark as a cache. uv marks each
    // environment too, even a lasting one, so only the folders above it count.
    let Some(environment) = path.ancestors().find(|folder| folder.join("pyvenv.cfg").exists()) else {
        return false;
    };
    environment.ancestors().skip(1).any(|folder| folder.join("CACHEDIR.TAG").exists())
}

/// The first lasting file on `PATH` that has the binary's name and leads to it.
fn link_on_path(binary: &Path) -> Option<PathBuf> {
    let name = binary.file_name().unwrap_or_default();
    let real_path = binary.canonicalize().ok();
    env::split_paths(&env::var_os("PATH")?)
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(name))
        .find(|link| link.canonicalize().ok() == real_path && !is_in_cache(link))
}

fn to_utf8(path: &Path) -> Result<String> {
    let text = path.to_str().with_context(|| format!("{} is not UTF-8", path.display()))?;
    Ok(text.to_owned())
}
