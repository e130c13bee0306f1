//! The user's own proxy, which `HTTPS_PROXY`, `HTTP_PROXY`, `ALL_PROXY` and `NO_PROXY` name.

use super::guard::is_loopback;
use super::target::port_or_default;
use hyper::Uri;
use hyper::http::uri::Authority;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use std::env;

pub struct NextHop {
    matcher: Matcher,
    /// The entries of `NO_PROXY` that have a port, which the matcher does not know.
    direct_ports: Vec<Authority>,
}

impl NextHop {
    pub fn from_environment() -> Self {
        Self::from_variables(|name| env::var(name).ok())
    }

    fn from_variables(value_of: impl Fn(&str) -> Option<String>) -> Self {
        let read = |name: &str| {
            let spellings = [value_of(name), value_of(&name.to_uppercase())];
            let value = spellings.into_iter().flatten().find(|value| !value.trim().is_empty());
            value.unwrap_or_default().trim().to_owned()
        };
        let no_proxy = read("no_proxy").replace("*.", ".");
        let direct: Vec<_> = no_proxy.split([',', ' ']).collect();
        if direct.contains(&"*") {
            return Self { matcher: Matcher::builder().build(), direct_ports: Vec::new() };
        }
        let matcher = Matcher::builder()
            .all(read("all_proxy"))
            .http(read("http_proxy"))
            .https(read("https_proxy"))
            .no(direct.join(","))
            .build();
        let authorities = direct.iter().filter_map(|entry| entry.parse::<Authority>().ok());
        Self { matcher, direct_ports: authorities.filter(|entry| entry.port().is_some()).collect() }
    }

    /// `None` if the URL is to be reached directly. To a proxy, `localhost` would mean its own machine.
    pub fn for_url(&self, url: &Uri) -> Option<Intercept> {
        let host = url.host()?;
        let port = port_or_default(url.scheme()?, url.authority()?);
        let is_listed =
            |entry: &Authority| entry.host().eq_ignore_ascii_case(host) && entry.port_u16() == Some(port);
        if is_loopback(host) || self.direct_ports.iter().any(is_listed) {
            return None;
        }
        self.matcher.intercept(url)
    }
}

#[cfg(test)]
mod tests {
    use super::NextHop;

    #[test]
    fn no_proxy_is_read_as_people_write_it() {
        let cases = [
            ("", "https://tides.test/", true),
            ("", "http://tides.test/", false),
            ("", "https://localhost:3000/", false),
            ("a.test, tides.test", "https://eu.tides.test/", false),
            ("a.test tides.test", "https://tides.test/", false),
            ("*.tides.test", "https://eu.tides.test/", false),
            ("tides.test", "https://riptides.test/", true),
            ("tides.test:443", "https://tides.test/", false),
            ("tides.test:444", "https://tides.test/", true),
            ("192.0.2.0/24", "https://192.0.2.7/", false),
            ("*", "https://192.0.2.7/", false),
        ];
        for (no_proxy, url, is_proxied) in cases {
            let next_hop = NextHop::from_variables(|name| match name {
                "https_proxy" => Some(String::new()),
                "HTTPS_PROXY" => Some("proxy.test:3128".to_owned()),
                "NO_PROXY" => Some(no_proxy.to_owned()),
                _ => None,
            });
            assert_eq!(next_hop.for_url(&url.parse().unwrap()).is_some(), is_proxied, "{no_proxy} {url}");
        }
    }
}
