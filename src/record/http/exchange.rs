//! Records one HTTP request and its response.

use super::body::TappedBody;
use crate::protocol::EVENT_STREAM;
use crate::record::decoding::Encoding;
use crate::record::framer::Framing;
use crate::record::tap::{ExchangeTap, Tap, Taps};
use crate::record::track::BodyShape;
use crate::redact::WITHHELD;
use crate::transport::{self, Body};
use http_body_util::BodyExt;
use hyper::header::{CONTENT_ENCODING, HeaderMap};
use hyper::http::request::Parts;
use hyper::{Response, StatusCode};
use mcpcap::{Channel, EndCause, Header, RequestHead, ResponseHead};
use std::sync::LazyLock;

/// For a proxy that adds none.
pub static NO_HEADERS: LazyLock<HeaderMap> = LazyLock::new(HeaderMap::new);

/// Who made a response.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Responder {
    Server,
    Proxy,
}

pub struct Exchange<'a> {
    tap: ExchangeTap,
    /// The headers that the proxy adds to every request. Their values are never recorded.
    added_headers: &'a HeaderMap,
    is_get: bool,
    /// True if the bodies are OAuth credentials, of which only an outline is recorded.
    has_credentials: bool,
    has_response: bool,
}

impl<'a> Exchange<'a> {
    /// Records the head of the request.
    pub fn open(taps: &Taps, head: RequestHead, added_headers: &'a HeaderMap) -> Self {
        let is_get = head.method == "GET";
        Self { tap: taps.exchange(head), added_headers, is_get, has_credentials: false, has_response: false }
    }

    /// Starts to record the body of the request.
    pub fn tap_request_body(&mut self, head: &Parts, has_credentials: bool) -> Tap {
        self.has_credentials = has_credentials;
        let shape = BodyShape {
            encoding: content_encoding(&head.headers),
            is_withheld: self.has_credentials,
            ..BodyShape::default()
        };
        self.tap.start_body(Channel::ClientToServer, shape)
    }

    /// Records the head of the response, and returns it with a body that is recorded as it is read.
    pub fn record_response(&mut self, response: Response<Body>, responder: Responder) -> Response<Body> {
        let mut record = ResponseHead::default();
        record.status = response.status().as_u16();
        record.from_proxy = responder == Responder::Proxy;
        record.headers = recorded_headers(response.headers(), self.added_headers);
        let is_event_stream = response.status() == StatusCode::OK
            && transport::has_media_type(response.headers(), EVENT_STREAM);
        let shape = BodyShape {
            framing: if is_event_stream { Framing::events() } else { Framing::Body },
            encoding: content_encoding(response.headers()),
            is_withheld: self.has_credentials && responder == Responder::Server,
            is_long_lived: is_event_stream && self.is_get,
        };
        self.tap.record_response_head(record);
        self.has_response = true;
        let tap = self.tap.start_body(Channel::ServerToClient, shape);
        response.map(|body| TappedBody::new(body, tap).boxed_unsync())
    }

    /// The server's connection has ended without a response.
    pub fn record_failure(mut self, detail: String) {
        self.end_without_response(EndCause::Failed, detail);
    }

    fn end_without_response(&mut self, cause: EndCause, detail: String) {
        self.has_response = true;
        let tap = self.tap.start_body(Channel::ServerToClient, BodyShape::default());
        tap.end_body(cause, detail);
    }
}

/// hyper drops the whole exchange when the client disconnects.
impl Drop for Exchange<'_> {
    fn drop(&mut self) {
        if !self.has_response {
            self.end_without_response(EndCause::Abandoned, String::new());
        }
    }
}

/// All of a request's record but its peer and whether it goes to an endpoint.
pub fn request_head(head: &Parts, added_headers: &HeaderMap) -> RequestHead {
    let mut record = RequestHead::default();
    record.method = head.method.as_str().to_owned();
    record.url = head.uri.path_and_query().map_or("/", |url| url.as_str()).to_owned();
    record.headers = recorded_headers(&head.headers, added_headers);
    for name in added_headers.keys() {
        if !head.headers.contains_key(name) {
            record.headers.push((name.to_string(), WITHHELD.to_owned()));
        }
    }
    record
}

/// Withholds the values of the `added` headers. Credentials that can be told by their name or
/// shape are left to the recorder thread.
pub fn recorded_headers(headers: &HeaderMap, added: &HeaderMap) -> Vec<Header> {
    let mut recorded = Vec::with_capacity(headers.len());
    for (name, value) in headers {
        let value = if added.contains_key(name) {
            WITHHELD.to_owned()
        } else {
            String::from_utf8_lossy(value.as_bytes()).into_owned()
        };
        recorded.push((name.as_str().to_owned(), value));
    }
    recorded
}

pub fn content_encoding(headers: &HeaderMap) -> Option<Encoding> {
    let values = headers.get_all(CONTENT_ENCODING).into_iter();
    Encoding::parse(values.filter_map(|value| value.to_str().ok()))
}
