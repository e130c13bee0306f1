//! Finds the config files that exist on this machine.

use super::config::ConfigFile;
use super::table::{Base, CLIENTS};
use std::collections::HashSet;
use std::env;
use std::path::{Path, PathBuf};

/// The user's config files, and those of the project that `directory` lies in.
pub fn sources(directory: &Path) -> Vec<ConfigFile> {
    let mut sources = Vec::new();
    // Two paths may lead to one file, as when the project is the home folder.
    let mut seen = HashSet::new();
    for client in CLIENTS {
        for (base, name) in client.files {
            for folder in folders(base, directory) {
                // Part by part, so that Windows shows one kind of separator.
                let mut path = folder;
                path.extend(Path::new(name).components());
                let Ok(real_path) = path.canonicalize() else { continue };
                if seen.insert((real_path, client.key)) {
                    let is_project = matches!(base, Base::Project);
                    sources.push(ConfigFile { path, client: Some(client), is_project });
                }
            }
        }
    }
    sources
}

fn folders(base: &Base, directory: &Path) -> Vec<PathBuf> {
    let candidates = match base {
        Base::Project => return project_folders(directory),
        Base::Package(prefix) => return package_folders(prefix),
        Base::Home => vec![in_home("")],
        Base::Applications | Base::DotConfig if cfg!(windows) => vec![from_variable("APPDATA")],
        Base::Applications if cfg!(target_os = "macos") => vec![in_home("Library/Application Support")],
        Base::Applications | Base::DotConfig => vec![from_variable("XDG_CONFIG_HOME"), in_home(".config")],
        Base::IfSet(name) => vec![from_variable(name)],
        Base::Variable { name, default } => vec![from_variable(name).or_else(|| in_home(default))],
    };
    candidates.into_iter().flatten().collect()
}

fn from_variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn in_home(folder: &str) -> Option<PathBuf> {
    env::home_dir().map(|home| home.join(folder))
}

/// `directory` and its parents up to the root of its repository. Outside a repository, only `directory`.
fn project_folders(directory: &Path) -> Vec<PathBuf> {
    let levels_up = directory.ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(0);
    directory.ancestors().take(levels_up + 1).map(Path::to_owned).collect()
}

fn package_folders(prefix: &str) -> Vec<PathBuf> {
    let Some(local) = from_variable("LOCALAPPDATA") else { return Vec::new() };
    let Ok(packages) = local.join("Packages").read_dir() else { return Vec::new() };
    packages
        .flatten()
        .filter(|package| package.file_name().to_string_lossy().starts_with(prefix))
        .map(|package| package.path().join("LocalCache/Roaming"))
        .collect()
}
