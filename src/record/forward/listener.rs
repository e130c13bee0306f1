//! Where the client connects. It lets in only those who know this run's password.

use super::context::Context;
use super::relay;
use super::tunnel;
use super::upstream::{HEADER_COUNT_LIMIT, Upstream};
use crate::traffic::Address;
use crate::transport::{self, Body, listen};
use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use hyper::body::Incoming;
use hyper::header::{HeaderMap, HeaderValue, PROXY_AUTHENTICATE, PROXY_AUTHORIZATION};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use ring::digest::{SHA256, digest};
use std::net::SocketAddr;
use std::sync::Arc;
use tokio::net::{TcpListener, TcpStream};

const USER: &str = "mcpsnoop";

pub struct Listener {
    socket: TcpListener,
    /// `USER:PASSWORD`.
    credentials: String,
}

impl Listener {
    pub fn new(socket: TcpListener) -> Result<Self> {
        let mut random = [0; 18];
        getrandom::fill(&mut random)?;
        Ok(Self { socket, credentials: format!("{USER}:{}", BASE64_URL_SAFE_NO_PAD.encode(random)) })
    }

    pub fn url(&self) -> Result<String> {
        Ok(format!("http://{}@{}", self.credentials, self.socket.local_addr()?))
    }

    pub async fn serve(self, context: Arc<Context>) {
        let this = Arc::new(self);
        loop {
            let (stream, peer) = listen::accept(&this.socket).await;
            tokio::spawn(Arc::clone(&this).serve_connection(Arc::clone(&context), stream, peer));
        }
    }

    async fn serve_connection(
        self: Arc<Self>,
        context: Arc<Context>,
        stream: TcpStream,
        peer: SocketAddr,
    ) -> Result<()> {
        stream.set_nodelay(true)?;
        let service = service_fn(|request| self.answer(&context, request, peer));
        let mut builder = http1::Builder::new();
        builder.auto_date_header(false).preserve_header_case(true).header_read_timeout(None);
        builder.max_headers(HEADER_COUNT_LIMIT);
        builder.serve_connection(TokioIo::new(stream), service).with_upgrades().await?;
        Ok(())
    }

    async fn answer(
        &self,
        context: &Arc<Context>,
        request: Request<Incoming>,
        peer: SocketAddr,
    ) -> Result<Response<Body>> {
        if !self.has_password(&request) {
            context.log().turned_away += 1;
            let cause = "this proxy serves one `mcpsnoop run`, whose password is in HTTPS_PROXY";
            let mut response = transport::error_response(StatusCode::PROXY_AUTHENTICATION_REQUIRED, cause);
            let challenge = HeaderValue::from_static("Basic realm=\"mcpsnoop\"");
            response.headers_mut().insert(PROXY_AUTHENTICATE, challenge);
            return Ok(response);
        }
        context.log().admitted += 1;
        if request.method() == Method::CONNECT {
            return Ok(tunnel::open(context, request, peer).await);
        }
        let Some(address) = Address::of_uri(request.uri()) else {
            return Ok(transport::error_response(StatusCode::BAD_REQUEST, "a proxy needs the whole URL"));
        };
        relay::forward(context, request, address, peer, &Upstream::Pool).await
    }

    fn has_password(&self, request: &Request<Incoming>) -> bool {
        let Some(given) = credentials_in(request.headers()) else { return false };
        // The time that it takes to compare two hashes tells nothing about the password.
        digest(&SHA256, &given).as_ref() == digest(&SHA256, self.credentials.as_bytes()).as_ref()
    }
}

/// The `USER:PASSWORD` that a request has for its proxy.
pub fn credentials_in(headers: &HeaderMap) -> Option<Vec<u8>> {
    let value = headers.get(PROXY_AUTHORIZATION)?.to_str().ok()?;
    let (_, encoded) = value.split_once(' ')?;
    BASE64_STANDARD.decode(encoded.trim()).ok()
}
