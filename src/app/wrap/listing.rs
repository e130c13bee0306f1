//! What is known of each configured server.

use super::setup::{Entry, Setup};
use crate::app::{Workspace, lookup};
use crate::clients::Connection;
use crate::redact;
use crate::text::units;
use chrono::{DateTime, Utc};
use std::collections::HashMap;

pub struct Listed<'a> {
    pub entry: Entry<'a>,
    /// Its command or URL without credentials, or else why it cannot be wrapped.
    pub description: String,
    /// When its newest session was last written to.
    pub last_seen: Option<DateTime<Utc>>,
}

pub fn list<'a>(workspace: &Workspace, setup: &'a Setup) -> Vec<Listed<'a>> {
    let last_seen = last_seen_by_label(workspace);
    let secrets = setup.secrets();
    let mut listed = Vec::new();
    for entry in setup.entries() {
        let server = entry.server;
        let description = match &server.connection {
            Connection::Stdio(launch) => shell_words::join(redact::command::withhold(launch.server())),
            Connection::Url(url) => url.clone(),
            Connection::Unsupported(obstacle) => obstacle.reason().to_owned(),
        };
        let last_seen = last_seen.get(server.label()).copied();
        listed.push(Listed { entry, description: secrets.hide(&description), last_seen });
    }
    listed
}

fn last_seen_by_label(workspace: &Workspace) -> HashMap<String, DateTime<Utc>> {
    let entries = workspace.store().and_then(|store| store.entries()).unwrap_or_default();
    let mut last_seen = HashMap::new();
    for saved in lookup::without_replays(&entries) {
        if last_seen.contains_key(&saved.start.label) {
            continue;
        }
        let modified = saved.path.metadata().and_then(|metadata| metadata.modified());
        let time = modified.map_or(units::wall(saved.start.wall), DateTime::from);
        last_seen.insert(saved.start.label, time);
    }
    last_seen
}
