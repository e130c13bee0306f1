//! OAuth as it passes the proxy: exchanges that must not be recorded, and metadata that must name
//! the proxy before a client will sign in through it.

use super::urls::UrlRewriter;
use crate::json::{Json, string};
use crate::transport::{self, Body};
use http_body_util::{BodyExt, Limited};
use hyper::header::CONTENT_LENGTH;
use hyper::http::request::Parts;
use hyper::{Response, StatusCode};
use std::sync::atomic::{AtomicBool, Ordering};

/// The largest metadata document that is read.
const METADATA_LIMIT: usize = 1 << 20;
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

pub fn is_resource_metadata_path(path: &str) -> bool {
    path.contains("/.well-known/oauth-protected-resource")
}

/// Points the metadata URL in a `WWW-Authenticate` header at the proxy. `None` if nothing changes.
pub fn rewrite_challenge(challenge: &str, urls: &UrlRewriter) -> Option<String> {
    let (_, value) = challenge.split_once("resource_metadata=")?;
    let url = value.trim_start_matches('"').split(['"', ',', ' ']).next()?;
    let rewritten = urls.rewrite(url)?;
    Some(challenge.replace(url, &rewritten))
}

/// Makes the server's metadata name the proxy as its `resource`. Clients insist that the URL
/// which they use begins with that.
#[derive(Default)]
pub struct ResourceRewriter {
    /// True if the latest client used the proxy's root as its endpoint, and not the target's path.
    endpoint_is_root: AtomicBool,
}

impl ResourceRewriter {
    /// Notes the path at which a client has asked for the MCP endpoint.
    pub fn note_endpoint_path(&self, path: &str) {
        self.endpoint_is_root.store(path == "/", Ordering::Relaxed);
    }

    pub async fn rewrite_metadata(&self, response: Response<Body>, urls: &UrlRewriter) -> Response<Body> {
        let (mut head, body) = response.into_parts();
        let document = match Limited::new(body, METADATA_LIMIT).collect().await {
            Ok(collected) => collected.to_bytes(),
            Err(error) => {
                let cause = format!("cannot read the OAuth metadata: {error}");
                return transport::error_response(StatusCode::BAD_GATEWAY, cause);
            }
        };
        let body = match self.replace_resource(&document, urls) {
            Some(rewritten) => transport::full_body(rewritten),
            None => transport::full_body(document),
        };
        head.headers.remove(CONTENT_LENGTH);
        Response::from_parts(head, body)
    }

    fn replace_resource(&self, document: &[u8], urls: &UrlRewriter) -> Option<String> {
        let document = Json::from_bytes(document)?;
        let old_resource = document.get("resource")?;
        let path = if self.endpoint_is_root.load(Ordering::Relaxed) { "/" } else { urls.target.path.path() };
        let resource = urls.proxy_origin()? + path;
        Some(document.with(old_resource, &string::quote(&resource)))
    }
}
