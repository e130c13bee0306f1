//! Neighbours: what a client's other servers, and other copies of one server, did at the same time.

use super::profile::Profile;
use crate::clients::Limits;

/// Sessions that are judged together.
pub struct Neighbours<'a> {
    /// Oldest first.
    pub profiles: &'a [Profile],
    pub groups: Vec<ServerGroup<'a>>,
}

/// The servers that one client has at one time, with one session for each.
pub struct ServerGroup<'a> {
    pub limits: &'static Limits,
    pub servers: Vec<&'a Profile>,
}

impl<'a> Neighbours<'a> {
    /// Takes the servers that ran at one time for a client's servers.
    pub fn by_time(profiles: &'a [Profile]) -> Self {
        let group = |servers: Vec<&'a Profile>| ServerGroup {
            limits: Limits::of(servers[0].client_name.as_deref()),
            servers,
        };
        Self { profiles, groups: groups(profiles).into_iter().map(group).collect() }
    }

    /// How many tool calls a server had from the client of this session, in all sessions.
    pub fn tool_calls(&self, server: &Profile) -> usize {
        let is_alike =
            |other: &&Profile| other.label() == server.label() && other.client_name == server.client_name;
        self.profiles.iter().filter(is_alike).map(|other| other.tool_calls).sum()
    }
}

/// The servers that each client had at one time, one session for each. A group has the most tools that it
/// ever had, and no two groups have the same servers.
fn groups(profiles: &[Profile]) -> Vec<Vec<&Profile>> {
    let mut listed: Vec<_> = profiles.iter().filter(|profile| !profile.tools.is_empty()).collect();
    listed.sort_by_key(|profile| profile.began);
    let mut running: Vec<&Profile> = Vec::new();
    let mut groups: Vec<Vec<&Profile>> = Vec::new();
    for newest in listed {
        running.retain(|other| other.runs_at(newest.began));
        running.retain(|other| other.label() != newest.label() || !other.has_client_of(newest));
        let mut group: Vec<_> = running.iter().copied().filter(|other| other.has_client_of(newest)).collect();
        group.push(newest);
        running.push(newest);

        let holds = |whole: &[&Profile], part: &[&Profile]| {
            whole[0].client_name == part[0].client_name
                && part.iter().all(|one| {
                    whole
                        .iter()
                        .any(|other| other.label() == one.label() && other.tools.len() >= one.tools.len())
                })
        };
        if !groups.iter().any(|known| holds(known, &group)) {
            groups.retain(|known| !holds(&group, known));
            groups.push(group);
        }
    }
    groups
}
