//! What the client's own config file knows of a recorded server and the capture does not: the
//! values of its variables, and the credentials in its command.

use crate::clients::variables::expand;
use crate::clients::{self, Launch, Server};
use crate::redact::PLACEHOLDER_START;
use mcpcap::Start;
use std::cmp::Reverse;
use std::path::{Path, PathBuf};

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
                    && server.applies_in(directory)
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

fn is_recorded_server(launch: &Launch, name: &str, start: &Start) -> bool {
    launch.is_wrapped()
        && launch.label().unwrap_or(name) == start.label
        && launch.was_recorded_as(&start.command)
}

fn has_recorded_variables(server: &Server, start: &Start) -> bool {
    server.options.variables.iter().all(|(name, _)| name == "PATH" || start.variables.contains(name))
}
