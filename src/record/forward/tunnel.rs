//! One `CONNECT`. Its bytes are copied unread, unless its host is watched and speaks HTTP.

use super::context::Context;
use super::handshake::{self, HTTP_1, HTTP_2, Hello};
use super::log::{HostLog, Obstacle};
use super::relay::{self, Ending};
use super::upstream::Connection;
use crate::traffic::Origin;
use crate::transport::dial::Socket;
use crate::transport::{self, Body};
use anyhow::Result;
use hyper::body::Incoming;
use hyper::http::uri::Authority;
use hyper::upgrade::Upgraded;
use hyper::{Request, Response, StatusCode, Uri};
use hyper_util::rt::TokioIo;
use std::io::Cursor;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::io::{self, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, BufReader};
use tokio_rustls::TlsAcceptor;

const TLS_HANDSHAKE: u8 = 0x16;
/// A client that refuses a certificate leaves sooner than this.
const REFUSAL_DELAY: Duration = Duration::from_millis(500);
/// For each direction. With tokio's 8 KiB, a download takes over twice as long.
const BUFFER_SIZE: usize = 64 << 10;

type Client = TokioIo<Upgraded>;
/// The connection to the server, or why there is none.
type Dialled = Result<BufReader<TokioIo<Socket>>>;

struct Tunnel {
    context: Arc<Context>,
    authority: Authority,
    /// As if it spoke TLS.
    origin: Origin,
    peer: SocketAddr,
}

/// Answers the request. The tunnel goes on in a task of its own.
pub async fn open(context: &Arc<Context>, request: Request<Incoming>, peer: SocketAddr) -> Response<Body> {
    let Some(authority) = request.uri().authority().cloned() else {
        return transport::error_response(StatusCode::BAD_REQUEST, "CONNECT needs HOST:PORT");
    };
    let origin = Origin::new(true, &authority);
    let is_watched = context.sessions.watches(&origin);
    let tunnel = Tunnel { context: Arc::clone(context), authority, origin, peer };
    let server = tunnel.dial().await;
    // For a watched host it is the first request that fails, so that its session shows that.
    if !is_watched && let Err(error) = &server {
        let cause = format!("cannot reach {}: {}", tunnel.authority, transport::error_chain(error.as_ref()));
        return transport::error_response(StatusCode::BAD_GATEWAY, cause);
    }
    if !is_watched {
        context.log().unread.insert(tunnel.origin.clone());
    }
    tokio::spawn(async move {
        let client = TokioIo::new(hyper::upgrade::on(request).await?);
        if is_watched { tunnel.look_inside(client, server).await } else { copy(client, server).await }
    });
    Response::new(transport::full_body(""))
}

impl Tunnel {
    async fn dial(&self) -> Dialled {
        let url =
            Uri::builder().scheme("https").authority(self.authority.clone()).path_and_query("/").build()?;
        Ok(BufReader::new(TokioIo::new(self.context.dialer.connect(url).await?)))
    }

    fn update_log<T>(&self, update: impl FnOnce(&mut HostLog) -> T) -> T {
        update(self.context.log().host(&self.origin.host, self.origin.port))
    }

    fn note(&self, obstacle: Obstacle) {
        self.update_log(|host| host.obstacle = Some(obstacle));
    }

    async fn look_inside(&self, mut client: Client, mut server: Dialled) -> Result<()> {
        let mut read = Vec::with_capacity(4096);
        // In some protocols the server speaks first.
        tokio::select! {
            result = client.read_buf(&mut read) => result.map(drop)?,
            () = wait_for_server(&mut server) => {}
        }
        match read.first() {
            Some(&TLS_HANDSHAKE) => self.open_tls(client, read, server).await,
            // Node asks for a tunnel even for plain HTTP.
            Some(_) if begins_request(&read) => {
                let server = match server {
                    Ok(socket) => Connection::over(socket, false).await.unwrap_or_default(),
                    Err(_) => Connection::default(),
                };
                let origin = Origin { is_tls: false, ..self.origin.clone() };
                relay::serve(&self.context, rewound(read, client), origin, self.peer, server).await;
                Ok(())
            }
            Some(_) => {
                self.note(Obstacle::OtherProtocol);
                copy(rewound(read, client), server).await
            }
            None => copy(client, server).await,
        }
    }

    async fn open_tls(&self, mut client: Client, mut read: Vec<u8>, server: Dialled) -> Result<()> {
        let hello = Hello::read(&mut client, &mut read).await?;
        let client = rewound(read, client);
        let Some(hello) = hello.filter(Hello::may_be_http) else {
            self.note(Obstacle::OtherProtocol);
            return copy(client, server).await;
        };
        if self.update_log(|host| host.is_distrusted_by(hello.library)) {
            return copy(client, server).await;
        }
        let name = hello.server_name.as_deref().unwrap_or(self.origin.host.trim_matches(['[', ']']));
        let mut config = self.context.authority.server_config(name)?;
        let server = match server {
            Ok(socket) => match handshake::with_server(self.context.dialer.tls(), name, &hello, socket).await
            {
                Ok(stream) => {
                    let protocol = stream.get_ref().1.alpn_protocol();
                    config.alpn_protocols.extend(protocol.map(<[u8]>::to_vec));
                    let is_http2 = protocol == Some(HTTP_2);
                    Connection::over(stream, is_http2).await.unwrap_or_default()
                }
                // The client may trust what we do not, and otherwise it gets the error that it would have got.
                Err(obstacle) => {
                    self.note(obstacle);
                    return copy(client, self.dial().await).await;
                }
            },
            Err(_) => {
                config.alpn_protocols = vec![HTTP_1.to_vec(), HTTP_2.to_vec()];
                Connection::default()
            }
        };
        let client = match TlsAcceptor::from(Arc::new(config)).accept(client).await {
            Ok(client) => client,
            Err(error) => {
                self.update_log(|host| host.note_refusal(hello.library, handshake::obstacle_of(&error)));
                return Ok(());
            }
        };
        let began = Instant::now();
        let ending = relay::serve(&self.context, client, self.origin.clone(), self.peer, server).await;
        // Node checks a certificate only after the handshake, and gives no reason when it leaves.
        if ending == Ending::Unused && began.elapsed() < REFUSAL_DELAY {
            self.update_log(|host| host.note_refusal(hello.library, Obstacle::HungUp));
        }
        Ok(())
    }
}

/// Returns once the server has sent something, or has closed the connection.
async fn wait_for_server(server: &mut Dialled) {
    match server {
        Ok(socket) => drop(socket.fill_buf().await),
        Err(_) => std::future::pending().await,
    }
}

/// True for a method of HTTP/1, followed by a path.
pub fn begins_request(bytes: &[u8]) -> bool {
    let method_length = bytes.iter().take_while(|byte| byte.is_ascii_uppercase()).count();
    bytes[method_length..].starts_with(b" /")
}

/// The client's connection, as if `read` had not been read from it.
fn rewound(read: Vec<u8>, client: Client) -> impl AsyncRead + AsyncWrite + Unpin + Send + 'static {
    let (reader, writer) = io::split(client);
    io::join(Cursor::new(read).chain(reader), writer)
}

async fn copy(mut client: impl AsyncRead + AsyncWrite + Unpin, server: Dialled) -> Result<()> {
    io::copy_bidirectional_with_sizes(&mut client, &mut server?, BUFFER_SIZE, BUFFER_SIZE).await?;
    Ok(())
}
