//! Assigns each request to a server, or to none.

use super::address::{Address, HostPattern};
use super::request::{RESOURCE_METADATA_PATH, Request, Step};
use super::server::Server;
use crate::json::Json;
use crate::protocol::{challenge, header, sse};
use mcpcap::Header;
use std::collections::HashMap;
use std::ops::{ControlFlow, Index};

/// Each has a capture open.
const SERVER_LIMIT: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ServerId(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Endpoint,
    SignIn(Step),
}

impl Role {
    /// True if only an outline of the bodies may be kept.
    pub fn has_credentials(self) -> bool {
        matches!(self, Self::SignIn(step) if !step.is_public())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub server: ServerId,
    pub role: Role,
}

#[derive(Default)]
pub struct Sorter {
    servers: Vec<Server>,
    /// The hosts that the user named.
    hosts: Vec<HostPattern>,
    /// The URLs that redirects and `endpoint` events have named, with and without their queries.
    aliases: HashMap<Address, ServerId>,
    request_count: u64,
}

impl Index<ServerId> for Sorter {
    type Output = Server;

    fn index(&self, id: ServerId) -> &Server {
        &self.servers[id.0]
    }
}

impl Sorter {
    /// Of two servers with one URL, the first gets its traffic.
    pub fn add_server(&mut self, name: Option<String>, address: Address) -> ServerId {
        self.servers.push(Server::new(name, address));
        ServerId(self.servers.len() - 1)
    }

    pub fn add_host(&mut self, host: HostPattern) {
        self.hosts.push(host);
    }

    /// Whether a server or the user has named this host. Metadata does not count here.
    pub fn is_given(&self, host: &str, port: u16) -> bool {
        let mut origins = self.servers.iter().map(|server| &server.address.origin);
        self.is_named_host(host, port) || origins.any(|origin| origin.host == host && origin.port == port)
    }

    /// Whether a request to this host could belong to a server.
    pub fn watches(&self, host: &str, port: u16) -> bool {
        let mut origins = self.servers.iter().flat_map(Server::origins);
        self.is_named_host(host, port) || origins.any(|origin| origin.host == host && origin.port == port)
    }

    fn is_named_host(&self, host: &str, port: u16) -> bool {
        self.hosts.iter().any(|pattern| pattern.matches(host, port))
    }

    /// `None` for a request that is neither MCP nor part of a server's sign-in.
    pub fn sort(&mut self, request: &Request<'_>) -> Option<Place> {
        let place = match self.sign_in_step(request) {
            Some(step) => Place { server: self.signing_in(request, step)?, role: Role::SignIn(step) },
            None => Place { server: self.server_of(request)?, role: Role::Endpoint },
        };
        self.request_count += 1;
        self.servers[place.server.0].last_request = self.request_count;
        Some(place)
    }

    /// The server whose endpoint this is. It is added if it is new, and the request is MCP.
    fn server_of(&mut self, request: &Request<'_>) -> Option<ServerId> {
        if let Some(known) = self.server_at(request.address) {
            return Some(known);
        }
        if request.is_mcp() { self.discover(request.address.clone()) } else { None }
    }

    fn discover(&mut self, address: Address) -> Option<ServerId> {
        (self.servers.len() < SERVER_LIMIT).then(|| self.add_server(None, address))
    }

    /// Servers may differ only in their query.
    pub fn server_at(&self, address: &Address) -> Option<ServerId> {
        let bare = address.without_query();
        let exact = self.ids().find(|&id| self[id].address == *address);
        let exact = exact.or_else(|| self.aliases.get(address).copied());
        let similar = || self.ids().find(|&id| self[id].address.without_query() == bare);
        exact.or_else(similar).or_else(|| self.aliases.get(&bare).copied())
    }

    fn ids(&self) -> impl DoubleEndedIterator<Item = ServerId> + use<> {
        (0..self.servers.len()).map(ServerId)
    }

    fn sign_in_step(&self, request: &Request<'_>) -> Option<Step> {
        if let Some(step) = request.sign_in_step() {
            return Some(step);
        }
        if self.server_at(request.address).is_some() {
            return None;
        }
        let step = self.servers.iter().find_map(|server| server.step_at(request.address))?;
        // Only a GET fetches a public document, whatever a server claims of the URL.
        (!step.is_public() || request.method != "POST").then_some(step)
    }

    /// Servers may share a host or an authorization server, and few steps say whom they are for.
    fn signing_in(&mut self, request: &Request<'_>, step: Step) -> Option<ServerId> {
        let origin = &request.address.origin;
        let resource = resource_of(request);
        let is_named = self.is_named_host(&origin.host, origin.port);
        let is_for = |server: &Server| resource.as_ref().is_some_and(|resource| server.is_within(resource));
        let is_candidate = |server: &Server| {
            let knows_origin = server.origins().any(|known| known == origin);
            knows_origin || is_for(server) || (is_named && resource.is_none() && server.last_request > 0)
        };
        let likelihood = |server: &Server| {
            (
                resource.as_ref().is_some_and(|resource| *resource == server.address.without_query()),
                is_for(server),
                server.step_at(request.address).is_some(),
                server.origins().any(|known| known == origin),
                server.next_step.is_some_and(|next| next <= step),
                server.last_request,
            )
        };
        // Of equals `max_by_key` takes the last, which here is the first server.
        let candidates = self.ids().rev().filter(|&id| is_candidate(&self[id]));
        if let Some(id) = candidates.max_by_key(|&id| likelihood(&self[id])) {
            return Some(id);
        }
        // A client may sign in before it sends anything to the endpoint.
        if is_named { self.discover(resource?) } else { None }
    }

    pub fn learn_from_head(&mut self, place: Place, address: &Address, status: u16, headers: &[Header]) {
        let location = header(headers, "location").filter(|_| (300..400).contains(&status));
        let location = location.map(|location| address.join(location));
        let server = &mut self.servers[place.server.0];
        match place.role {
            Role::Endpoint => {
                if matches!(status, 401 | 403) {
                    server.next_step = Some(Step::ResourceMetadata);
                } else if status < 300 {
                    server.next_step = None;
                }
                for (_, value) in headers.iter().filter(|(name, _)| name == "www-authenticate") {
                    if let Some(url) = challenge::parameter(value, "resource_metadata") {
                        server.add_sign_in_url(&address.join(url), Step::ResourceMetadata);
                    }
                }
                // Any other redirect turns a POST into a GET, and mostly leads to a login page.
                if let Some(location) = location
                    && matches!(status, 307 | 308)
                {
                    if location.origin != server.address.origin {
                        server.moved_to = Some(location.origin.clone());
                    }
                    self.add_alias(location, place.server);
                }
            }
            Role::SignIn(step) => {
                if let Some(location) = location
                    && step.is_public()
                {
                    server.add_sign_in_url(&location, Step::ResourceMetadata);
                } else if status < 400 {
                    server.next_step = step_after(step);
                }
            }
        }
    }

    /// Takes a successful response's body, or its beginning. Continues if more of it is needed.
    pub fn learn_from_body(&mut self, place: Place, address: &Address, body: &[u8]) -> ControlFlow<()> {
        match place.role {
            Role::Endpoint => self.read_first_event(place.server, address, body),
            Role::SignIn(step) if step.is_public() => {
                let may_be_whole = body.trim_ascii_end().ends_with(b"}");
                let metadata = if may_be_whole { Json::from_bytes(body) } else { None };
                let Some(metadata) = metadata else { return ControlFlow::Continue(()) };
                self.servers[place.server.0].read_metadata(metadata);
                ControlFlow::Break(())
            }
            Role::SignIn(_) => ControlFlow::Break(()),
        }
    }

    fn read_first_event(&mut self, server: ServerId, address: &Address, stream: &[u8]) -> ControlFlow<()> {
        let Some(event) = sse::first_with_data(stream) else { return ControlFlow::Continue(()) };
        if event.name == b"endpoint" {
            self.add_alias(address.join(&String::from_utf8_lossy(&event.data)), server);
        }
        ControlFlow::Break(())
    }

    /// Makes another URL count as the server's endpoint.
    pub fn add_alias(&mut self, address: Address, server: ServerId) {
        self.aliases.insert(address.without_query(), server);
        self.aliases.insert(address, server);
    }
}

/// The server that a step names, in a parameter or in the path of its metadata.
fn resource_of(request: &Request<'_>) -> Option<Address> {
    if let Some((before, after)) = request.address.path().split_once(RESOURCE_METADATA_PATH) {
        return Some(Address { origin: request.address.origin.clone(), rest: format!("{before}{after}") });
    }
    Some(Address::parse(&request.field("resource")?)?.without_query())
}

fn step_after(step: Step) -> Option<Step> {
    match step {
        Step::ResourceMetadata => Some(Step::ServerMetadata),
        Step::ServerMetadata => Some(Step::Registration),
        Step::Registration => Some(Step::Authorization),
        Step::Authorization => Some(Step::Token),
        Step::Token => None,
    }
}
