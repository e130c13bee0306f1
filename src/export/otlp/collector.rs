//! Posting to an OTLP/HTTP endpoint.

use crate::json::Json;
use crate::text;
use crate::transport::client::Upstream;
use crate::transport::{self, Target};
use anyhow::{Context, Result, anyhow, bail};
use bytes::Bytes;
use http_body_util::{BodyExt, Limited};
use hyper::http::uri::PathAndQuery;
use hyper::{Request, StatusCode, header};
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(30);
/// The pauses before each new try of a request that may yet succeed.
const PAUSES: [Duration; 3] = [Duration::from_millis(200), Duration::from_secs(1), Duration::from_secs(4)];

pub struct Collector {
    runtime: tokio::runtime::Runtime,
    upstream: Upstream,
}

impl Collector {
    /// A URL without a path gets the standard one. Headers are `Name: value` or `name=value`.
    pub fn new(url: &str, headers: &[String], authority_file: Option<&std::path::Path>) -> Result<Self> {
        let mut target: Target = url.parse().context("--otlp-endpoint")?;
        if target.path == "/" {
            target.path = PathAndQuery::from_static("/v1/traces");
        }
        let headers = Vec::from_iter(headers.iter().map(|line| line.replacen([':', '='], ":", 1)));
        Ok(Self {
            runtime: transport::runtime()?,
            upstream: Upstream::new(target, transport::parse_headers(&headers)?, authority_file)?,
        })
    }

    pub fn url(&self) -> String {
        self.upstream.target.to_string()
    }

    pub(super) fn post(&self, body: Bytes) -> Result<()> {
        let mut pauses = PAUSES.into_iter();
        let (status, answer) = loop {
            let answer = self
                .runtime
                .block_on(async { tokio::time::timeout(TIMEOUT, self.exchange(body.clone())).await? });
            let may_pass =
                answer.as_ref().map_or(true, |answer| matches!(answer.0.as_u16(), 429 | 502..=504));
            match pauses.next().filter(|_| may_pass) {
                Some(pause) => std::thread::sleep(pause),
                None => break answer.with_context(|| format!("cannot post to {}", self.url()))?,
            }
        };
        let rejected =
            Json::from_bytes(&answer).and_then(|answer| answer.at(&["partialSuccess", "rejectedSpans"]));
        if !status.is_success() || rejected.is_some_and(|count| count.text().trim_matches('"') != "0") {
            bail!(
                "{} did not take every span: {status} {}",
                self.url(),
                text::excerpt(String::from_utf8_lossy(&answer).trim(), 300)
            );
        }
        Ok(())
    }

    async fn exchange(&self, body: Bytes) -> Result<(StatusCode, Bytes)> {
        let target = &self.upstream.target;
        let request = Request::post(target.uri_for(target.path.clone())?)
            .header(header::CONTENT_TYPE, transport::JSON)
            .body(transport::whole(body))?;
        let (head, body) = self
            .upstream
            .send(request)
            .await
            .map_err(|error| anyhow!(transport::explain(&error)))?
            .into_parts();
        Ok((
            head.status,
            Limited::new(body, 1 << 20).collect().await.map(|body| body.to_bytes()).unwrap_or_default(),
        ))
    }
}
