//! Posting to an OTLP/HTTP endpoint.

use crate::json::Json;
use crate::protocol::JSON;
use crate::text;
use crate::transport::client::Upstream;
use crate::transport::{self, Target};
use anyhow::{Context, Result, anyhow, bail};
use bytes::Bytes;
use http_body_util::{BodyExt, Limited};
use hyper::http::uri::PathAndQuery;
use hyper::{Request, StatusCode, header};
use std::path::Path;
use std::time::Duration;
use tokio::runtime::Runtime;
use tokio::time::timeout;

const TIMEOUT: Duration = Duration::from_secs(30);
const RETRY_DELAYS: [Duration; 3] =
    [Duration::from_millis(200), Duration::from_secs(1), Duration::from_secs(4)];
const RESPONSE_LIMIT: usize = 1 << 20;
/// How much of a collector's response is quoted in an error.
const EXCERPT_LIMIT: usize = 300;

pub struct Collector {
    runtime: Runtime,
    upstream: Upstream,
}

impl Collector {
    /// A URL without a path gets the standard one. Headers are `Name: value` or `name=value`.
    pub fn new(url: &str, headers: &[String], authority_file: Option<&Path>) -> Result<Self> {
        let mut target: Target = url.parse().context("--otlp-endpoint")?;
        if target.path == "/" {
            target.path = PathAndQuery::from_static("/v1/traces");
        }
        let lines: Vec<_> = headers.iter().map(|line| line.replacen([':', '='], ":", 1)).collect();
        let upstream = Upstream::new(target, transport::parse_headers(&lines)?, authority_file)?;
        Ok(Self { runtime: transport::runtime()?, upstream })
    }

    pub fn url(&self) -> String {
        self.upstream.target.to_string()
    }

    pub(super) fn post(&self, body: Bytes) -> Result<()> {
        let url = self.url();
        let response = self.send_with_retries(body).with_context(|| format!("cannot post to {url}"))?;
        if !response.status.is_success() || response.rejects_some_spans() {
            let body = String::from_utf8_lossy(&response.body);
            let excerpt = text::excerpt(body.trim(), EXCERPT_LIMIT);
            bail!("{url} did not take every span: {} {excerpt}", response.status);
        }
        Ok(())
    }

    fn send_with_retries(&self, body: Bytes) -> Result<Response> {
        for delay in RETRY_DELAYS {
            if let Ok(response) = self.send_with_timeout(body.clone())
                && !response.is_retryable()
            {
                return Ok(response);
            }
            std::thread::sleep(delay);
        }
        self.send_with_timeout(body)
    }

    fn send_with_timeout(&self, body: Bytes) -> Result<Response> {
        self.runtime.block_on(async { timeout(TIMEOUT, self.send(body)).await? })
    }

    async fn send(&self, body: Bytes) -> Result<Response> {
        let target = &self.upstream.target;
        let request = Request::post(target.uri_for(target.path.clone())?)
            .header(header::CONTENT_TYPE, JSON)
            .header(header::USER_AGENT, transport::USER_AGENT)
            .body(transport::full_body(body))?;
        let response =
            self.upstream.send(request).await.map_err(|error| anyhow!(transport::error_chain(&error)))?;
        let status = response.status();
        let body = Limited::new(response.into_body(), RESPONSE_LIMIT).collect().await;
        Ok(Response { status, body: body.map(|body| body.to_bytes()).unwrap_or_default() })
    }
}

struct Response {
    status: StatusCode,
    body: Bytes,
}

impl Response {
    fn is_retryable(&self) -> bool {
        matches!(self.status.as_u16(), 429 | 502..=504)
    }

    fn rejects_some_spans(&self) -> bool {
        let Some(body) = Json::from_bytes(&self.body) else { return false };
        let Some(count) = body.at(&["partialSuccess", "rejectedSpans"]) else { return false };
        // The count may be a number or a string.
        count.text().trim_matches('"') != "0"
    }
}
