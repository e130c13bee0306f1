//! The HTTP client, with a pool of connections to one server.

use super::Body;
use super::target::Target;
use crate::files::encoding;
use anyhow::{Context, Result, ensure};
use hyper::header::{AUTHORIZATION, HOST, HeaderMap, HeaderValue};
use hyper::http::uri::Scheme;
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::{self, connect::HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::Verifier;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// Node and uvicorn close idle connections after 5 s. A request sent just then would be lost.
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Upstream {
    pub target: Target,
    /// Sent with every request, in place of any of the same name.
    pub headers: HeaderMap,
    host: HeaderValue,
    client: legacy::Client<HttpsConnector<HttpConnector>, Body>,
}

impl Upstream {
    pub fn new(target: Target, mut headers: HeaderMap, ca_file: Option<&Path>) -> Result<Self> {
        if let Some(basic) = &target.authorization {
            headers.entry(AUTHORIZATION).or_insert(basic.clone());
        }
        let mut tcp = HttpConnector::new();
        // TLS is layered on top, so this connector gets `https` URLs too.
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        let tls = tls_config(&target, ca_file)?;
        let client = legacy::Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(IDLE_TIMEOUT)
            .http1_preserve_header_case(true)
            .build(HttpsConnector::from((tcp, tls)));
        let host = HeaderValue::try_from(target.authority.as_str())?;
        Ok(Self { target, headers, host, client })
    }

    pub fn send(&self, mut request: hyper::Request<Body>) -> legacy::ResponseFuture {
        request.headers_mut().insert(HOST, self.host.clone());
        if !self.headers.is_empty() {
            request.headers_mut().extend(self.headers.clone());
        }
        self.client.request(request)
    }
}

/// Trusts the system's certificate authorities, and those in `ca_file`.
fn tls_config(target: &Target, ca_file: Option<&Path>) -> Result<ClientConfig> {
    #[allow(
        deprecated,
        reason = "ring builds everywhere with a C compiler alone; the notice is about post-quantum key exchange"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder =
        ClientConfig::builder_with_provider(Arc::clone(&provider)).with_safe_default_protocol_versions()?;
    let extra_roots = match ca_file {
        Some(file) => read_certificates(file).with_context(|| format!("--ca {}", file.display()))?,
        None => Vec::new(),
    };
    // A plain HTTP target must work on a machine that has no trust store.
    if target.scheme != Scheme::HTTPS {
        return Ok(builder.with_root_certificates(RootCertStore::empty()).with_no_client_auth());
    }
    let verifier = Verifier::new_with_extra_roots(extra_roots, provider)
        .context("cannot load trusted certificates; give one with --ca")?;
    // rustls calls any verifier but its own dangerous. This one makes the platform's full checks.
    Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth())
}

fn read_certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let text = encoding::read(file)?;
    let certificates = CertificateDer::pem_slice_iter(text.as_bytes()).collect::<Result<Vec<_>, _>>()?;
    ensure!(!certificates.is_empty(), "it holds no PEM certificate");
    Ok(certificates)
}
