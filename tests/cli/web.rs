//! Servers and a client for tests over HTTP, down to the bytes.

use crate::sdk::{Era, block_on, converse};
use crate::support::{Home, Running, TIMEOUT};
use crate::system;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::Value;
use std::convert::Infallible;
use std::io::{ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use tides::{Build, Tides};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsAcceptor;

#[path = "../peer/tides.rs"]
mod tides;

/// An mcpsnoop command that listens.
pub struct Listening {
    pub process: Running,
    pub url: String,
    /// The host and port of `url`.
    pub address: String,
}

impl Listening {
    /// Starts the command on a free port, and waits for it to announce its URL.
    pub fn start(home: &Home, line: &str) -> Self {
        Self::of_command(home.command(line))
    }

    pub fn of_command(mut command: Command) -> Self {
        let mut process = Running(command.args(["--listen", ":0"]).spawn().unwrap());
        let announcement = process.error_line();
        let url = announcement.split(' ').find(|word| word.starts_with("http://localhost"));
        let url = url.expect(&announcement).to_owned();
        let address = url.split('/').nth(2).unwrap().to_owned();
        Self { process, url, address }
    }

    /// Stops it as Ctrl-C would.
    pub fn interrupt(mut self) {
        system::interrupt(self.process.0.id());
        assert!(self.process.finish().success());
    }

    /// Sends a request on a new connection. `head` is the request line without its version,
    /// followed by any headers, one a line.
    pub fn ask(&self, head: &str, body: &str) -> Wire {
        let (request_line, headers) = head.split_once('\n').unwrap_or((head, ""));
        let mut request = format!("{request_line} HTTP/1.1\r\n");
        if !headers.contains("Host:") {
            request += &format!("Host: {}\r\n", self.address);
        }
        for header in headers.lines() {
            request += &format!("{header}\r\n");
        }
        request += &format!("Content-Length: {}\r\n\r\n{body}", body.len());
        let mut wire = Wire::new(TcpStream::connect(&self.address).unwrap());
        wire.send(request);
        wire
    }
}

/// One end of an HTTP connection.
pub struct Wire(TcpStream);

impl Wire {
    pub fn new(stream: TcpStream) -> Self {
        stream.set_read_timeout(Some(TIMEOUT)).unwrap();
        Self(stream)
    }

    pub fn send(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.0.write_all(bytes.as_ref()).unwrap();
        self
    }

    /// Sends a whole response. `head` is its status, followed by any headers, one a line.
    pub fn answer(&mut self, head: &str, body: impl AsRef<[u8]>) {
        let head = head.replace('\n', "\r\n");
        let length = body.as_ref().len();
        self.send(format!("HTTP/1.1 {head}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n"));
        self.send(body);
    }

    /// Sends the head of an event stream. Its body follows through [`chunk`](Self::chunk).
    pub fn open_stream(&mut self) -> &mut Self {
        self.send("HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n")
    }

    pub fn chunk(&mut self, text: &str) -> &mut Self {
        self.send(format!("{:x}\r\n{text}\r\n", text.len()))
    }

    /// Reads up to and including `end`.
    pub fn bytes_until(&mut self, end: &[u8]) -> Vec<u8> {
        let mut read = Vec::new();
        let mut byte = [0];
        while !read.ends_with(end) {
            assert_eq!(self.0.read(&mut byte).unwrap(), 1, "{}", String::from_utf8_lossy(&read));
            read.push(byte[0]);
        }
        read
    }

    pub fn until(&mut self, end: &str) -> String {
        String::from_utf8(self.bytes_until(end.as_bytes())).unwrap()
    }

    pub fn head(&mut self) -> String {
        self.until("\r\n\r\n")
    }

    /// Reads a whole request that has a `Content-Length`, and returns its head and its body.
    pub fn request(&mut self) -> (String, String) {
        let head = self.head();
        let lower_case = head.to_lowercase();
        let length = lower_case.lines().find_map(|line| line.strip_prefix("content-length: "));
        let mut body = vec![0; length.expect(&head).parse().unwrap()];
        self.0.read_exact(&mut body).unwrap();
        (head, String::from_utf8(body).unwrap())
    }

    /// Waits for the other side to close, and returns what it sent until then.
    pub fn rest(&mut self) -> String {
        let mut rest = Vec::new();
        if let Err(error) = self.0.read_to_end(&mut rest) {
            assert_eq!(error.kind(), ErrorKind::ConnectionReset);
        }
        String::from_utf8(rest).unwrap()
    }
}

/// A server that the test plays itself.
pub struct Upstream {
    listener: TcpListener,
    pub origin: String,
}

impl Upstream {
    pub fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        Self { listener, origin }
    }

    pub fn accept(&self) -> Wire {
        let (stream, _) = self.listener.accept().unwrap();
        Wire::new(stream)
    }
}

/// Starts the rmcp server and returns its URL. Given a file for its certificate, it speaks TLS.
pub fn serve_tides(certificate_file: Option<&Path>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let tls = certificate_file.map(self_signed_acceptor);
    let scheme = if tls.is_some() { "https" } else { "http" };
    std::thread::spawn(|| block_on(accept_connections(listener, tls)));
    format!("{scheme}://localhost:{port}/mcp")
}

/// Makes a certificate for `localhost`, and writes it to `certificate_file` for clients to trust.
fn self_signed_acceptor(certificate_file: &Path) -> TlsAcceptor {
    let issued = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    std::fs::write(certificate_file, issued.cert.pem()).unwrap();
    #[allow(deprecated, reason = "the provider that the proxy uses")]
    let builder = rustls::ServerConfig::builder().with_no_client_auth();
    let key = issued.signing_key.serialize_der().try_into().unwrap();
    let config = builder.with_single_cert(vec![issued.cert.der().clone()], key).unwrap();
    TlsAcceptor::from(Arc::new(config))
}

type TidesService = StreamableHttpService<Tides, LocalSessionManager>;

async fn accept_connections(listener: TcpListener, tls: Option<TlsAcceptor>) {
    listener.set_nonblocking(true).unwrap();
    let listener = tokio::net::TcpListener::from_std(listener).unwrap();
    let sessions = Arc::new(LocalSessionManager::default());
    let config = StreamableHttpServerConfig::default();
    let server = TidesService::new(|| Ok(Tides::new(Build::Original)), sessions, config);
    while let Ok((stream, _)) = listener.accept().await {
        let server = server.clone();
        let tls = tls.clone();
        tokio::spawn(async move {
            let Some(tls) = tls else { return serve_connection(stream, server).await };
            if let Ok(stream) = tls.accept(stream).await {
                serve_connection(stream, server).await;
            }
        });
    }
}

async fn serve_connection(stream: impl AsyncRead + AsyncWrite + Unpin, server: TidesService) {
    let service = service_fn(move |request| {
        let server = server.clone();
        async move { Ok::<_, Infallible>(server.handle(request).await) }
    });
    // A client may hang up at any point.
    let _ = http1::Builder::new().serve_connection(TokioIo::new(stream), service).await;
}

/// Runs [`converse`] against `url`.
pub fn converse_over(url: &str, era: Era) -> Vec<Value> {
    block_on(async {
        let transport = StreamableHttpClientTransport::from_uri(url);
        converse(transport, era).await
    })
}
