//! Putting the shim into clients' configs, and taking it out again.

mod choose;
mod listing;
mod setup;

pub use crate::clients::{Client, Config, ConfigFile, Connection, Launch, Server};
pub use crate::files::short_path;
pub use listing::{Listed, list};
pub use setup::{Entry, Search, Setup};

pub(super) use setup::sources;

use super::Workspace;
use crate::clients::Shim;
use crate::protocol::url;
use crate::redact::display::Secrets;
use anyhow::{Result, ensure};
use indexmap::IndexSet;
use std::path::PathBuf;

/// Each URL gets a port of its own from here on, so that their proxies can run together.
const FIRST_PORT: usize = 7000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Wrap,
    Unwrap,
}

pub struct Request {
    pub direction: Direction,
    /// The servers' names. Without any, every server is meant.
    pub names: Vec<String>,
    /// The user asked for every server, or for every one of these names.
    pub all: bool,
    pub dry_run: bool,
}

pub struct Changes<'a> {
    pub files: Vec<FileChange<'a>>,
    /// A file that should have been changed could not be. A note has said why.
    pub has_failed: bool,
    /// What to leave out when a file is shown.
    pub secrets: Secrets,
}

pub struct FileChange<'a> {
    pub config: &'a Config,
    pub effects: Vec<(&'a Server, Effect<'a>)>,
    pub new_text: String,
    pub backup: Option<PathBuf>,
}

impl FileChange<'_> {
    pub fn has_changed(&self) -> bool {
        self.new_text != self.config.text
    }
}

/// What was done to one server, or why nothing was.
pub enum Effect<'a> {
    Wrapped,
    /// Its shim's program was gone, so it now names this one.
    Repaired,
    AlreadyWrapped {
        launch: &'a Launch,
        records_elsewhere: bool,
    },
    Unwrapped,
    NotWrapped,
    /// A server on HTTP is recorded by running `command`, and giving the client `url`.
    NeedsProxy {
        command: String,
        url: String,
        /// The command lacks a secret part of the server's URL, which the user must put back.
        lacks_secret: bool,
    },
    CannotWrap(&'static str),
}

pub fn run<'a>(workspace: &Workspace, setup: &'a Setup, request: &Request) -> Result<Changes<'a>> {
    let chosen = choose_entries(workspace, setup, request)?;
    let shim = match request.direction {
        Direction::Wrap => Some(Shim::this_program(workspace.store())?),
        Direction::Unwrap => None,
    };
    let editor = Editor { workspace, shim, urls: urls(setup), dry_run: request.dry_run };
    let mut changes = Changes {
        files: Vec::new(),
        has_failed: setup.is_incomplete && request.all,
        secrets: setup.secrets(),
    };
    for config in &setup.configs {
        let entries: Vec<_> = chosen.iter().copied().filter(|entry| entry.is_in(config)).collect();
        if entries.is_empty() {
            continue;
        }
        match editor.change(config, &entries) {
            Ok(change) => changes.files.push(change),
            Err(error) => {
                workspace.note(format_args!("{error:#}"));
                changes.has_failed = true;
            }
        }
    }
    Ok(changes)
}

fn choose_entries<'a>(workspace: &Workspace, setup: &'a Setup, request: &Request) -> Result<Vec<Entry<'a>>> {
    let entries = setup.entries();
    ensure!(!entries.is_empty(), "{}", setup.why_empty());
    if request.names.is_empty() {
        return Ok(entries);
    }
    let names: IndexSet<_> = request.names.iter().collect();
    let mut chosen = Vec::new();
    for name in names {
        chosen.extend(choose::by_name(workspace, &entries, name, request.direction, request.all)?);
    }
    Ok(chosen)
}

/// Those of every scope, so that a URL keeps its port whichever servers are chosen.
fn urls(setup: &Setup) -> IndexSet<&str> {
    let mut urls = IndexSet::new();
    for entry in setup.entries_of_all_scopes() {
        if let Connection::Url(url) = &entry.server.connection {
            urls.insert(url.as_str());
        }
    }
    urls
}

struct Editor<'a> {
    workspace: &'a Workspace,
    /// `None` to unwrap.
    shim: Option<Shim>,
    urls: IndexSet<&'a str>,
    dry_run: bool,
}

impl Editor<'_> {
    fn change<'a>(&self, config: &'a Config, entries: &[Entry<'a>]) -> Result<FileChange<'a>> {
        let indexes: Vec<_> = entries.iter().map(|entry| entry.index).collect();
        let new_text = config.edited(&indexes, self.shim.as_ref())?;
        let effects = entries.iter().map(|entry| (entry.server, self.effect(entry.server))).collect();
        let mut change = FileChange { config, effects, new_text, backup: None };
        if change.has_changed() && !self.dry_run {
            if let Some(shim) = &self.shim
                && shim.install()?
            {
                self.workspace.note(format_args!(
                    "this program lies in a cache that may be emptied, so your clients will run a copy: {}",
                    shim.path
                ));
            }
            change.backup = Some(config.save(&change.new_text, self.workspace.store()?)?);
        }
        Ok(change)
    }

    fn effect<'a>(&self, server: &'a Server) -> Effect<'a> {
        let Some(shim) = &self.shim else {
            let is_wrapped = server.connection.launch().is_some_and(Launch::is_wrapped);
            return if is_wrapped { Effect::Unwrapped } else { Effect::NotWrapped };
        };
        match &server.connection {
            Connection::Stdio(launch) if launch.has_lost_shim() => Effect::Repaired,
            Connection::Stdio(launch) if launch.is_wrapped() => {
                let records_elsewhere = launch.shim_flag("--home") != shim.home.as_deref();
                Effect::AlreadyWrapped { launch, records_elsewhere }
            }
            Connection::Stdio(_) => Effect::Wrapped,
            Connection::Url(url) => self.proxy_for(&server.name, url, shim),
            Connection::Unsupported(obstacle) => Effect::CannotWrap(obstacle.reason()),
        }
    }

    fn proxy_for(&self, name: &str, target: &str, shim: &Shim) -> Effect<'static> {
        let port = FIRST_PORT + self.urls.get_index_of(target).unwrap_or(0);
        let address = format!(":{port}");
        let shown = Secrets::default().hide(target);
        let mut words = vec!["mcpsnoop", "http", "--target", &shown, "--listen", &address, "--label", name];
        if self.workspace.given_home().is_some()
            && let Some(home) = &shim.home
        {
            words.extend(["--home", home]);
        }
        // The proxy's root stands for the server's path, so a path with a secret can be left out.
        let path = if url::path(&shown) == url::path(target) { url::path(target) } else { "/" };
        Effect::NeedsProxy {
            command: shell_words::join(words),
            url: format!("http://localhost:{port}{path}"),
            lacks_secret: shown != target,
        }
    }
}
