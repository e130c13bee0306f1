//! A server's URL without its keys. Many hosted servers put the user's key into the path, or under a name
//! of their own into the query.

use super::{WITHHELD, names, randomness, text, values};
use crate::protocol::url;

/// The parts of the path and the query that look generated. Here a UUID or a hash counts too.
pub fn keys(address: &str) -> Vec<&str> {
    let after_origin = &address[url::origin(address).map_or(0, str::len)..];
    let (path, query) = after_origin.split_once('?').unwrap_or((after_origin, ""));
    let mut parts: Vec<&str> = path.split('/').collect();
    for parameter in query.split('&') {
        let (name, value) = parameter.split_once('=').unwrap_or(("", parameter));
        // The transport with two endpoints puts its session's id here.
        if !names::fold(name).starts_with("session") {
            parts.push(value);
        }
    }
    parts
        .retain(|part| randomness::is_uuid(part.as_bytes()) || !randomness::find(part.as_bytes()).is_empty());
    parts
}

/// Any request's URL, without the credentials that a name or a shape gives away.
pub fn withhold_named(address: &str) -> String {
    text::withhold(&withhold_parameters(address))
}

pub fn withhold(address: &str) -> String {
    let mut kept = withhold_named(address);
    for key in keys(address) {
        kept = kept.replace(key, WITHHELD);
    }
    kept
}

/// In a server's URL, even `key=TIDE-1234` is a key.
fn withhold_parameters(address: &str) -> String {
    let Some((start, query)) = address.split_once('?') else { return address.to_owned() };
    let mut parameters = Vec::new();
    for parameter in query.split('&') {
        parameters.push(match parameter.split_once('=') {
            Some((name, value)) if names::is_secret_parameter(name) && !values::is_stand_in(value) => {
                format!("{name}={WITHHELD}")
            }
            _ => parameter.to_owned(),
        });
    }
    format!("{start}?{}", parameters.join("&"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_goes_wherever_it_stands() {
        let uuid = ["a".repeat(8), "1b2c-".repeat(3) + &"d".repeat(12)].join("-");
        for address in ["https://tides.test/s/§/mcp", "/mcp?profile=§&mode=read", "https://tides.test/mcp?§"]
        {
            for key in [&"Zq7".repeat(6), &"0f".repeat(20), &uuid] {
                assert_eq!(withhold(&address.replace('§', key)), address.replace('§', WITHHELD));
            }
        }
        assert_eq!(withhold("/mcp?key=TIDE-1234&a=1"), "/mcp?key=[redacted]&a=1");
        let config = "/mcp?config=%7B%22password%22%3A%22§%22%7D";
        assert_eq!(withhold(&config.replace('§', "ebb")), config.replace('§', WITHHELD));
    }

    #[test]
    fn an_ordinary_url_stays() {
        let with_session = format!("/messages/?session_id={}", "0f".repeat(16));
        for address in ["https://api.tides.test:8443/tide-tables-v2/mcp?mode=read", &with_session, "://"] {
            assert_eq!(withhold(address), address);
        }
    }
}
