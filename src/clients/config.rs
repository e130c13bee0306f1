//! One config file: reading its servers, and writing it back safely.

use super::edit;
use super::parse::parse;
use super::server::{self, Connection, Launch, Server};
use super::shim::Shim;
use super::table::{CLIENTS, Client};
use super::tree::{Node, Syntax};
use crate::files::{self, draft, encoding};
use crate::redact::display::Secrets;
use crate::store::{self, Store};
use anyhow::{Context, Result, ensure};
use chrono::Local;
use indexmap::{IndexMap, IndexSet};
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

const SIZE_LIMIT: u64 = 256 << 20;
/// Under these keys, servers stand among other things, such as settings and built-in extensions.
const SHARED_KEYS: [&str; 3] = ["mcp", "extensions", NO_KEY];
const NO_KEY: &str = "";

/// A config file that has not been read yet.
#[derive(Clone)]
pub struct ConfigFile {
    pub path: PathBuf,
    /// `None` for a file that the user has named, and that no known client keeps.
    pub client: Option<&'static Client>,
    pub is_project: bool,
}

pub struct Config {
    pub source: ConfigFile,
    pub text: String,
    pub servers: Vec<Server>,
    pub(super) root: Node,
    /// The file as it was read, before decoding.
    bytes: Vec<u8>,
}

impl ConfigFile {
    /// Whether it is the file at `path`, by whatever name.
    pub fn is_at(&self, path: &Path) -> bool {
        self.path.canonicalize().ok() == path.canonicalize().ok()
    }

    /// For a file that the user has named. Its path may tell whose it is.
    pub fn recognise(path: &Path, client: Option<&'static Client>) -> Self {
        let path = std::path::absolute(path).unwrap_or(path.to_owned());
        let client = client.or_else(|| Client::of_file(&path));
        let is_project = client.is_some_and(|client| client.project_of(&path).is_some());
        Self { path, client, is_project }
    }

    /// The folder that a project's file belongs to.
    pub fn project(&self) -> Option<&Path> {
        if self.is_project { self.client?.project_of(&self.path) } else { None }
    }

    /// False for a file that has the client's other settings too.
    pub(super) fn holds_only_servers(&self) -> bool {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        self.client.is_none() || name.contains("mcp") || name.contains("desktop")
    }

    pub fn load(self) -> Result<Config> {
        let name = self.path.display().to_string();
        let bytes = read(&self.path).with_context(|| name.clone())?;
        self.parse(bytes).context(name)
    }

    pub fn parse(self, bytes: Vec<u8>) -> Result<Config> {
        let text = io::read_to_string(encoding::decoded(bytes.as_slice()))?;
        let root = parse(&text, self.syntax())?;
        let servers = self.servers_in(&root, &text);
        Ok(Config { source: self, text, servers, root, bytes })
    }

    pub(super) fn syntax(&self) -> Syntax {
        let ending = self.path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        match (ending.as_str(), self.client.map(|client| client.name)) {
            ("toml", _) | (_, Some("codex")) => Syntax::Toml,
            ("yaml" | "yml", _) | (_, Some("goose")) => Syntax::Yaml,
            _ => Syntax::Json,
        }
    }

    /// The top-level keys that may hold servers. In a file of no known client, any client's may.
    pub fn server_keys(&self) -> IndexSet<&'static str> {
        match self.client {
            Some(client) => IndexSet::from([client.key]),
            None => CLIENTS.iter().map(|client| client.key).collect(),
        }
    }

    fn servers_in(&self, root: &Node, text: &str) -> Vec<Server> {
        let scope = if self.is_project { "project" } else { "user" };
        let mut servers = Vec::new();
        for key in self.server_keys() {
            if let Some(table) = root.get(key) {
                servers.extend(servers_of_table(table, key, scope, text));
            }
        }
        // Copilot CLI also takes a project's servers with no key around them.
        let is_copilot = self.client.is_some_and(|client| client.name == "copilot-cli");
        if is_copilot && self.is_project && root.get("mcpServers").is_none() {
            servers.extend(servers_of_table(root, NO_KEY, scope, text));
        }
        // Claude Code keeps each project's private servers in the user's file.
        if let Some(projects) = root.get("projects") {
            for project in projects.members() {
                if let Some(table) = project.node.get("mcpServers") {
                    servers.extend(servers_of_table(table, "mcpServers", &project.key, text));
                }
            }
        }
        servers
    }
}

fn servers_of_table(table: &Node, key: &str, scope: &str, text: &str) -> Vec<Server> {
    // Of two entries with one name, the last counts, as it does in the clients.
    let mut entries = IndexMap::new();
    for member in table.members() {
        entries.insert(&member.key, &member.node);
    }
    if SHARED_KEYS.contains(&key) {
        entries.retain(|_, entry| server::is_server(entry));
    }
    let mut servers = Vec::new();
    for (name, entry) in entries {
        servers.push(Server::of(name, scope, entry, text));
    }
    servers
}

impl Config {
    pub fn has_byte_order_mark(&self) -> bool {
        encoding_rs::Encoding::for_bom(&self.bytes).is_some()
    }

    /// The text with the servers at these indexes wrapped in `shim`, or unwrapped if there is none.
    pub fn edited(&self, chosen: &[usize], shim: Option<&Shim>) -> Result<String> {
        let mut edits = Vec::new();
        for &index in chosen {
            let server = &self.servers[index];
            let Some(launch) = server.connection.launch() else { continue };
            edits.extend(match shim {
                Some(shim) => edit::wrap(launch, &self.text, self.source.syntax(), &server.name, shim),
                None => edit::unwrap(launch, &self.text),
            });
        }
        let text = edit::apply(&self.text, edits);
        ensure!(
            self.starts_same_servers(&text),
            "{}: its layout is one that cannot be edited safely; edit it by hand",
            self.source.path.display()
        );
        Ok(text)
    }

    /// True if the edited text still parses, and each entry still leads to the same command.
    fn starts_same_servers(&self, edited: &str) -> bool {
        let Ok(root) = parse(edited, self.source.syntax()) else { return false };
        commands(&self.source.servers_in(&root, edited)) == commands(&self.servers)
    }

    /// Backs the file up, replaces it with `text`, and returns the path of the backup.
    pub fn save(&self, text: &str, store: &Store) -> Result<PathBuf> {
        let path = &self.source.path;
        let folder = store.root().join("backups");
        let backup = self
            .back_up(&folder)
            .with_context(|| format!("cannot back up {} in {}", path.display(), folder.display()))?;
        draft::replace(path, |mut draft| {
            draft.write_all(&encoding::encoded_like(&self.bytes, text))?;
            // Syncing is slow. Doing it before the check leaves another writer the least time to slip in.
            draft.sync_all()?;
            let is_unchanged = read(path)? == self.bytes;
            ensure!(
                is_unchanged,
                "{} has changed meanwhile, so it was left alone; try again",
                path.display()
            );
            Ok(())
        })?;
        Ok(backup)
    }

    fn back_up(&self, folder: &Path) -> io::Result<PathBuf> {
        let time = Local::now().format("%Y%m%d-%H%M%S");
        let random = store::random_hex::<2>();
        let name = self.source.path.file_name().unwrap_or_default().display();
        let path = folder.join(format!("{time}-{random}-{name}"));
        files::create_private_folder(folder)?;
        let mut backup = files::create_private(&path)?;
        backup.write_all(&self.bytes)?;
        backup.sync_all()?;
        Ok(path)
    }
}

pub fn secrets_in(configs: &[Config]) -> Secrets {
    let mut secrets = Secrets::default();
    for server in configs.iter().flat_map(|config| &config.servers) {
        match &server.connection {
            Connection::Stdio(launch) => secrets.add_command(&launch.words),
            Connection::Url(url) => secrets.add_urls(url),
            Connection::Unsupported(_) => {}
        }
        for (name, value) in server.options.variables.iter().chain(&server.options.headers) {
            secrets.add_setting(name, value);
        }
    }
    secrets
}

/// Each server's own command, if it has one.
fn commands(servers: &[Server]) -> Vec<Option<&[String]>> {
    servers.iter().map(|server| server.connection.launch().map(Launch::server)).collect()
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(SIZE_LIMIT + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= SIZE_LIMIT, "it is over {} MiB", SIZE_LIMIT >> 20);
    Ok(bytes)
}
