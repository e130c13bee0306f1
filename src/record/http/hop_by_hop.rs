//! Headers that describe one connection, and that a proxy must not forward.

use hyper::header::{CONNECTION, HeaderMap, HeaderName};

const ALWAYS_HOP_BY_HOP: [&str; 8] = [
    "connection",
    "keep-alive",
    "proxy-connection",
    "proxy-authenticate",
    "proxy-authorization",
    "te",
    "transfer-encoding",
    "upgrade",
];

pub fn remove(headers: &mut HeaderMap) {
    let names: Vec<_> = headers.keys().filter(|name| is_hop_by_hop(name, headers)).cloned().collect();
    for name in names {
        headers.remove(name);
    }
}

fn is_hop_by_hop(name: &HeaderName, headers: &HeaderMap) -> bool {
    if ALWAYS_HOP_BY_HOP.contains(&name.as_str()) {
        return true;
    }
    // `Connection` may list more of them.
    for value in headers.get_all(CONNECTION) {
        let Ok(listed) = value.to_str() else { continue };
        if listed.split(',').any(|option| option.trim().eq_ignore_ascii_case(name.as_str())) {
            return true;
        }
    }
    false
}
