//! The reverse proxy. Bodies stream through it, and each passes a tap on its way.

mod endpoint;
mod oauth;
mod resource;
mod rewrite;
mod route;
mod urls;

use super::http::body::{ReadAhead, RequestBody};
use super::http::exchange::{self, Exchange, Responder};
use super::http::hop_by_hop;
use super::label;
use super::recorder::Recorder;
use super::recording::Recording;
use super::tap::Taps;
use crate::transport::client::Upstream;
use crate::transport::guard::Guard;
use crate::transport::listen::{Connection, Listeners};
use crate::transport::{self, Body};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use hyper::header::{ACCEPT_ENCODING, AUTHORIZATION, COOKIE, HOST, HeaderMap};
use hyper::http::request::Parts;
use hyper::{Method, Request, Response, StatusCode, Version};
use mcpcap::{Start, Traits, Transport};
use resource::{ResourceRewriter, Source};
use rewrite::ResponseRewriter;
use route::Route;
use std::sync::Arc;
use tokio::runtime::Runtime;
use urls::UrlRewriter;

/// How much is read of a response that the client never gets.
const REFUSAL_LIMIT: usize = 1 << 20;

/// Serves until a signal comes, and then closes the streams that are still open and the capture.
pub fn run(runtime: Runtime, listeners: Listeners, guard: Guard, (proxy, recorder): (Proxy, Recorder)) {
    let service = Arc::new(Service { proxy, guard });
    let handle = move |request, connection| Arc::clone(&service).handle(request, connection);
    let signal = runtime.block_on(listeners.serve(handle));
    recorder.event(mcpcap::Body::Signal(signal));
    recorder.stop_streams();
    // Dropping the runtime drops its tasks, whose taps record the end of their streams.
    drop(runtime);
    recorder.finish();
}

/// A proxy that listens for clients.
struct Service {
    proxy: Proxy,
    guard: Guard,
}

impl Service {
    async fn handle(self: Arc<Self>, request: Request<Incoming>, connection: Connection) -> Response<Body> {
        let rejection = self.guard.rejection_reason(request.headers(), connection.local.ip());
        let request = request.map(BodyExt::boxed_unsync);
        self.proxy.forward(request, connection.peer.to_string(), rejection).await
    }
}

pub struct Proxy {
    upstream: Upstream,
    taps: Taps,
    /// `None` unless the user asked for OAuth metadata to name the proxy as its resource.
    resource: Option<ResourceRewriter>,
}

/// Why the proxy answers a request itself.
struct Failure {
    status: StatusCode,
    cause: String,
}

impl Proxy {
    pub fn start(
        upstream: Upstream,
        recording: Recording,
        traits: Traits,
        rewrites_resource: bool,
    ) -> (Self, Recorder) {
        let mut start = Start::default();
        start.transport = Transport::Http;
        start.traits = traits;
        // The recorder withholds the keys, here and wherever the server repeats them.
        start.target = Some(upstream.target.with_keys());
        let authority = &upstream.target.authority;
        start.label = label::of_host(authority.host(), authority.as_str());
        let recorder = Recorder::start(recording, || start);
        let resource = rewrites_resource.then(ResourceRewriter::default);
        let proxy = Self { upstream, taps: recorder.taps(), resource };
        (proxy, recorder)
    }

    /// Forwards a request, and records it and its response. With a `rejection`, the server never
    /// sees the request, and the client gets that text in a 403.
    pub async fn forward(
        &self,
        request: Request<Body>,
        peer: String,
        rejection: Option<String>,
    ) -> Response<Body> {
        let (head, body) = request.into_parts();
        let route = Route::new(&self.upstream.target, &head.uri);
        if let Some(resource) = &self.resource
            && rejection.is_none()
        {
            if route.to_endpoint {
                resource.note_endpoint_path(head.uri.path());
            } else if head.method == Method::GET
                && let Some(response) = self.fetch_metadata(resource, &head, &route, &peer).await
            {
                return response;
            }
        }
        self.relay(head, body, route, peer, rejection).await
    }

    /// Sends a request to its own URL, without the headers that the user gave for the server.
    pub async fn forward_anonymously(&self, request: Request<Body>, peer: String) -> Response<Body> {
        let (head, body) = request.into_parts();
        let target = &self.upstream.target;
        let mut route = Route::from(Source::Elsewhere(head.uri.clone()));
        route.to_endpoint = target.strip_origin(&head.uri.to_string()) == Some(target.path.path());
        self.relay(head, body, route, peer, None).await
    }

    /// `None` unless the request is for the OAuth metadata of the resource.
    async fn fetch_metadata(
        &self,
        resource: &ResourceRewriter,
        request: &Parts,
        asked: &Route,
        peer: &str,
    ) -> Option<Response<Body>> {
        let target = &self.upstream.target;
        let mut refusal: Option<Response<Body>> = None;
        for source in resource.sources(&asked.path, target) {
            if let Some(earlier) = refusal.take() {
                // Read to the end, so that the capture shows a finished exchange.
                let _ = Limited::new(earlier.into_body(), REFUSAL_LIMIT).collect().await;
            }
            let route = Route::from(source);
            let mut head = request.clone();
            head.uri = route.path.clone().into();
            // The body is to be edited.
            head.headers.remove(ACCEPT_ENCODING);
            let response = self.relay(head, transport::full_body(""), route, peer.to_owned(), None).await;
            if response.status() == StatusCode::OK {
                let proxy_host = request.headers.get(HOST).cloned();
                let urls = UrlRewriter { target: target.clone(), proxy_host, upstream_path: None };
                return Some(resource.rewrite_metadata(response, asked.path.path(), &urls).await);
            }
            refusal = Some(response);
        }
        refusal
    }

    async fn relay(
        &self,
        mut head: Parts,
        body: Body,
        route: Route,
        peer: String,
        rejection: Option<String>,
    ) -> Response<Body> {
        let target = &self.upstream.target;
        let none = HeaderMap::new();
        let added_headers = if route.elsewhere.is_some() { &none } else { &self.upstream.headers };
        let mut record = exchange::request_head(&head, added_headers);
        record.peer = peer;
        record.to_endpoint = route.to_endpoint;
        if let Some(url) = &route.elsewhere {
            record.url = url.to_string();
        }
        let mut exchange = Exchange::open(&self.taps, record, &self.upstream.headers);
        let body = ReadAhead::of(body).await;
        let has_credentials = oauth::exchanges_credentials(&head, route.to_endpoint, &body.bytes());
        let body = RequestBody::new(body, exchange.tap_request_body(&head, has_credentials));

        let rewriter = ResponseRewriter::new(target, self.resource.as_ref(), &head, &route);
        hop_by_hop::remove(&mut head.headers);
        let result = match rejection {
            Some(cause) => Err(Failure { status: StatusCode::FORBIDDEN, cause }),
            None => self.send(head, route, &body).await,
        };
        match result {
            Ok(response) => {
                let response = exchange.record_response(response, Responder::Server);
                rewriter.rewrite(response)
            }
            Err(failure) => {
                body.drain().await;
                let response = transport::error_response(failure.status, failure.cause);
                exchange.record_response(response, Responder::Proxy)
            }
        }
    }

    async fn send(
        &self,
        mut head: Parts,
        route: Route,
        body: &RequestBody,
    ) -> Result<Response<Body>, Failure> {
        let target = &self.upstream.target;
        head.version = Version::HTTP_11;
        let body = body.clone().boxed_unsync();
        let response = if let Some(url) = &route.elsewhere {
            head.uri = url.clone();
            for name in [HOST, AUTHORIZATION, COOKIE] {
                head.headers.remove(name);
            }
            self.upstream.pool.send(Request::from_parts(head, body))
        } else {
            let bad_request = |error: hyper::http::Error| Failure {
                status: StatusCode::BAD_REQUEST,
                cause: error.to_string(),
            };
            head.uri = target.uri_for(route.path).map_err(bad_request)?;
            self.upstream.send(Request::from_parts(head, body))
        };
        match response.await {
            Ok(response) => Ok(response.map(BodyExt::boxed_unsync)),
            Err(error) => {
                let problem = if error.is_connect() { "cannot reach" } else { "no answer from" };
                let server = match route.elsewhere {
                    Some(url) => url.host().unwrap_or_default().to_owned(),
                    None => target.to_string(),
                };
                let cause = format!("{problem} {server}: {}", transport::error_chain(&error));
                Err(Failure { status: StatusCode::BAD_GATEWAY, cause })
            }
        }
    }
}
