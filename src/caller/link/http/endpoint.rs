//! The server's MCP endpoint: where requests go, and the headers that each must carry.

use crate::protocol::sse;
use crate::protocol::{EVENT_STREAM, JSON, JSON_OR_EVENT_STREAM};
use crate::record::proxy::Proxy;
use crate::transport::{self, Body};
use anyhow::{Result, bail};
use http_body_util::{BodyExt, Limited};
use hyper::header::{HeaderMap, HeaderName, HeaderValue, USER_AGENT};
use hyper::{Method, Request, Response, StatusCode};
use mcpcap::{Header, MESSAGE_LIMIT};
use std::sync::{Mutex, MutexGuard, PoisonError};
use tokio::sync::Notify;

const REDIRECT_LIMIT: usize = 20;
/// Stands in the capture where a proxy has its client's address.
const PEER: &str = "mcpsnoop";

pub struct Endpoint {
    proxy: Proxy,
    host: String,
    /// Those of the recorded client.
    headers: HeaderMap,
    state: Mutex<State>,
    sse_switch: Notify,
}

/// What the server has said so far about how to talk to it.
#[derive(Clone, Default)]
pub struct State {
    path: String,
    pub session_id: Option<String>,
    pub revision: Option<String>,
    /// The status of the latest response that was not an event stream.
    pub last_status: Option<StatusCode>,
    pub challenge: Option<String>,
    is_sse: bool,
}

impl Endpoint {
    pub fn new(proxy: Proxy, host: String, path: String, mut headers: HeaderMap) -> Self {
        headers.entry(USER_AGENT).or_insert(HeaderValue::from_static(transport::USER_AGENT));
        let state = Mutex::new(State { path, ..State::default() });
        Self { proxy, host, headers, state, sse_switch: Notify::new() }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// True if the server uses the old HTTP+SSE transport, and has said where to post.
    pub fn is_sse(&self) -> bool {
        self.state().is_sse
    }

    /// `url` comes from the `endpoint` event of an HTTP+SSE stream.
    pub fn switch_to_sse(&self, url: &str) {
        let mut state = self.state();
        state.path = sse::endpoint_path(url, &state.path);
        state.is_sse = true;
        self.sse_switch.notify_one();
    }

    pub async fn switched_to_sse(&self) {
        self.sse_switch.notified().await;
    }

    /// Sends a request, and follows redirects that stay on the server.
    pub async fn fetch(&self, method: Method, headers: &[Header], body: &str) -> Result<Response<Body>> {
        let mut state = self.state().clone();
        for _ in 0..REDIRECT_LIMIT {
            let request = self.build_request(&state, &method, headers, body)?;
            let response = self.proxy.forward(request, PEER.to_owned(), None).await;
            if let Some(location) = self.redirect_location(&response) {
                state.path = sse::endpoint_path(location, &state.path);
                // Or the capture would show a client that hung up.
                let _ = Limited::new(response.into_body(), MESSAGE_LIMIT).collect().await;
                continue;
            }
            if let Some(session_id) = header_text(&response, "mcp-session-id") {
                self.state().session_id.get_or_insert(session_id.to_owned());
            }
            self.note_challenge(&response);
            return Ok(response);
        }
        bail!("it was redirected {REDIRECT_LIMIT} times")
    }

    /// `request` has a whole URL, which may be on any host.
    pub async fn fetch_anonymously(&self, request: Request<Body>) -> Response<Body> {
        let response = self.proxy.forward_anonymously(request, PEER.to_owned()).await;
        self.note_challenge(&response);
        response
    }

    fn note_challenge(&self, response: &Response<Body>) {
        if response.status() == StatusCode::UNAUTHORIZED {
            self.state().challenge =
                Some(header_text(response, "www-authenticate").unwrap_or_default().to_owned());
        }
    }

    fn build_request(
        &self,
        state: &State,
        method: &Method,
        headers: &[Header],
        body: &str,
    ) -> Result<Request<Body>> {
        let accepted = if method == Method::GET { EVENT_STREAM } else { JSON_OR_EVENT_STREAM };
        let mut request = Request::builder()
            .method(method)
            .uri(&state.path)
            .header("host", &self.host)
            .header("accept", accepted);
        if method == Method::POST {
            request = request.header("content-type", JSON).header("content-length", body.len());
        }
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        if let Some(session_id) = &state.session_id {
            request = request.header("mcp-session-id", session_id);
        }
        if let Some(revision) = &state.revision {
            request = request.header("mcp-protocol-version", revision);
        }
        let mut request = request.body(transport::full_body(body.to_owned()))?;
        for (name, value) in headers {
            if name == "mcp-session-id" && value.is_empty() {
                request.headers_mut().remove(name);
            } else {
                request.headers_mut().insert(HeaderName::try_from(name)?, value.try_into()?);
            }
        }
        Ok(request)
    }

    /// `None` unless the response redirects to the same server, and keeps the method and the body.
    fn redirect_location<'a>(&self, response: &'a Response<Body>) -> Option<&'a str> {
        if !matches!(response.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT) {
            return None;
        }
        let location = header_text(response, "location")?;
        let is_relative = !location.contains("//");
        let is_same_host = location.starts_with(&format!("http://{}/", self.host));
        if is_relative || is_same_host { Some(location) } else { None }
    }
}

fn header_text<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}
