//! One MCP server, and the URLs that are known to belong to it.

use super::address::{Address, Origin};
use crate::json::Json;
use crate::protocol::oauth::StepKind;
use std::collections::HashMap;

/// The most sign-in URLs that are kept for one server.
const URL_LIMIT: usize = 256;

const ENDPOINT_FIELDS: [(&str, StepKind); 7] = [
    ("registration_endpoint", StepKind::Registration),
    ("authorization_endpoint", StepKind::Authorization),
    ("pushed_authorization_request_endpoint", StepKind::Authorization),
    ("device_authorization_endpoint", StepKind::Authorization),
    ("token_endpoint", StepKind::Token),
    ("revocation_endpoint", StepKind::Token),
    ("introspection_endpoint", StepKind::Token),
];

pub struct Server {
    /// From a client's config. `None` if only its traffic showed it.
    pub name: Option<String>,
    pub address: Address,
    /// The names of the headers that its config sets, in lower case.
    pub configured_headers: Vec<String>,
    /// Where its endpoint has sent the client, if that is on another origin.
    pub moved_to: Option<Origin>,
    /// The URLs that its challenges and metadata have named, without their queries.
    sign_in_urls: HashMap<Address, StepKind>,
    /// The step that its sign-in should take next. `None` unless one is under way.
    pub(super) next_step: Option<StepKind>,
    /// Counts up over all servers' requests. 0 until it has had one.
    pub(super) last_request: u64,
}

impl Server {
    pub(super) fn new(name: Option<String>, address: Address) -> Self {
        Self {
            name,
            address,
            configured_headers: Vec::new(),
            moved_to: None,
            sign_in_urls: HashMap::new(),
            next_step: None,
            last_request: 0,
        }
    }

    /// Its own, and those of its sign-in.
    pub(super) fn origins(&self) -> impl Iterator<Item = &Origin> {
        self.sign_in_urls.keys().map(|url| &url.origin).chain([&self.address.origin])
    }

    pub(super) fn step_at(&self, address: &Address) -> Option<StepKind> {
        // An issuer's URL is not its metadata, and may well be the MCP endpoint.
        let step = *self.sign_in_urls.get(&address.without_query())?;
        (step != StepKind::ServerMetadata).then_some(step)
    }

    pub(super) fn add_sign_in_url(&mut self, url: &Address, step: StepKind) {
        if self.sign_in_urls.len() < URL_LIMIT {
            self.sign_in_urls.insert(url.without_query(), step);
        }
    }

    /// Notes the URLs in either kind of metadata.
    pub(super) fn read_metadata(&mut self, metadata: Json<'_>) {
        let issuers = metadata.get("authorization_servers").into_iter().flat_map(Json::elements);
        let mut named: Vec<_> = issuers.map(|issuer| (issuer, StepKind::ServerMetadata)).collect();
        for (field, step) in ENDPOINT_FIELDS {
            named.extend(metadata.get(field).map(|url| (url, step)));
        }
        for (url, step) in named {
            if let Some(url) = url.as_str().and_then(|url| Address::parse(&url)) {
                self.add_sign_in_url(&url, step);
            }
        }
    }

    /// Whether an OAuth `resource` stands for this server.
    pub(super) fn is_within(&self, resource: &Address) -> bool {
        let own_path = format!("{}/", self.address.path());
        resource.origin == self.address.origin && own_path.starts_with(&format!("{}/", resource.path()))
    }
}
