//! What passed unrecorded and why, for the user to hear once the client has ended.

use indexmap::IndexMap;

/// A client that closes a new connection may have refused our certificate, or only have lost interest.
const HANG_UP_LIMIT: usize = 2;

#[derive(Default)]
pub struct Log {
    /// Requests to the proxy itself, with its password and without.
    pub admitted: usize,
    pub turned_away: usize,
    /// The watched hosts and ports that the client connected to.
    pub hosts: IndexMap<(String, u16), HostLog>,
}

#[derive(Default)]
pub struct HostLog {
    pub recorded: usize,
    /// Requests that were neither MCP nor a sign-in.
    pub unrecorded: usize,
    pub web_sockets: usize,
    /// Why connections were not opened, or not used.
    pub obstacle: Option<Obstacle>,
    hang_ups: usize,
}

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
}

impl Log {
    pub fn host(&mut self, host: &str, port: u16) -> &mut HostLog {
        self.hosts.entry((host.to_owned(), port)).or_default()
    }
}

impl HostLog {
    pub fn has_had_requests(&self) -> bool {
        self.recorded + self.unrecorded + self.web_sockets > 0
    }

    /// A client may open a spare connection, so this means nothing once another has been used.
    pub(super) fn note_hang_up(&mut self) {
        if !self.has_had_requests() {
            self.hang_ups += 1;
            self.obstacle.get_or_insert(Obstacle::HungUp);
        }
    }

    pub(super) fn note_request(&mut self) {
        if matches!(self.obstacle, Some(Obstacle::HungUp)) {
            self.obstacle = None;
        }
    }

    /// True if the client can reach the host only if we stay out of its TLS.
    pub fn is_distrusted(&self) -> bool {
        let has_refused = matches!(self.obstacle, Some(Obstacle::Refused(_)));
        !self.has_had_requests() && (has_refused || self.hang_ups >= HANG_UP_LIMIT)
    }
}
