//! Which server a replay goes to. A capture from another machine never chooses it.

use super::client_config::ConfigEntry;
use super::headers;
use crate::caller::{Address, ServerCommand, ServerSettings};
use crate::redact::{self, PLACEHOLDER_START, WITHHELD};
use crate::session::Session;
use crate::store::Store;
use crate::text;
use crate::view::{Line, Page, Tone};
use anyhow::{Result, ensure};
use mcpcap::{Header, Start};
use std::env;
use std::path::PathBuf;

const HOW_TO_NAME_IT: &str = "name the server with -- CMD or --target URL";
/// The most missing variables or headers that are listed.
const MISSING_LIMIT: usize = 40;

/// Variables that shells and terminals set, and no server needs.
const SHELL_VARIABLES: &[&str] = &[
    "_",
    "PWD",
    "OLDPWD",
    "SHLVL",
    "SHELL",
    "TERM",
    "COLORTERM",
    "USER",
    "LOGNAME",
    "TMUX",
    "TMUX_PANE",
    Store::VARIABLE,
];

/// What the command line says of the server, which may be nothing.
#[derive(Clone, Default)]
pub struct ServerOptions {
    pub command: Vec<String>,
    pub url: Option<String>,
    pub settings: ServerSettings,
}

#[derive(Clone)]
pub struct Server {
    pub(super) address: Address,
    pub(super) settings: ServerSettings,
    /// True if the capture named the server, so that the user has yet to agree to it.
    pub is_from_capture: bool,
    config_variables: Option<ConfigVariables>,
}

/// The variables that were taken from a client's config file.
#[derive(Clone)]
struct ConfigVariables {
    names: Vec<String>,
    file: PathBuf,
}

impl ServerOptions {
    /// The server that the user named, or else the one that the capture recorded.
    pub fn resolve(self, recorded: &Session, store: Option<&Store>) -> Result<Server> {
        let Some(address) = Address::given(self.url, self.command) else {
            return Server::of_capture(&recorded.start, self.settings, store);
        };
        Ok(Server { address, settings: self.settings, is_from_capture: false, config_variables: None })
    }
}

impl Server {
    fn of_capture(start: &Start, settings: ServerSettings, store: Option<&Store>) -> Result<Self> {
        let address = Address::of_capture(start);
        let recorded = address.text();
        ensure!(!recorded.is_empty(), "the capture does not say which server it talked to; {HOW_TO_NAME_IT}");
        let was_recorded_here = start.origin.is_some() && start.origin == store.and_then(Store::origin);
        ensure!(
            was_recorded_here,
            "the capture was not recorded here, so it cannot choose what runs; {HOW_TO_NAME_IT}. \
             It recorded: {recorded}"
        );

        let mut server = Self { address, settings, is_from_capture: true, config_variables: None };
        if let Some(entry) = ConfigEntry::find(start) {
            server.complete_from(entry);
        }
        let is_redacted = server.address.text().contains(PLACEHOLDER_START);
        ensure!(!is_redacted, "credentials were left out of {recorded}; {HOW_TO_NAME_IT}");
        Ok(server)
    }

    fn complete_from(&mut self, entry: ConfigEntry) {
        if let Address::Command(command) = &mut self.address {
            command.words = entry.command;
        }
        if !entry.variables.is_empty() {
            let names = entry.variables.iter().map(|(name, _)| name.clone()).collect();
            self.config_variables = Some(ConfigVariables { names, file: entry.file });
        }
        // They go first, so that those from the command line override them.
        self.settings.variables.splice(..0, entry.variables);
    }

    /// Shows all that the user agrees to, and what the recorded server had that this one lacks.
    pub fn describe(&self, recorded: &Session, page: &mut Page) {
        match &self.address {
            Address::Command(command) => {
                self.describe_command(command, page);
                let explanation = "variables that the recorded server had; --env supplies them";
                describe_missing(self.missing_variables(&recorded.start), explanation, page);
            }
            Address::Url { url, command } => {
                if let Some(command) = command {
                    self.describe_command(command, page);
                }
                page.field("sends to", Line::of(Tone::Strong, redact::url::withhold(url)));
                let repeated = headers::plain(recorded);
                if !repeated.is_empty() {
                    let names = text::some_of(repeated.keys(), MISSING_LIMIT);
                    page.field("with", format!("the recorded headers {names}"));
                }
                let explanation = "headers that the recorded client sent; --header supplies them";
                describe_missing(self.missing_headers(recorded), explanation, page);
            }
        }
    }

    fn describe_command(&self, command: &ServerCommand, page: &mut Page) {
        let words = redact::command::withhold(&command.words);
        page.field("runs", Line::of(Tone::Strong, shell_words::join(words)));
        if let Some(directory) = &command.directory {
            page.field("in", directory);
        }
        if let Some(path) = &command.path
            && env::var("PATH").as_ref() != Ok(path)
        {
            page.field("PATH", path);
        }
        if let Some(ConfigVariables { names, file }) = &self.config_variables {
            let names = Line::of(Tone::Strong, names.join(", "));
            page.field("with", names.and(Tone::Plain, format!(" from {}", file.display())));
        }
    }

    fn missing_variables(&self, start: &Start) -> Vec<String> {
        let mut missing = start.variables.clone();
        missing.retain(|name| {
            let is_inherited = env::var_os(name).is_some();
            let is_given = self.settings.variables.iter().any(|(given, _)| given == name);
            !is_inherited && !is_given && !SHELL_VARIABLES.contains(&name.as_str())
        });
        missing
    }

    /// The headers whose values the capture withheld, and which the user has not given.
    fn missing_headers(&self, recorded: &Session) -> Vec<String> {
        let mut missing = Vec::new();
        for (name, value) in last_request_headers(recorded).unwrap_or_default() {
            let is_given =
                self.settings.headers.iter().any(|line| header_name(line).eq_ignore_ascii_case(&name));
            if value.contains(WITHHELD) && !is_given {
                missing.push(name);
            }
        }
        missing
    }
}

fn describe_missing(names: Vec<String>, explanation: &str, page: &mut Page) {
    if !names.is_empty() {
        let names = Line::of(Tone::Warning, text::some_of(names, MISSING_LIMIT));
        page.field("lacks", names.and(Tone::Plain, format!(" ({explanation})")));
    }
}

fn last_request_headers(session: &Session) -> Option<Vec<Header>> {
    let (_, call) = session.calls().next_back()?;
    let exchange = session.exchange_of(call.request)?;
    let request = session.payloads().request_head(exchange).ok()?;
    Some(request.head.headers)
}

fn header_name(line: &str) -> &str {
    line.split_once(':').map_or(line, |(name, _)| name).trim()
}
