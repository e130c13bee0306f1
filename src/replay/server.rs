//! Which server a replay goes to. A stranger's capture never chooses it.

use crate::redact::{PLACEHOLDER_START, WITHHELD};
use crate::session::Session;
use crate::store::Store;
use crate::text;
use crate::view::{Line, Page, Tone};
use anyhow::{Result, bail, ensure};

use std::path::PathBuf;

/// What shells and terminals set, and no server needs.
#[rustfmt::skip]
const AMBIENT: &[&str] = &["_", "PWD", "OLDPWD", "SHLVL", "SHELL", "TERM", "COLORTERM", "USER", "LOGNAME", "TMUX", "TMUX_PANE", Store::VARIABLE];

/// What the user gives a server that a capture does not hold.
#[derive(Clone, Default)]
pub struct Supplies {
    pub variables: Vec<(String, String)>,
    pub headers: Vec<String>,
    pub authority_file: Option<PathBuf>,
}

#[derive(Clone)]
pub enum Address {
    Command { words: Vec<String>, directory: Option<String>, path: Option<String> },
    Url(String),
}

#[derive(Clone)]
pub struct Server {
    pub(super) address: Address,
    pub(super) supplies: Supplies,
    /// Whether the capture named it, so that the user has yet to agree.
    pub is_from_capture: bool,
    /// The names of the variables that a client's config supplies, and that file.
    borrowed: Option<(Vec<String>, PathBuf)>,
}

/// What the command line says of the server, which may be nothing.
#[derive(Clone, Default)]
pub struct Given {
    pub command: Vec<String>,
    pub url: Option<String>,
    pub supplies: Supplies,
}

impl Given {
    pub fn or_recorded(self, recorded: &Session, store: Option<&Store>) -> Result<Server> {
        let Self { command: words, url, supplies } = self;
        let command = (!words.is_empty()).then_some(Address::Command { words, directory: None, path: None });
        match url.map(Address::Url).or(command) {
            Some(address) => Ok(Server { address, supplies, is_from_capture: false, borrowed: None }),
            None => Server::of_capture(recorded, supplies, store),
        }
    }
}

impl Server {
    fn of_capture(recorded: &Session, mut supplies: Supplies, store: Option<&Store>) -> Result<Self> {
        const REMEDY: &str = "name the server with -- CMD or --target URL";
        let start = &recorded.start;
        let shown = start.target.clone().unwrap_or_else(|| shell_words::join(&start.command));
        ensure!(!shown.is_empty(), "the capture does not say which server it talked to; {REMEDY}");
        if start.origin.is_none() || start.origin != store.and_then(Store::origin) {
            bail!(
                "the capture was not recorded here, so it cannot choose what runs; {REMEDY}. It recorded: {shown}"
            );
        }
        let entry = super::entry::Entry::of(start);
        // Before those of the command line, which therefore win.
        supplies.variables.splice(..0, entry.iter().flat_map(|entry| entry.variables.clone()));
        let address = match &start.target {
            Some(url) => Address::Url(url.clone()),
            None => Address::Command {
                words: entry.as_ref().map_or(&start.command, |entry| &entry.words).clone(),
                directory: start.directory.clone(),
                path: start.path.clone(),
            },
        };
        let borrowed =
            entry.map(|entry| (entry.variables.into_iter().map(|variable| variable.0).collect(), entry.file));
        let server = Self { address, supplies, is_from_capture: true, borrowed };
        let is_whole = match &server.address {
            Address::Command { words, .. } => !words.iter().any(|word| word.contains(PLACEHOLDER_START)),
            Address::Url(url) => !url.contains(PLACEHOLDER_START),
        };
        ensure!(is_whole, "credentials were left out of {shown}; {REMEDY}");
        Ok(server)
    }

    /// All that the user agrees to, and what the recorded server had that this one lacks.
    pub fn describe(&self, recorded: &Session, page: &mut Page) {
        let (lacking, remedy) = match &self.address {
            Address::Command { words, directory, path } => {
                page.field(
                    "runs",
                    Line::of(Tone::Strong, shell_words::join(crate::redact::command::withhold(words))),
                );
                directory.iter().for_each(|directory| page.field("in", directory));
                path.iter()
                    .filter(|&path| std::env::var("PATH").ok().as_ref() != Some(path))
                    .for_each(|path| page.field("PATH", path));
                (
                    self.lacking_variables(recorded),
                    "variables that the recorded server had; --env supplies them",
                )
            }
            Address::Url(url) => {
                page.field("sends to", Line::of(Tone::Strong, crate::redact::text::withhold(url)));
                (
                    self.lacking_headers(recorded),
                    "headers that the recorded client sent; --header supplies them",
                )
            }
        };
        if let Some((names, file)) = self.borrowed.as_ref().filter(|borrowed| !borrowed.0.is_empty()) {
            page.field(
                "with",
                Line::of(Tone::Strong, names.join(", "))
                    .and(Tone::Plain, format!(" from {}", file.display())),
            );
        }
        if !lacking.is_empty() {
            page.field(
                "lacks",
                Line::of(Tone::Warning, text::some_of(lacking, 40)).and(Tone::Plain, format!(" ({remedy})")),
            );
        }
    }

    fn lacking_variables(&self, recorded: &Session) -> Vec<String> {
        let is_set = |name: &str| {
            std::env::var_os(name).is_some() || self.supplies.variables.iter().any(|given| given.0 == name)
        };
        recorded
            .start
            .variables
            .iter()
            .filter(|name| !AMBIENT.contains(&name.as_str()) && !is_set(name))
            .cloned()
            .collect()
    }

    fn lacking_headers(&self, recorded: &Session) -> Vec<String> {
        let exchange = recorded.calls().next_back().and_then(|(_, call)| recorded.exchange_of(call.request));
        let Some(head) =
            exchange.and_then(|exchange| Some(recorded.payloads().request_head(exchange).ok()?.head))
        else {
            return Vec::new();
        };
        let is_given = |name: &str| {
            self.supplies.headers.iter().any(|line| {
                line.split(':').next().is_some_and(|given| given.trim().eq_ignore_ascii_case(name))
            })
        };
        head.headers
            .into_iter()
            .filter(|(name, value)| value.contains(WITHHELD) && !is_given(name))
            .map(|header| header.0)
            .collect()
    }
}
