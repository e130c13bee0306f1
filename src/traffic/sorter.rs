//! Assigns each request to a server, or to none.

use super::address::{Address, HostPattern};
use super::request::Request;
use super::server::Server;
use crate::json::Json;
use crate::protocol::oauth::{RESOURCE_METADATA_PATH, StepKind};
use crate::protocol::{EVENT_STREAM, challenge, header, sse, url};
use mcpcap::Header;
use std::collections::HashMap;
use std::ops::{ControlFlow, Index, IndexMut};

/// Each has a capture open.
pub const SERVER_LIMIT: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ServerId(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Endpoint,
    SignIn(StepKind),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Assignment {
    pub server: ServerId,
    pub role: Role,
    /// True if only an outline of the bodies may be kept.
    pub has_credentials: bool,
    is_get: bool,
}

impl Assignment {
    /// Whether the body of a response with this status may name URLs of the server.
    pub fn may_name_urls(self, status: u16) -> bool {
        self.is_get && status == 200 && !self.has_credentials
    }
}

/// How well a step of a sign-in fits a server. The weightiest evidence comes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    is_its_resource: bool,
    is_within_resource: bool,
    knows_url: bool,
    knows_origin: bool,
    awaits_step: bool,
    last_request: u64,
}

#[derive(Default)]
pub struct Sorter {
    servers: Vec<Server>,
    /// The hosts that the user named.
    hosts: Vec<HostPattern>,
    /// The URLs that `endpoint` events have named, with and without their queries.
    aliases: HashMap<Address, ServerId>,
    /// Where endpoints have redirected to, without the query. That may be a login page.
    redirects: HashMap<Address, ServerId>,
    /// True once a server was left out because of [`SERVER_LIMIT`].
    pub is_over_limit: bool,
    request_count: u64,
}

impl Index<ServerId> for Sorter {
    type Output = Server;

    fn index(&self, id: ServerId) -> &Server {
        &self.servers[id.0]
    }
}

impl IndexMut<ServerId> for Sorter {
    fn index_mut(&mut self, id: ServerId) -> &mut Server {
        &mut self.servers[id.0]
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
    pub fn sort(&mut self, request: &Request<'_>) -> Option<Assignment> {
        let (server, role) = match self.sign_in_step(request) {
            Some(step) => (self.signing_in(request, step)?, Role::SignIn(step)),
            None => (self.server_of(request)?, Role::Endpoint),
        };
        self.request_count += 1;
        self.servers[server.0].last_request = self.request_count;
        let has_credentials = request.has_form() || matches!(role, Role::SignIn(step) if !step.is_public());
        Some(Assignment { server, role, has_credentials, is_get: request.method == "GET" })
    }

    /// The server whose endpoint this is. It is added if it is new, and the request is MCP.
    fn server_of(&mut self, request: &Request<'_>) -> Option<ServerId> {
        let address = request.address;
        if let Some(known) = self.server_at(address)
            && !self.is_sibling(known, request)
        {
            return Some(known);
        }
        if let Some(&redirected) = self.redirects.get(&address.without_query())
            && (request.accepts(EVENT_STREAM) || request.is_mcp())
        {
            return Some(redirected);
        }
        if request.is_mcp() { self.discover(address.clone()) } else { None }
    }

    /// Whether it opens another server, which differs from a discovered one only in its query.
    fn is_sibling(&self, known: ServerId, request: &Request<'_>) -> bool {
        let server = &self[known];
        let has_other_query = server.address.path() == request.address.path()
            && !self.aliases.contains_key(request.address)
            && url::parameters(&server.address.rest).ne(url::parameters(&request.address.rest));
        server.name.is_none() && has_other_query && request.is_initialize()
    }

    pub fn discover(&mut self, address: Address) -> Option<ServerId> {
        if self.servers.len() >= SERVER_LIMIT {
            self.is_over_limit = true;
            return None;
        }
        Some(self.add_server(None, address))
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

    fn sign_in_step(&self, request: &Request<'_>) -> Option<StepKind> {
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
    fn signing_in(&mut self, request: &Request<'_>, step: StepKind) -> Option<ServerId> {
        let origin = &request.address.origin;
        let resource = resource_of(request);
        let is_named = self.is_named_host(&origin.host, origin.port);
        let is_for = |server: &Server| resource.as_ref().is_some_and(|resource| server.is_within(resource));
        let is_candidate = |server: &Server| {
            let knows_origin = server.origins().any(|known| known == origin);
            // A client that has stored its authorization server's address goes straight there.
            let may_refresh = step == StepKind::Token && server.next_step.is_some();
            let may_be_meant = resource.is_none() && (may_refresh || (is_named && server.last_request > 0));
            knows_origin || is_for(server) || may_be_meant
        };
        let fit = |server: &Server| Fit {
            is_its_resource: resource.as_ref() == Some(&server.address.without_query()),
            is_within_resource: is_for(server),
            knows_url: server.step_at(request.address).is_some(),
            knows_origin: server.origins().any(|known| known == origin),
            awaits_step: server.next_step.is_some_and(|next| next <= step),
            last_request: server.last_request,
        };
        // Of equals `max_by_key` takes the last, which here is the first server.
        let candidates = self.ids().rev().filter(|&id| is_candidate(&self[id]));
        if let Some(id) = candidates.max_by_key(|&id| fit(&self[id])) {
            return Some(id);
        }
        // A client may sign in before it sends anything to the endpoint.
        if is_named { self.discover(resource?) } else { None }
    }

    pub fn learn_from_head(
        &mut self,
        assigned: Assignment,
        address: &Address,
        status: u16,
        headers: &[Header],
    ) {
        let location = header(headers, "location").filter(|_| (300..400).contains(&status));
        let location = location.map(|location| address.join(location));
        let server = &mut self.servers[assigned.server.0];
        match assigned.role {
            Role::Endpoint => {
                if matches!(status, 401 | 403) {
                    server.next_step = Some(StepKind::ResourceMetadata);
                } else if status < 300 {
                    server.next_step = None;
                }
                for (_, value) in headers.iter().filter(|(name, _)| name == "www-authenticate") {
                    if let Some(url) = challenge::parameter(value, "resource_metadata") {
                        server.add_sign_in_url(&address.join(url), StepKind::ResourceMetadata);
                    }
                }
                // Any other redirect turns a POST into a GET, and mostly leads to a login page.
                if let Some(location) = location
                    && matches!(status, 307 | 308)
                {
                    if location.origin != server.address.origin {
                        server.moved_to = Some(location.origin.clone());
                    }
                    self.redirects.insert(location.without_query(), assigned.server);
                }
            }
            Role::SignIn(step) => {
                if let Some(location) = location
                    && step.is_public()
                {
                    server.add_sign_in_url(&location, StepKind::ResourceMetadata);
                } else if status < 400 {
                    server.next_step = step.next();
                }
            }
        }
    }

    /// Takes a body that [may name URLs](Assignment::may_name_urls), or its beginning.
    /// Continues if more of it is needed.
    pub fn learn_from_body(
        &mut self,
        assigned: Assignment,
        address: &Address,
        body: &[u8],
    ) -> ControlFlow<()> {
        match assigned.role {
            Role::Endpoint => self.read_first_event(assigned.server, address, body),
            Role::SignIn(step) if step.is_public() => {
                let may_be_whole = body.trim_ascii_end().ends_with(b"}");
                let metadata = if may_be_whole { Json::from_bytes(body) } else { None };
                let Some(metadata) = metadata else { return ControlFlow::Continue(()) };
                self.servers[assigned.server.0].read_metadata(metadata);
                ControlFlow::Break(())
            }
            Role::SignIn(_) => ControlFlow::Break(()),
        }
    }

    fn read_first_event(&mut self, server: ServerId, address: &Address, stream: &[u8]) -> ControlFlow<()> {
        let Some(event) = sse::first_with_data(stream) else { return ControlFlow::Continue(()) };
        if let Some(endpoint) = address.announced_by(&event) {
            self.add_alias(endpoint, server);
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
