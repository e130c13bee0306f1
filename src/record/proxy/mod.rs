//! The reverse proxy. Bodies stream through it, and each passes a tap on its way.

mod endpoint;
mod oauth;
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
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::http::request::Parts;
use hyper::http::uri::PathAndQuery;
use hyper::{Request, Response, StatusCode, Version};
use mcpcap::{Start, Traits, Transport};
use oauth::ResourceRewriter;
use rewrite::ResponseRewriter;
use route::Route;
use std::sync::Arc;
use tokio::runtime::Runtime;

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
        start.target = Some(upstream.target.to_string());
        start.label = label::of_url(&upstream.target);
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
        let (mut head, body) = request.into_parts();
        let target = &self.upstream.target;
        let route = Route::new(target, &head.uri);
        if route.to_endpoint
            && let Some(resource) = &self.resource
        {
            resource.note_endpoint_path(head.uri.path());
        }
        let mut record = exchange::request_head(&head, &self.upstream.headers);
        record.peer = peer;
        record.to_endpoint = route.to_endpoint;
        let mut exchange = Exchange::open(&self.taps, record, &self.upstream.headers);
        let body = ReadAhead::of(body).await;
        let has_credentials = oauth::exchanges_credentials(&head, route.to_endpoint, &body.bytes());
        let body = RequestBody::new(body, exchange.tap_request_body(&head, has_credentials));

        let rewriter = ResponseRewriter::new(target, self.resource.as_ref(), &head, &route);
        hop_by_hop::remove(&mut head.headers);
        rewriter.prepare_request(&mut head.headers);
        let result = match rejection {
            Some(cause) => Err(Failure { status: StatusCode::FORBIDDEN, cause }),
            None => self.send(head, route.path, &body).await,
        };
        match result {
            Ok(response) => {
                let response = exchange.record_response(response, Responder::Server);
                rewriter.rewrite(response).await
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
        path: PathAndQuery,
        body: &RequestBody,
    ) -> Result<Response<Body>, Failure> {
        let target = &self.upstream.target;
        head.version = Version::HTTP_11;
        head.uri = match target.uri_for(path) {
            Ok(uri) => uri,
            Err(error) => return Err(Failure { status: StatusCode::BAD_REQUEST, cause: error.to_string() }),
        };
        let request = Request::from_parts(head, body.clone().boxed_unsync());
        match self.upstream.send(request).await {
            Ok(response) => Ok(response.map(BodyExt::boxed_unsync)),
            Err(error) => {
                let problem = if error.is_connect() { "cannot reach" } else { "no answer from" };
                let cause = format!("{problem} {target}: {}", transport::error_chain(&error));
                Err(Failure { status: StatusCode::BAD_GATEWAY, cause })
            }
        }
    }
}
