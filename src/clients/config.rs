//! One config file, read and written back.

use super::edit::Edit;
use super::tree::{Node, Syntax};
use super::{CLIENTS, Client, Launch, Server, Shim, Way};
use crate::files::{self, draft, encoding};
use crate::store::Store;
use anyhow::{Context, Result, ensure};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

const SIZE_LIMIT: u64 = 256 << 20;

#[derive(Clone)]
pub struct Source {
    pub path: PathBuf,
    /// `None` for a file that the user has named, and that no known client keeps.
    pub client: Option<&'static Client>,
    pub is_project: bool,
}

pub struct Config {
    pub source: Source,
    pub text: String,
    pub servers: Vec<Server>,
    bytes: Vec<u8>,
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(SIZE_LIMIT + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= SIZE_LIMIT, "it is over {} MiB", SIZE_LIMIT >> 20);
    Ok(bytes)
}

impl Source {
    fn syntax(&self) -> Syntax {
        let is_toml = self.path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("toml"))
            || self.client.is_some_and(|client| client.name == "codex");
        if is_toml { Syntax::Toml } else { Syntax::Json }
    }

    fn servers_in(&self, text: &str) -> Result<Vec<Server>> {
        let root = Node::parse(text, self.syntax())?;
        let keys: indexmap::IndexSet<_> =
            self.client.map_or(CLIENTS, std::slice::from_ref).iter().map(|client| client.key).collect();
        let own = keys
            .into_iter()
            .filter_map(|key| Some((if self.is_project { "project" } else { "user" }, root.get(key)?)));
        let projects = root.get("projects").into_iter().flat_map(Node::members);
        let tables = own.chain(
            projects.filter_map(|project| Some((project.key.as_str(), project.node.get("mcpServers")?))),
        );
        let servers = tables.flat_map(|(scope, table)| {
            let entries: indexmap::IndexMap<_, _> =
                table.members().iter().map(|entry| (&entry.key, &entry.node)).collect();
            entries.into_iter().map(move |(name, entry)| Server {
                name: name.clone(),
                scope: scope.to_owned(),
                way: Way::of(entry, text),
            })
        });
        Ok(servers.collect())
    }

    pub fn load(self) -> Result<Config> {
        let name = self.path.display().to_string();
        read(&self.path).and_then(|bytes| self.parse(bytes)).context(name)
    }

    pub fn parse(self, bytes: Vec<u8>) -> Result<Config> {
        let text = std::io::read_to_string(encoding::decoded(&*bytes))?;
        Ok(Config { servers: self.servers_in(&text)?, source: self, text, bytes })
    }
}

impl Config {
    /// The text with these servers wrapped in `shim`, or else unwrapped.
    pub fn edited(&self, chosen: &[usize], shim: Option<&Shim>) -> Result<String> {
        let edit = |server: &Server| match (server.way.launch(), shim) {
            (Some(launch), Some(shim)) => launch.wrap(&self.text, self.source.syntax(), &server.name, shim),
            (Some(launch), None) => launch.unwrap(&self.text),
            (None, _) => Vec::new(),
        };
        let mut edits: Vec<Edit> = chosen.iter().flat_map(|&index| edit(&self.servers[index])).collect();
        edits.sort_by_key(|edit| std::cmp::Reverse(edit.0.start));
        let mut text = self.text.clone();
        edits.into_iter().for_each(|(span, replacement)| text.replace_range(span, &replacement));

        let commands = |servers: &[Server]| {
            Vec::from_iter(
                servers
                    .iter()
                    .map(|server| server.way.launch().map(|launch| Launch::server(launch).to_vec())),
            )
        };
        let is_sound =
            self.source.servers_in(&text).is_ok_and(|servers| commands(&servers) == commands(&self.servers));
        ensure!(
            is_sound,
            "{}: its layout is one that cannot be edited safely; edit it by hand",
            self.source.path.display()
        );
        Ok(text)
    }

    /// Gives the path of the backup.
    pub fn save(&self, text: &str, store: &Store) -> Result<PathBuf> {
        let (path, folder) = (&self.source.path, store.root().join("backups"));
        let name = format!(
            "{}-{}-{}",
            chrono::Local::now().format("%Y%m%d-%H%M%S"),
            crate::store::random_hex::<2>(),
            path.file_name().unwrap_or_default().display()
        );
        let backup = folder.join(name);
        let backed_up = files::create_private_folder(&folder)
            .and_then(|()| files::create_private(&backup))
            .and_then(|mut copy| copy.write_all(&self.bytes).and_then(|()| copy.sync_all()));
        backed_up.with_context(|| format!("cannot back up {} in {}", path.display(), folder.display()))?;
        draft::replace(path, |mut draft| {
            draft.write_all(&encoding::encoded_like(&self.bytes, text))?;
            // Before the last look, which leaves the least time for another writer to slip in.
            draft.sync_all()?;
            ensure!(
                read(path)? == self.bytes,
                "{} has changed meanwhile, so it was left alone; try again",
                path.display()
            );
            Ok(backup)
        })
    }
}
