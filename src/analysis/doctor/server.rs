//! One server of one client: its entry in a config, its sessions, or both.

use super::entry::{Entry, Status, client_of, entries};
use super::report::{ServerReport, State, Usage};
use super::setup::Setup;
use crate::analysis::check::{Profile, Stage, Trouble};
use crate::clients::Limits;
use crate::files::short_path;
use foldhash::HashSet;
use indexmap::IndexMap;
use std::cmp::Reverse;

pub struct Server<'a> {
    pub name: &'a str,
    pub entry: Option<Entry<'a>>,
    /// It has no entry, though its client has a config here.
    pub is_unlisted: bool,
    /// Oldest first.
    pub sessions: Vec<&'a Profile>,
}

/// Every entry, and then every server that is only known from its sessions.
pub fn pair<'a>(setup: &'a Setup, profiles: &'a [Profile]) -> Vec<Server<'a>> {
    let entries = entries(setup);
    let mut servers: Vec<_> = entries
        .iter()
        .map(|&entry| Server {
            name: &entry.server.name,
            entry: Some(entry),
            is_unlisted: false,
            sessions: Vec::new(),
        })
        .collect();
    let mut unconfigured = IndexMap::<_, Vec<_>>::new();
    for profile in profiles {
        let fits = entries
            .iter()
            .enumerate()
            .filter_map(|(index, entry)| Some((entry.fit(profile)?, Reverse(index))));
        match fits.max() {
            Some((_, Reverse(index))) => servers[index].sessions.push(profile),
            None => unconfigured.entry(profile.label()).or_default().push(profile),
        }
    }
    unconfigured.sort_keys();
    for (name, sessions) in unconfigured {
        for (client, sessions) in by_client(sessions) {
            if setup.client.is_none_or(|wanted| client == Some(wanted.name)) {
                let is_unlisted = client.is_some() && entries.iter().any(|entry| entry.client() == client);
                servers.push(Server { name, entry: None, is_unlisted, sessions });
            }
        }
    }
    servers
}

/// A server that never started has not heard its client's name, so it goes with the session before it.
fn by_client(sessions: Vec<&Profile>) -> IndexMap<Option<&'static str>, Vec<&Profile>> {
    let first_named = sessions.iter().find(|profile| profile.client_name.is_some());
    let mut client = first_named.and_then(|profile| client_of(profile));
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for profile in sessions {
        if profile.client_name.is_some() {
            client = client_of(profile);
        }
        groups.entry(client).or_default().push(profile);
    }
    groups
}

impl<'a> Server<'a> {
    pub fn limits(&self) -> &'static Limits {
        match self.entry.and_then(|entry| entry.client()) {
            Some(client) => Limits::of_client(client),
            None => Limits::of(self.client_info()),
        }
    }

    fn client_info(&self) -> Option<&'a str> {
        self.sessions.iter().rev().find_map(|profile| profile.client_name.as_deref())
    }

    pub fn client(&self) -> Option<&'a str> {
        self.limits().client.or(self.client_info())
    }

    /// Its client does not start it, so how it once went no longer matters.
    pub fn is_off(&self) -> bool {
        self.entry.is_some_and(|entry| matches!(entry.status, Status::Disabled))
    }

    /// Its newest session, unless that only asked what the server speaks.
    pub fn latest(&self) -> Option<&'a Profile> {
        let is_real_use = |profile: &&Profile| !profile.is_only_discovery || profile.trouble != Trouble::None;
        self.sessions.iter().copied().rfind(is_real_use).or(self.sessions.last().copied())
    }

    /// The newest session that listed all of its tools, or else any of them.
    pub fn listing(&self) -> Option<&'a Profile> {
        let whole = self.sessions.iter().rfind(|profile| profile.tools.is_whole);
        whole.or_else(|| self.sessions.iter().rfind(|profile| !profile.tools.is_empty())).copied()
    }

    /// The sessions that still say how it is: the latest, each that got further than all after it, and each
    /// that failed with a tool which has not been called since.
    pub fn current(&self) -> Vec<&'a Profile> {
        let Some(latest) = self.latest().filter(|_| !self.is_off()) else { return Vec::new() };
        let progress = |profile: &Profile| (profile.reached.min(Stage::Listed), profile.tool_calls > 0);
        let mut current = vec![latest];
        let mut furthest = progress(latest);
        let mut called_since: HashSet<_> = latest.called.keys().collect();
        for &earlier in self.sessions.iter().rev().filter(|profile| profile.began < latest.began) {
            if latest.server_version.is_some() && earlier.server_version != latest.server_version {
                continue;
            }
            let has_untried_failure = earlier.trouble == Trouble::Failed
                && earlier.failing_tools().any(|tool| !called_since.contains(tool));
            if progress(earlier) > furthest || has_untried_failure {
                furthest = furthest.max(progress(earlier));
                current.push(earlier);
            }
            called_since.extend(earlier.called.keys());
        }
        current
    }

    /// Whether a tool that only failed in the latest session also failed the time before, or last worked in
    /// another version.
    pub fn has_broken_tool(&self) -> bool {
        let Some(latest) = self.latest() else { return false };
        latest.failing_tools().filter(|tool| !latest.has_used(tool)).any(|tool| {
            let has_called =
                |other: &&&Profile| other.began < latest.began && other.called.contains_key(tool);
            let Some(previous) = self.sessions.iter().rfind(has_called) else { return false };
            !previous.has_used(tool) || previous.server_version != latest.server_version
        })
    }

    pub fn report(&self, state: State, usage: Option<Usage>) -> ServerReport {
        // That a broken server answered the handshake is no success.
        let success = |profile: &&Profile| match profile.trouble {
            Trouble::Failed => profile.last_tool_success,
            _ => profile.last_success,
        };
        let connection = self.entry.map(|entry| &entry.server.connection);
        let is_on = self.entry.is_some_and(|entry| entry.is_active());
        let wrapped = self.entry.is_some_and(|entry| entry.is_wrapped());
        ServerReport {
            name: self.name.to_owned(),
            client: self.client().map(str::to_owned),
            state,
            sessions: self.sessions.len(),
            failures: self.sessions.iter().filter(|profile| profile.trouble != Trouble::None).count(),
            last_success: self.sessions.iter().filter_map(success).max(),
            tools: usage.map(|usage| usage.tools),
            tokens: usage.map(|usage| usage.tokens),
            never_called: usage.map(|usage| usage.never_called),
            never_called_tokens: usage.map(|usage| usage.never_called_tokens),
            config: self.entry.map(|entry| entry.config.source.path.display().to_string()),
            wrapped,
            note: self.note(),
            can_be_wrapped: is_on && !wrapped && connection.is_some_and(|it| it.launch().is_some()),
            is_remote: is_on && connection.is_some_and(|it| it.url().is_some()),
            session_ids: self.sessions.iter().map(|profile| profile.id().to_owned()).collect(),
        }
    }

    fn note(&self) -> Option<String> {
        if self.is_unlisted {
            return Some("in no config here".to_owned());
        }
        let entry = self.entry?;
        let note = match entry.status {
            Status::Disabled => "disabled",
            Status::Shadowed(..) => "shadowed",
            Status::Elsewhere => return Some(format!("in {}", short_path(entry.server.folder()?))),
            Status::Active if entry.server.connection.url().is_some() => "on HTTP",
            Status::Active if !entry.is_wrapped() => "not wrapped",
            Status::Active => return None,
        };
        Some(note.to_owned())
    }
}
