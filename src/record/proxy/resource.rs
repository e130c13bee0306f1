//! `--rewrite-resource`: makes the server's OAuth metadata name the proxy as its `resource`. Clients insist
//! that the URL which they use begins with that.

use super::urls::UrlRewriter;
use crate::json::{Json, string};
use crate::protocol::challenge;
use crate::protocol::oauth::RESOURCE_METADATA_PATH;
use crate::transport::{self, Body, Target};
use http_body_util::{BodyExt, Limited};
use hyper::header::CONTENT_LENGTH;
use hyper::http::uri::PathAndQuery;
use hyper::{Response, StatusCode, Uri};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The largest metadata document that is read.
const METADATA_LIMIT: usize = 1 << 20;
/// Where the proxy serves metadata that lies on another host.
const FROM_ELSEWHERE: &str = "/.well-known/oauth-protected-resource/from-another-host";

#[derive(Default)]
pub struct ResourceRewriter(Mutex<Seen>);

#[derive(Default)]
struct Seen {
    /// True if the latest client used the target's path as its endpoint, and not the proxy's root.
    endpoint_has_path: bool,
    /// Where the latest challenge said that the metadata is.
    announced: Option<Source>,
}

/// A place from which metadata can be fetched.
#[derive(Clone)]
pub enum Source {
    Server(PathAndQuery),
    Elsewhere(Uri),
}

impl ResourceRewriter {
    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes the path at which a client has asked for the MCP endpoint.
    pub fn note_endpoint_path(&self, path: &str) {
        self.seen().endpoint_has_path = path != "/";
    }

    /// Points the metadata URL in a `WWW-Authenticate` header at the proxy. `None` if nothing changes.
    pub fn rewrite_challenge(&self, challenge: &str, urls: &UrlRewriter) -> Option<String> {
        let url = challenge::parameter(challenge, "resource_metadata")?;
        let (source, path) = match urls.target.strip_origin(url) {
            Some(path) => (Source::Server(path.parse().ok()?), path),
            None => {
                // A client could not follow a relative URL without us either.
                let elsewhere: Uri = url.parse().ok()?;
                elsewhere.scheme()?;
                (Source::Elsewhere(elsewhere), FROM_ELSEWHERE)
            }
        };
        self.seen().announced = Some(source);
        Some(challenge.replace(url, &(urls.proxy_origin()? + path)))
    }

    /// Where to look, in order, for what a GET asks for. Empty unless that is the metadata.
    pub fn sources(&self, requested: &PathAndQuery, target: &Target) -> Vec<Source> {
        let seen = self.seen();
        match &seen.announced {
            Some(source @ Source::Server(path)) if path == requested => return vec![source.clone()],
            Some(source @ Source::Elsewhere(_)) if requested == FROM_ELSEWHERE => {
                return vec![source.clone()];
            }
            _ => {}
        }
        if !requested.path().contains(RESOURCE_METADATA_PATH) {
            return Vec::new();
        }
        let mut sources = vec![Source::Server(requested.clone())];
        // A client that knows the server by the proxy's root never tries the path of the real endpoint.
        let endpoint = target.path.path().trim_end_matches('/');
        if requested.path() == RESOURCE_METADATA_PATH
            && !seen.endpoint_has_path
            && !endpoint.is_empty()
            && let Ok(specific) = format!("{RESOURCE_METADATA_PATH}{endpoint}").parse()
        {
            sources.insert(0, Source::Server(specific));
        }
        sources
    }

    /// `requested` is the path that the client asked for.
    pub async fn rewrite_metadata(
        &self,
        response: Response<Body>,
        requested: &str,
        urls: &UrlRewriter,
    ) -> Response<Body> {
        let (mut head, body) = response.into_parts();
        let document = match Limited::new(body, METADATA_LIMIT).collect().await {
            Ok(collected) => collected.to_bytes(),
            Err(error) => {
                let cause = format!("cannot read the OAuth metadata: {error}");
                return transport::error_response(StatusCode::BAD_GATEWAY, cause);
            }
        };
        let endpoint = urls.target.path.path();
        // Without a challenge, the client has made this path from its own URL.
        let has_made_path = self.seen().announced.is_none()
            && requested.strip_prefix(RESOURCE_METADATA_PATH) == Some(endpoint);
        let has_path = has_made_path || self.seen().endpoint_has_path;
        let body = match replace_resource(&document, if has_path { endpoint } else { "/" }, urls) {
            Some(rewritten) => transport::full_body(rewritten),
            None => transport::full_body(document),
        };
        head.headers.remove(CONTENT_LENGTH);
        Response::from_parts(head, body)
    }
}

fn replace_resource(document: &[u8], path: &str, urls: &UrlRewriter) -> Option<String> {
    let document = Json::from_bytes(document)?;
    let old_resource = document.get("resource")?;
    let resource = urls.proxy_origin()? + path;
    Some(document.with(old_resource, &string::quote(&resource)))
}
