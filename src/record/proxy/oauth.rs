//! The OAuth exchanges whose bodies must not be recorded.

use crate::transport;
use hyper::http::request::Parts;

/// Parts of the paths that servers give their token, registration, revocation and introspection endpoints.
const CREDENTIAL_PATH_WORDS: [&str; 5] = ["token", "regist", "client", "revo", "introspect"];

/// True for a request such as one for a token, where both bodies consist of credentials.
/// `prefix` is the beginning of its body.
pub fn exchanges_credentials(head: &Parts, to_endpoint: bool, prefix: &[u8]) -> bool {
    let body_contains = |word: &str| memchr::memmem::find(prefix, word.as_bytes()).is_some();
    let is_json_rpc =
        (prefix.starts_with(b"{") && body_contains("\"method\"")) || body_contains("\"jsonrpc\"");
    if is_json_rpc {
        return false;
    }
    if body_contains("grant_type") || body_contains("redirect_uris") {
        return true;
    }
    if to_endpoint {
        return false;
    }
    let is_form = transport::has_media_type(&head.headers, "application/x-www-form-urlencoded");
    is_form || is_credential_path(head.uri.path())
}

fn is_credential_path(path: &str) -> bool {
    let path = path.to_lowercase();
    let is_metadata = path.contains("/.well-known/");
    !is_metadata && CREDENTIAL_PATH_WORDS.iter().any(|word| path.contains(word))
}
