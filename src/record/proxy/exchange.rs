//! The record of one request and its answer.

use super::body::Tapped;
use crate::record::decoding::Encoding;
use crate::record::framer::Framing;
use crate::record::tap::{ExchangeTap, Tap, Taps};
use crate::record::track::BodyShape;
use crate::redact::WITHHELD;
use crate::transport::{self, Body};
use http_body_util::BodyExt;
use hyper::header::{CONTENT_ENCODING, HeaderMap};
use hyper::http::request::Parts;
use hyper::{Method, Response};
use mcpcap::{Channel, EndCause, Header, RequestHead, ResponseHead};

pub struct Exchange<'a> {
    tap: ExchangeTap,
    added: &'a HeaderMap,
    is_get: bool,
    to_endpoint: bool,
    is_private: bool,
    is_answered: bool,
}

/// The recorder's thread withholds the credentials that it can know by their name or shape.
fn headers(all: &HeaderMap, added: &HeaderMap) -> Vec<Header> {
    let text = |name, value: &[u8]| {
        if added.contains_key(name) { WITHHELD.into() } else { String::from_utf8_lossy(value).into_owned() }
    };
    all.iter().map(|(name, value)| (name.as_str().to_owned(), text(name, value.as_bytes()))).collect()
}

fn encoding(headers: &HeaderMap) -> Option<Encoding> {
    Encoding::named(headers.get(CONTENT_ENCODING)?.to_str().ok()?)
}

/// Token and registration exchanges, whose bodies are credentials through and through.
fn is_oauth(head: &Parts, to_endpoint: bool, beginning: &[u8]) -> bool {
    let holds = |word: &str| memchr::memmem::find(beginning, word.as_bytes()).is_some();
    if beginning.starts_with(b"{") && holds("\"method\"") || holds("\"jsonrpc\"") {
        return false;
    }
    let path = head.uri.path().to_lowercase();
    let is_named = ["token", "regist", "client", "revo", "introspect"].iter().any(|word| path.contains(word));
    let is_form = transport::has_media_type(&head.headers, "application/x-www-form-urlencoded");
    !to_endpoint && (is_form || is_named && !path.contains("/.well-known/"))
        || holds("grant_type")
        || holds("redirect_uris")
}

impl<'a> Exchange<'a> {
    pub fn open(taps: &Taps, head: &Parts, peer: String, to_endpoint: bool, added: &'a HeaderMap) -> Self {
        let mut record = RequestHead::default();
        (record.peer, record.method, record.to_endpoint) =
            (peer, head.method.as_str().to_owned(), to_endpoint);
        record.url = head.uri.path_and_query().map_or("/", |url| url.as_str()).to_owned();
        record.headers = headers(&head.headers, added);
        let only_added = added.keys().filter(|name| !head.headers.contains_key(*name));
        record.headers.extend(only_added.map(|name| (name.to_string(), WITHHELD.to_owned())));
        let is_get = head.method == Method::GET;
        Self { tap: taps.exchange(record), added, is_get, to_endpoint, is_private: false, is_answered: false }
    }

    pub fn tap_request(&mut self, head: &Parts, beginning: &[u8]) -> Tap {
        self.is_private = is_oauth(head, self.to_endpoint, beginning);
        let shape = BodyShape {
            encoding: encoding(&head.headers),
            is_withheld: self.is_private,
            ..BodyShape::default()
        };
        self.tap.body(Channel::ClientToServer, shape)
    }

    pub fn answer(&mut self, response: Response<Body>, from_proxy: bool) -> Response<Body> {
        let mut record = ResponseHead::default();
        (record.status, record.from_proxy) = (response.status().as_u16(), from_proxy);
        record.headers = headers(response.headers(), self.added);
        let is_stream = transport::has_media_type(response.headers(), transport::EVENT_STREAM)
            && response.status() == 200;
        let shape = BodyShape {
            framing: if is_stream { Framing::events() } else { Framing::Body },
            encoding: encoding(response.headers()),
            is_withheld: self.is_private && !from_proxy,
            is_standing: is_stream && self.is_get,
        };
        self.tap.respond(record);
        self.is_answered = true;
        response.map(|body| Tapped::new(body, self.tap.body(Channel::ServerToClient, shape)).boxed_unsync())
    }
}

/// hyper drops the whole exchange when the client disconnects.
impl Drop for Exchange<'_> {
    fn drop(&mut self) {
        if !self.is_answered {
            self.tap
                .body(Channel::ServerToClient, BodyShape::default())
                .end_body(EndCause::Abandoned, String::new());
        }
    }
}
