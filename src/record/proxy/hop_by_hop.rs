//! Headers that describe one connection, and that a proxy must not forward.

use hyper::header::{self, HeaderMap, HeaderName};

#[rustfmt::skip]
const HOP_BY_HOP: [&str; 8] = [
    "connection", "keep-alive", "proxy-connection", "proxy-authenticate", "proxy-authorization", "te",
    "transfer-encoding", "upgrade",
];

pub fn remove_hop_by_hop(headers: &mut HeaderMap) {
    let options = || {
        headers.get_all(header::CONNECTION).iter().flat_map(|value| value.to_str().unwrap_or("").split(','))
    };
    let is_hop = |name: &&HeaderName| {
        HOP_BY_HOP.contains(&name.as_str())
            || options().any(|option| option.trim().eq_ignore_ascii_case(name.as_str()))
    };
    let names: Vec<_> = headers.keys().filter(is_hop).cloned().collect();
    names.into_iter().for_each(|name| _ = headers.remove(name));
}
