//! URLs in a form that compares as clients' do.

use crate::protocol::sse;
use anyhow::{Context, Result, ensure};
use hyper::Uri;
use hyper::http::uri::Authority;
use std::fmt;
use std::str::FromStr;

const HTTP_PORT: u16 = 80;
const HTTPS_PORT: u16 = 443;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Origin {
    pub is_tls: bool,
    /// In lower case. An IPv6 address has its brackets.
    pub host: String,
    pub port: u16,
}

impl Origin {
    pub fn new(is_tls: bool, authority: &Authority) -> Self {
        let port = authority.port_u16().unwrap_or(default_port(is_tls));
        Self { is_tls, host: authority.host().to_lowercase(), port }
    }

    /// The host, with its port unless that is the default.
    pub fn authority(&self) -> String {
        if self.port == default_port(self.is_tls) {
            return self.host.clone();
        }
        format!("{}:{}", self.host, self.port)
    }
}

fn default_port(is_tls: bool) -> u16 {
    if is_tls { HTTPS_PORT } else { HTTP_PORT }
}

impl fmt::Display for Origin {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = if self.is_tls { "https" } else { "http" };
        write!(out, "{scheme}://{}", self.authority())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub origin: Origin,
    /// The path and the query.
    pub rest: String,
}

impl Address {
    /// `None` unless it is an absolute `http` or `https` URL.
    pub fn parse(url: &str) -> Option<Self> {
        Self::of_uri(&url.trim().parse().ok()?)
    }

    pub fn of_uri(uri: &Uri) -> Option<Self> {
        let is_tls = match uri.scheme_str()? {
            "https" => true,
            "http" => false,
            _ => return None,
        };
        Some(Self::on(Origin::new(is_tls, uri.authority()?), uri))
    }

    /// The path and query of `uri`, on `origin`.
    pub fn on(origin: Origin, uri: &Uri) -> Self {
        let rest = uri.path_and_query().map_or("/".to_owned(), ToString::to_string);
        Self { origin, rest }
    }

    /// Without a slash at its end, which clients and servers add and drop.
    pub fn path(&self) -> &str {
        let path = self.rest.split_once('?').map_or(self.rest.as_str(), |(path, _)| path);
        path.trim_end_matches('/')
    }

    pub fn without_query(&self) -> Self {
        Self { origin: self.origin.clone(), rest: self.path().to_owned() }
    }

    /// Where to POST, if this event of a stream from here is the `endpoint` of HTTP+SSE.
    pub fn announced_by(&self, event: &sse::Event<'_>) -> Option<Self> {
        (event.name == b"endpoint").then(|| self.join(&String::from_utf8_lossy(&event.data)))
    }

    /// Resolves a URL that may be relative.
    pub fn join(&self, reference: &str) -> Self {
        if let Some(absolute) = Self::parse(reference) {
            return absolute;
        }
        Self { origin: self.origin.clone(), rest: sse::endpoint_path(reference, &self.rest) }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", self.origin, self.rest)
    }
}

/// `HOST` for any of its ports, or `HOST:PORT`. A URL stands for its host and port.
#[derive(Clone, Debug)]
pub struct HostPattern {
    pub host: String,
    port: Option<u16>,
}

impl HostPattern {
    pub fn matches(&self, host: &str, port: u16) -> bool {
        self.host == host && self.port.is_none_or(|own| own == port)
    }
}

impl From<&Origin> for HostPattern {
    fn from(origin: &Origin) -> Self {
        Self { host: origin.host.clone(), port: Some(origin.port) }
    }
}

impl FromStr for HostPattern {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        const EXPECTED: &str = "give one host, such as mcp.example.com or localhost:3000";
        if let Some(address) = Address::parse(text) {
            return Ok(Self::from(&address.origin));
        }
        let authority: Authority = text.trim().parse().ok().context(EXPECTED)?;
        let host = authority.host();
        ensure!(!host.is_empty() && !text.contains(['*', ',', '@']), EXPECTED);
        ensure!(authority == host || authority.port().is_some(), "the port is not a number up to 65535");
        Ok(Self { host: host.to_lowercase(), port: authority.port_u16() })
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.port {
            Some(port) => write!(out, "{}:{port}", self.host),
            None => write!(out, "{}", self.host),
        }
    }
}
