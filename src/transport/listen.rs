//! Accepting clients, on loopback unless an address says otherwise.

use super::Body;
use anyhow::{Context, Result, bail};
use hyper::body::Incoming;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use std::convert::Infallible;
use std::io::ErrorKind;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::time::Duration;
use tokio::net::{TcpListener, TcpSocket};

const BACKLOG: u32 = 4096;

#[derive(Clone, Copy)]
pub struct Connection {
    pub peer: SocketAddr,
    pub local: SocketAddr,
}

pub struct Listeners {
    sockets: Vec<TcpListener>,
    /// Where a client on this machine finds them.
    pub origin: String,
    pub is_public: bool,
    interruption: Interruption,
}

fn bind_one(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Windows the option would let two programs share the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

impl Listeners {
    /// `address` is `PORT`, `:PORT` or `HOST:PORT`.
    pub fn bind(address: &str) -> Result<Self> {
        let (host, port) = address.rsplit_once(':').unwrap_or(("", address));
        let mut port: u16 =
            port.parse().ok().with_context(|| format!("--listen takes :PORT or HOST:PORT, not {address}"))?;
        let is_default = host.is_empty() || host == "localhost";
        let addresses = match is_default {
            true => vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()],
            false => Vec::from_iter(
                address
                    .to_socket_addrs()
                    .with_context(|| format!("--listen {address}"))?
                    .map(|found| found.ip())
                    .next(),
            ),
        };
        let mut sockets = Vec::new();
        for &ip in &addresses {
            let wanted = SocketAddr::new(ip, port);
            match bind_one(wanted) {
                Ok(socket) => {
                    port = socket.local_addr()?.port();
                    sockets.push(socket);
                }
                Err(error) if error.kind() == ErrorKind::AddrInUse => {
                    bail!(
                        "cannot listen on {wanted}: the port is already in use; choose another with --listen"
                    )
                }
                // The machine has no IPv6.
                Err(_) if !sockets.is_empty() => {}
                Err(error) => return Err(error).with_context(|| format!("cannot listen on {wanted}")),
            }
        }
        let host =
            if is_default || addresses.iter().any(|ip| ip.is_unspecified()) { "localhost" } else { host };
        let is_public = addresses.iter().any(|ip| !ip.is_loopback());
        Ok(Self {
            sockets,
            origin: format!("http://{host}:{port}"),
            is_public,
            interruption: Interruption::watch()?,
        })
    }

    /// Serves until a signal comes, and gives that.
    pub async fn serve<Answer>(
        mut self,
        answer: impl Fn(Request<Incoming>, Connection) -> Answer + Clone + Send + 'static,
    ) -> mcpcap::Signal
    where
        Answer: Future<Output = Response<Body>> + Send + 'static,
    {
        allow_many_connections();
        for socket in self.sockets {
            let answer = answer.clone();
            tokio::spawn(async move {
                loop {
                    match socket.accept().await {
                        Ok((stream, peer)) => _ = tokio::spawn(converse(stream, peer, answer.clone())),
                        // Out of descriptors, until a stream closes.
                        Err(_) => tokio::time::sleep(Duration::from_millis(20)).await,
                    }
                }
            });
        }
        self.interruption.wait().await
    }
}

async fn converse<Answer: Future<Output = Response<Body>>>(
    stream: tokio::net::TcpStream,
    peer: SocketAddr,
    answer: impl Fn(Request<Incoming>, Connection) -> Answer,
) -> Result<()> {
    stream.set_nodelay(true)?;
    let connection = Connection { peer, local: stream.local_addr()? };
    let service = hyper::service::service_fn(move |request| {
        let answer = answer(request, connection);
        async move { Ok::<_, Infallible>(answer.await) }
    });
    let mut builder = hyper::server::conn::http1::Builder::new();
    builder.auto_date_header(false).preserve_header_case(true).header_read_timeout(None);
    Ok(builder.serve_connection(TokioIo::new(stream), service).await?)
}

/// Each open stream takes two descriptors, and a shell often allows only 256 or 1,024.
fn allow_many_connections() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        const MACOS_CEILING: u64 = 10_240;
        let maximum = getrlimit(Resource::Nofile).maximum;
        let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum.or(Some(MACOS_CEILING)), maximum });
    }
}

/// Ctrl-C and its like, caught from the moment this is made.
pub struct Interruption(
    #[cfg(unix)] [tokio::signal::unix::Signal; 3],
    #[cfg(windows)] tokio::signal::windows::CtrlC,
);

#[cfg(unix)]
impl Interruption {
    pub fn watch() -> std::io::Result<Self> {
        let watch = |number| tokio::signal::unix::signal(tokio::signal::unix::SignalKind::from_raw(number));
        Ok(Self([watch(libc::SIGINT)?, watch(libc::SIGTERM)?, watch(libc::SIGHUP)?]))
    }

    pub async fn wait(&mut self) -> mcpcap::Signal {
        let [interrupt, terminate, hangup] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => mcpcap::Signal::new(libc::SIGINT, "SIGINT"),
            _ = terminate.recv() => mcpcap::Signal::new(libc::SIGTERM, "SIGTERM"),
            _ = hangup.recv() => mcpcap::Signal::new(libc::SIGHUP, "SIGHUP"),
        }
    }
}

#[cfg(windows)]
impl Interruption {
    pub fn watch() -> std::io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    pub async fn wait(&mut self) -> mcpcap::Signal {
        self.0.recv().await;
        mcpcap::Signal::new(2, "SIGINT")
    }
}
