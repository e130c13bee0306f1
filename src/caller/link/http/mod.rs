//! A link to a server on HTTP. Requests go through the proxy's own code, which records them.

mod endpoint;
mod exchange;
mod raw;

use super::{Incoming, Link, LinkOptions, request_id};
use crate::json::{Json, JsonBuf};
use crate::protocol::{message, routing};
use crate::record::Recorder;
use crate::record::proxy::Proxy;
use crate::transport;
use crate::transport::client::Upstream;
use anyhow::Result;
use endpoint::Endpoint;
use exchange::Exchange;
use http_body_util::BodyExt;
use hyper::{Method, StatusCode};
use mcpcap::Header;
use std::collections::HashMap;
use std::fs::File;
use std::sync::Arc;
use std::sync::mpsc::SyncSender;
use std::time::Duration;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio::time::timeout;

/// How long the link waits for anything other than the response to a request.
const SHORT_TIMEOUT: Duration = Duration::from_secs(5);
const STREAM_HEAD_TIMEOUT: Duration = Duration::from_millis(300);

pub struct HttpLink {
    runtime: Runtime,
    endpoint: Arc<Endpoint>,
    incoming: SyncSender<Incoming>,
    recorder: Recorder,
    /// The endpoint's URL, without any credentials or query.
    pub url: String,
    /// True if the user gave headers or a query, which may hold credentials.
    pub may_have_credentials: bool,
    /// By the name of the tool. They say which arguments are mirrored in headers.
    input_schemas: HashMap<String, JsonBuf>,
    /// The exchange of the latest request, on a revision where closing that cancels the request.
    cancellable: Option<JoinHandle<()>>,
}

impl HttpLink {
    pub fn open(url: &str, options: LinkOptions<'_>, incoming: SyncSender<Incoming>) -> Result<Self> {
        let settings = options.settings;
        let target = url.parse()?;
        let headers = transport::parse_headers(&settings.headers)?;
        let upstream = Upstream::new(target, headers, settings.authority_file.as_deref())?;
        let host = upstream.target.authority.to_string();
        let path = upstream.target.path.to_string();
        let url = format!("{}://{host}{}", upstream.target.scheme, upstream.target.path.path());
        let may_have_credentials = !upstream.headers.is_empty() || upstream.target.path.query().is_some();

        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let (proxy, recorder) = Proxy::start(upstream, options.recording, options.traits, false);
        Ok(Self {
            runtime,
            endpoint: Arc::new(Endpoint::new(proxy, host, path, options.plain_headers)),
            incoming,
            recorder,
            url,
            may_have_credentials,
            input_schemas: HashMap::new(),
            cancellable: None,
        })
    }

    /// `None` if the future took too long.
    fn wait_briefly<T>(&self, future: impl Future<Output = T>) -> Option<T> {
        self.runtime.block_on(async { timeout(SHORT_TIMEOUT, future).await.ok() })
    }

    fn new_exchange(&self, request_id: Option<u64>) -> Exchange {
        Exchange::new(Arc::clone(&self.endpoint), self.incoming.clone(), request_id)
    }

    /// Opens the stream on which the server sends messages of its own.
    fn open_event_stream(&self) {
        let endpoint = Arc::clone(&self.endpoint);
        let mut exchange = self.new_exchange(None);
        let (opened, is_open) = oneshot::channel();
        self.runtime.spawn(async move {
            let response = endpoint.fetch(Method::GET, &[], "").await?;
            let _ = opened.send(());
            exchange.read(response).await
        });
        // Some servers send the head of the response only with its first event.
        let _ = self.runtime.block_on(async { timeout(STREAM_HEAD_TIMEOUT, is_open).await });
    }

    /// `headers` replace those of the same name. An empty session id stands for none.
    pub fn post(&self, message: &JsonBuf, mut headers: Vec<Header>) -> JoinHandle<()> {
        let message = message.json();
        headers.extend(self.routing_headers(message));
        self.runtime.spawn(self.new_exchange(request_id(message)).post(headers, message.text().to_owned()))
    }

    /// The headers that repeat parts of a modern request, for proxies to route by.
    fn routing_headers(&self, request: Json<'_>) -> Vec<Header> {
        if !message::is_modern(request) {
            return Vec::new();
        }
        let tool = request.str_at(&["params", "name"]);
        let schema = tool.and_then(|tool| self.input_schemas.get(&*tool));
        let headers = routing::expected(request, schema.map(JsonBuf::json));
        headers.into_iter().map(|(name, value)| (name, routing::encode(&value).into_owned())).collect()
    }
}

impl Link for HttpLink {
    fn send(&mut self, message: &JsonBuf) {
        let is_modern = message::is_modern(message.json());
        let request_id = request_id(message.json());
        let task = self.post(message, Vec::new());
        if request_id.is_some() {
            self.cancellable = if is_modern { Some(task) } else { None };
        } else {
            // No response will be waited for, and the next message must not overtake this one.
            self.wait_briefly(task);
        }
    }

    fn as_http(&self) -> Option<&HttpLink> {
        Some(self)
    }

    fn cancel(&mut self, notification: &JsonBuf) {
        match self.cancellable.take() {
            Some(task) => {
                task.abort();
                self.wait_briefly(task);
            }
            None => self.send(notification),
        }
    }

    /// Tries HTTP+SSE, where a stream says which URL to post to.
    fn fall_back(&mut self) -> bool {
        let suggests_sse = matches!(
            self.endpoint.state().last_status,
            Some(StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED)
        );
        if !suggests_sse {
            return false;
        }
        self.open_event_stream();
        self.wait_briefly(self.endpoint.switched_to_sse());
        self.endpoint.is_sse()
    }

    fn set_revision(&mut self, revision: &str) {
        self.endpoint.state().revision = Some(revision.to_owned());
    }

    fn set_input_schema(&mut self, tool: &str, schema: Json<'_>) {
        self.input_schemas.insert(tool.to_owned(), schema.to_buf());
    }

    fn listen(&mut self) {
        // With HTTP+SSE, the stream is open already.
        if !self.endpoint.is_sse() {
            self.open_event_stream();
        }
    }

    fn close(self: Box<Self>, _: Duration) -> Option<File> {
        let has_session = self.endpoint.state().session_id.is_some();
        if has_session {
            self.wait_briefly(delete_session(&self.endpoint));
        }
        self.recorder.stop_streams();
        self.runtime.shutdown_timeout(SHORT_TIMEOUT);
        self.recorder.finish()
    }
}

async fn delete_session(endpoint: &Endpoint) {
    if let Ok(response) = endpoint.fetch(Method::DELETE, &[], "").await {
        // Read to the end, so that the capture shows a finished exchange.
        let _ = response.collect().await;
    }
}
