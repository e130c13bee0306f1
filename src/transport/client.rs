//! Connections to a server.

use super::{Body, Target};
use anyhow::{Context, Result, ensure};
use hyper::header::{AUTHORIZATION, HOST, HeaderMap, HeaderValue};
use hyper::http::uri::Scheme;
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::{self, connect::HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// Node and uvicorn close idle connections after 5 s. A request that crossed that would be lost.
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Upstream {
    pub target: Target,
    /// Sent with every request, in place of any of the same name.
    pub headers: HeaderMap,
    host: HeaderValue,
    client: legacy::Client<HttpsConnector<HttpConnector>, Body>,
}

impl Upstream {
    pub fn new(target: Target, mut headers: HeaderMap, authority_file: Option<&Path>) -> Result<Self> {
        if let Some(basic) = &target.authorization {
            headers.entry(AUTHORIZATION).or_insert(basic.clone());
        }
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        let client = legacy::Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(IDLE_TIMEOUT)
            .http1_preserve_header_case(true)
            .build((tcp, tls(&target, authority_file)?).into());
        Ok(Self { host: target.authority.as_str().try_into()?, target, headers, client })
    }

    pub fn send(&self, mut request: hyper::Request<Body>) -> legacy::ResponseFuture {
        request.headers_mut().insert(HOST, self.host.clone());
        if !self.headers.is_empty() {
            request.headers_mut().extend(self.headers.clone());
        }
        self.client.request(request)
    }
}

fn tls(target: &Target, authority_file: Option<&Path>) -> Result<rustls::ClientConfig> {
    #[allow(
        deprecated,
        reason = "ring builds everywhere with a C compiler alone; the notice is about post-quantum key exchange"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = rustls::ClientConfig::builder_with_provider(Arc::clone(&provider))
        .with_safe_default_protocol_versions()?;
    let extra =
        authority_file.map(|file| certificates(file).with_context(|| format!("--ca {}", file.display())));
    let extra = extra.transpose()?.unwrap_or_default();
    // A plain target must work on a machine that has no trust store.
    if target.scheme != Scheme::HTTPS {
        return Ok(builder.with_root_certificates(rustls::RootCertStore::empty()).with_no_client_auth());
    }
    let verifier = rustls_platform_verifier::Verifier::new_with_extra_roots(extra, provider)
        .context("cannot load trusted certificates; give one with --ca")?;
    Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth())
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let text = crate::files::encoding::read(file)?;
    let certificates = CertificateDer::pem_slice_iter(text.as_bytes()).collect::<Result<Vec<_>, _>>()?;
    ensure!(!certificates.is_empty(), "it holds no PEM certificate");
    Ok(certificates)
}
