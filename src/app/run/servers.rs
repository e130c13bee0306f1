//! The servers that a client may use, as its configs name them.

use crate::app::Workspace;
use crate::app::wrap::{self, Search};
use crate::clients::{Client, Config, ConfigFile, Connection, Server, variables};
use crate::launch;
use crate::traffic::Address;
use anyhow::Result;
use indexmap::IndexSet;
use std::env;
use std::path::{Path, PathBuf};

pub struct Remote {
    pub name: String,
    pub address: Address,
    /// In lower case.
    pub header_names: Vec<String>,
    /// False if it is in the config of another client than the one that runs.
    pub is_expected: bool,
}

/// The stdio servers of one config that do not run through the shim.
pub struct Unwrapped {
    pub names: IndexSet<String>,
    /// The command that wraps them.
    pub command: String,
}

#[derive(Default)]
pub struct Servers {
    pub remote: Vec<Remote>,
    pub unwrapped: Vec<Unwrapped>,
}

impl Servers {
    pub fn find(workspace: &Workspace, given: Option<&Path>, command: &[String]) -> Result<Self> {
        let client = Client::of_command(command);
        let mut configs = load_configs(workspace, given, command)?;
        let is_expected = |file: &ConfigFile| match (client, file.client) {
            (Some(running), Some(owner)) => running.name == owner.name || given.is_some(),
            _ => true,
        };
        // Where two entries have one URL, the first names the session.
        configs.sort_by_key(|config| (!is_expected(&config.source), !config.source.is_project));

        let directory = env::current_dir()?;
        let mut servers = Self::default();
        for config in &configs {
            let in_use = |server: &&Server| !server.options.is_disabled && server.applies_in(&directory);
            let entries: Vec<_> = config.servers.iter().filter(in_use).collect();
            let is_expected = is_expected(&config.source);
            for server in &entries {
                servers.add_remote(workspace, server, is_expected);
            }
            if is_expected {
                servers.unwrapped.extend(unwrapped(&entries, config, &configs, given.is_some()));
            }
        }
        Ok(servers)
    }

    fn add_remote(&mut self, workspace: &Workspace, server: &Server, is_expected: bool) {
        let Some(url) = server.connection.url() else { return };
        let Some(address) = variables::expand(url).and_then(|url| Address::parse(&url)) else {
            if is_expected {
                let name = &server.name;
                workspace
                    .warn(format_args!("cannot tell the host of {name} from its URL; name it with --host"));
            }
            return;
        };
        if !self.remote.iter().any(|known| known.address == address) {
            let header_names = server.options.headers.iter().map(|(name, _)| name.to_lowercase()).collect();
            self.remote.push(Remote { name: server.name.clone(), address, header_names, is_expected });
        }
    }
}

fn load_configs(workspace: &Workspace, given: Option<&Path>, command: &[String]) -> Result<Vec<Config>> {
    let search = Search { config: given.map(Path::to_owned), ..Search::default() };
    let mut files = wrap::sources(&search)?;
    // Claude Code takes a config on its command line, and looks for its own in the folders above this one.
    if let Some(path) = launch::flag_value(command, "--mcp-config").map(PathBuf::from)
        && path.is_file()
        && !files.iter().any(|file| file.is_at(&path))
    {
        files.insert(0, ConfigFile { path, client: None, is_project: true });
    }
    for path in env::current_dir()?.ancestors().map(|folder| folder.join(".mcp.json")) {
        if given.is_none() && path.is_file() && !files.iter().any(|file| file.is_at(&path)) {
            files.push(ConfigFile { path, client: None, is_project: true });
        }
    }
    let mut configs = Vec::new();
    for file in files {
        match file.load() {
            Ok(config) => configs.push(config),
            Err(error) if given.is_some() => return Err(error),
            Err(error) => workspace.warn(format_args!("{error:#}; its servers are not recorded")),
        }
    }
    Ok(configs)
}

fn unwrapped(entries: &[&Server], config: &Config, all: &[Config], is_given: bool) -> Option<Unwrapped> {
    let is_unwrapped =
        |server: &&&Server| matches!(&server.connection, Connection::Stdio(launch) if !launch.is_wrapped());
    let names: IndexSet<_> = entries.iter().filter(is_unwrapped).map(|server| server.name.clone()).collect();
    if names.is_empty() {
        return None;
    }
    let count_in =
        |config: &Config| config.servers.iter().filter(|server| names.contains(&server.name)).count();
    let has_namesakes = all.iter().map(count_in).sum::<usize>() > names.len();

    let mut command = format!("mcpsnoop wrap {}", shell_words::join(&names));
    if is_given || has_namesakes || config.source.client.is_none() {
        command += &format!(" --config {}", shell_words::quote(&config.source.path.to_string_lossy()));
    }
    if count_in(config) > names.len() {
        command += " --all";
    }
    Some(Unwrapped { names, command })
}
