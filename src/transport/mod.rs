//! HTTP as the proxy, replay, the mock and the OTLP exporter all need it.

pub mod client;
pub mod guard;
pub mod listen;
mod target;

pub use target::Target;

use bytes::Bytes;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use hyper::{Response, StatusCode};

pub type BodyError = hyper::Error;
pub type Body = UnsyncBoxBody<Bytes, BodyError>;

pub const JSON: &str = "application/json";
pub const EVENT_STREAM: &str = "text/event-stream";

pub fn whole(bytes: impl Into<Bytes>) -> Body {
    Full::new(bytes.into()).map_err(|never| match never {}).boxed_unsync()
}

pub fn reply(status: StatusCode, media: &'static str, body: Body) -> Response<Body> {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(media));
    response
}

/// An answer of our own, in words.
pub fn refusal(status: StatusCode, cause: impl std::fmt::Display) -> Response<Body> {
    reply(status, "text/plain; charset=utf-8", whole(format!("mcpsnoop: {cause}\n")))
}

pub fn has_media_type(headers: &HeaderMap, media: &str) -> bool {
    let start = headers.get(CONTENT_TYPE).and_then(|value| value.as_bytes().get(..media.len()));
    start.is_some_and(|start| start.eq_ignore_ascii_case(media.as_bytes()))
}

/// `Name: value`, as given on the command line. Errors leave the value out, since it may be a secret.
pub fn parse_headers(lines: &[String]) -> anyhow::Result<HeaderMap> {
    use anyhow::Context;
    let parse = |line: &String| {
        let (name, value) = line.split_once(':').context("a header is written as 'Name: value'")?;
        let name =
            HeaderName::try_from(name.trim()).context("what stands before a header's colon is no name")?;
        let value = HeaderValue::from_bytes(value.trim().as_bytes())
            .with_context(|| format!("the value of the header {name} has a control character"))?;
        Ok((name, value))
    };
    lines.iter().map(parse).collect()
}

/// An error with its causes, since hyper's own message only names the phase.
pub fn explain(error: &(dyn std::error::Error + 'static)) -> String {
    let mut causes: Vec<_> =
        std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect();
    causes.dedup();
    causes[usize::from(causes.len() > 1 && causes[0].starts_with("client error"))..].join(": ")
}

/// One thread keeps up with any server, and saves handing each message between cores.
pub fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}
