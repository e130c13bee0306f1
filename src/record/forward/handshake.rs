//! The two TLS handshakes of an opened connection. The server's comes first, so that the client can still
//! have a tunnel if that fails.

use super::log::{Library, Obstacle};
use crate::json::hash_of;
use crate::transport::dial::CONNECT_TIMEOUT;
use anyhow::Result;
use rustls::client::ResolvesClientCert;
use rustls::pki_types::ServerName;
use rustls::server::{Acceptor, ClientHello};
use rustls::sign::CertifiedKey;
use rustls::{ClientConfig, SignatureScheme};
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

pub const HTTP_1: &[u8] = b"http/1.1";
pub const HTTP_2: &[u8] = b"h2";

/// What a client asks for in its first message.
pub struct Hello {
    pub server_name: Option<String>,
    /// Those of ALPN. It may name none.
    pub protocols: Vec<Vec<u8>>,
    pub library: Library,
}

impl Hello {
    /// Reads on from the bytes in `read`, and adds to them. `None` if they are no hello that we know.
    pub async fn read(client: &mut (impl AsyncRead + Unpin), read: &mut Vec<u8>) -> io::Result<Option<Self>> {
        let mut acceptor = Acceptor::default();
        let mut fed = 0;
        loop {
            if fed == read.len() && client.read_buf(read).await? == 0 {
                return Ok(None);
            }
            let Ok(length) = acceptor.read_tls(&mut &read[fed..]) else { return Ok(None) };
            fed += length;
            let Ok(accepted) = acceptor.accept() else { return Ok(None) };
            if let Some(accepted) = accepted {
                let hello = accepted.client_hello();
                let protocols = hello.alpn().into_iter().flatten().map(<[u8]>::to_vec).collect();
                let server_name = hello.server_name().map(str::to_owned);
                return Ok(Some(Self { server_name, protocols, library: library_of(&hello) }));
            }
        }
    }

    /// The versions of HTTP that it offers, in its order.
    pub fn http_versions(&self) -> Vec<Vec<u8>> {
        let mut versions = self.protocols.clone();
        versions.retain(|protocol| protocol == HTTP_1 || protocol == HTTP_2);
        versions
    }

    pub fn may_be_http(&self) -> bool {
        self.protocols.is_empty() || !self.http_versions().is_empty()
    }
}

fn library_of(hello: &ClientHello<'_>) -> Library {
    // Some libraries add a random value of this form, which is called GREASE.
    let is_random = |suite: &u16| suite & 0x0f0f == 0x0a0a;
    let suites = hello.cipher_suites().iter().map(|&suite| u16::from(suite));
    let suites: Vec<_> = suites.filter(|suite| !is_random(suite)).collect();
    let protocols: Vec<_> = hello.alpn().into_iter().flatten().collect();
    Library(hash_of((suites, protocols)))
}

/// Offers the server the versions of HTTP that the client offered us.
pub async fn with_server<S: AsyncRead + AsyncWrite + Unpin>(
    mut config: ClientConfig,
    name: &str,
    hello: &Hello,
    socket: S,
) -> Result<TlsStream<S>, Obstacle> {
    let certificate_request = Arc::new(CertificateRequest::default());
    config.client_auth_cert_resolver = certificate_request.clone();
    config.alpn_protocols = hello.http_versions();
    let Ok(name) = ServerName::try_from(name.to_owned()) else { return Err(Obstacle::OtherProtocol) };
    let result = timeout(CONNECT_TIMEOUT, TlsConnector::from(Arc::new(config)).connect(name, socket)).await;
    if certificate_request.has_come.load(Ordering::Relaxed) {
        return Err(Obstacle::WantsClientCertificate);
    }
    match result {
        Ok(Ok(stream)) => Ok(stream),
        Ok(Err(error)) => Err(Obstacle::Upstream(error.to_string())),
        Err(_) => Err(Obstacle::Upstream("the server does not answer".to_owned())),
    }
}

/// Why a handshake with the client failed.
pub fn obstacle_of(error: &io::Error) -> Obstacle {
    match error.get_ref().and_then(|cause| cause.downcast_ref::<rustls::Error>()) {
        Some(rustls::Error::AlertReceived(alert)) => Obstacle::Refused(format!("TLS alert {alert:?}")),
        Some(other) => Obstacle::Refused(other.to_string()),
        None => Obstacle::HungUp,
    }
}

/// Notices that a server asks for a certificate, which only the client could have.
#[derive(Debug, Default)]
struct CertificateRequest {
    has_come: AtomicBool,
}

impl ResolvesClientCert for CertificateRequest {
    fn resolve(&self, _: &[&[u8]], _: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        self.has_come.store(true, Ordering::Relaxed);
        None
    }

    fn has_certs(&self) -> bool {
        false
    }
}
