//! The little that changes on the way: paths going up, and URLs that would lead a client past us.

use super::hop_by_hop::remove_hop_by_hop;
use super::urls::Pointer;
use super::{Proxy, endpoint};
use crate::json::{Json, string};
use crate::transport::{self, Body};
use http_body_util::{BodyExt, Limited};
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::http::request::Parts;
use hyper::http::uri::PathAndQuery;
use hyper::{Method, Response, StatusCode};
use std::sync::atomic::Ordering;

const METADATA_LIMIT: usize = 1 << 20;

/// What is needed of a request to pass its answer on.
pub struct Return<'a> {
    proxy: &'a Proxy,
    host: Option<HeaderValue>,
    moved_to: Option<PathAndQuery>,
    is_get: bool,
    is_metadata: bool,
}

impl<'a> Return<'a> {
    pub fn of(proxy: &'a Proxy, head: &Parts, path: PathAndQuery) -> Self {
        let is_get = head.method == Method::GET;
        Self {
            proxy,
            host: head.headers.get(header::HOST).cloned(),
            is_metadata: proxy.rewrites_resource
                && is_get
                && path.path().contains("/.well-known/oauth-protected-resource"),
            moved_to: Some(path).filter(|path| path.path() != head.uri.path()),
            is_get,
        }
    }

    pub fn prepare(&self, headers: &mut HeaderMap) {
        if self.is_metadata {
            headers.remove(header::ACCEPT_ENCODING);
        }
    }

    fn pointer(&self) -> Pointer {
        Pointer {
            target: self.proxy.upstream.target.clone(),
            host: self.host.clone(),
            moved_to: self.moved_to.clone(),
        }
    }

    pub async fn pass(self, mut response: Response<Body>) -> Response<Body> {
        *response.version_mut() = hyper::Version::HTTP_11;
        let headers = response.headers_mut();
        remove_hop_by_hop(headers);
        replace(headers, header::LOCATION, |url| self.pointer().point_back(url));
        if self.proxy.rewrites_resource {
            replace(headers, header::WWW_AUTHENTICATE, |challenge| {
                let url = challenge
                    .split_once("resource_metadata=")?
                    .1
                    .trim_start_matches('"')
                    .split(['"', ',', ' '])
                    .next()?;
                Some(challenge.replace(url, &self.pointer().point_back(url)?))
            });
        }
        if self.is_get
            && transport::has_media_type(headers, transport::EVENT_STREAM)
            && !headers.contains_key(header::CONTENT_ENCODING)
        {
            headers.remove(header::CONTENT_LENGTH);
            return response.map(|body| endpoint::Rewriter::new(body, self.pointer()).boxed_unsync());
        }
        if self.is_metadata && response.status() == StatusCode::OK {
            self.name_the_proxy(response).await
        } else {
            response
        }
    }

    async fn name_the_proxy(self, response: Response<Body>) -> Response<Body> {
        let (mut head, body) = response.into_parts();
        let document = match Limited::new(body, METADATA_LIMIT).collect().await {
            Ok(collected) => collected.to_bytes(),
            Err(error) => {
                return transport::refusal(
                    StatusCode::BAD_GATEWAY,
                    format!("cannot read the OAuth metadata: {error}"),
                );
            }
        };
        // The resource must begin the URL that the client dialled.
        let path = if self.proxy.root_was_dialled.load(Ordering::Relaxed) {
            "/"
        } else {
            self.proxy.upstream.target.path.path()
        };
        let rewritten =
            Json::from_bytes(&document).zip(self.pointer().origin()).and_then(|(document, origin)| {
                Some(document.with(document.get("resource")?, &string::quote(&(origin + path))))
            });
        head.headers.remove(header::CONTENT_LENGTH);
        Response::from_parts(
            head,
            rewritten.map_or_else(|| transport::whole(document.clone()), transport::whole),
        )
    }
}

fn replace(headers: &mut HeaderMap, name: HeaderName, change: impl Fn(&str) -> Option<String>) {
    for (_, value) in headers.iter_mut().filter(|header| *header.0 == name) {
        if let Some(changed) = value.to_str().ok().and_then(|old| change(old)?.try_into().ok()) {
            *value = changed;
        }
    }
}
