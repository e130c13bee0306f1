//! What the client's own config file knows of a recorded server and the capture does not: the
//! values of its variables, and the credentials in its command.

use crate::clients::{self, Launch, Server};
use crate::redact::PLACEHOLDER_START;
use mcpcap::Start;
use regex::Regex;
use std::cmp::Reverse;
use std::path::{Path, PathBuf};

/// `${NAME}`, `${env:NAME}` or `${NAME:-default}` anywhere, or `$NAME` as the whole text.
const VARIABLE_PATTERN: &str = r"\$\{(?:env:)?(?<name>[^}]*?)(?::-(?<default>[^}]*))?\}|^\$(?<bare>\w+)$";

pub struct ConfigEntry {
    pub file: PathBuf,
    /// The recorded command, with what was redacted of it put back.
    pub command: Vec<String>,
    pub variables: Vec<(String, String)>,
}

/// How well an entry fits a capture. The first field counts most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    has_recorded_variables: bool,
    is_for_project: bool,
}

impl ConfigEntry {
    /// The wrapped entry with the capture's label and command.
    pub fn find(start: &Start) -> Option<Self> {
        if start.target.is_some() {
            return None;
        }
        let directory = Path::new(start.directory.as_deref()?);
        let mut candidates = Vec::new();
        for source in clients::sources(directory) {
            let Ok(config) = source.load() else { continue };
            for server in &config.servers {
                if let Some(launch) = server.connection.launch()
                    && applies_in(server, directory)
                    && is_recorded_server(launch, &server.name, start)
                {
                    let fit = Fit {
                        has_recorded_variables: has_recorded_variables(server, start),
                        is_for_project: server.scope != "user",
                    };
                    candidates.push((fit, Self::new(&config.source.path, server, launch, start)));
                }
            }
        }
        // Unlike `max_by_key`, this gives the first of equals.
        let (_, best) = candidates.into_iter().min_by_key(|(fit, _)| Reverse(*fit))?;
        Some(best)
    }

    fn new(file: &Path, server: &Server, launch: &Launch, start: &Start) -> Self {
        let mut command = start.command.clone();
        for (word, configured) in command.iter_mut().zip(launch.server()) {
            if word.contains(PLACEHOLDER_START)
                && let Some(restored) = expand(configured)
            {
                *word = restored;
            }
        }
        let mut variables = Vec::new();
        for (name, value) in &server.options.variables {
            if let Some(value) = expand(value) {
                variables.push((name.clone(), value));
            }
        }
        Self { file: file.to_owned(), command, variables }
    }
}

/// False for an entry that is kept under another project's folder.
fn applies_in(server: &Server, directory: &Path) -> bool {
    let is_for_one_folder = Path::new(&server.scope).is_absolute();
    !is_for_one_folder || directory.starts_with(&server.scope)
}

fn is_recorded_server(launch: &Launch, name: &str, start: &Start) -> bool {
    let command = launch.server();
    launch.is_wrapped()
        && launch.label().unwrap_or(name) == start.label
        && command.len() == start.command.len()
        && command.iter().zip(&start.command).all(|(configured, recorded)| word_matches(configured, recorded))
}

/// The client may have expanded a variable in the word, and the recorder may have redacted it.
fn word_matches(configured: &str, recorded: &str) -> bool {
    if configured == recorded || configured.contains("${") {
        return true;
    }
    recorded.split_once(PLACEHOLDER_START).is_some_and(|(kept, _)| configured.starts_with(kept))
}

fn has_recorded_variables(server: &Server, start: &Start) -> bool {
    server.options.variables.iter().all(|(name, _)| name == "PATH" || start.variables.contains(name))
}

/// Expands variables as clients do. `None` if one is not set here and has no default.
fn expand(text: &str) -> Option<String> {
    let pattern = Regex::new(VARIABLE_PATTERN).expect("the pattern is valid");
    let mut expanded = String::new();
    let mut position = 0;
    for reference in pattern.captures_iter(text) {
        let name = reference.name("name").or(reference.name("bare"))?;
        let value = match std::env::var(name.as_str()) {
            Ok(value) => value,
            Err(_) => reference.name("default")?.as_str().to_owned(),
        };
        let whole = reference.get_match();
        expanded.push_str(&text[position..whole.start()]);
        expanded.push_str(&value);
        position = whole.end();
    }
    expanded.push_str(&text[position..]);
    Some(expanded)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_are_expanded_as_clients_do_it() {
        let path = std::env::var("PATH").unwrap();
        assert_eq!(expand("$PATH"), Some(path.clone()));
        assert_eq!(expand("a ${env:PATH} ${MCPSNOOP_UNSET:-b} $PATH"), Some(format!("a {path} b $PATH")));
        assert_eq!(expand("${MCPSNOOP_UNSET}"), None);
    }
}
