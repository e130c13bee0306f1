//! A server's URL.

use super::guard::is_loopback;
use crate::redact::url::withhold;
use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::Uri;
use hyper::header::HeaderValue;
use hyper::http::uri::{Authority, PathAndQuery, Scheme};
use percent_encoding::percent_decode_str;
use std::fmt;
use std::str::FromStr;

const HTTP_PORT: u16 = 80;
const HTTPS_PORT: u16 = 443;
const NOT_A_URL: &str = "that is not a URL such as http://localhost:3000/PATH";

#[derive(Clone, Debug)]
pub struct Target {
    pub scheme: Scheme,
    /// The host and port, without a user and password.
    pub authority: Authority,
    pub path: PathAndQuery,
    /// The URL's user and password, as an `Authorization` header.
    pub authorization: Option<HeaderValue>,
}

impl FromStr for Target {
    type Err = anyhow::Error;

    fn from_str(url: &str) -> Result<Self> {
        let parts = url.trim().parse::<Uri>().context(NOT_A_URL)?.into_parts();
        let scheme = parts.scheme.context(NOT_A_URL)?;
        ensure!(scheme == Scheme::HTTP || scheme == Scheme::HTTPS, NOT_A_URL);

        let full_authority = parts.authority.context(NOT_A_URL)?;
        let full_authority = full_authority.as_str();
        let (user_info, host_and_port) = full_authority.rsplit_once('@').unwrap_or(("", full_authority));
        let authority: Authority = host_and_port.parse().context(NOT_A_URL)?;
        ensure!(!authority.host().is_empty(), NOT_A_URL);
        let has_port = authority != authority.host();
        ensure!(!has_port || authority.port().is_some(), "the target's port is not a number up to 65535");

        // The round trip through text turns an empty path into `/`.
        let path = parts.path_and_query.context(NOT_A_URL)?.to_string().parse()?;
        let authorization = if user_info.is_empty() { None } else { Some(basic_authorization(user_info)?) };
        Ok(Self { scheme, authority, path, authorization })
    }
}

/// The `Authorization` header for the `user` or `user:password` of a URL.
fn basic_authorization(user_info: &str) -> Result<HeaderValue> {
    let mut credentials: Vec<u8> = percent_decode_str(user_info).collect();
    if !credentials.contains(&b':') {
        credentials.push(b':');
    }
    let value = format!("Basic {}", BASE64_STANDARD.encode(credentials));
    Ok(HeaderValue::try_from(value)?)
}

/// Shows the URL without its credentials.
impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = withhold(self.path.as_str());
        write!(out, "{}://{}{path}", self.scheme, self.authority)
    }
}

impl Target {
    /// The URL with any keys in its path and query, so not for showing.
    pub fn with_keys(&self) -> String {
        format!("{}://{}{}", self.scheme, self.authority, self.path)
    }

    /// The URL of `path` on this server.
    pub fn uri_for(&self, path: PathAndQuery) -> Result<Uri, hyper::http::Error> {
        Uri::builder()
            .scheme(self.scheme.clone())
            .authority(self.authority.clone())
            .path_and_query(path)
            .build()
    }

    pub fn port(&self) -> u16 {
        port_or_default(&self.scheme, &self.authority)
    }

    /// What follows the origin in `url`, if that origin is this server.
    pub fn strip_origin<'a>(&self, url: &'a str) -> Option<&'a str> {
        let (scheme, rest) = url.split_once("//")?;
        let scheme = if scheme.is_empty() {
            self.scheme.clone()
        } else {
            scheme.to_lowercase().strip_suffix(':')?.parse().ok()?
        };
        let authority_end = rest.find(['/', '?', '#']).unwrap_or(rest.len());
        let (authority, path) = rest.split_at(authority_end);
        let authority: Authority = authority.parse().ok()?;
        let is_this_server = self.has_host(authority.host()) && self.has_port(&scheme, &authority);
        is_this_server.then_some(path)
    }

    fn has_host(&self, host: &str) -> bool {
        let own_host = self.authority.host();
        // A local server often calls itself by another of this machine's names.
        host.eq_ignore_ascii_case(own_host) || (is_local(host) && is_local(own_host))
    }

    fn has_port(&self, scheme: &Scheme, authority: &Authority) -> bool {
        if port_or_default(scheme, authority) == self.port() {
            return true;
        }
        // A server behind a TLS terminator often gives its own URLs as `http`.
        let is_default_https = self.scheme == Scheme::HTTPS && self.port() == HTTPS_PORT;
        is_default_https && authority.port().is_none()
    }
}

pub(super) fn port_or_default(scheme: &Scheme, authority: &Authority) -> u16 {
    let default = if *scheme == Scheme::HTTPS { HTTPS_PORT } else { HTTP_PORT };
    authority.port_u16().unwrap_or(default)
}

fn is_local(host: &str) -> bool {
    is_loopback(host) || matches!(host, "0.0.0.0" | "[::]")
}

#[cfg(test)]
mod tests {
    use super::Target;

    #[test]
    fn it_knows_its_own_urls() {
        let cases = [
            ("http://localhost:3000/mcp", "http://127.0.0.1:3000/a?b#c", Some("/a?b#c")),
            ("http://localhost:3000/mcp", "//LOCALHOST:3000", Some("")),
            ("http://localhost:3000/mcp", "http://localhost:30001/mcp", None),
            ("http://localhost:3000/mcp", "/mcp?next=http://localhost:3000/", None),
            ("https://tides.test/mcp", "https://tides.test:443/mcp/", Some("/mcp/")),
            ("https://tides.test/mcp", "https://tides.test.other.test/", None),
            ("http://tides.test/mcp", "https://tides.test/mcp", None),
        ];
        for (target, url, rest) in cases {
            assert_eq!(target.parse::<Target>().unwrap().strip_origin(url), rest, "{url}");
        }
    }

    #[test]
    fn only_http_urls_parse() {
        for wrong in ["localhost:3000", "ftp://a/", "http://a:99999/", "/mcp", ""] {
            assert!(wrong.parse::<Target>().is_err(), "{wrong}");
        }
    }

    #[test]
    fn credentials_are_not_shown() {
        assert_eq!("http://a:b@c".parse::<Target>().unwrap().to_string(), "http://c/");
    }
}
