//! The reverse proxy. Bodies stream through, and each is shown to a tap on its way.

mod body;
mod endpoint;
mod exchange;
mod hop_by_hop;
mod rewrite;
mod route;
mod urls;

use super::tap::Taps;
use super::{Recorder, Recording, label};
use crate::transport::client::Upstream;
use crate::transport::guard::Guard;
use crate::transport::listen::{Connection, Listeners};
use crate::transport::{self, Body};
use body::RequestBody;
use exchange::Exchange;
use http_body_util::BodyExt;
use hyper::{Request, Response, StatusCode, Version};
use mcpcap::{Start, Traits, Transport};
use rewrite::Return;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub struct Proxy {
    upstream: Upstream,
    taps: Taps,
    /// Whether OAuth metadata is made to name the proxy as its resource.
    rewrites_resource: bool,
    /// Whether the latest client dialled the bare root, and not the target's path.
    root_was_dialled: AtomicBool,
}

/// Runs until a signal comes. `runtime` ends with it, and closes the streams that are still open.
pub fn run(
    runtime: tokio::runtime::Runtime,
    listeners: Listeners,
    guard: Guard,
    (proxy, recorder): (Proxy, Recorder),
) {
    let shared = Arc::new((proxy, guard));
    let signal = runtime.block_on(listeners.serve(move |request, connection: Connection| {
        let shared = Arc::clone(&shared);
        async move {
            let objection = shared.1.objection(request.headers(), connection.local.ip());
            let request = request.map(BodyExt::boxed_unsync);
            shared.0.forward(request, connection.peer.to_string(), objection).await
        }
    }));
    recorder.event(mcpcap::Body::Signal(signal));
    recorder.stop_streams();
    drop(runtime);
    recorder.finish();
}

impl Proxy {
    pub fn start(
        upstream: Upstream,
        recording: Recording,
        traits: Traits,
        rewrites_resource: bool,
    ) -> (Self, Recorder) {
        let mut start = Start::default();
        (start.transport, start.traits) = (Transport::Http, traits);
        (start.target, start.label) = (Some(upstream.target.to_string()), label::of_url(&upstream.target));
        let recorder = Recorder::start(recording, || start);
        (
            Self { upstream, taps: recorder.taps(), rewrites_resource, root_was_dialled: false.into() },
            recorder,
        )
    }

    /// Records a request and its answer. With an `objection` the server never sees it.
    pub async fn forward(
        &self,
        request: Request<Body>,
        peer: String,
        objection: Option<String>,
    ) -> Response<Body> {
        let (mut head, body) = request.into_parts();
        let route = route::route(&self.upstream.target, &head.uri);
        if route.to_endpoint {
            self.root_was_dialled.store(head.uri.path() == "/", Ordering::Relaxed);
        }
        let mut exchange = Exchange::open(&self.taps, &head, peer, route.to_endpoint, &self.upstream.headers);
        let body = RequestBody::begin(body, |beginning| exchange.tap_request(&head, beginning)).await;

        let way_back = Return::of(self, &head, route.path.clone());
        hop_by_hop::remove_hop_by_hop(&mut head.headers);
        way_back.prepare(&mut head.headers);
        head.version = Version::HTTP_11;
        let (status, cause) = match (objection, self.upstream.target.uri_for(route.path)) {
            (Some(objection), _) => (StatusCode::FORBIDDEN, objection),
            (None, Err(error)) => (StatusCode::BAD_REQUEST, error.to_string()),
            (None, Ok(uri)) => {
                head.uri = uri;
                match self.upstream.send(Request::from_parts(head, body.clone().boxed_unsync())).await {
                    Ok(response) => {
                        let response = response.map(BodyExt::boxed_unsync);
                        return way_back.pass(exchange.answer(response, false)).await;
                    }
                    Err(error) => {
                        let what = if error.is_connect() { "cannot reach" } else { "no answer from" };
                        (
                            StatusCode::BAD_GATEWAY,
                            format!("{what} {}: {}", self.upstream.target, transport::explain(&error)),
                        )
                    }
                }
            }
        };
        body.record_the_rest().await;
        exchange.answer(transport::refusal(status, cause), true)
    }
}
