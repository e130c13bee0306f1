//! Bodies that are recorded as they are read.

use crate::record::Tap;
use crate::transport::{self, Body, BodyError};
use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body as _, Frame, SizeHint};
use mcpcap::EndCause;
use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, ready};
use std::time::Duration;

/// How long a request waits for its body to catch up with its head.
const HEAD_START: Duration = Duration::from_millis(20);
const READ_AHEAD_LIMIT: usize = 1 << 20;
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);

type Read = Option<Result<Frame<Bytes>, BodyError>>;

pub struct Tapped {
    inner: Body,
    /// `None` once the body has ended.
    tap: Option<Tap>,
    /// Recorded, and not yet passed on.
    ahead: VecDeque<Read>,
}

impl Tapped {
    pub fn new(inner: Body, tap: Tap) -> Self {
        let mut body = Self { inner, tap: Some(tap), ahead: VecDeque::new() };
        body.end_if_complete();
        body
    }

    fn end(&mut self, cause: EndCause, detail: String) {
        if let Some(tap) = self.tap.take() {
            tap.end_body(cause, detail);
        }
    }

    /// hyper does not read on once it has the announced length.
    fn end_if_complete(&mut self) {
        if self.inner.is_end_stream() {
            self.end(EndCause::Finished, String::new());
        }
    }

    fn record(&mut self, read: &Read) {
        match read {
            Some(Ok(frame)) => {
                self.tap.iter_mut().zip(frame.data_ref()).for_each(|(tap, bytes)| tap.record(bytes))
            }
            Some(Err(error)) => self.end(EndCause::Failed, transport::explain(error)),
            None => self.end(EndCause::Finished, String::new()),
        }
    }
}

impl hyper::body::Body for Tapped {
    type Data = Bytes;
    type Error = BodyError;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Read> {
        if let Some(read) = self.ahead.pop_front() {
            return Poll::Ready(read);
        }
        if self.tap.is_none() {
            return Poll::Ready(None);
        }
        let read = ready!(Pin::new(&mut self.inner).poll_frame(context));
        self.record(&read);
        self.end_if_complete();
        if matches!(read, Some(Err(_))) {
            // hyper drops what it has not yet written when a body fails, so it gets a turn first.
            self.ahead.push_back(read);
            context.waker().wake_by_ref();
            return Poll::Pending;
        }
        Poll::Ready(read)
    }

    fn is_end_stream(&self) -> bool {
        self.ahead.is_empty() && self.tap.is_none()
    }

    fn size_hint(&self) -> SizeHint {
        if self.ahead.is_empty() { self.inner.size_hint() } else { SizeHint::default() }
    }
}

impl Drop for Tapped {
    fn drop(&mut self) {
        self.end(EndCause::Abandoned, String::new());
    }
}

/// Shared, so that what the server never read can still be recorded.
#[derive(Clone)]
pub struct RequestBody(Arc<Mutex<Tapped>>);

impl RequestBody {
    /// Reads a little ahead. A server may refuse a request by its head, and that refusal would
    /// otherwise be recorded before the call that it ends.
    pub async fn begin(mut inner: Body, tap: impl FnOnce(&[u8]) -> Tap) -> Self {
        let (mut ahead, mut length) = (VecDeque::<Read>::new(), 0);
        let reading = async {
            while length < READ_AHEAD_LIMIT
                && !inner.is_end_stream()
                && matches!(ahead.back(), None | Some(Some(Ok(_))))
            {
                let read = inner.frame().await;
                length += data(&read).len();
                ahead.push_back(read);
            }
        };
        let _ = tokio::time::timeout(HEAD_START, reading).await;
        let mut body =
            Tapped { tap: Some(tap(ahead.front().map_or(&[], data))), inner, ahead: VecDeque::new() };
        ahead.iter().for_each(|read| body.record(read));
        body.end_if_complete();
        body.ahead = ahead;
        Self(Arc::new(body.into()))
    }

    fn lock(&self) -> MutexGuard<'_, Tapped> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn record_the_rest(mut self) {
        let _ = tokio::time::timeout(DRAIN_TIMEOUT, async { while let Some(Ok(_)) = self.frame().await {} })
            .await;
    }
}

fn data(read: &Read) -> &[u8] {
    read.as_ref().and_then(|read| read.as_ref().ok()?.data_ref()).map_or(&[], |bytes| bytes)
}

impl hyper::body::Body for RequestBody {
    type Data = Bytes;
    type Error = BodyError;

    fn poll_frame(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Read> {
        Pin::new(&mut *self.lock()).poll_frame(context)
    }

    fn is_end_stream(&self) -> bool {
        self.lock().is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.lock().size_hint()
    }
}
