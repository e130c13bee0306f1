//! An entry of a config: whether its client would start it, and which sessions are its own.

use super::setup::Setup;
use crate::analysis::check::Profile;
use crate::clients::{self, Config, Launch, Limits};
use crate::redact;
use chrono::{DateTime, Utc};
use indexmap::IndexMap;
use std::path::Path;

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub config: &'a Config,
    pub server: &'a clients::Server,
    pub status: Status<'a>,
    /// When its file was last changed.
    pub modified: DateTime<Utc>,
    /// Its client cannot parse that file.
    pub is_refused: bool,
}

/// Whether the client would start an entry, in the working folder.
#[derive(Clone, Copy)]
pub enum Status<'a> {
    Active,
    Disabled,
    /// An entry of the same name, in this file and scope, takes its place.
    Shadowed(&'a Config, &'a clients::Server),
    /// It is for a project in another folder.
    Elsewhere,
}

pub fn client_of(profile: &Profile) -> Option<&'static str> {
    Limits::of(profile.client_name.as_deref()).client
}

pub fn entries(setup: &Setup) -> Vec<Entry<'_>> {
    let mut entries = Vec::new();
    for config in &setup.configs {
        let modified = config.source.path.metadata().and_then(|metadata| metadata.modified());
        let modified = modified.map(DateTime::from).unwrap_or_default();
        let is_refused = config.refusal().is_some();
        for server in &config.servers {
            entries.push(Entry { config, server, status: Status::Active, modified, is_refused });
        }
    }
    // Of the entries that have one name in one client, the most specific counts.
    let mut winners = IndexMap::<_, Entry<'_>>::new();
    for entry in entries.iter().filter(|entry| entry.server.applies_in(&setup.directory)) {
        let winner = winners.entry((entry.client(), &entry.server.name)).or_insert(*entry);
        if entry.precedence() > winner.precedence() {
            *winner = *entry;
        }
    }
    for entry in &mut entries {
        let mut own_configs = setup
            .configs
            .iter()
            .filter(|config| config.source.client.map(|client| client.name) == entry.client());
        let winner = winners.get(&(entry.client(), &entry.server.name));
        entry.status = if entry.server.options.is_disabled {
            Status::Disabled
        } else if !entry.server.applies_in(&setup.directory) {
            Status::Elsewhere
        } else if let Some(winner) = winner.filter(|winner| winner.precedence() > entry.precedence()) {
            Status::Shadowed(winner.config, winner.server)
        } else if own_configs.any(|config| config.turns_off(&entry.server.name, &setup.directory)) {
            Status::Disabled
        } else {
            Status::Active
        };
    }
    entries
}

/// How well a session fits an entry. The first field counts most.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Fit {
    is_same_client: bool,
    is_wrapped: bool,
    has_same_command: bool,
    is_parents_client: bool,
    is_in_its_project: bool,
    is_active: bool,
}

impl Entry<'_> {
    pub fn client(&self) -> Option<&'static str> {
        self.config.source.client.map(|client| client.name)
    }

    pub fn launch(&self) -> Option<&Launch> {
        self.server.connection.launch()
    }

    pub fn is_wrapped(&self) -> bool {
        self.launch().is_some_and(Launch::is_wrapped)
    }

    pub fn is_active(&self) -> bool {
        matches!(self.status, Status::Active)
    }

    /// False if the entry's command is no longer the one that a session had.
    pub fn has_command_of(&self, profile: &Profile) -> bool {
        self.launch().is_none_or(|launch| launch.was_recorded_as(&profile.start.command))
    }

    /// A project's private entry comes before the project's file, and that before the user's.
    fn precedence(&self) -> (bool, bool) {
        (self.server.folder().is_some(), self.config.source.is_project)
    }

    /// `None` if the session cannot be one of this entry.
    pub fn fit(&self, profile: &Profile) -> Option<Fit> {
        let start = &profile.start;
        let has_same_command = self.launch().is_some_and(|launch| launch.was_recorded_as(&start.command));
        let has_own_label = self.is_wrapped() && self.launch().is_some_and(|launch| launch.label().is_none());
        // An earlier release may have recorded a key that is withheld today.
        let target = start.target.as_deref().map(redact::url::withhold);
        let is_target =
            start.target.is_some() && self.server.connection.url().map(redact::url::withhold) == target;
        if self.server.label() != start.label && !(has_own_label && has_same_command) && !is_target {
            return None;
        }
        let client = client_of(profile);
        let directory = start.directory.as_deref().map(Path::new);
        let is_other_client = client.is_some() && self.client().is_some() && client != self.client();
        if is_other_client || directory.is_some_and(|directory| !self.server.applies_in(directory)) {
            return None;
        }
        let project = self.server.folder().or(self.config.source.project());
        let is_in_its_project =
            project.is_some_and(|project| directory.is_some_and(|it| it.starts_with(project)));
        // Another project may have another server of the same name.
        if project.is_some()
            && directory.is_some()
            && !is_in_its_project
            && self.launch().is_some()
            && !has_same_command
        {
            return None;
        }
        let parent =
            start.parent.as_ref().map(|(_, name)| name.to_lowercase()).filter(|name| !name.is_empty());
        Some(Fit {
            is_same_client: client.is_some() && client == self.client(),
            is_wrapped: self.is_wrapped(),
            has_same_command,
            is_parents_client: parent
                .is_some_and(|parent| self.client().is_some_and(|name| name.starts_with(&parent))),
            is_in_its_project,
            is_active: self.is_active(),
        })
    }
}
