//! Gathers the findings of all kinds, each with the servers that have it.

use super::absence;
use super::config::{self, Harm, Mistake, Subject};
use super::entry::{Entry, Status};
use super::server::Server;
use super::setup::Setup;
use crate::analysis::check::{CREDENTIAL_PASSED, Finding, Stage, Trouble};
use crate::clients::ConfigFile;
use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

pub struct Problems<'a> {
    servers: &'a [Server<'a>],
    /// The index of each session's server.
    owners: HashMap<&'a str, usize>,
    pub found: Vec<Found>,
}

pub struct Found {
    pub finding: Finding,
    /// The indexes of the servers that have it.
    pub servers: Vec<usize>,
    pub config: Option<String>,
    /// `None` unless it is a mistake in a config.
    pub harm: Option<Harm>,
}

impl<'a> Problems<'a> {
    pub fn new(servers: &'a [Server<'a>]) -> Self {
        let mut owners = HashMap::default();
        for (index, server) in servers.iter().enumerate() {
            owners.extend(server.sessions.iter().map(|profile| (profile.id(), index)));
        }
        Self { servers, owners, found: Vec::new() }
    }

    pub fn add_configs(&mut self, setup: &Setup) {
        for (file, cause) in &setup.broken_configs {
            let is_its = |server: &Server<'_>| {
                server.entry.is_none()
                    && file.client.is_some_and(|client| server.client() == Some(client.name))
            };
            let servers = (0..self.servers.len()).filter(|&index| is_its(&self.servers[index])).collect();
            self.add_mistake(file, servers, config::unparsed(file, cause));
        }
        for config in &setup.configs {
            for mistake in config::of_file(config) {
                self.add_mistake(&config.source, Vec::new(), mistake);
            }
        }
        if let Some(cause) = &setup.broken_settings {
            let message =
                format!("Nothing is being recorded, since the settings of mcpsnoop cannot be read: {cause}.");
            let finding =
                Mistake::new("settings-unreadable", Harm::Certain, message, "Correct or remove that file.")
                    .into_finding();
            self.found.push(Found { finding, servers: Vec::new(), config: None, harm: Some(Harm::Certain) });
        }
        for (index, server) in self.servers.iter().enumerate() {
            let Some(entry) = &server.entry else { continue };
            for mistake in self.mistakes_of(server, entry, setup) {
                self.add_mistake(&entry.config.source, vec![index], mistake);
            }
        }
    }

    fn mistakes_of(&self, server: &Server<'_>, entry: &Entry<'_>, setup: &Setup) -> Vec<Mistake> {
        if matches!(entry.status, Status::Disabled | Status::Shadowed(..)) {
            return Vec::from_iter(absence::not_used(entry));
        }
        // Claude Code keeps the entries of projects that are long gone.
        if entry.server.folder().is_some_and(|folder| !folder.is_dir()) {
            return Vec::new();
        }
        let latest = server.latest().filter(|latest| entry.has_command_of(latest));
        let has_worked = |stage| server.current().iter().any(|session| session.reached >= stage);
        let is_sound = latest.is_some_and(|latest| latest.trouble != Trouble::Failed);
        let mut mistakes = config::of_entry(&Subject {
            config: entry.config,
            server: entry.server,
            habits: entry.config.habits(),
            has_started: latest.is_some_and(|latest| latest.reached >= Stage::Opened),
            has_served: is_sound && has_worked(Stage::Called),
            recorded_path: self.recorded_path(entry),
        });
        if !mistakes.iter().any(|mistake| mistake.harm == Harm::Certain) && !entry.is_refused {
            mistakes.extend(absence::never_started(server, self.servers, setup));
        }
        mistakes
    }

    /// The `PATH` that the entry's client last gave a server which sets none of its own.
    fn recorded_path(&self, entry: &Entry<'_>) -> Option<&'a str> {
        let inherits = |other: &&Server<'_>| {
            other.entry.is_some_and(|other| {
                other.client() == entry.client() && other.server.options.variable("PATH").is_none()
            })
        };
        let sessions = self.servers.iter().filter(inherits).filter_map(|other| other.sessions.last());
        sessions.max_by_key(|session| session.began)?.start.path.as_deref()
    }

    fn add_mistake(&mut self, file: &ConfigFile, servers: Vec<usize>, mistake: Mistake) {
        let config = Some(file.path.display().to_string());
        // Right after `wrap --all`, the same is true of every server.
        let is_same = |found: &&mut Found| found.config == config && found.finding.message == mistake.message;
        if mistake.harm == Harm::None
            && let Some(same) = self.found.iter_mut().find(is_same)
        {
            same.servers.extend(servers);
            return;
        }
        self.found.push(Found { harm: Some(mistake.harm), finding: mistake.into_finding(), servers, config });
    }

    /// Leaves out the findings that later sessions have shown to be over.
    pub fn add_sessions(&mut self, findings: Vec<Finding>) {
        let current: HashSet<_> =
            self.servers.iter().flat_map(Server::current).map(|profile| profile.id()).collect();
        for mut finding in findings {
            // A credential that has been passed on stays passed on.
            let lasts = finding.rule == CREDENTIAL_PASSED.name;
            let sessions = finding.sessions.iter().filter(|id| lasts || current.contains(id.as_str()));
            let servers: IndexSet<_> =
                sessions.filter_map(|id| self.owners.get(id.as_str()).copied()).collect();
            let Some(&first) = servers.first() else { continue };
            let server = &self.servers[first];
            let latest = server.latest().filter(|_| finding.is_failure());

            let has_not_started = latest.is_some_and(|latest| latest.reached < Stage::Opened);
            let is_cause = |found: &&mut Found| found.harm == Some(Harm::Certain) && found.servers == [first];
            if has_not_started
                && servers.len() == 1
                && let Some(cause) = self.found.iter_mut().find(is_cause)
            {
                let further = std::mem::take(&mut finding.effects);
                cause.finding.sessions.clone_from(&finding.sessions);
                cause.finding.effects.push(finding);
                cause.finding.effects.extend(further);
                continue;
            }
            if latest.is_some_and(|latest| server.entry.is_some_and(|entry| !entry.has_command_of(latest))) {
                finding.fix += " The entry's command has changed since, so first restart the client.";
            }
            self.found.push(Found {
                finding,
                servers: servers.into_iter().collect(),
                config: None,
                harm: None,
            });
        }
    }

    /// For findings that hold now, whichever sessions they name.
    pub fn add(&mut self, findings: impl IntoIterator<Item = Finding>) {
        for finding in findings {
            let servers =
                finding.sessions.iter().filter_map(|id| self.owners.get(id.as_str()).copied()).collect();
            self.found.push(Found { finding, servers, config: None, harm: None });
        }
    }
}
