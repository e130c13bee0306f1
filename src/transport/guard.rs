//! The guard against DNS rebinding: a page on another site must not reach a local server through us.

use hyper::header::{HOST, HeaderMap, ORIGIN};
use hyper::http::uri::{Authority, Uri};
use std::net::IpAddr;

#[derive(Clone, Debug, Default)]
pub struct Guard {
    pub hosts: Vec<String>,
    pub origins: Vec<String>,
}

fn address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok().map(|address: IpAddr| address.to_canonical())
}

pub fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || address(host).is_some_and(|address| address.is_loopback())
}

impl Guard {
    /// Why a request that arrived at the address `local` is refused, if it is.
    pub fn objection(&self, headers: &HeaderMap, local: IpAddr) -> Option<String> {
        let listed = |allowed: &[String], name: &str| {
            allowed
                .iter()
                .any(|allowed| allowed == "*" || allowed.trim_end_matches('/').eq_ignore_ascii_case(name))
        };
        let is_own = |host: &str| is_loopback(host) || address(host) == Some(local.to_canonical());
        let values =
            |name| headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
        let host_fits = |value: &str| {
            let host = value.parse::<Authority>().ok().filter(|_| !value.contains('@'));
            host.is_some_and(|host| is_own(host.host()) || listed(&self.hosts, host.host()))
                || listed(&self.hosts, value)
        };
        if let Some(host) = values(HOST).find(|host| !host_fits(host)) {
            return Some(format!("the Host {host} is not this machine's; --allow-host lets it through"));
        }
        let origin_fits = |origin: &str| {
            origin.parse::<Uri>().is_ok_and(|origin| origin.host().is_some_and(is_own))
                || listed(&self.origins, origin)
        };
        let origin = values(ORIGIN).find(|origin| !origin_fits(origin))?;
        Some(format!("the Origin {origin} is another site's; --allow-origin lets it through"))
    }
}
