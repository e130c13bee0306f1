//! Listening for and dialling HTTP, for the proxy, replay, the mock and the OTLP exporter.

pub mod client;
pub mod dial;
pub mod guard;
mod interruption;
pub mod listen;
mod next_hop;
mod target;
pub mod trust;

pub use target::Target;

use anyhow::{Context, Result};
use bytes::Bytes;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use hyper::{Response, StatusCode};
use std::error::Error;
use std::fmt::Display;
use std::io;
use tokio::runtime::{Builder, Runtime};

/// For the requests that mcpsnoop makes itself. Firewalls refuse one that has none.
pub const USER_AGENT: &str = concat!("mcpsnoop/", env!("CARGO_PKG_VERSION"));

pub type BodyError = hyper::Error;
pub type Body = UnsyncBoxBody<Bytes, BodyError>;

/// A body that is complete from the start.
pub fn full_body(bytes: impl Into<Bytes>) -> Body {
    Full::new(bytes.into()).map_err(|never| match never {}).boxed_unsync()
}

pub fn reply(status: StatusCode, media_type: &'static str, body: Body) -> Response<Body> {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    response
}

/// An error response from mcpsnoop itself, in plain text.
pub fn error_response(status: StatusCode, cause: impl Display) -> Response<Body> {
    let text = format!("mcpsnoop: {cause}\n");
    reply(status, "text/plain; charset=utf-8", full_body(text))
}

/// True if the `Content-Type` begins with `media_type`, in any case.
pub fn has_media_type(headers: &HeaderMap, media_type: &str) -> bool {
    let Some(content_type) = headers.get(CONTENT_TYPE) else { return false };
    let Some(prefix) = content_type.as_bytes().get(..media_type.len()) else { return false };
    prefix.eq_ignore_ascii_case(media_type.as_bytes())
}

/// Parses headers as given on the command line: `Name: value`. Errors leave the value out, since
/// it may be a secret.
pub fn parse_headers(lines: &[String]) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    for line in lines {
        let (name, value) = line.split_once(':').context("a header is written as 'Name: value'")?;
        let name =
            HeaderName::try_from(name.trim()).context("what stands before a header's colon is no name")?;
        let value = HeaderValue::from_bytes(value.trim().as_bytes())
            .with_context(|| format!("the value of the header {name} has a control character"))?;
        headers.append(name, value);
    }
    Ok(headers)
}

/// An error with its causes, since hyper's own message only names the phase that failed.
pub fn error_chain(error: &(dyn Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    let mut messages: Vec<String> = chain.map(ToString::to_string).collect();
    messages.dedup();
    // A message such as "client error (Connect)" adds nothing to its causes.
    if messages.len() > 1 && messages[0].starts_with("client error") {
        messages.remove(0);
    }
    messages.join(": ")
}

/// One thread keeps up with any server, and saves handing each message between cores.
pub fn runtime() -> io::Result<Runtime> {
    Builder::new_current_thread().enable_all().build()
}
