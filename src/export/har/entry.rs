//! The objects of a HAR entry, with the names that the HAR specification gives them.

use super::exchange::{Exchange, HttpMessage};
use crate::protocol::header;
use crate::session::Session;
use crate::text::units;
use hyper::StatusCode;
use percent_encoding::percent_decode_str;
use serde::Serialize;
use std::borrow::Cow;

const UNKNOWN_SIZE: i64 = -1;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry<'a> {
    started_date_time: String,
    /// In milliseconds.
    time: f64,
    request: Request<'a>,
    response: Response<'a>,
    cache: Cache,
    timings: Timings,
    comment: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Request<'a> {
    #[serde(flatten)]
    common: CommonFields<'a>,
    query_string: Vec<Pair<'a>>,
    method: &'a str,
    url: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    post_data: Option<Body<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Response<'a> {
    #[serde(flatten)]
    common: CommonFields<'a>,
    status: u16,
    status_text: &'static str,
    #[serde(rename = "redirectURL")]
    redirect_url: &'a str,
    content: Content<'a>,
}

/// What requests and responses both have.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct CommonFields<'a> {
    http_version: &'static str,
    cookies: Vec<Pair<'a>>,
    headers: Vec<Pair<'a>>,
    headers_size: i64,
    body_size: usize,
}

#[derive(Serialize)]
struct Pair<'a> {
    name: Cow<'a, str>,
    value: Cow<'a, str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Body<'a> {
    mime_type: &'a str,
    text: &'a str,
}

#[derive(Serialize)]
struct Content<'a> {
    size: usize,
    #[serde(flatten)]
    body: Body<'a>,
}

/// Required, though there is nothing to say.
#[derive(Serialize)]
struct Cache {}

/// In milliseconds.
#[derive(Serialize)]
struct Timings {
    send: u32,
    wait: f64,
    receive: f64,
}

impl<'a> Entry<'a> {
    pub fn new(session: &Session, exchange: &'a Exchange) -> Self {
        let wait = exchange.answered.since(exchange.started);
        let receive = exchange.ended.since(exchange.answered);
        Self {
            started_date_time: units::rfc3339(session.wall_time(exchange.started)),
            time: units::milliseconds(wait + receive),
            request: Request::new(exchange),
            response: Response::new(exchange),
            cache: Cache {},
            timings: Timings {
                send: 0,
                wait: units::milliseconds(wait),
                receive: units::milliseconds(receive),
            },
            comment: format!("frame {}", exchange.frame),
        }
    }
}

impl<'a> Request<'a> {
    fn new(exchange: &'a Exchange) -> Self {
        let message = &exchange.request;
        Self {
            common: CommonFields::new(message),
            query_string: query_parameters(&exchange.url),
            method: &exchange.method,
            url: &exchange.url,
            post_data: if message.body.is_empty() { None } else { Some(Body::new(message)) },
        }
    }
}

impl<'a> Response<'a> {
    fn new(exchange: &'a Exchange) -> Self {
        let message = &exchange.response;
        let status = StatusCode::from_u16(exchange.status).ok();
        Self {
            common: CommonFields::new(message),
            status: exchange.status,
            status_text: status.and_then(|status| status.canonical_reason()).unwrap_or(""),
            redirect_url: header(&message.headers, "location").unwrap_or(""),
            content: Content { size: message.body.len(), body: Body::new(message) },
        }
    }
}

impl<'a> CommonFields<'a> {
    fn new(message: &'a HttpMessage) -> Self {
        let headers =
            message.headers.iter().map(|(name, value)| Pair { name: name.into(), value: value.into() });
        Self {
            http_version: "HTTP/1.1",
            cookies: Vec::new(),
            headers: headers.collect(),
            headers_size: UNKNOWN_SIZE,
            body_size: message.body.len(),
        }
    }
}

impl<'a> Body<'a> {
    fn new(message: &'a HttpMessage) -> Self {
        let mime_type = header(&message.headers, "content-type").unwrap_or("x-unknown");
        Self { mime_type, text: &message.body }
    }
}

fn query_parameters(url: &str) -> Vec<Pair<'_>> {
    let Some((_, query)) = url.split_once('?') else { return Vec::new() };
    let mut parameters = Vec::new();
    for parameter in query.split('&') {
        let (name, value) = parameter.split_once('=').unwrap_or((parameter, ""));
        parameters.push(Pair {
            name: percent_decode_str(name).decode_utf8_lossy(),
            value: percent_decode_str(value).decode_utf8_lossy(),
        });
    }
    parameters
}
