//! `mcpsnoop run` against mitmproxy on the same TLS calls, and its tunnel against a plain `CONNECT` proxy.

use super::http::{self, Proxy, buffered, call, connect, free_port, listen, serve_connection};
use super::measure::{Bench, Comparison, compare};
use super::report;
use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, ClientConnection, RootCertStore, ServerConfig, ServerConnection, StreamOwned};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, thread};

const SERVER_CERTIFICATE: &str = "server.pem";
const CALLS: u32 = 1000;

pub fn run(bench: &Bench) {
    let tls_port = start_tls_server(bench);
    let ours = Run::start(bench, tls_port);
    let mitmproxy = start_mitmproxy(bench);

    let direct = || time_tls_calls(connect(tls_port), &bench.path(SERVER_CERTIFICATE));
    let through_ours = || time_tls_calls(ours.tunnel_to(tls_port), &ours.certificates);
    let through_mitmproxy = || {
        let tunnel = open_tunnel(mitmproxy.port, "", tls_port);
        time_tls_calls(tunnel, &bench.path("mitmproxy-ca-cert.pem"))
    };
    let added = compare(5, || through_ours().saturating_sub(direct()), || through_mitmproxy() - direct());
    report::ratio("time added to a call over TLS", added, "mitmproxy", 0.2);
    assert_eq!(bench.json("mcpsnoop stats --json")["calls"]["total"], 5 * CALLS);

    let plain_port = listen(serve_connection);
    let plain_proxy = listen(serve_tunnel);
    let compare_tunnels = |query: &str, calls: u32| -> Comparison {
        let through_ours = || time_calls(ours.tunnel_to(plain_port), query, calls);
        let through_plain = || time_calls(open_tunnel(plain_proxy, "", plain_port), query, calls);
        compare(7, through_ours, through_plain)
    };
    report::ratio("a tunnelled stream of 1 GiB", compare_tunnels("?huge", 1), "a plain proxy", 1.1);
    report::ratio("a tunnelled round trip", compare_tunnels("", 5 * CALLS), "a plain proxy", 1.1);
}

/// The mean time of a call.
fn time_calls(stream: impl Read + Write, query: &str, calls: u32) -> Duration {
    let mut stream = buffered(stream);
    // The first call waits for the handshakes.
    call(&mut stream, "");
    let started = Instant::now();
    for _ in 0..calls {
        call(&mut stream, query);
    }
    started.elapsed() / calls
}

fn time_tls_calls(stream: TcpStream, trusted: &Path) -> Duration {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_file_iter(trusted).unwrap().flatten());
    let builder = ClientConfig::builder_with_provider(crypto());
    let config = builder
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth();
    let connection = ClientConnection::new(Arc::new(config), "localhost".try_into().unwrap()).unwrap();
    time_calls(StreamOwned::new(connection, stream), "", CALLS - 1)
}

fn crypto() -> Arc<CryptoProvider> {
    #[allow(deprecated, reason = "it is the one that mcpsnoop uses")]
    Arc::new(rustls::crypto::ring::default_provider())
}

/// Returns the server's port.
fn start_tls_server(bench: &Bench) -> u16 {
    let own = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    fs::write(bench.path(SERVER_CERTIFICATE), own.cert.pem()).unwrap();
    let key = PrivateKeyDer::Pkcs8(own.signing_key.serialize_der().into());
    let builder = ServerConfig::builder_with_provider(crypto());
    let config = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = Arc::new(config.with_single_cert(vec![own.cert.der().clone()], key).unwrap());
    listen(move |stream| {
        let connection = ServerConnection::new(Arc::clone(&config)).unwrap();
        serve_connection(StreamOwned::new(connection, stream))
    })
}

/// It writes what it sees to a file, as `run` does.
fn start_mitmproxy(bench: &Bench) -> Proxy {
    let port = free_port();
    let settings = format!("--set confdir=. --set ssl_verify_upstream_trusted_ca={SERVER_CERTIFICATE}");
    let line = format!("mitmdump --quiet --listen-host 127.0.0.1 --listen-port {port} {settings} -w flows");
    Proxy::start(bench, &line, port)
}

fn open_tunnel(proxy_port: u16, credentials: &str, server_port: u16) -> TcpStream {
    let mut stream = connect(proxy_port);
    let password = format!("Proxy-Authorization: Basic {}", BASE64_STANDARD.encode(credentials));
    let request = format!("CONNECT localhost:{server_port} HTTP/1.1\r\n{password}\r\n\r\n");
    stream.write_all(request.as_bytes()).unwrap();
    let response = http::read_head(&mut BufReader::new(&stream)).unwrap();
    assert!(response.first_line.contains("200"), "{}", response.first_line);
    stream
}

/// The plainest `CONNECT` proxy: a thread copies each direction.
fn serve_tunnel(mut client: TcpStream) -> io::Result<()> {
    let request = http::read_head(&mut BufReader::new(&client)).unwrap();
    let port = request.first_line.split([':', ' ']).nth(2).unwrap();
    let server = connect(port.parse().unwrap());
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    let copy = |from: &TcpStream, mut to: &TcpStream| {
        io::copy(&mut buffered(from), &mut to)?;
        to.shutdown(Shutdown::Write)
    };
    thread::scope(|scope| {
        scope.spawn(|| copy(&client, &server));
        copy(&server, &client)
    })
}

/// `mcpsnoop run`, with a client that only tells us how to use the proxy.
struct Run {
    process: Child,
    port: u16,
    credentials: String,
    certificates: PathBuf,
}

impl Run {
    fn start(bench: &Bench, watched_port: u16) -> Self {
        let client = "sh -c 'echo $HTTPS_PROXY; echo $NODE_EXTRA_CA_CERTS; cat'";
        let line =
            format!("mcpsnoop run --host localhost:{watched_port} --ca {SERVER_CERTIFICATE} -- {client}");
        let mut command = bench.command(&line);
        let mut process =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines().map(Result::unwrap);
        let url = lines.next().unwrap();
        let (credentials, address) = url.trim_start_matches("http://").split_once('@').unwrap();
        let (_, port) = address.split_once(':').unwrap();
        let certificates = lines.next().unwrap().into();
        Self { process, port: port.parse().unwrap(), credentials: credentials.to_owned(), certificates }
    }

    fn tunnel_to(&self, server_port: u16) -> TcpStream {
        open_tunnel(self.port, &self.credentials, server_port)
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        // This closes the client's stdin, which ends it.
        let _ = self.process.wait();
    }
}
