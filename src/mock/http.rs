//! The mock over streamable HTTP, without sessions.

use super::{Mock, Outlet, Reception};
use crate::json::JsonBuf;
use crate::protocol::message;
use crate::transport::guard::Guard;
use crate::transport::listen::{Connection, Listeners};
use crate::transport::{self, Body, BodyError};
use bytes::Bytes;
use http_body_util::{BodyExt, Limited};
use hyper::body::{Frame, Incoming};
use hyper::{Method, Request, Response, StatusCode};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use tokio::sync::mpsc;

struct Events(mpsc::UnboundedReceiver<Bytes>);

impl hyper::body::Body for Events {
    type Data = Bytes;
    type Error = BodyError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BodyError>>> {
        self.0.poll_recv(context).map(|event| event.map(|event| Ok(Frame::data(event))))
    }
}

fn event_stream() -> (Outlet, Response<Body>) {
    let (sender, events) = mpsc::unbounded_channel();
    let outlet = move |message: &JsonBuf| {
        _ = sender.send(format!("event: message\ndata: {}\n\n", message.json().compact()).into())
    };
    (
        Arc::new(outlet),
        transport::reply(StatusCode::OK, transport::EVENT_STREAM, Events(events).boxed_unsync()),
    )
}

fn json(status: u16, message: &JsonBuf) -> Response<Body> {
    transport::reply(
        StatusCode::from_u16(status).unwrap_or_default(),
        transport::JSON,
        transport::whole(message.json().text().to_owned()),
    )
}

/// Until a signal comes.
pub async fn serve(mock: Mock, listeners: Listeners, guard: Guard) {
    let (mock, guard) = (Arc::new(mock), Arc::new(guard));
    listeners
        .serve(move |request, connection| answer(Arc::clone(&mock), Arc::clone(&guard), request, connection))
        .await;
}

async fn answer(
    mock: Arc<Mock>,
    guard: Arc<Guard>,
    request: Request<Incoming>,
    connection: Connection,
) -> Response<Body> {
    if let Some(objection) = guard.objection(request.headers(), connection.local.ip()) {
        return transport::refusal(StatusCode::FORBIDDEN, objection);
    }
    match *request.method() {
        _ if request.uri().path().starts_with("/.well-known/") => {
            transport::refusal(StatusCode::NOT_FOUND, "the mock needs no sign-in")
        }
        Method::POST => match Limited::new(request.into_body(), mcpcap::MESSAGE_LIMIT).collect().await {
            Ok(body) => post(&mock, message::all_in(&body.to_bytes())),
            Err(error) => transport::refusal(StatusCode::BAD_REQUEST, error),
        },
        Method::GET if !mock.is_modern() => {
            let ((outlet, response), mut state) = (event_stream(), mock.state());
            state.backlog.drain(..).for_each(|message| outlet(&message));
            state.standing = Some(outlet);
            response
        }
        _ => transport::refusal(StatusCode::METHOD_NOT_ALLOWED, "the mock takes POST"),
    }
}

fn post(mock: &Arc<Mock>, messages: Vec<JsonBuf>) -> Response<Body> {
    if messages.is_empty() {
        return json(400, &super::unreadable());
    }
    let has_request =
        messages.iter().any(|message| message.json().get("method").and(message.json().get("id")).is_some());
    let ((outlet, mut response), is_alone) = (event_stream(), messages.len() == 1);
    for message in messages {
        match mock.receive(message) {
            Reception::Refused(status, error) if is_alone => return json(status, &error),
            Reception::Refused(_, error) => outlet(&error),
            Reception::Accepted(Some(performance)) => {
                let (mock, outlet) = (Arc::clone(mock), Arc::clone(&outlet));
                std::thread::spawn(move || mock.perform(performance, outlet));
            }
            Reception::Accepted(None) => {}
        }
    }
    if !has_request {
        response = Response::new(transport::whole(Bytes::new()));
        *response.status_mut() = StatusCode::ACCEPTED;
    }
    response
}
