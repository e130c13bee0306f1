//! The records that begin a session and an exchange, where one client talks to several servers.

use crate::record::label;
use crate::redact::{self, WITHHELD, names};
use crate::traffic::{Address, Role, Server};
use mcpcap::{RequestHead, Start, Transport};

const PROTOCOL_HEADERS: [&str; 5] = ["accept", "content-type", "host", "origin", "user-agent"];

/// `is_taken` says whether another server's session has a label.
pub fn start(server: &Server, is_taken: impl Fn(&str) -> bool) -> Start {
    let mut start = Start::default();
    start.transport = Transport::Http;
    start.target = Some(redact::url::withhold(&server.address.to_string()));
    start.label = match &server.name {
        Some(name) => name.clone(),
        None => label::of_host(&server.address.origin.host, &server.address.origin.authority()),
    };
    if server.name.is_some() || !is_taken(&start.label) {
        return start;
    }
    let with_path = start.label + &redact::url::withhold(server.address.path());
    start.label = with_path.clone();
    let mut number = 1;
    while is_taken(&start.label) {
        number += 1;
        start.label = format!("{with_path}-{number}");
    }
    start
}

/// Fills in where a request went.
pub fn locate(head: &mut RequestHead, server: &Server, address: &Address, role: Role) {
    head.to_endpoint = role == Role::Endpoint;
    let is_elsewhere = !head.to_endpoint && address.origin != server.address.origin;
    head.url = if is_elsewhere { address.to_string() } else { address.rest.clone() };
}

/// HTTP/2 has a pseudo-header in place of `Host`.
pub fn add_host(head: &mut RequestHead, address: &Address) {
    if !head.headers.iter().any(|(name, _)| name == "host") {
        head.headers.insert(0, ("host".to_owned(), address.origin.authority()));
    }
}

/// A header that the user has configured may hold a key under any name. Those with a known name are left
/// for the recorder thread, which keeps their fingerprints.
pub fn withhold_configured(head: &mut RequestHead, server: &Server) {
    for (name, value) in &mut head.headers {
        let is_of_protocol = name.starts_with("mcp-") || PROTOCOL_HEADERS.contains(&name.as_str());
        if server.configured_headers.contains(name) && !is_of_protocol && !names::is_secret_parameter(name) {
            WITHHELD.clone_into(value);
        }
    }
}
