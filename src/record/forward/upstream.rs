//! The way from the proxy to a server.

use crate::record::http::hop_by_hop;
use crate::traffic::Address;
use crate::transport::Body;
use crate::transport::client::Pool;
use anyhow::{Error, Result};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::client::conn::{http1, http2};
use hyper::header::{CONNECTION, HeaderMap, HeaderValue, UPGRADE};
use hyper::{Request, Response, Version};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::Mutex;
use tokio::task::JoinHandle;

/// hyper's own limits are lower than those of many servers and clients.
pub const HEADER_COUNT_LIMIT: usize = 2000;
pub const HEADER_SIZE_LIMIT: u32 = 1 << 20;

#[derive(Default)]
pub enum Upstream {
    Http1(Mutex<http1::SendRequest<Body>>),
    Http2(http2::SendRequest<Body>),
    /// Any connection to the request's host.
    #[default]
    Pool,
}

/// A connection to a server. By default there is none, and each request tries the pool.
#[derive(Default)]
pub struct Connection {
    pub upstream: Upstream,
    /// Ends when the connection does.
    pub task: Option<JoinHandle<hyper::Result<()>>>,
}

impl Connection {
    pub async fn over(
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        is_http2: bool,
    ) -> Result<Self> {
        if is_http2 {
            let mut builder = http2::Builder::new(TokioExecutor::new());
            builder.max_header_list_size(HEADER_SIZE_LIMIT);
            let (sender, connection) = builder.handshake(TokioIo::new(stream)).await?;
            return Ok(Self { upstream: Upstream::Http2(sender), task: Some(tokio::spawn(connection)) });
        }
        let mut builder = http1::Builder::new();
        builder.preserve_header_case(true).max_headers(HEADER_COUNT_LIMIT);
        let (sender, connection) = builder.handshake(TokioIo::new(stream)).await?;
        let task = tokio::spawn(connection.with_upgrades());
        Ok(Self { upstream: Upstream::Http1(Mutex::new(sender)), task: Some(task) })
    }
}

impl Upstream {
    pub async fn send(
        &self,
        request: Request<Body>,
        address: &Address,
        pool: &Pool,
    ) -> Result<Response<Body>> {
        let response = match self {
            Self::Http1(sender) => {
                let mut sender = sender.lock().await;
                sender.ready().await?;
                sender.send_request(request).await?
            }
            Self::Http2(sender) => match sender.clone().try_send_request(request).await {
                Ok(response) => response,
                // The server has sent GOAWAY, which shows only now. The client would have connected again.
                Err(mut error) => match error.take_message() {
                    Some(unsent) => send_on_pool(pool, unsent, address).await?,
                    None => return Err(error.into_error().into()),
                },
            },
            Self::Pool => send_on_pool(pool, request, address).await?,
        };
        Ok(response.map(BodyExt::boxed_unsync))
    }
}

async fn send_on_pool(
    pool: &Pool,
    mut request: Request<Body>,
    address: &Address,
) -> Result<Response<Incoming>> {
    if request.uri().scheme().is_none() {
        *request.uri_mut() = address.to_string().parse()?;
    }
    // The pool speaks whichever version the server chooses.
    if request.version() == Version::HTTP_2 {
        *request.version_mut() = Version::HTTP_11;
    }
    remove_hop_by_hop(request.headers_mut());
    match pool.send(request).await {
        Ok(mut response) => {
            remove_hop_by_hop(response.headers_mut());
            Ok(response)
        }
        Err(error) if error.is_connect() => {
            Err(Error::new(error).context(format!("cannot reach {}", address.origin.authority())))
        }
        Err(error) => Err(error.into()),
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
