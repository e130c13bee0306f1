//! The little that changes in a response on its way to the client. The capture keeps the original.

use super::endpoint::EndpointRewriter;
use super::resource::ResourceRewriter;
use super::route::Route;
use super::urls::UrlRewriter;
use crate::protocol::EVENT_STREAM;
use crate::record::http::hop_by_hop;
use crate::transport::{self, Body, Target};
use http_body_util::BodyExt;
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::http::request::Parts;
use hyper::http::uri::PathAndQuery;
use hyper::{Method, Response, Version};

/// Keeps what is needed of a request to rewrite its response.
pub struct ResponseRewriter<'a> {
    target: &'a Target,
    resource: Option<&'a ResourceRewriter>,
    proxy_host: Option<HeaderValue>,
    upstream_path: Option<PathAndQuery>,
    is_get: bool,
}

impl<'a> ResponseRewriter<'a> {
    pub fn new(
        target: &'a Target,
        resource: Option<&'a ResourceRewriter>,
        request: &Parts,
        route: &Route,
    ) -> Self {
        let path = route.path.path();
        let is_path_changed = path != request.uri.path();
        Self {
            target,
            resource,
            proxy_host: request.headers.get(header::HOST).cloned(),
            upstream_path: is_path_changed.then(|| route.path.clone()),
            is_get: request.method == Method::GET,
        }
    }

    pub fn rewrite(self, mut response: Response<Body>) -> Response<Body> {
        *response.version_mut() = Version::HTTP_11;
        self.rewrite_headers(response.headers_mut());
        if self.may_announce_endpoint(response.headers()) {
            response.headers_mut().remove(header::CONTENT_LENGTH);
            return response.map(|body| EndpointRewriter::new(body, self.urls()).boxed_unsync());
        }
        response
    }

    fn rewrite_headers(&self, headers: &mut HeaderMap) {
        hop_by_hop::remove(headers);
        edit_header(headers, header::LOCATION, |url| self.urls().rewrite(url));
        if let Some(resource) = self.resource {
            let rewrite_challenge = |challenge: &str| resource.rewrite_challenge(challenge, &self.urls());
            edit_header(headers, header::WWW_AUTHENTICATE, rewrite_challenge);
        }
    }

    /// True for an uncompressed event stream that may be the opening of an HTTP+SSE session.
    fn may_announce_endpoint(&self, headers: &HeaderMap) -> bool {
        self.is_get
            && transport::has_media_type(headers, EVENT_STREAM)
            && !headers.contains_key(header::CONTENT_ENCODING)
    }

    /// Made on demand, since most responses hold no URL.
    fn urls(&self) -> UrlRewriter {
        UrlRewriter {
            target: self.target.clone(),
            proxy_host: self.proxy_host.clone(),
            upstream_path: self.upstream_path.clone(),
        }
    }
}

/// Replaces each value of the header `name` for which `edit` returns a new one.
fn edit_header(headers: &mut HeaderMap, name: HeaderName, edit: impl Fn(&str) -> Option<String>) {
    for (header_name, value) in headers.iter_mut() {
        if *header_name == name
            && let Ok(text) = value.to_str()
            && let Some(edited) = edit(text)
            && let Ok(edited) = HeaderValue::try_from(edited)
        {
            *value = edited;
        }
    }
}
