//! Passes requests on, and records those that belong to a server.
//!
//! Each connection of the client has one to the server, in the same version of HTTP. So headers pass as
//! they are, and when either connection ends, the other does.

use super::context::Context;
use super::upstream::{Connection, HEADER_COUNT_LIMIT, HEADER_SIZE_LIMIT, Upstream};
use crate::record::http::body::{ReadAhead, RequestBody};
use crate::record::http::exchange::Responder;
use crate::traffic::{Address, Origin};
use crate::transport::{self, Body};
use anyhow::Result;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::header::UPGRADE;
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

#[derive(PartialEq, Eq)]
pub enum Ending {
    /// The client left without a request.
    Unused,
    Other,
}

/// Serves one connection of the client, until that or the server's ends.
pub async fn serve(
    context: &Arc<Context>,
    client: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    origin: Origin,
    peer: SocketAddr,
    server: Connection,
) -> Ending {
    let upstream = Arc::new(server.upstream);
    let may_be_upgraded = AtomicBool::new(false);
    let was_used = AtomicBool::new(false);
    let service = service_fn(|request: Request<Incoming>| {
        was_used.store(true, Ordering::Relaxed);
        may_be_upgraded.store(request.headers().contains_key(UPGRADE), Ordering::Relaxed);
        let context = Arc::clone(context);
        let upstream = Arc::clone(&upstream);
        let address = Address::on(origin.clone(), request.uri());
        async move { forward(&context, request, address, peer, &upstream).await }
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

    let server_left = async {
        match server.task {
            Some(task) => drop(task.await),
            None => std::future::pending().await,
        }
    };
    tokio::select! {
        _ = connection.as_mut() => {
            return if was_used.load(Ordering::Relaxed) { Ending::Other } else { Ending::Unused };
        }
        () = server_left => {}
    }
    // An upgrade ends the server's task too, and its 101 must not say `Connection: close`.
    if !may_be_upgraded.load(Ordering::Relaxed) {
        connection.as_mut().graceful_shutdown();
    }
    let _ = connection.await;
    Ending::Other
}

/// An error drops the client's connection or stream. A 502 would not do, since clients retry after a fault of
/// the network, and give up after a status.
pub async fn forward(
    context: &Arc<Context>,
    mut request: Request<Incoming>,
    address: Address,
    peer: SocketAddr,
    upstream: &Upstream,
) -> Result<Response<Body>> {
    let client_upgrade = request.headers().contains_key(UPGRADE).then(|| hyper::upgrade::on(&mut request));
    let request = request.map(BodyExt::boxed_unsync);
    let mut response = if context.sessions.watches(&address.origin) {
        send_watched(context, request, address, peer, upstream).await?
    } else {
        context.log().unread.insert(address.origin.clone());
        upstream.send(request, &address, &context.pool).await?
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
    upstream: &Upstream,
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
    let Some((assigned, mut exchange)) = opened else {
        let request = Request::from_parts(head, body.boxed_unsync());
        return upstream.send(request, &address, &context.pool).await;
    };

    let body = RequestBody::new(body, exchange.tap_request_body(&head, assigned.has_credentials));
    let request = Request::from_parts(head, body.clone().boxed_unsync());
    match upstream.send(request, &address, &context.pool).await {
        Ok(response) => {
            let response = exchange.record_response(response, Responder::Server);
            Ok(context.sessions.learn_from(response, assigned, address))
        }
        Err(error) => {
            body.drain().await;
            exchange.record_failure(transport::error_chain(error.as_ref()));
            Err(error)
        }
    }
}

async fn join_upgraded(client: OnUpgrade, server: OnUpgrade) -> Result<()> {
    let mut client = TokioIo::new(client.await?);
    let mut server = TokioIo::new(server.await?);
    tokio::io::copy_bidirectional(&mut client, &mut server).await?;
    Ok(())
}
