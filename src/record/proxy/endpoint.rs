//! HTTP+SSE opens with the URL to post to, and clients refuse one on another origin.

use super::urls::Pointer;
use crate::protocol::sse;
use crate::transport::{Body, BodyError};
use bytes::Bytes;
use hyper::body::Frame;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

const URL_LIMIT: usize = 16 << 10;

/// Holds back at most the line with the stream's first data, and only if that may be a URL.
pub struct Rewriter {
    inner: Body,
    /// `None` once that line has passed.
    pointer: Option<Pointer>,
    line: Vec<u8>,
    is_endpoint_event: bool,
}

impl Rewriter {
    pub fn new(inner: Body, pointer: Pointer) -> Self {
        Self { inner, pointer: Some(pointer), line: Vec::new(), is_endpoint_event: false }
    }

    fn rewrite(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut passed = Vec::new();
        for piece in bytes.split_inclusive(|byte| b"\r\n".contains(byte)) {
            let Some(pointer) = &self.pointer else {
                passed.extend_from_slice(piece);
                continue;
            };
            self.line.extend_from_slice(piece);
            let is_whole = self.line.ends_with(b"\n") || self.line.ends_with(b"\r");
            let field = sse::fields(&self.line).next();
            match field {
                Some((b"data", [b'{' | b'[', ..])) => self.pointer = None,
                _ if self.line.len() > URL_LIMIT => self.pointer = None,
                _ if !is_whole => continue,
                Some((b"data", url @ [_, ..])) => {
                    let url = String::from_utf8_lossy(url).into_owned();
                    if let Some(own) =
                        pointer.point_back(&url).filter(|_| self.is_endpoint_event || url.contains("//"))
                    {
                        self.line = String::from_utf8_lossy(&self.line).replacen(&url, &own, 1).into_bytes();
                    }
                    self.pointer = None;
                }
                Some((b"event", name)) => self.is_endpoint_event = name == b"endpoint",
                _ => {}
            }
            passed.append(&mut self.line);
        }
        passed
    }
}

impl hyper::body::Body for Rewriter {
    type Data = Bytes;
    type Error = BodyError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BodyError>>> {
        Poll::Ready(match ready!(Pin::new(&mut self.inner).poll_frame(context)) {
            Some(Ok(frame)) if self.pointer.is_some() => {
                Some(Ok(frame.map_data(|bytes| self.rewrite(&bytes).into())))
            }
            None if !self.line.is_empty() => Some(Ok(Frame::data(std::mem::take(&mut self.line).into()))),
            read => read,
        })
    }
}
