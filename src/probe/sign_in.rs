//! Finds out how to sign in, as a client does after a 401. It registers nothing, and asks for no token.

use crate::caller::HttpLink;
use crate::json::JsonBuf;
use crate::protocol::oauth::RESOURCE_METADATA_PATH;
use crate::protocol::{JSON, challenge, url};
use hyper::Method;

const OAUTH_PATH: &str = "/.well-known/oauth-authorization-server";
const OPENID_PATH: &str = "/.well-known/openid-configuration";

/// Fetches the metadata, for the capture to have it. False if the server has sent no 401.
pub fn discover(link: &HttpLink) -> bool {
    let Some(challenge) = link.challenge() else { return false };
    let (origin, path) = split(&link.url);
    let places = match challenge::parameter(&challenge, "resource_metadata") {
        Some(announced) => vec![announced.to_owned()],
        None => vec![
            format!("{origin}{RESOURCE_METADATA_PATH}{path}"),
            format!("{origin}{RESOURCE_METADATA_PATH}"),
        ],
    };
    let resource = first_document(link, places);

    // Up to 2025-03-26, the server is its own authorization server.
    let issuer = resource.as_ref().and_then(first_issuer).unwrap_or(origin.to_owned());
    let (origin, path) = split(&issuer);
    let places = vec![
        format!("{origin}{OAUTH_PATH}{path}"),
        format!("{origin}{OPENID_PATH}{path}"),
        format!("{origin}{path}{OPENID_PATH}"),
    ];
    first_document(link, places);
    true
}

/// A URL's origin, and its path without a slash at the end.
fn split(address: &str) -> (&str, &str) {
    (url::origin(address).unwrap_or_default(), url::path(address).trim_end_matches('/'))
}

fn first_document(link: &HttpLink, mut places: Vec<String>) -> Option<JsonBuf> {
    places.dedup();
    let accept = ("accept".to_owned(), JSON.to_owned());
    places.iter().find_map(|place| link.fetch_anonymously(Method::GET, place, vec![accept.clone()], ""))
}

fn first_issuer(resource: &JsonBuf) -> Option<String> {
    let issuer = resource.json().get("authorization_servers")?.elements().next()?;
    Some(issuer.as_str()?.into_owned())
}
