//! HTTP bodies that are recorded as they are read.

use crate::record::tap::Tap;
use crate::transport::{self, Body, BodyError};
use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body as _, Frame, SizeHint};
use mcpcap::EndCause;
use std::borrow::Cow;
use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, ready};
use std::time::Duration;
use tokio::time::timeout;

/// How long a request waits for its body before it is forwarded.
const READ_AHEAD_TIMEOUT: Duration = Duration::from_millis(20);
const READ_AHEAD_LIMIT: usize = 1 << 20;
/// How long the proxy's own error response waits for the rest of the request.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);

/// One read from a body, which is `None` at its end. The frame is hyper's, and not a capture's.
pub type NextFrame = Option<Result<Frame<Bytes>, BodyError>>;

pub struct TappedBody {
    inner: Body,
    /// `None` once the body has ended.
    tap: Option<Tap>,
    /// Reads that have been recorded, and not yet forwarded.
    buffered: VecDeque<NextFrame>,
}

impl TappedBody {
    pub fn new(inner: Body, tap: Tap) -> Self {
        Self::with_buffered(inner, tap, VecDeque::new())
    }

    /// Records the reads that have already been taken from `inner`, and forwards them first.
    fn with_buffered(inner: Body, tap: Tap, reads: VecDeque<NextFrame>) -> Self {
        let mut body = Self { inner, tap: Some(tap), buffered: VecDeque::new() };
        for read in &reads {
            body.record(read);
        }
        body.end_if_complete();
        body.buffered = reads;
        body
    }

    fn record(&mut self, read: &NextFrame) {
        match read {
            Some(Ok(frame)) => {
                if let Some(tap) = &mut self.tap
                    && let Some(bytes) = frame.data_ref()
                {
                    tap.record(bytes);
                }
            }
            Some(Err(error)) => self.end(EndCause::Failed, transport::error_chain(error)),
            None => self.end(EndCause::Finished, String::new()),
        }
    }

    /// Once hyper has the announced length it stops reading, so the end would never be seen.
    fn end_if_complete(&mut self) {
        if self.inner.is_end_stream() {
            self.end(EndCause::Finished, String::new());
        }
    }

    fn end(&mut self, cause: EndCause, detail: String) {
        if let Some(tap) = self.tap.take() {
            tap.end_body(cause, detail);
        }
    }
}

impl hyper::body::Body for TappedBody {
    type Data = Bytes;
    type Error = BodyError;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<NextFrame> {
        if let Some(read) = self.buffered.pop_front() {
            return Poll::Ready(read);
        }
        if self.tap.is_none() {
            return Poll::Ready(None);
        }
        let read = ready!(Pin::new(&mut self.inner).poll_frame(context));
        self.record(&read);
        self.end_if_complete();
        if matches!(read, Some(Err(_))) {
            // When a body fails, hyper discards what it has not yet written. Holding the error
            // back for one poll lets it write that first.
            self.buffered.push_back(read);
            context.waker().wake_by_ref();
            return Poll::Pending;
        }
        Poll::Ready(read)
    }

    fn is_end_stream(&self) -> bool {
        self.buffered.is_empty() && self.tap.is_none()
    }

    fn size_hint(&self) -> SizeHint {
        if self.buffered.is_empty() { self.inner.size_hint() } else { SizeHint::default() }
    }
}

impl Drop for TappedBody {
    fn drop(&mut self) {
        // Over HTTP/2 a client may leave once it has the announced length, before the stream's end comes.
        let has_all = self.buffered.is_empty() && self.inner.size_hint().exact() == Some(0);
        self.end(if has_all { EndCause::Finished } else { EndCause::Abandoned }, String::new());
    }
}

/// A request's body, of which the beginning has been read. It is recorded before the request is forwarded,
/// since a server may refuse a request by its head, and the refusal must not come before the call that it ends.
pub struct ReadAhead {
    reads: VecDeque<NextFrame>,
    rest: Body,
}

impl ReadAhead {
    pub async fn of(mut body: Body) -> Self {
        let mut reads = VecDeque::new();
        let _ = timeout(READ_AHEAD_TIMEOUT, read_up_to_limit(&mut body, &mut reads)).await;
        Self { reads, rest: body }
    }

    /// What has been read.
    pub fn bytes(&self) -> Cow<'_, [u8]> {
        let mut pieces: Vec<_> = self.reads.iter().map(data_of).collect();
        pieces.retain(|piece| !piece.is_empty());
        match pieces[..] {
            [only] => only.into(),
            _ => pieces.concat().into(),
        }
    }
}

/// Gives what has been read, and then the rest, with nothing recorded.
impl hyper::body::Body for ReadAhead {
    type Data = Bytes;
    type Error = BodyError;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<NextFrame> {
        match self.reads.pop_front() {
            Some(read) => Poll::Ready(read),
            None => Pin::new(&mut self.rest).poll_frame(context),
        }
    }

    fn is_end_stream(&self) -> bool {
        self.reads.is_empty() && self.rest.is_end_stream()
    }
}

/// A request's body. The proxy shares it with hyper, to record the rest if the server never reads it.
#[derive(Clone)]
pub struct RequestBody(Arc<Mutex<TappedBody>>);

impl RequestBody {
    pub fn new(body: ReadAhead, tap: Tap) -> Self {
        let body = TappedBody::with_buffered(body.rest, tap, body.reads);
        Self(Arc::new(Mutex::new(body)))
    }

    /// Reads what is left, so that it is recorded.
    pub async fn drain(mut self) {
        let read_to_end = async { while let Some(Ok(_)) = self.frame().await {} };
        let _ = timeout(DRAIN_TIMEOUT, read_to_end).await;
    }

    fn lock(&self) -> MutexGuard<'_, TappedBody> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl hyper::body::Body for RequestBody {
    type Data = Bytes;
    type Error = BodyError;

    fn poll_frame(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<NextFrame> {
        Pin::new(&mut *self.lock()).poll_frame(context)
    }

    fn is_end_stream(&self) -> bool {
        self.lock().is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.lock().size_hint()
    }
}

/// Fills `reads` in place, so that a timeout loses nothing.
async fn read_up_to_limit(body: &mut Body, reads: &mut VecDeque<NextFrame>) {
    let mut length = 0;
    while length < READ_AHEAD_LIMIT && !body.is_end_stream() {
        let read = body.frame().await;
        let has_ended = !matches!(read, Some(Ok(_)));
        length += data_of(&read).len();
        reads.push_back(read);
        if has_ended {
            return;
        }
    }
}

fn data_of(read: &NextFrame) -> &[u8] {
    if let Some(Ok(frame)) = read
        && let Some(bytes) = frame.data_ref()
    {
        return bytes;
    }
    &[]
}
