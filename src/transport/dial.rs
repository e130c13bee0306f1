//! Opens connections to servers, directly or through the user's own proxy.

use super::next_hop::NextHop;
use anyhow::{Context as _, Error, Result, anyhow, bail};
use hyper::Uri;
use hyper::header::HeaderValue;
use hyper::http::uri::Scheme;
use hyper::rt::{Read, ReadBufCursor, Write};
use hyper_rustls::{HttpsConnector, MaybeHttpsStream};
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connected, Connection, HttpConnector};
use hyper_util::client::proxy::matcher::Intercept;
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tower_service::Service;

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// Longer, since a proxy first has to give up on the server.
const TUNNEL_TIMEOUT: Duration = CONNECT_TIMEOUT.saturating_mul(2);

/// It has TLS only if it goes to a proxy whose own URL is `https`.
pub type Socket = MaybeHttpsStream<TokioIo<TcpStream>>;

#[derive(Clone)]
pub struct Dialer {
    tcp: HttpConnector,
    tls: Arc<ClientConfig>,
    next_hop: Arc<NextHop>,
}

impl Dialer {
    pub fn new(tls: ClientConfig) -> Self {
        let mut tcp = HttpConnector::new();
        // TLS is layered on top, so this connector gets `https` URLs too.
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        Self { tcp, tls: Arc::new(tls), next_hop: Arc::new(NextHop::from_environment()) }
    }

    /// For the TLS that a caller lays over a connection.
    pub fn tls(&self) -> ClientConfig {
        ClientConfig::clone(&self.tls)
    }

    /// A stream of bytes to the URL's host and port.
    pub async fn connect(&self, url: Uri) -> Result<Socket> {
        let Some(proxy) = self.next_hop.for_url(&url) else {
            return Ok(MaybeHttpsStream::Http(self.tcp.clone().call(url).await?));
        };
        let tunnel = timeout(TUNNEL_TIMEOUT, self.tunnel(&proxy, url)).await;
        tunnel.unwrap_or_else(|_| Err(anyhow!("it does not answer"))).with_context(|| through(&proxy))
    }

    async fn tunnel(&self, proxy: &Intercept, url: Uri) -> Result<Socket> {
        if speaks_http(proxy) {
            let mut tunnel = Tunnel::new(proxy.uri().clone(), self.connector_for_proxy());
            if let Some(password) = proxy.basic_auth() {
                tunnel = tunnel.with_auth(password.clone());
            }
            return Ok(tunnel.call(url).await?);
        }
        let socks = SocksV5::new(proxy.uri().clone(), self.tcp.clone());
        let mut socks = match proxy.uri().scheme_str() {
            Some("socks5") => socks.local_dns(true),
            Some("socks5h") => socks,
            _ => bail!("SOCKS 4 is not supported"),
        };
        if let Some((user, password)) = proxy.raw_auth() {
            socks = socks.with_auth(user.to_owned(), password.to_owned());
        }
        Ok(MaybeHttpsStream::Http(socks.call(url).await?))
    }

    fn connector_for_proxy(&self) -> HttpsConnector<HttpConnector> {
        HttpsConnector::from((self.tcp.clone(), Arc::clone(&self.tls)))
    }

    /// The proxy that takes requests for this URL as they are. Few open a tunnel for plain HTTP.
    fn relay_for(&self, url: &Uri) -> Option<Intercept> {
        if url.scheme() != Some(&Scheme::HTTP) {
            return None;
        }
        self.next_hop.for_url(url).filter(speaks_http)
    }

    /// The `Proxy-Authorization` that a request for this URL must carry.
    pub(super) fn relay_password(&self, url: &Uri) -> Option<HeaderValue> {
        self.relay_for(url)?.basic_auth().cloned()
    }

    async fn link_to(self, url: Uri) -> Result<Link> {
        let Some(relay) = self.relay_for(&url) else {
            return Ok(Link { socket: self.connect(url).await?, is_relayed: false });
        };
        let socket = self.connector_for_proxy().call(relay.uri().clone()).await;
        let socket = socket.map_err(Error::from_boxed).with_context(|| through(&relay))?;
        Ok(Link { socket, is_relayed: true })
    }
}

fn speaks_http(proxy: &Intercept) -> bool {
    matches!(proxy.uri().scheme_str(), Some("http" | "https"))
}

fn through(proxy: &Intercept) -> String {
    format!("through the proxy {}", proxy.uri().to_string().trim_end_matches('/'))
}

/// How hyper's pool asks for a connection.
impl Service<Uri> for Dialer {
    type Response = Link;
    type Error = Error;
    type Future = Pin<Box<dyn Future<Output = Result<Link>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, url: Uri) -> Self::Future {
        Box::pin(self.clone().link_to(url))
    }
}

/// A socket that tells hyper whether requests on it need their whole URL.
pub struct Link {
    socket: Socket,
    is_relayed: bool,
}

impl Connection for Link {
    fn connected(&self) -> Connected {
        Connected::new().proxy(self.is_relayed)
    }
}

impl Read for Link {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: ReadBufCursor<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_read(context, buffer)
    }
}

impl Write for Link {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write_vectored(context, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.socket.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}
