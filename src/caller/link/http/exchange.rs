//! Posts one message, and passes all that comes back to the client. It resumes a broken stream.

use super::endpoint::Endpoint;
use crate::caller::link::{Incoming, response_id};
use crate::protocol::{EVENT_STREAM, message, sse};
use crate::text;
use crate::transport::{self, Body};
use anyhow::{Error, Result, bail, ensure};
use http_body_util::{BodyExt, Limited};
use hyper::{Method, Response};
use mcpcap::{Header, MESSAGE_LIMIT};
use std::sync::Arc;
use std::sync::mpsc::{SyncSender, TrySendError};
use std::time::Duration;
use tokio::time::sleep;

/// The wait before a stream is resumed, unless the stream set another.
const DEFAULT_RETRY_DELAY: Duration = Duration::from_millis(100);
const FULL_QUEUE_DELAY: Duration = Duration::from_millis(1);
/// How much of an error page is quoted.
const EXCERPT_WORDS: usize = 100;
const EXCERPT_LENGTH: usize = 300;

pub struct Exchange {
    endpoint: Arc<Endpoint>,
    incoming: SyncSender<Incoming>,
    /// `None` if no response is expected.
    request_id: Option<u64>,
    is_answered: bool,
    last_event_id: Option<String>,
    retry_delay: Option<Duration>,
}

impl Exchange {
    pub fn new(endpoint: Arc<Endpoint>, incoming: SyncSender<Incoming>, request_id: Option<u64>) -> Self {
        Self { endpoint, incoming, request_id, is_answered: false, last_event_id: None, retry_delay: None }
    }

    pub async fn post(mut self, headers: Vec<Header>, body: String) {
        let result = self.post_and_resume(&headers, &body).await;
        if let Err(error) = result
            && let Some(request_id) = self.request_id
        {
            self.pass_on(Incoming::Failed { request_id, cause: format!("{error:#}") }).await;
        }
    }

    async fn post_and_resume(&mut self, headers: &[Header], body: &str) -> Result<()> {
        let response = self.endpoint.fetch(Method::POST, headers, body).await?;
        self.read(response).await?;

        while !self.is_answered
            && let Some(event_id) = self.last_event_id.clone()
        {
            sleep(self.retry_delay.take().unwrap_or(DEFAULT_RETRY_DELAY)).await;
            let headers = [("last-event-id".to_owned(), event_id)];
            let response = self.endpoint.fetch(Method::GET, &headers, "").await?;
            self.read(response).await?;
        }
        // With HTTP+SSE, every answer comes on the one long stream.
        ensure!(
            self.is_answered || self.endpoint.is_sse(),
            "the server ended the exchange without an answer"
        );
        Ok(())
    }

    pub async fn read(&mut self, response: Response<Body>) -> Result<()> {
        if transport::has_media_type(response.headers(), EVENT_STREAM) {
            self.read_events(response.into_body()).await
        } else {
            self.read_whole(response).await
        }
    }

    async fn read_whole(&mut self, response: Response<Body>) -> Result<()> {
        let status = response.status();
        let body = Limited::new(response.into_body(), MESSAGE_LIMIT).collect().await;
        let body = body.map_err(Error::from_boxed)?.to_bytes();
        self.deliver(&body).await;
        self.endpoint.state().last_status = Some(status);
        if !self.is_answered && !status.is_success() {
            bail!("HTTP {status} {}", one_line_excerpt(&body));
        }
        Ok(())
    }

    async fn read_events(&mut self, mut body: Body) -> Result<()> {
        let mut boundaries = sse::Boundaries::default();
        let mut event = Vec::new();
        while let Some(Ok(frame)) = body.frame().await {
            let Some(data) = frame.data_ref() else { continue };
            let mut rest = &data[..];
            while let Some(length) = boundaries.find(rest) {
                event.extend_from_slice(&rest[..length]);
                rest = &rest[length..];
                self.handle_event(&event).await;
                event.clear();
            }
            event.extend_from_slice(rest);
            ensure!(event.len() <= MESSAGE_LIMIT, "an event is over the message limit");
        }
        Ok(())
    }

    async fn handle_event(&mut self, bytes: &[u8]) {
        let event = sse::Event::parse(bytes);
        if let Some(delay) = retry_field(bytes) {
            self.retry_delay = Some(delay);
        }
        if let Some(id) = event.id {
            self.last_event_id = Some(String::from_utf8_lossy(id).into_owned());
        }
        if event.name == b"endpoint" {
            self.endpoint.switch_to_sse(&String::from_utf8_lossy(&event.data));
        } else {
            self.deliver(&event.data).await;
        }
    }

    async fn deliver(&mut self, bytes: &[u8]) {
        for message in message::all_in(bytes) {
            if self.request_id.is_some() && response_id(message.json()) == self.request_id {
                self.is_answered = true;
            }
            self.pass_on(Incoming::Message(message)).await;
        }
    }

    /// Waits for room in the queue without blocking the thread. The client may be waiting for another
    /// exchange, or for a timer, and both run on this thread too.
    async fn pass_on(&self, mut incoming: Incoming) {
        while let Err(TrySendError::Full(unsent)) = self.incoming.try_send(incoming) {
            incoming = unsent;
            sleep(FULL_QUEUE_DELAY).await;
        }
    }
}

fn retry_field(event: &[u8]) -> Option<Duration> {
    let (_, value) = sse::fields(event).find(|(name, _)| *name == b"retry")?;
    let millis = str::from_utf8(value).ok()?.parse().ok()?;
    Some(Duration::from_millis(millis))
}

fn one_line_excerpt(body: &[u8]) -> String {
    let body = String::from_utf8_lossy(body);
    let words: Vec<_> = body.split_whitespace().take(EXCERPT_WORDS).collect();
    text::excerpt(&words.join(" "), EXCERPT_LENGTH).into_owned()
}
