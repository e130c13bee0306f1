//! The mock over streamable HTTP, without sessions.

use super::action::{self, Action};
use super::fault;
use super::server::Mock;
use super::state::Sink;
use crate::json::JsonBuf;
use crate::protocol::message;
use crate::protocol::{EVENT_STREAM, JSON, Revision};
use crate::transport::guard::Guard;
use crate::transport::listen::{Connection, Listeners};
use crate::transport::{self, Body, BodyError};
use bytes::Bytes;
use http_body_util::{BodyExt, Limited};
use hyper::body::{Frame, Incoming};
use hyper::{Method, Request, Response, StatusCode};
use mcpcap::MESSAGE_LIMIT;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::thread;
use tokio::sync::mpsc;

/// Serves until a signal comes.
pub async fn serve(mock: Mock, listeners: Listeners, guard: Guard) {
    let mock = Arc::new(mock);
    let guard = Arc::new(guard);
    let handler =
        move |request, connection| handle(Arc::clone(&mock), Arc::clone(&guard), request, connection);
    listeners.serve(handler).await;
}

async fn handle(
    mock: Arc<Mock>,
    guard: Arc<Guard>,
    request: Request<Incoming>,
    connection: Connection,
) -> Response<Body> {
    if let Some(objection) = guard.rejection_reason(request.headers(), connection.local.ip()) {
        return transport::error_response(StatusCode::FORBIDDEN, objection);
    }
    if request.uri().path().starts_with("/.well-known/") {
        return transport::error_response(StatusCode::NOT_FOUND, "the mock needs no sign-in");
    }
    let is_modern =
        request.headers().get("mcp-protocol-version").is_some_and(|it| it == Revision::Jul2026.name());
    match *request.method() {
        Method::POST => match Limited::new(request.into_body(), MESSAGE_LIMIT).collect().await {
            Ok(body) => handle_post(&mock, &body.to_bytes()),
            Err(error) => transport::error_response(StatusCode::BAD_REQUEST, error),
        },
        Method::GET if !is_modern => {
            let (sink, response) = event_stream();
            mock.state.lock().set_default_sink(sink);
            response
        }
        _ => transport::error_response(StatusCode::METHOD_NOT_ALLOWED, "the mock takes POST"),
    }
}

fn handle_post(mock: &Arc<Mock>, body: &[u8]) -> Response<Body> {
    let messages = message::all_in(body);
    if messages.is_empty() {
        return json_response(StatusCode::BAD_REQUEST, &action::parse_error());
    }
    let has_request = messages.iter().any(is_request);
    let is_single = messages.len() == 1;

    let (sink, stream) = event_stream();
    for message in messages {
        match mock.receive(message) {
            Action::Ignore => {}
            Action::Crash => fault::crash(),
            Action::Reject { status, error } if is_single => return json_response(status, &error),
            Action::Reject { error, .. } => sink.send(&error),
            Action::Run(job) => {
                let mock = Arc::clone(mock);
                let sink = sink.clone();
                thread::spawn(move || mock.run(job, sink));
            }
        }
    }
    if has_request { stream } else { accepted() }
}

fn is_request(message: &JsonBuf) -> bool {
    message.json().get("method").is_some() && message.json().get("id").is_some()
}

fn json_response(status: StatusCode, message: &JsonBuf) -> Response<Body> {
    let body = transport::full_body(message.json().text().to_owned());
    transport::reply(status, JSON, body)
}

fn accepted() -> Response<Body> {
    let mut response = Response::new(transport::full_body(Bytes::new()));
    *response.status_mut() = StatusCode::ACCEPTED;
    response
}

/// A response of server-sent events, and the sink that feeds it.
fn event_stream() -> (Sink, Response<Body>) {
    let (sender, receiver) = mpsc::unbounded_channel();
    let sink = Sink::new(move |line| {
        let event = format!("event: message\ndata: {line}\n\n");
        // The client may have disconnected.
        let _ = sender.send(Bytes::from(event));
    });
    let body = ChannelBody(receiver).boxed_unsync();
    (sink, transport::reply(StatusCode::OK, EVENT_STREAM, body))
}

struct ChannelBody(mpsc::UnboundedReceiver<Bytes>);

impl hyper::body::Body for ChannelBody {
    type Data = Bytes;
    type Error = BodyError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BodyError>>> {
        let bytes = ready!(self.0.poll_recv(context));
        Poll::Ready(bytes.map(|bytes| Ok(Frame::data(bytes))))
    }
}
