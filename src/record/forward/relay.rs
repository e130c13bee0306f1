//! Passes requests on, and records those that belong to a server.
//!
//! Each connection of the client has one to the server, in the same version of HTTP. So headers pass as
//! they are, and when either connection ends, the other does.

use super::context::Context;
use crate::record::http::body::{ReadAhead, RequestBody};
use crate::record::http::exchange::Responder;
use crate::record::http::hop_by_hop;
use crate::traffic::{Address, Origin};
use crate::transport::{self, Body};
use anyhow::{Error, Result};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::client::conn::{http1, http2};
use hyper::header::{CONNECTION, HeaderMap, HeaderValue, UPGRADE};
use hyper::service::service_fn;
use hyper::upgrade::OnUpgrade;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::Mutex;
use tokio::task::JoinHandle;

/// hyper's own limits are lower than those of many servers and clients.
pub const HEADER_COUNT_LIMIT: usize = 2000;
const HEADER_SIZE_LIMIT: u32 = 1 << 20;

/// The way to a server.
pub enum Line {
    Http1(Mutex<http1::SendRequest<Body>>),
    Http2(http2::SendRequest<Body>),
    /// Any connection to the host in the request's URL.
    Pool,
    /// There is none, for this reason.
    Dead(String),
}

/// A connection to a server.
pub struct Server {
    line: Line,
    /// Ends when the connection does.
    task: Option<JoinHandle<hyper::Result<()>>>,
}

impl Server {
    pub fn unreachable(cause: String) -> Self {
        Self { line: Line::Dead(cause), task: None }
    }

    pub async fn connect(
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        is_http2: bool,
    ) -> Self {
        let connected = Self::try_connect(stream, is_http2).await;
        connected.unwrap_or_else(|error| Self::unreachable(format!("cannot reach the server: {error:#}")))
    }

    async fn try_connect(
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        is_http2: bool,
    ) -> Result<Self> {
        if is_http2 {
            let mut builder = http2::Builder::new(TokioExecutor::new());
            builder.max_header_list_size(HEADER_SIZE_LIMIT);
            let (sender, connection) = builder.handshake(TokioIo::new(stream)).await?;
            return Ok(Self { line: Line::Http2(sender), task: Some(tokio::spawn(connection)) });
        }
        let mut builder = http1::Builder::new();
        builder.preserve_header_case(true).max_headers(HEADER_COUNT_LIMIT);
        let (sender, connection) = builder.handshake(TokioIo::new(stream)).await?;
        Ok(Self {
            line: Line::Http1(Mutex::new(sender)),
            task: Some(tokio::spawn(connection.with_upgrades())),
        })
    }
}

#[derive(PartialEq, Eq)]
pub enum Ending {
    ClientLeft,
    ServerLeft,
}

/// Serves one connection of the client, until that or the server's ends.
pub async fn serve(
    context: &Arc<Context>,
    client: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    origin: Origin,
    peer: SocketAddr,
    server: Server,
) -> Ending {
    let line = Arc::new(server.line);
    let may_be_upgraded = Arc::new(AtomicBool::new(false));
    let service = service_fn(|request: Request<Incoming>| {
        may_be_upgraded.store(request.headers().contains_key(UPGRADE), Ordering::Relaxed);
        let context = Arc::clone(context);
        let line = Arc::clone(&line);
        let address = Address::on(origin.clone(), request.uri());
        async move { forward(&context, request, address, peer, &line).await }
    });
    let mut builder = auto::Builder::new(TokioExecutor::new());
    builder.http1().auto_date_header(false).preserve_header_case(true).header_read_timeout(None);
    builder.http1().max_headers(HEADER_COUNT_LIMIT);
    builder
        .http2()
        .auto_date_header(false)
        .max_concurrent_streams(None)
        .max_header_list_size(HEADER_SIZE_LIMIT);
    let mut connection = pin!(builder.serve_connection_with_upgrades(TokioIo::new(client), service));

    if let Some(task) = server.task {
        tokio::select! {
            _ = connection.as_mut() => return Ending::ClientLeft,
            _ = task => {}
        }
        // An upgrade ends the server's task too, and its 101 must not say `Connection: close`.
        if !may_be_upgraded.load(Ordering::Relaxed) {
            connection.as_mut().graceful_shutdown();
        }
        let _ = connection.await;
        return Ending::ServerLeft;
    }
    let _ = connection.await;
    Ending::ClientLeft
}

/// An error drops the client's connection or stream, as the server has done with ours.
pub async fn forward(
    context: &Arc<Context>,
    mut request: Request<Incoming>,
    address: Address,
    peer: SocketAddr,
    line: &Line,
) -> Result<Response<Body>> {
    let client_upgrade = request.headers().contains_key(UPGRADE).then(|| hyper::upgrade::on(&mut request));
    let request = request.map(BodyExt::boxed_unsync);
    // A tunnel is opened only for a watched host.
    let mut response = if !matches!(line, Line::Pool) || context.sessions.watches(&address.origin) {
        send_watched(context, request, address, peer, line).await?
    } else {
        send(context, request, line).await.or_else(Failure::into_response)?
    };
    if response.status() == StatusCode::SWITCHING_PROTOCOLS
        && let Some(client_upgrade) = client_upgrade
    {
        tokio::spawn(join_upgraded(client_upgrade, hyper::upgrade::on(&mut response)));
    }
    Ok(response)
}

async fn send_watched(
    context: &Arc<Context>,
    request: Request<Body>,
    address: Address,
    peer: SocketAddr,
    line: &Line,
) -> Result<Response<Body>> {
    let (head, body) = request.into_parts();
    let body = ReadAhead::of(body).await;
    let is_web_socket =
        head.headers.get(UPGRADE).is_some_and(|name| name.as_bytes().eq_ignore_ascii_case(b"websocket"));
    let opened =
        if is_web_socket { None } else { context.sessions.open(&head, &body.bytes(), &address, peer) };
    {
        let mut log = context.log();
        let host = log.host(&address.origin.host, address.origin.port);
        host.note_request();
        match &opened {
            Some(_) => host.recorded += 1,
            None if is_web_socket => host.web_sockets += 1,
            None => host.unrecorded += 1,
        }
    }
    let Some((place, mut exchange)) = opened else {
        let request = Request::from_parts(head, body.boxed_unsync());
        return send(context, request, line).await.or_else(Failure::into_response);
    };

    let body = RequestBody::new(body, exchange.tap_request_body(&head, place.role.has_credentials()));
    let method = head.method.clone();
    match send(context, Request::from_parts(head, body.clone().boxed_unsync()), line).await {
        Ok(response) => {
            let response = exchange.record_response(response, Responder::Server);
            Ok(context.sessions.learn_from(response, &method, place, address))
        }
        Err(failure) => {
            body.drain().await;
            match failure.into_response() {
                Ok(response) => Ok(exchange.record_response(response, Responder::Proxy)),
                Err(error) => {
                    exchange.record_failure(transport::error_chain(error.as_ref()));
                    Err(error)
                }
            }
        }
    }
}

enum Failure {
    Unreachable(String),
    /// The server took the connection, and then gave no response.
    Dropped(Error),
}

impl Failure {
    fn into_response(self) -> Result<Response<Body>> {
        match self {
            Self::Unreachable(cause) => {
                let mut response = transport::error_response(StatusCode::BAD_GATEWAY, cause);
                // On a new connection, the server is dialled again.
                response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
                Ok(response)
            }
            Self::Dropped(error) => Err(error),
        }
    }
}

impl From<hyper::Error> for Failure {
    fn from(error: hyper::Error) -> Self {
        Self::Dropped(error.into())
    }
}

async fn send(context: &Context, request: Request<Body>, line: &Line) -> Result<Response<Body>, Failure> {
    let response = match line {
        Line::Http1(sender) => {
            let mut sender = sender.lock().await;
            sender.ready().await?;
            sender.send_request(request).await?
        }
        Line::Http2(sender) => sender.clone().send_request(request).await?,
        Line::Pool => send_on_pool(context, request).await?,
        Line::Dead(cause) => return Err(Failure::Unreachable(cause.clone())),
    };
    Ok(response.map(BodyExt::boxed_unsync))
}

async fn send_on_pool(context: &Context, mut request: Request<Body>) -> Result<Response<Incoming>, Failure> {
    let host = request.uri().authority().map(ToString::to_string).unwrap_or_default();
    remove_hop_by_hop(request.headers_mut());
    match context.pool.send(request).await {
        Ok(mut response) => {
            remove_hop_by_hop(response.headers_mut());
            Ok(response)
        }
        Err(error) if error.is_connect() => {
            Err(Failure::Unreachable(format!("cannot reach {host}: {}", transport::error_chain(&error))))
        }
        Err(error) => Err(Failure::Dropped(error.into())),
    }
}

/// An upgrade concerns both connections.
fn remove_hop_by_hop(headers: &mut HeaderMap) {
    let upgrade = headers.get(UPGRADE).cloned();
    hop_by_hop::remove(headers);
    if let Some(upgrade) = upgrade {
        headers.insert(UPGRADE, upgrade);
        headers.insert(CONNECTION, HeaderValue::from_static("Upgrade"));
    }
}

async fn join_upgraded(client: OnUpgrade, server: OnUpgrade) -> Result<()> {
    let mut client = TokioIo::new(client.await?);
    let mut server = TokioIo::new(server.await?);
    tokio::io::copy_bidirectional(&mut client, &mut server).await?;
    Ok(())
}
