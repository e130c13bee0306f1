//! A session for each server, from the first request that belongs to it.

use crate::record::decoding::Decoder;
use crate::record::http::exchange::{self, Exchange};
use crate::record::http::head;
use crate::record::tap::Taps;
use crate::record::{Destination, Recorder, Recording};
use crate::traffic::{Address, Assignment, Origin, Request, ServerId, Sorter};
use crate::transport::Body;
use http_body_util::BodyExt;
use hyper::Response;
use hyper::http::request::Parts;
use indexmap::IndexMap;
use mcpcap::Process;
use std::fs::File;
use std::net::SocketAddr;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

/// How much of a body is searched for the URLs that it names.
const LEARNING_LIMIT: usize = 64 << 10;

/// A server's session, once it has ended.
pub struct Recorded {
    pub address: Address,
    pub label: String,
    /// The host to which it sent the client, if that is not watched.
    pub moved_to: Option<Origin>,
    pub destination: Destination,
    /// `None` if recording failed.
    pub file: Option<File>,
}

struct Session {
    label: String,
    destination: Destination,
    recorder: Recorder,
    taps: Taps,
}

struct State {
    sorter: Sorter,
    sessions: IndexMap<ServerId, Session>,
}

pub struct Sessions {
    state: Arc<Mutex<State>>,
    recording: Recording,
    model_hosts: Vec<(String, u16)>,
    /// Set once the client has started.
    pub client: OnceLock<Process>,
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Sessions {
    pub fn new(sorter: Sorter, recording: Recording, model_hosts: Vec<(String, u16)>) -> Self {
        let state = State { sorter, sessions: IndexMap::new() };
        Self { state: Arc::new(Mutex::new(state)), recording, model_hosts, client: OnceLock::new() }
    }

    /// Whether traffic to this host and port is looked into.
    pub fn watches(&self, origin: &Origin) -> bool {
        let sorter = &lock(&self.state).sorter;
        if self.model_hosts.iter().any(|(host, port)| *host == origin.host && *port == origin.port) {
            return sorter.is_given(&origin.host, origin.port);
        }
        sorter.watches(&origin.host, origin.port)
    }

    /// Records the head of a request, if that belongs to a server. `body` is as much as has arrived.
    pub fn open(
        &self,
        parts: &Parts,
        body: &[u8],
        address: &Address,
        peer: SocketAddr,
    ) -> Option<(Assignment, Exchange<'static>)> {
        let mut record = exchange::request_head(parts, &exchange::NO_HEADERS);
        let mut state = lock(&self.state);
        let request = Request { method: parts.method.as_str(), address, headers: &record.headers, body };
        let assigned = state.sorter.sort(&request)?;
        if !state.sessions.contains_key(&assigned.server) {
            let session = self.start_session(&state, assigned.server);
            state.sessions.insert(assigned.server, session);
        }
        record.peer = peer.to_string();
        head::locate(&mut record, &state.sorter[assigned.server], address, assigned.role);
        head::add_host(&mut record, address);
        head::withhold_configured(&mut record, &state.sorter[assigned.server]);
        let taps = state.sessions[&assigned.server].taps.clone();
        // The queue may be full, and other servers' traffic must not wait for it.
        drop(state);
        Some((assigned, Exchange::open(&taps, record, &exchange::NO_HEADERS)))
    }

    fn start_session(&self, state: &State, id: ServerId) -> Session {
        let server = &state.sorter[id];
        let is_taken = |label: &str| state.sessions.values().any(|session| session.label == label);
        let mut start = head::start(server, is_taken);
        start.client = self.client.get().cloned();
        if server.name.is_none()
            && let Some(given) = &self.recording.label
            && !is_taken(given)
        {
            start.label.clone_from(given);
        }

        let mut recording = Recording { label: None, ..self.recording.clone() };
        if let Destination::File(path) = &recording.destination
            && !state.sessions.is_empty()
        {
            recording.destination = further_file(path, &start.label);
        }
        let label = start.label.clone();
        let destination = recording.destination.clone();
        let recorder = Recorder::start(recording, || start);
        Session { label, destination, taps: recorder.taps(), recorder }
    }

    /// Reads a response as it passes, since the client will go to the URLs in it as soon as it has them.
    pub fn learn_from(
        &self,
        response: Response<Body>,
        assigned: Assignment,
        address: Address,
    ) -> Response<Body> {
        let headers = exchange::recorded_headers(response.headers(), &exchange::NO_HEADERS);
        lock(&self.state).sorter.learn_from_head(assigned, &address, response.status().as_u16(), &headers);
        if !assigned.may_name_urls(response.status().as_u16()) {
            return response;
        }
        let encoding = exchange::content_encoding(response.headers());
        let decoder = encoding.and_then(|encoding| Decoder::new(&encoding).ok());
        let state = Arc::clone(&self.state);
        let mut reader = Some(BodyReader { state, assigned, address, decoder, text: Vec::new() });
        let read = move |frame: hyper::body::Frame<bytes::Bytes>| {
            if let Some(bytes) = frame.data_ref() {
                reader.take_if(|reader| reader.read(bytes).is_break());
            }
            frame
        };
        response.map(|body| body.map_frame(read).boxed_unsync())
    }

    /// Streams that end after this call are recorded as stopped by mcpsnoop, and not by a peer.
    pub fn stop_streams(&self) {
        for session in lock(&self.state).sessions.values() {
            session.recorder.stop_streams();
        }
    }

    pub fn finish(&self) -> Vec<Recorded> {
        let mut state = lock(&self.state);
        let mut recorded = Vec::new();
        for (id, session) in std::mem::take(&mut state.sessions) {
            let server = &state.sorter[id];
            let moved_to = server.moved_to.clone();
            recorded.push(Recorded {
                address: server.address.clone(),
                label: session.label,
                moved_to: moved_to.filter(|origin| !state.sorter.watches(&origin.host, origin.port)),
                destination: session.destination,
                file: session.recorder.finish(),
            });
        }
        recorded
    }
}

/// `-w` names one file, which the first server gets. The others get `NAME.LABEL.mcpcap` beside it.
fn further_file(first: &Path, label: &str) -> Destination {
    if first.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return Destination::Sessions;
    }
    let label = label.replace(|character: char| !character.is_alphanumeric() && character != '_', "-");
    let mut path: PathBuf = first.with_extension("");
    path.add_extension(label);
    path.add_extension(first.extension().unwrap_or_default());
    Destination::File(path)
}

/// Shows the beginning of a body to the sorter.
struct BodyReader {
    state: Arc<Mutex<State>>,
    assigned: Assignment,
    address: Address,
    decoder: Option<Decoder>,
    text: Vec<u8>,
}

impl BodyReader {
    /// Breaks once there is no more to learn.
    fn read(&mut self, bytes: &[u8]) -> ControlFlow<()> {
        let mut add = |decoded: &[u8]| {
            self.text.extend_from_slice(decoded);
            if self.text.len() > LEARNING_LIMIT { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let has_failed = match &mut self.decoder {
            Some(decoder) => decoder.push(bytes, add).is_err(),
            None => add(bytes).is_break(),
        };
        lock(&self.state).sorter.learn_from_body(self.assigned, &self.address, &self.text)?;
        if has_failed || self.text.len() > LEARNING_LIMIT {
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    }
}
