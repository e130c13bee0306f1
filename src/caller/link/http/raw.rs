//! Requests outside the session, which carry none of the user's headers.

use super::HttpLink;
use crate::json::{Json, JsonBuf};
use crate::protocol::{JSON, JSON_OR_EVENT_STREAM};
use crate::transport;
use http_body_util::{BodyExt, Limited};
use hyper::header::{HOST, USER_AGENT};
use hyper::{Method, Request, Uri};
use mcpcap::Header;

/// The most bytes that are read of a response.
const BODY_LIMIT: usize = 1 << 20;

impl HttpLink {
    pub fn has_session(&self) -> bool {
        self.endpoint.state().session_id.is_some()
    }

    /// The `WWW-Authenticate` header of the latest 401, which may be empty.
    pub fn challenge(&self) -> Option<String> {
        self.endpoint.state().challenge.clone()
    }

    pub fn post_anonymously(&self, request: &JsonBuf) {
        let mut headers = self.routing_headers(request.json());
        headers.push(("accept".to_owned(), JSON_OR_EVENT_STREAM.to_owned()));
        headers.push(("content-type".to_owned(), JSON.to_owned()));
        self.fetch_anonymously(Method::POST, &self.url, headers, request.json().text());
    }

    /// The response's body, if it succeeded and is JSON.
    pub fn fetch_anonymously(
        &self,
        method: Method,
        url: &str,
        headers: Vec<Header>,
        body: &str,
    ) -> Option<JsonBuf> {
        let url: Uri = url.parse().ok()?;
        let host = url.authority()?.as_str().to_owned();
        let mut request = Request::builder().method(method).uri(url).header(HOST, host);
        request = request.header(USER_AGENT, transport::USER_AGENT);
        for (name, value) in headers {
            request = request.header(name, value);
        }
        let request = request.body(transport::full_body(body.to_owned())).ok()?;
        self.wait_briefly(async {
            let response = self.endpoint.fetch_anonymously(request).await;
            let is_success = response.status().is_success();
            let body = Limited::new(response.into_body(), BODY_LIMIT).collect().await.ok()?.to_bytes();
            Json::from_bytes(&body).filter(|_| is_success).map(Json::to_buf)
        })?
    }
}
