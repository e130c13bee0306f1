//! A server on HTTP. Requests go through the proxy's own code, which records them.

use super::{Incoming, Link};
use crate::json::JsonBuf;
use crate::protocol::{message, meta, routing, sse};
use crate::record::proxy::Proxy;
use crate::record::{Recorder, Recording};
use crate::replay::Supplies;
use crate::session::{ItemKind, Session};
use crate::text;
use crate::transport::client::Upstream;
use crate::transport::{self, Body};
use anyhow::Result;
use http_body_util::{BodyExt, Limited};
use hyper::{Method, Request, Response, header};
use mcpcap::{MESSAGE_LIMIT, Traits};
use std::collections::HashMap;
use std::sync::mpsc::SyncSender;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// How long a message that is owed no answer may hold up the next.
const PATIENCE: Duration = Duration::from_secs(5);
const HOP_LIMIT: usize = 20;

type Headers = Vec<(String, String)>;

#[derive(Clone, Default)]
struct Route {
    path: String,
    session: Option<String>,
    revision: Option<String>,
    /// The status with which the latest POST was refused.
    refusal: Option<u16>,
    /// Whether this is HTTP+SSE, and its stream has said where to post.
    has_endpoint: bool,
}

struct Shared {
    proxy: Proxy,
    host: String,
    route: Mutex<Route>,
    arrivals: SyncSender<Incoming>,
    endpoint_came: tokio::sync::Notify,
}

pub struct Connection {
    runtime: tokio::runtime::Runtime,
    shared: Arc<Shared>,
    recorder: Recorder,
    input_schemas: HashMap<String, JsonBuf>,
    /// The exchange of the latest request, if closing it is how that is cancelled.
    closable: Option<tokio::task::JoinHandle<()>>,
}

impl Connection {
    pub fn open(
        url: &str,
        supplies: &Supplies,
        recorded: &Session,
        recording: Recording,
        arrivals: SyncSender<Incoming>,
    ) -> Result<Self> {
        let upstream = Upstream::new(
            url.parse()?,
            transport::parse_headers(&supplies.headers)?,
            supplies.authority_file.as_deref(),
        )?;
        let (host, path) = (upstream.target.authority.to_string(), upstream.target.path.to_string());
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let (proxy, recorder) = Proxy::start(upstream, recording, Traits::REPLAY, false);
        let route = Route { path, ..Route::default() }.into();
        let tools = recorded.catalog.items(ItemKind::Tool);
        let input_schemas = tools
            .filter_map(|(name, tool)| {
                Some((name.to_owned(), tool.definition.json().get("inputSchema")?.to_buf()))
            })
            .collect();
        let shared = Shared { proxy, host, route, arrivals, endpoint_came: Default::default() };
        Ok(Self { runtime, shared: shared.into(), recorder, input_schemas, closable: None })
    }

    fn briefly<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.runtime.block_on(async { tokio::time::timeout(PATIENCE, work).await.ok() })
    }

    fn open_stream(&self) {
        let shared = Arc::clone(&self.shared);
        if let Some(Ok(response)) = self.briefly(shared.fetch(Method::GET, Vec::new(), String::new())) {
            self.runtime.spawn(async move { shared.read(response, None).await });
        }
    }
}

impl Link for Connection {
    fn send(&mut self, message: &JsonBuf) {
        let json = message.json();
        let is_modern = json.at(&["params", "_meta", meta::PROTOCOL_VERSION]).is_some();
        let schema = json.str_at(&["params", "name"]).and_then(|tool| self.input_schemas.get(&*tool));
        let mirrored =
            if is_modern { routing::expected(json, schema.map(JsonBuf::json)) } else { Vec::new() };
        let headers =
            mirrored.into_iter().map(|(name, value)| (name, routing::encode(&value).into_owned())).collect();
        let id = json.get("method").and(json.get("id")).and_then(|id| id.text().parse().ok());
        let exchange = self.runtime.spawn(Arc::clone(&self.shared).post(headers, json.text().to_owned(), id));
        match id {
            Some(_) => self.closable = is_modern.then_some(exchange),
            None => _ = self.briefly(exchange),
        }
    }

    fn cancel(&mut self, notification: &JsonBuf) {
        match self.closable.take() {
            Some(exchange) => {
                exchange.abort();
                self.briefly(exchange);
            }
            None => self.send(notification),
        }
    }

    fn fall_back(&mut self) -> bool {
        if !matches!(self.shared.route().refusal, Some(400 | 404 | 405)) {
            return false;
        }
        self.open_stream();
        self.briefly(self.shared.endpoint_came.notified());
        self.shared.route().has_endpoint
    }

    fn agree_on(&mut self, revision: &str) {
        self.shared.route().revision = Some(revision.to_owned());
    }

    fn listen(&mut self) {
        if !self.shared.route().has_endpoint {
            self.open_stream();
        }
    }

    fn close(self: Box<Self>) -> Option<std::fs::File> {
        if self.shared.route().session.is_some() {
            self.briefly(async {
                self.shared.fetch(Method::DELETE, Vec::new(), String::new()).await.ok()?.collect().await.ok()
            });
        }
        self.recorder.stop_streams();
        self.runtime.shutdown_timeout(PATIENCE);
        self.recorder.finish()
    }
}

/// How far an event stream got.
#[derive(Default)]
struct Read {
    is_answered: bool,
    last_event: Option<String>,
    retry: Option<Duration>,
}

impl Shared {
    fn route(&self) -> MutexGuard<'_, Route> {
        self.route.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Follows redirects that stay on the server.
    async fn fetch(&self, method: Method, headers: Headers, body: String) -> Result<Response<Body>> {
        let Route { mut path, session, revision, .. } = self.route().clone();
        for _ in 0..HOP_LIMIT {
            let accepted = if method == Method::GET {
                transport::EVENT_STREAM
            } else {
                "application/json, text/event-stream"
            };
            let own = [
                ("host", Some(self.host.as_str())),
                ("accept", Some(accepted)),
                ("content-type", (method == Method::POST).then_some(transport::JSON)),
                ("mcp-session-id", session.as_deref()),
                ("mcp-protocol-version", revision.as_deref()),
            ];
            let all = own
                .into_iter()
                .filter_map(|(name, value)| Some((name, value?)))
                .chain(headers.iter().map(|(name, value)| (name.as_str(), value.as_str())));
            let request = all
                .fold(Request::builder().method(&method).uri(&path), |request, (name, value)| {
                    request.header(name, value)
                });
            let response = self
                .proxy
                .forward(request.body(transport::whole(body.clone()))?, "replay".to_owned(), None)
                .await;
            let text = |name: &str| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
            let is_own =
                |url: &String| !url.contains("//") || url.starts_with(&format!("http://{}/", self.host));
            match text(header::LOCATION.as_str())
                .filter(is_own)
                .filter(|_| matches!(response.status().as_u16(), 307 | 308))
            {
                Some(location) => path = sse::endpoint_path(&location, &path),
                None => {
                    text("mcp-session-id")
                        .into_iter()
                        .for_each(|session| self.route().session = Some(session));
                    return Ok(response);
                }
            }
        }
        anyhow::bail!("it was redirected {HOP_LIMIT} times")
    }

    async fn post(self: Arc<Self>, headers: Headers, body: String, id: Option<u64>) {
        if let Some((id, error)) = id.zip(self.converse(headers, body, id).await.err()) {
            let _ = self.arrivals.send(Incoming::Failed(id, format!("{error:#}")));
        }
    }

    async fn converse(&self, headers: Headers, body: String, id: Option<u64>) -> Result<()> {
        let mut read = self.read(self.fetch(Method::POST, headers, body).await?, id).await?;
        while let Read { is_answered: false, last_event: Some(event), retry } = read {
            tokio::time::sleep(retry.unwrap_or(Duration::from_millis(100))).await;
            read = self
                .read(
                    self.fetch(Method::GET, vec![("last-event-id".to_owned(), event.clone())], String::new())
                        .await?,
                    id,
                )
                .await?;
            read.last_event.get_or_insert(event);
        }
        anyhow::ensure!(
            read.is_answered || self.route().has_endpoint,
            "the server ended the exchange without an answer"
        );
        Ok(())
    }

    /// Says whether it was the response to `id`.
    fn deliver(&self, bytes: &[u8], id: Option<u64>) -> bool {
        message::all_in(bytes).into_iter().fold(false, |is_answered, message| {
            let own = message
                .json()
                .get("id")
                .filter(|_| message.json().get("method").is_none())
                .and_then(|id| id.text().parse().ok());
            let _ = self.arrivals.send(Incoming::Message(message));
            is_answered || id.is_some() && own == id
        })
    }

    async fn read(&self, response: Response<Body>, id: Option<u64>) -> Result<Read> {
        let (status, mut read) = (response.status(), Read::default());
        if !transport::has_media_type(response.headers(), transport::EVENT_STREAM) {
            let body = Limited::new(response.into_body(), MESSAGE_LIMIT)
                .collect()
                .await
                .map_err(anyhow::Error::from_boxed)?
                .to_bytes();
            read.is_answered = self.deliver(&body, id);
            self.route().refusal = Some(status.as_u16());
            let words =
                String::from_utf8_lossy(&body).split_whitespace().take(100).collect::<Vec<_>>().join(" ");
            anyhow::ensure!(
                read.is_answered || status.is_success(),
                "HTTP {status} {}",
                text::excerpt(&words, 300)
            );
            return Ok(read);
        }
        let (mut body, mut boundaries, mut block) =
            (response.into_body(), sse::Boundaries::default(), Vec::new());
        while let Some(Ok(frame)) = body.frame().await {
            let mut bytes = frame.data_ref().map_or(&[][..], |bytes| bytes);
            while let Some(length) = boundaries.find(bytes) {
                block.extend_from_slice(bytes.split_off(..length).unwrap_or_default());
                self.take_event(&std::mem::take(&mut block), id, &mut read);
            }
            block.extend_from_slice(bytes);
            anyhow::ensure!(block.len() <= MESSAGE_LIMIT, "an event is over the message limit");
        }
        Ok(read)
    }

    fn take_event(&self, block: &[u8], id: Option<u64>, read: &mut Read) {
        let event = sse::Event::parse(block);
        let retry = sse::fields(block)
            .find(|field| field.0 == b"retry")
            .and_then(|field| str::from_utf8(field.1).ok()?.parse().ok());
        read.retry = retry.map(Duration::from_millis).or(read.retry);
        read.last_event =
            event.id.map(|id| String::from_utf8_lossy(id).into_owned()).or(read.last_event.take());
        if event.name == b"endpoint" {
            let mut route = self.route();
            (route.path, route.has_endpoint) =
                (sse::endpoint_path(&String::from_utf8_lossy(&event.data), &route.path), true);
            self.endpoint_came.notify_one();
        } else {
            read.is_answered |= self.deliver(&event.data, id);
        }
    }
}
