//! Recording a server: on stdio with the shim, or on HTTP with the proxy.

pub use super::spans::Endpoint;
pub use crate::record::Destination;

use super::spans::SpanFeed;
use super::{Listen, Redaction, Workspace};
use crate::record::proxy::{self, Proxy};
use crate::record::{Recording, shim};
use crate::transport::{self, client::Upstream};
use anyhow::Result;
use mcpcap::Traits;
use std::convert::Infallible;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::mpsc;

#[derive(Clone, Default)]
pub struct Options {
    /// What to call the server. By default that is taken from its command or URL.
    pub label: Option<String>,
    pub destination: Destination,
    pub redaction: Redaction,
}

impl Options {
    pub(super) fn into_recording(self, workspace: &Workspace) -> Recording {
        let Self { label, destination, redaction } = self;
        let store = workspace.store.clone();
        Recording { store, label, destination, redaction, reads_project_file: false, opened: None }
    }
}

/// Calls `record` with the options of the flags and of `.mcpsnoop.toml`, and sends spans meanwhile.
fn with_recording<T>(
    workspace: &Workspace,
    options: Options,
    spans: Option<Endpoint>,
    record: impl FnOnce(Recording) -> T,
) -> T {
    let mut recording = options.into_recording(workspace);
    recording.reads_project_file = true;
    let Some(endpoint) = spans else { return record(recording) };
    let (sender, opened) = mpsc::channel();
    recording.opened = Some(sender);
    let feed = SpanFeed::start(workspace, endpoint, opened);
    let result = record(recording);
    feed.finish();
    result
}

/// Runs the server, and then ends this process the way that the server ended.
pub fn stdio(
    workspace: &Workspace,
    program: OsString,
    arguments: Vec<OsString>,
    options: Options,
    spans: Option<Endpoint>,
) -> Result<Infallible> {
    let exit =
        with_recording(workspace, options, spans, |recording| shim::run(program, arguments, recording))?;
    shim::exit_like(&exit)
}

pub struct ProxyRequest {
    /// The server's URL.
    pub target: String,
    pub listen: Listen,
    /// `Name: value` lines to add to each request. They are never recorded.
    pub headers: Vec<String>,
    /// A PEM file of further certificates to trust.
    pub authority_file: Option<PathBuf>,
    /// Make OAuth metadata name the proxy as its resource.
    pub rewrite_resource: bool,
    pub spans: Option<Endpoint>,
}

/// Runs the proxy until it is stopped.
pub fn http(workspace: &Workspace, request: ProxyRequest, options: Options) -> Result<()> {
    let target = request.target.parse()?;
    let headers = transport::parse_headers(&request.headers)?;
    let upstream = Upstream::new(target, headers, request.authority_file.as_deref())?;
    // The shim only warns of a bad URL, but here a person is there to mend it.
    if let Some(endpoint) = &request.spans {
        endpoint.collector()?;
    }
    let runtime = transport::runtime()?;
    let (listeners, guard) = runtime.block_on(async { request.listen.bind(workspace) })?;
    let url = format!("{}{}", listeners.origin, upstream.target.path.path());
    let target = upstream.target.to_string();
    workspace.note(format_args!("give your client {url} (forwarding to {target}; Ctrl-C stops)"));
    with_recording(workspace, options, request.spans, |recording| {
        let proxy = Proxy::start(upstream, recording, Traits::empty(), request.rewrite_resource);
        proxy::run(runtime, listeners, guard, proxy);
    });
    Ok(())
}
