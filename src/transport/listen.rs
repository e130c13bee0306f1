//! Accepts HTTP clients, on loopback unless an address says otherwise.

use super::Body;
use super::interruption::Interruption;
use anyhow::{Context, Result, bail};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use mcpcap::Signal;
use std::convert::Infallible;
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::time::Duration;
use tokio::net::{TcpListener, TcpSocket, TcpStream};

const BACKLOG: u32 = 4096;
const ACCEPT_RETRY_INTERVAL: Duration = Duration::from_millis(20);

/// The two ends of a client's connection.
#[derive(Clone, Copy)]
pub struct Connection {
    pub peer: SocketAddr,
    pub local: SocketAddr,
}

/// The sockets on one port: one for each IP address.
pub struct Listeners {
    sockets: Vec<TcpListener>,
    /// Where a client on this machine finds them.
    pub origin: String,
    /// True if other machines can connect.
    pub is_public: bool,
    interruption: Interruption,
}

impl Listeners {
    /// `address` is `PORT`, `:PORT` or `HOST:PORT`.
    pub fn bind(address: &str) -> Result<Self> {
        let (host, port) = address.rsplit_once(':').unwrap_or(("", address));
        let Ok(mut port) = port.parse::<u16>() else {
            bail!("--listen takes :PORT or HOST:PORT, not {address}");
        };
        let is_localhost = host.is_empty() || host == "localhost";
        let ips: Vec<IpAddr> = if is_localhost {
            vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]
        } else {
            let resolved = address.to_socket_addrs().with_context(|| format!("--listen {address}"))?;
            resolved.take(1).map(|address| address.ip()).collect()
        };

        let mut sockets = Vec::new();
        for &ip in &ips {
            let wanted = SocketAddr::new(ip, port);
            match bind_socket(wanted) {
                Ok(socket) => {
                    // For port 0, the first socket picks the port of the rest.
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

        let is_wildcard = ips.iter().any(IpAddr::is_unspecified);
        let origin_host = if is_localhost || is_wildcard { "localhost" } else { host };
        Ok(Self {
            sockets,
            origin: format!("http://{origin_host}:{port}"),
            is_public: ips.iter().any(|ip| !ip.is_loopback()),
            interruption: Interruption::watch()?,
        })
    }

    /// Answers requests with `handler` until a signal comes, and returns that signal.
    pub async fn serve<Answer>(
        mut self,
        handler: impl Fn(Request<Incoming>, Connection) -> Answer + Clone + Send + 'static,
    ) -> Signal
    where
        Answer: Future<Output = Response<Body>> + Send + 'static,
    {
        #[cfg(unix)]
        raise_open_file_limit();
        for socket in self.sockets {
            tokio::spawn(accept_connections(socket, handler.clone()));
        }
        self.interruption.wait().await
    }
}

pub fn bind_socket(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
    // On Windows the option would let two programs share the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

async fn accept_connections<Answer>(
    socket: TcpListener,
    handler: impl Fn(Request<Incoming>, Connection) -> Answer + Clone + Send + 'static,
) where
    Answer: Future<Output = Response<Body>> + Send + 'static,
{
    loop {
        let (stream, peer) = accept(&socket).await;
        tokio::spawn(serve_connection(stream, peer, handler.clone()));
    }
}

pub async fn accept(socket: &TcpListener) -> (TcpStream, SocketAddr) {
    loop {
        match socket.accept().await {
            Ok(accepted) => return accepted,
            // The process is out of file descriptors until a stream closes.
            Err(_) => tokio::time::sleep(ACCEPT_RETRY_INTERVAL).await,
        }
    }
}

async fn serve_connection<Answer: Future<Output = Response<Body>>>(
    stream: TcpStream,
    peer: SocketAddr,
    handler: impl Fn(Request<Incoming>, Connection) -> Answer,
) -> Result<()> {
    stream.set_nodelay(true)?;
    let connection = Connection { peer, local: stream.local_addr()? };
    let service = service_fn(move |request| {
        let answer = handler(request, connection);
        async move { Ok::<_, Infallible>(answer.await) }
    });
    // A proxy adds no header, respells none, and sets no time limit of its own.
    let mut builder = http1::Builder::new();
    builder.auto_date_header(false).preserve_header_case(true).header_read_timeout(None);
    builder.serve_connection(TokioIo::new(stream), service).await?;
    Ok(())
}

/// Each open stream takes two descriptors, and a shell often allows only 256 or 1,024.
#[cfg(unix)]
pub fn raise_open_file_limit() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    // macOS reports no maximum, but refuses more than this.
    const MACOS_CEILING: u64 = 10_240;
    let maximum = getrlimit(Resource::Nofile).maximum;
    let current = Some(maximum.unwrap_or(MACOS_CEILING));
    let _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
}
