//! The HTTP client.

use super::dial::Dialer;
use super::target::Target;
use super::{Body, trust};
use anyhow::Result;
use hyper::Request;
use hyper::header::{AUTHORIZATION, HOST, HeaderMap, HeaderValue, PROXY_AUTHORIZATION};
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::{self, ResponseFuture};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use std::path::Path;
use std::time::Duration;

/// Node and uvicorn close idle connections after 5 s. A request sent just then would be lost.
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);

/// Sends requests to any server, on connections that it keeps for the next.
pub struct Pool {
    dialer: Dialer,
    client: legacy::Client<HttpsConnector<Dialer>, Body>,
}

impl Pool {
    pub fn new(dialer: Dialer) -> Self {
        let client = legacy::Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(IDLE_TIMEOUT)
            .http1_preserve_header_case(true)
            .build(HttpsConnector::from((dialer.clone(), dialer.tls())));
        Self { dialer, client }
    }

    pub fn send(&self, mut request: Request<Body>) -> ResponseFuture {
        if let Some(password) = self.dialer.relay_password(request.uri()) {
            request.headers_mut().insert(PROXY_AUTHORIZATION, password);
        }
        self.client.request(request)
    }
}

/// One server, and the headers that the user gave for it.
pub struct Upstream {
    pub target: Target,
    /// Sent with every request, in place of any of the same name.
    pub headers: HeaderMap,
    host: HeaderValue,
    /// For other hosts, which must not get those headers.
    pub pool: Pool,
}

impl Upstream {
    pub fn new(target: Target, mut headers: HeaderMap, ca_file: Option<&Path>) -> Result<Self> {
        if let Some(basic) = &target.authorization {
            headers.entry(AUTHORIZATION).or_insert(basic.clone());
        }
        let tls = trust::client_config(trust::given_roots(ca_file)?)?;
        let host = HeaderValue::try_from(target.authority.as_str())?;
        Ok(Self { target, headers, host, pool: Pool::new(Dialer::new(tls)) })
    }

    pub fn send(&self, mut request: Request<Body>) -> ResponseFuture {
        request.headers_mut().insert(HOST, self.host.clone());
        if !self.headers.is_empty() {
            request.headers_mut().extend(self.headers.clone());
        }
        self.pool.send(request)
    }
}
