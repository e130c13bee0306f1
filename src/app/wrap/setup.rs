//! The servers in the user's clients' configs, and choosing among them.

use crate::app::Workspace;
use crate::clients::{self, Client, Config, ConfigFile, Launch, Server};
use crate::redact::display::Secrets;
use crate::text;
use anyhow::Result;
use indexmap::IndexSet;
use std::path::PathBuf;

/// Where to look for servers. By default, in every config of every known client.
#[derive(Clone, Default)]
pub struct Search {
    pub client: Option<&'static Client>,
    pub config: Option<PathBuf>,
    /// `user`, `project`, or a project's folder.
    pub scope: Option<String>,
}

/// The configs that a search has found.
pub struct Setup {
    search: Search,
    pub(super) configs: Vec<Config>,
    /// A file was skipped since it could not be read.
    pub(super) is_incomplete: bool,
}

/// One server of one config.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub config: &'a Config,
    pub server: &'a Server,
    /// Its place among the config's servers.
    pub(super) index: usize,
}

impl Entry<'_> {
    pub fn is_wrapped(&self) -> bool {
        self.server.connection.launch().is_some_and(Launch::is_wrapped)
    }

    pub fn client_name(&self) -> Option<&'static str> {
        self.config.source.client.map(|client| client.name)
    }

    pub fn is_in(&self, config: &Config) -> bool {
        std::ptr::eq(self.config, config)
    }
}

impl Setup {
    pub fn load(workspace: &Workspace, search: Search) -> Result<Self> {
        let mut configs = Vec::new();
        let mut is_incomplete = false;
        for source in sources(&search)? {
            match source.load() {
                Ok(config) => configs.push(config),
                Err(error) if search.config.is_some() => return Err(error),
                Err(error) => {
                    workspace.note(format_args!("{error:#}; it is left alone"));
                    is_incomplete = true;
                }
            }
        }
        // Broken settings stop all recording, so whoever sets that up should hear of them.
        workspace.settings();
        Ok(Self { search, configs, is_incomplete })
    }

    /// The servers that the search asked for.
    pub fn entries(&self) -> Vec<Entry<'_>> {
        let mut entries = self.entries_of_all_scopes();
        if let Some(scope) = &self.search.scope {
            entries.retain(|entry| entry.server.scope == *scope);
        }
        entries
    }

    pub(super) fn entries_of_all_scopes(&self) -> Vec<Entry<'_>> {
        let mut entries = Vec::new();
        for config in &self.configs {
            for (index, server) in config.servers.iter().enumerate() {
                entries.push(Entry { config, server, index });
            }
        }
        entries
    }

    pub fn secrets(&self) -> Secrets {
        clients::secrets_in(&self.configs)
    }

    /// Why the search found no server.
    pub fn why_empty(&self) -> String {
        let entries = self.entries_of_all_scopes();
        if let Some(scope) = &self.search.scope
            && !entries.is_empty()
        {
            let scopes: IndexSet<_> = entries.iter().map(|entry| &entry.server.scope).collect();
            return format!("no server has the scope {scope}; there are {}", text::some_of(scopes, 20));
        }
        if let Some(path) = &self.search.config {
            let clients = self.search.client.map_or(clients::CLIENTS, std::slice::from_ref);
            let keys: IndexSet<_> = clients.iter().map(|client| client.key).collect();
            return format!("{} has no servers under {}", path.display(), Vec::from_iter(keys).join(" or "));
        }
        let owner = self.search.client.map_or("any client", |client| client.title);
        format!("found no MCP servers in {owner}'s files; --config names a file elsewhere")
    }
}

pub fn sources(search: &Search) -> Result<Vec<ConfigFile>> {
    let mut sources = clients::sources(&std::env::current_dir()?);
    if let Some(wanted) = search.client {
        sources.retain(|source| source.client.is_some_and(|client| client.name == wanted.name));
    }
    let Some(path) = &search.config else { return Ok(sources) };
    let known = sources.into_iter().find(|source| source.is_at(path));
    let unknown = || ConfigFile { path: path.clone(), client: search.client, is_project: false };
    Ok(vec![known.unwrap_or_else(unknown)])
}
