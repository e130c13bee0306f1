//! The guard against DNS rebinding: a page on another site must not reach a local server through us.

use hyper::header::{HOST, HeaderMap, ORIGIN};
use hyper::http::uri::{Authority, Uri};
use std::net::IpAddr;

/// Lets through requests whose `Host` and `Origin` name this machine, or are listed here.
#[derive(Clone, Debug, Default)]
pub struct Guard {
    pub hosts: Vec<String>,
    pub origins: Vec<String>,
}

impl Guard {
    /// Why a request that arrived at the address `local` is refused, if it is.
    pub fn rejection_reason(&self, headers: &HeaderMap, local: IpAddr) -> Option<String> {
        for value in headers.get_all(HOST) {
            let host = String::from_utf8_lossy(value.as_bytes());
            if !self.allows_host(&host, local) {
                return Some(format!("the Host {host} is not this machine's; --allow-host lets it through"));
            }
        }
        for value in headers.get_all(ORIGIN) {
            let origin = String::from_utf8_lossy(value.as_bytes());
            if !self.allows_origin(&origin, local) {
                return Some(format!(
                    "the Origin {origin} is another site's; --allow-origin lets it through"
                ));
            }
        }
        None
    }

    /// A host may be listed with or without its port.
    fn allows_host(&self, value: &str, local: IpAddr) -> bool {
        if is_listed(&self.hosts, value) {
            return true;
        }
        // The parser would accept `user@localhost`, which is not a valid `Host`.
        if value.contains('@') {
            return false;
        }
        let Ok(authority) = value.parse::<Authority>() else { return false };
        is_this_machine(authority.host(), local) || is_listed(&self.hosts, authority.host())
    }

    fn allows_origin(&self, origin: &str, local: IpAddr) -> bool {
        if is_listed(&self.origins, origin) {
            return true;
        }
        let Ok(uri) = origin.parse::<Uri>() else { return false };
        uri.host().is_some_and(|host| is_this_machine(host, local))
    }
}

fn is_listed(allowed: &[String], name: &str) -> bool {
    allowed.iter().any(|entry| entry == "*" || entry.trim_end_matches('/').eq_ignore_ascii_case(name))
}

fn is_this_machine(host: &str, local: IpAddr) -> bool {
    is_loopback(host) || parse_ip(host) == Some(local.to_canonical())
}

pub fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || parse_ip(host).is_some_and(|ip| ip.is_loopback())
}

/// Parses the host of a URL, in which an IPv6 address has brackets.
fn parse_ip(host: &str) -> Option<IpAddr> {
    let ip: IpAddr = host.trim_matches(['[', ']']).parse().ok()?;
    Some(ip.to_canonical())
}
