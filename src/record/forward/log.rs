//! What passed unrecorded and why, for the user to hear once the client has ended.

use crate::traffic::Origin;
use indexmap::{IndexMap, IndexSet};
use std::collections::HashMap;

/// A client that closes a new connection may have refused our certificate, or only have lost interest.
const HANG_UP_LIMIT: usize = 2;

#[derive(Default)]
pub struct Log {
    /// Requests to the proxy itself, with its password and without.
    pub admitted: usize,
    pub turned_away: usize,
    /// The watched hosts and ports that the client connected to.
    pub hosts: IndexMap<(String, u16), HostLog>,
    /// The hosts whose traffic was not looked into.
    pub unread: IndexSet<Origin>,
}

#[derive(Default)]
pub struct HostLog {
    pub recorded: usize,
    /// Requests that were neither MCP nor a sign-in.
    pub unrecorded: usize,
    pub web_sockets: usize,
    /// Why connections were not opened, or not used.
    pub obstacle: Option<Obstacle>,
    /// How often each has left on seeing our certificate.
    refusals: HashMap<Library, usize>,
}

/// A client's TLS library, by the form of its hello. An agent starts programs that trust other authorities
/// than it does.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Library(pub u64);

#[derive(Clone)]
pub enum Obstacle {
    /// The client ended the handshake with this alert.
    Refused(String),
    /// The client closed the connection once it had our certificate.
    HungUp,
    /// Our own handshake with the server failed, for this reason.
    Upstream(String),
    WantsClientCertificate,
    /// The client speaks neither HTTP/1 nor HTTP/2 over TLS.
    OtherProtocol,
    /// The client connected before any metadata had named the host.
    ConnectedEarly,
}

impl Log {
    pub fn host(&mut self, host: &str, port: u16) -> &mut HostLog {
        self.hosts.entry((host.to_owned(), port)).or_default()
    }
}

impl HostLog {
    fn has_had_requests(&self) -> bool {
        self.recorded + self.unrecorded + self.web_sockets > 0
    }

    pub(super) fn note_refusal(&mut self, library: Library, how: Obstacle) {
        if !matches!(how, Obstacle::HungUp) {
            self.refusals.insert(library, HANG_UP_LIMIT);
            self.obstacle = Some(how);
        } else if !self.has_had_requests() {
            // Once one connection has been used, another that is closed was only a spare.
            *self.refusals.entry(library).or_default() += 1;
            self.obstacle.get_or_insert(how);
        }
    }

    pub(super) fn note_request(&mut self) {
        if matches!(self.obstacle, Some(Obstacle::HungUp)) {
            self.obstacle = None;
        }
    }

    /// True if such a client can reach the host only if we stay out of its TLS.
    pub(super) fn is_distrusted_by(&self, library: Library) -> bool {
        self.refusals.get(&library).is_some_and(|&count| count >= HANG_UP_LIMIT)
    }
}
