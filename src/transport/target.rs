//! A server's URL.

use super::guard;
use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::Uri;
use hyper::header::HeaderValue;
use hyper::http::uri::{Authority, PathAndQuery, Scheme};

#[derive(Clone, Debug)]
pub struct Target {
    pub scheme: Scheme,
    /// Without a user and password.
    pub authority: Authority,
    pub path: PathAndQuery,
    /// What the URL's user and password stand for.
    pub authorization: Option<HeaderValue>,
}

impl std::str::FromStr for Target {
    type Err = anyhow::Error;

    fn from_str(url: &str) -> Result<Self> {
        const EXAMPLE: &str = "that is not a URL such as http://localhost:3000/PATH";
        let parts = url.trim().parse::<Uri>().context(EXAMPLE)?.into_parts();
        let scheme =
            parts.scheme.filter(|scheme| [Scheme::HTTP, Scheme::HTTPS].contains(scheme)).context(EXAMPLE)?;
        let full = parts.authority.context(EXAMPLE)?;
        let (user, host) = full.as_str().rsplit_once('@').unwrap_or(("", full.as_str()));
        let authority: Authority = host.parse().context(EXAMPLE)?;
        ensure!(!authority.host().is_empty(), EXAMPLE);
        ensure!(
            authority.port().is_some() || authority == authority.host(),
            "the target's port is not a number up to 65535"
        );
        let mut user: Vec<u8> = percent_encoding::percent_decode_str(user).collect();
        user.extend((!user.is_empty() && !user.contains(&b':')).then_some(b':'));
        let basic = (!user.is_empty()).then(|| format!("Basic {}", BASE64_STANDARD.encode(user)).try_into());
        let path = parts.path_and_query.context(EXAMPLE)?.to_string().parse()?;
        Ok(Self { scheme, authority, path, authorization: basic.transpose()? })
    }
}

/// Less its credentials.
impl std::fmt::Display for Target {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            out,
            "{}://{}{}",
            self.scheme,
            self.authority,
            crate::redact::text::withhold(self.path.as_str())
        )
    }
}

fn port(scheme: &Scheme, authority: &Authority) -> u16 {
    authority.port_u16().unwrap_or(if *scheme == Scheme::HTTPS { 443 } else { 80 })
}

impl Target {
    pub fn at(&self, path: PathAndQuery) -> Result<Uri, hyper::http::Error> {
        Uri::builder()
            .scheme(self.scheme.clone())
            .authority(self.authority.clone())
            .path_and_query(path)
            .build()
    }

    pub fn port(&self) -> u16 {
        port(&self.scheme, &self.authority)
    }

    /// What follows the origin in a URL that names this server.
    pub fn strip_origin<'a>(&self, url: &'a str) -> Option<&'a str> {
        let (scheme, rest) = url.split_once("//")?;
        let scheme = if scheme.is_empty() {
            self.scheme.clone()
        } else {
            scheme.to_lowercase().strip_suffix(':')?.parse().ok()?
        };
        let (authority, rest) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let authority: Authority = authority.parse().ok()?;
        // A local server often calls itself by another of this machine's names.
        let is_local = |host: &str| guard::is_loopback(host) || matches!(host, "0.0.0.0" | "[::]");
        let is_same_host = authority.host().eq_ignore_ascii_case(self.authority.host())
            || is_local(authority.host()) && is_local(self.authority.host());
        // So does one behind a TLS terminator, by the other scheme.
        let is_same_port = port(&scheme, &authority) == self.port()
            || self.scheme == Scheme::HTTPS && self.port() == 443 && authority.port().is_none();
        (is_same_host && is_same_port).then_some(rest)
    }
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
        for wrong in ["localhost:3000", "ftp://a/", "http://a:99999/", "/mcp", ""] {
            assert!(wrong.parse::<Target>().is_err(), "{wrong}");
        }
        assert_eq!("http://a:b@c".parse::<Target>().unwrap().to_string(), "http://c/");
    }
}
