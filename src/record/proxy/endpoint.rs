//! Rewrites the `endpoint` event. The HTTP+SSE transport opens with it to tell the client where to
//! post, and clients refuse a URL on another origin than the stream's.

use super::urls::UrlRewriter;
use crate::protocol::sse;
use crate::record::http::body::NextFrame;
use crate::transport::{Body, BodyError};
use bytes::Bytes;
use hyper::body::Frame;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

/// A line that is longer than this is not taken for a URL.
const URL_LIMIT: usize = 16 << 10;

/// An event stream whose first data is rewritten if it is a URL. Up to there, lines are held back
/// until they are complete, unless they turn out to hold JSON. The rest passes untouched.
pub struct EndpointRewriter {
    inner: Body,
    urls: UrlRewriter,
    /// True once the first data has passed.
    is_done: bool,
    /// The incomplete line that is held back.
    line: Vec<u8>,
    /// True if the latest `event` field was `endpoint`.
    is_endpoint_event: bool,
}

impl EndpointRewriter {
    pub fn new(inner: Body, urls: UrlRewriter) -> Self {
        Self { inner, urls, is_done: false, line: Vec::new(), is_endpoint_event: false }
    }

    /// Takes the stream's next bytes, and returns those that can be forwarded.
    fn rewrite(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut output = Vec::new();
        for piece in bytes.split_inclusive(is_line_break) {
            if self.is_done {
                output.extend_from_slice(piece);
                continue;
            }
            self.line.extend_from_slice(piece);
            if self.line_cannot_be_url() {
                self.is_done = true;
                output.append(&mut self.line);
            } else if self.line.last().is_some_and(is_line_break) {
                self.rewrite_complete_line();
                output.append(&mut self.line);
            }
        }
        output
    }

    fn line_cannot_be_url(&self) -> bool {
        let is_json = matches!(sse::fields(&self.line).next(), Some((b"data", [b'{' | b'[', ..])));
        is_json || self.line.len() > URL_LIMIT
    }

    fn rewrite_complete_line(&mut self) {
        let Some((name, value)) = sse::fields(&self.line).next() else { return };
        if name == b"event" {
            self.is_endpoint_event = value == b"endpoint";
        } else if name == b"data" && !value.is_empty() {
            self.is_done = true;
            let url = String::from_utf8_lossy(value);
            let is_url = self.is_endpoint_event || url.contains("//");
            if is_url && let Some(rewritten) = self.urls.rewrite(&url) {
                let line = String::from_utf8_lossy(&self.line).replacen(&*url, &rewritten, 1);
                self.line = line.into_bytes();
            }
        }
    }
}

fn is_line_break(byte: &u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

impl hyper::body::Body for EndpointRewriter {
    type Data = Bytes;
    type Error = BodyError;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<NextFrame> {
        let next = ready!(Pin::new(&mut self.inner).poll_frame(context));
        let frame = match next {
            Some(Ok(frame)) if !self.is_done => frame.map_data(|bytes| self.rewrite(&bytes).into()),
            // The stream has ended within a line that was held back.
            None if !self.line.is_empty() => Frame::data(std::mem::take(&mut self.line).into()),
            unchanged => return Poll::Ready(unchanged),
        };
        Poll::Ready(Some(Ok(frame)))
    }
}
